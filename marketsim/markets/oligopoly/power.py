"""Market power: what the firms earn, set against the competitive, Nash and monopoly outcomes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from marketsim.arrays import Floats
from marketsim.engine.findings import Findings
from marketsim.markets.oligopoly.sales import Accounts

DISTINCT = 1e-7
"""The monopoly earns more than Nash if it does so by this share of its profit."""


def ratio(numerator: Any, denominator: Any) -> Any:
    """NaN unless the denominator is above 0."""
    return numerator / np.where(denominator > 0, denominator, np.nan)


class Yardsticks(NamedTuple):
    """Each is None if the search for it found nothing."""

    names: Sequence[str]
    costs: Floats
    competitive: Accounts
    nash: Accounts | None
    monopoly: Accounts | None

    def _outcome(self, mean: Accounts, prefix: str = "") -> Findings:
        found = Findings()
        found.add(
            price=mean.price(self.costs),
            total_quantity=mean.quantities.sum(),
            profit=mean.profits.sum(),
            consumer_surplus=mean.consumer_surplus,
            total_surplus=mean.total_surplus,
        )
        found.add_each(self.names, price=mean.prices, quantity=mean.quantities, profit=mean.profits)
        return Findings(
            {(prefix + name, who): value for (name, who), value in found.metrics.items()}
        )

    def describe(self) -> Findings:
        found = self._outcome(self.competitive, "competitive_")
        for prefix, mean in (("nash_", self.nash), ("monopoly_", self.monopoly)):
            if mean is not None:
                found.absorb(self._outcome(mean, prefix))
        if self.nash is None:
            found.notes.append(
                "No pure equilibrium was found: the firms' best responses did not settle. The Nash "
                "outcome and the profit gain are left out."
            )
        elif self.monopoly is None:
            found.notes.append(
                "The search for the joint monopoly did not settle, so it and the profit gain are "
                "left out."
            )
        elif np.isnan(self.gain(0.0)):
            found.notes.append(
                "The joint monopoly earns no more than the Nash outcome, so there is nothing to "
                "collude on and the profit gain is left out."
            )
        return found

    def gain(self, profit: float) -> float:
        """The profit gain of all firms together, or NaN if it has no scale."""
        if self.nash is None or self.monopoly is None:
            return np.nan
        nash, most = self.nash.profits.sum(), self.monopoly.profits.sum()
        return float((profit - nash) / (most - nash)) if most - nash > DISTINCT * most else np.nan

    def power(self, mean: Accounts) -> Findings:
        """A metric that has no meaning here, such as a markup on no cost, is NaN."""
        found, price = self._outcome(mean), mean.price(self.costs)
        shares = ratio(mean.quantities, mean.quantities.sum())
        found.add(
            markup=ratio(mean.profits.sum(), self.costs @ mean.quantities),
            lerner_index=ratio(price - self.competitive.price(self.costs), price),
            profit_gain=self.gain(mean.profits.sum()),
            surplus_lost=self.competitive.total_surplus - mean.total_surplus,
            hhi=10_000 * shares @ shares,
        )
        found.add_each(
            self.names,
            markup=ratio(mean.prices - self.costs, self.costs),
            lerner_index=ratio(mean.prices - self.costs, mean.prices),
            market_share=shares,
        )
        if self.nash is not None:
            found.add(consumer_loss=self.nash.consumer_surplus - mean.consumer_surplus)
        if self.nash is not None and self.monopoly is not None:
            room = self.monopoly.profits - self.nash.profits
            room *= room > DISTINCT * self.monopoly.profits.sum()
            found.add_each(self.names, profit_gain=ratio(mean.profits - self.nash.profits, room))
        return found
