"""A monitor's indices of prices and conduct, for the market, each owner and each band."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from marketsim.arrays import Array, Floats
from marketsim.engine.findings import Findings
from marketsim.markets.electricity.cases import Cases
from marketsim.markets.electricity.concentration import by_band_and_owner
from marketsim.markets.electricity.fleet import RESIDUE
from marketsim.markets.electricity.tally import Tally

if TYPE_CHECKING:
    from marketsim.markets.electricity.market import Pool

PEAK = 0.05
"""The share of periods that `peak_overpayment_share` describes."""
CELLS = 500_000
"""Merit orders are worked out for this many periods times units at a time."""


def _ratio(above: Any, below: Any) -> Any:
    """NaN where there is nothing to divide by."""
    return above / np.where(below > 0, below, np.nan)


def _less(more: Any, fewer: Any) -> Any:
    """A difference, without the residue of rounding."""
    difference = more - fewer
    return np.where(abs(difference) > RESIDUE * abs(fewer), difference, 0.0)


def mean_price(periods: Array, weight: Floats) -> float:
    """Weighted by demand."""
    demand = weight * (periods["served"] + periods["unserved"])
    return float(_ratio(demand @ periods["price"], demand.sum()))


def competitive_indices(pool: Pool) -> Findings:
    """The outcome when every unit offers at cost, and the tables `units` and `competitive`."""
    fleet, (periods, accounts, _), found = pool.fleet, pool.competitive, Findings()
    price = mean_price(periods, fleet.weight)
    profits, contracts = accounts["profit"].sum(axis=0), pool.data.contracts
    if len(contracts.quantity):
        profits += fleet.weight @ (contracts.value - contracts.quantity * pool.fair_prices[:, None])
    found.add(
        competitive_price=price,
        competitive_cost=fleet.hours * fleet.weight @ periods["cost"],
        competitive_profit=fleet.hours * profits.sum(),
        competitive_unserved_energy=fleet.hours * fleet.weight @ periods["unserved"],
    )
    found.add_each(
        fleet.owners,
        competitive_profit=fleet.hours * profits,
        competitive_output=fleet.hours * accounts["output"].sum(axis=0),
    )
    found.tables["units"] = fleet.units[["name", "owner", "technology", "capacity"]].assign(
        available=fleet.mean_available, marginal_cost=fleet.mean_cost
    )
    found.tables["competitive_periods"] = pool.describe(np.arange(len(periods))).assign(
        probability=fleet.weight
    )
    return found


def _conduct(pool: Pool, accounts: dict[str, Floats], share: Any) -> dict[str, Any]:
    """The indices of accounts that cover this share of the periods."""
    per_period = _ratio(pool.fleet.hours, share)
    overpayment = _less(accounts["revenue"], accounts["fair_revenue"])
    unused = np.where(accounts["gap"] > 1e3 * RESIDUE * accounts["output"], accounts["gap"], 0.0)
    return {
        "profit": accounts["profit"] * per_period,
        "output": accounts["output"] * per_period,
        pool.industry.action_name: _ratio(accounts["level"], accounts["output"]),
        "lerner_index": _ratio(overpayment, accounts["revenue"]),
        "overpayment": overpayment * per_period,
        "output_gap": unused * per_period,
    }


def _summed(accounts: Array, axis: int | tuple[int, ...]) -> dict[str, Floats]:
    return {name: accounts[name].sum(axis=axis) for name in accounts.dtype.names or ()}


def _overpayments(pool: Pool, cases: Cases, periods: Array) -> Floats:
    above = _less(periods["price"], pool.fair_prices[cases.situation])
    return pool.fleet.hours * periods["served"] * above  # type: ignore[no-any-return]


def _least_cost(pool: Pool, cases: Cases, periods: Array) -> float:
    """Of the energy that was served, which high prices or withholding may have lessened."""
    fleet, at_best = pool.fleet, pool.competitive.periods[cases.situation]
    costs = at_best["cost"].copy()
    differing = np.flatnonzero(_less(periods["served"], at_best["served"]))
    for some in np.array_split(differing, len(differing) * len(fleet.units) // CELLS + 1):
        situation = cases.situation[some]
        marginal = fleet.costs[fleet.cost_row[situation]]
        order = marginal.argsort(axis=1, kind="stable")
        room = fleet.capacity[order] * fleet.availability[situation[:, None], fleet.profile[order]]
        below = room.cumsum(axis=1) - room
        served, wanted = (
            (each["served"][some, None] - below).clip(0, room) for each in (periods, at_best)
        )
        costs[some] += ((served - wanted) * np.take_along_axis(marginal, order, 1)).sum(axis=1)
    return float(cases.weight @ costs)


def learned_indices(pool: Pool, cases: Cases, sums: Tally) -> Findings:
    fleet, periods, weight, found = pool.fleet, sums.periods, cases.weight, Findings()
    price, fair = mean_price(periods, weight), mean_price(pool.competitive.periods, fleet.weight)
    cost = weight @ periods["cost"]
    whole = _conduct(pool, _summed(sums.accounts, (0, 1)), 1.0)
    overpaid = _overpayments(pool, cases, periods)
    found.add(
        price=price,
        lerner_index=_ratio(_less(price, fair), price),
        profit=whole["profit"],
        overpayment=whole["overpayment"],
        overpaid_share=weight[overpaid > 0].sum(),
        output_gap=whole["output_gap"],
        production_cost=fleet.hours * cost,
        inefficiency_cost=fleet.hours * _less(cost, _least_cost(pool, cases, periods)),
        unserved_energy=fleet.hours * weight @ periods["unserved"],
        capped_share=weight[periods["price"] >= pool.data.supply.cap * (1 - RESIDUE)].sum(),
    )
    if len(fleet.times) > 1 and whole["overpayment"] > 0:
        order = np.argsort(-overpaid)
        time = np.append(0, weight[order].cumsum())
        paid = np.append(0, (weight * overpaid.clip(min=0))[order].cumsum())
        found.add(peak_overpayment_share=_ratio(np.interp(PEAK, time, paid), paid[-1]))
    if len(pool.data.contracts.quantity):
        contracts, situation = pool.data.contracts, cases.situation
        value, sold = (
            part.sum(axis=1)[situation] for part in (contracts.value, contracts.quantity)
        )
        spent = value + (periods["served"] - sold) * periods["price"]
        found.add(hedged_price=_ratio(weight @ spent, weight @ periods["served"]))
    by_owner = _conduct(pool, _summed(sums.accounts, 0), 1.0)
    levels = by_owner.pop(pool.industry.action_name)[: fleet.learners]
    found.add_each(fleet.owners, **by_owner)
    found.add_each(pool.names, **{pool.industry.action_name: levels})
    return found


def learned_tables(pool: Pool, cases: Cases, sums: Tally) -> Findings:
    """`periods`, `bands` and `owners_by_band`."""
    industry, fleet = pool.industry, pool.fleet
    count, band = len(sums.accounts), industry.bands.band[cases.situation]
    periods = pool.describe(cases.situation).assign(
        probability=cases.weight,
        price=sums.periods["price"],
        overpayment=_overpayments(pool, cases, sums.periods),
        unserved_energy=fleet.hours * sums.periods["unserved"],
    )
    shares = np.bincount(band, cases.weight, count)
    met = np.flatnonzero(shares)
    conduct = _conduct(pool, _summed(sums.accounts, 1), shares)
    prices = np.array([mean_price(sums.periods, cases.weight * (band == each)) for each in met])
    at_cost, bands = pool.competitive.periods, industry.bands
    fair = np.array([mean_price(at_cost, fleet.weight * (bands.band == each)) for each in met])
    by_band: pd.DataFrame = bands.table().iloc[met].reset_index(drop=True)
    by_band = by_band.assign(
        probability=shares[met],
        price=prices,
        competitive_price=fair,
        lerner_index=_ratio(_less(prices, fair), prices),
        overpayment=conduct["overpayment"][met],
        output_gap=conduct["output_gap"][met],
    )
    owners = _conduct(pool, _summed(sums.accounts, ()), shares[:, None])
    owners[industry.action_name][:, fleet.learners :] = np.nan
    by_owner = by_band_and_owner(industry, met, **owners)
    return Findings(tables={"periods": periods, "bands": by_band, "owners_by_band": by_owner})
