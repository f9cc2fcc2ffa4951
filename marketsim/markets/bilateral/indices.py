"""Prices, volumes and profits, from the accounts of a list of cases."""

from dataclasses import dataclass

import numpy as np

from marketsim.arrays import Array, Floats
from marketsim.engine.findings import Findings
from marketsim.markets.bilateral.accounts import Terms
from marketsim.markets.bilateral.clearings import Clearings
from marketsim.markets.bilateral.rule import OUTCOMES
from marketsim.markets.electricity.cases import Cases

ROUNDING = 1e-9
"""Energy below this share of all that is served has no price."""


@dataclass(frozen=True, eq=False)
class Books:
    """Cases whose weights sum to 1, and how they cleared."""

    terms: Terms
    cases: Cases
    cleared: Clearings
    owners: list[str]
    suppliers: list[str]

    def mean(self, hourly: Array) -> Floats:
        """Per period, from MW or money for an hour by case and party."""
        return self.terms.hours * self.cases.weight @ hourly

    def bills(self, accounts: Array) -> Floats:
        """What each party pays or is paid per period."""
        return self.mean(accounts["ahead_money"] + accounts["late_money"])

    def _ratio(self, amount: Array, energy: Array) -> Floats:
        """NaN where there is no energy to speak of."""
        served = self.cases.weight @ self.cleared.outcomes[:, OUTCOMES.index("served_energy")]
        return amount / np.where(energy > ROUNDING * served, energy, np.nan)

    def _forecasts(self) -> Floats:
        return self.mean(self.terms.forecast[self.cases.situation])

    def totals(self) -> Findings:
        """The metrics of the whole market."""
        found, weight, suppliers = Findings(), self.cases.weight, self.cleared.suppliers
        by_case = dict(zip(OUTCOMES, self.cleared.outcomes.T, strict=True))
        served, moved = weight @ by_case["served_energy"], by_case["net_imbalance"]
        short = suppliers["late"] > 0
        amounts = {
            "price": (self.bills(suppliers), served),
            "ahead_price": (self.mean(suppliers["ahead_money"]), self.mean(suppliers["ahead"])),
            "system_buy_price": (
                self.mean(suppliers["late_money"] * short),
                self.mean(suppliers["late"] * short),
            ),
            "system_sell_price": (
                -self.mean(suppliers["late_money"] * ~short),
                -self.mean(suppliers["late"] * ~short),
            ),
            "cover": (self.mean(suppliers["ahead"]), self._forecasts()),
            "imbalance_share": (self.mean(np.abs(suppliers["late"])), served),
            "balancing_share": (weight @ np.abs(moved), served),
        }
        for metric, (amount, energy) in amounts.items():
            found.add(**{metric: float(self._ratio(np.sum(amount), np.sum(energy)))})
        found.add(
            short_share=weight @ ((moved > 0) | (by_case["unserved_energy"] > 0)),
            overpayment=-self.mean(suppliers["profit"]).sum(),
            profit=self.mean(self.cleared.owners["profit"]).sum(),
            **{
                name: weight @ by_case[name]
                for name in ("unserved_energy", "production_cost", "operator_surplus")
            },
        )
        return found

    def by_party(self) -> Findings:
        """The metrics of each owner and supplier."""
        found, owners, suppliers = Findings(), self.cleared.owners, self.cleared.suppliers
        for names, accounts, late in (
            (self.owners, owners, "balancing_share"),
            (self.suppliers, suppliers, "imbalance_share"),
        ):
            energy = self.mean(accounts["ahead"] + accounts["late"])
            found.add_each(
                names,
                energy=energy,
                price=self._ratio(self.bills(accounts), energy),
                profit=self.mean(accounts["profit"]),
                **{late: self._ratio(self.mean(np.abs(accounts["late"])), energy)},
            )
        cover = self._ratio(self.mean(suppliers["ahead"]), self._forecasts())
        found.add_each(self.suppliers, cover=cover)
        return found
