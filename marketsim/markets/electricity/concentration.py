"""Indices of market structure, which need no prices: HHI, pivotal share and residual supply."""

import numpy as np
import pandas as pd

from marketsim.arrays import Floats, Integers
from marketsim.engine.findings import Findings
from marketsim.markets.electricity.fleet import RESIDUE
from marketsim.markets.electricity.industry import Industry
from marketsim.markets.electricity.outages import check_cells


def concentration(industry: Industry, firm_demand: Floats | None = None) -> Findings:
    """The indices of the market, its owners and its bands, and the table `structure`.

    `firm_demand` is, for each situation, the demand that stays at the price cap.
    """
    fleet, bands = industry.fleet, industry.bands
    demand = fleet.demand if firm_demand is None else firm_demand
    check_cells(len(demand), len(fleet.owners), "Use a shorter series, or fewer owners.")
    available = fleet.available_by(fleet.owner, len(fleet.owners))
    others = available.sum(axis=1, keepdims=True) - available
    pivotal = others < (demand - RESIDUE * fleet.demand)[:, None]
    weights = np.zeros((len(bands.lowest), len(demand)))
    weights[bands.band, np.arange(len(demand))] = fleet.weight
    shares, wanted = weights.sum(axis=1), weights @ demand
    with np.errstate(invalid="ignore", divide="ignore"):
        pivots = weights @ pivotal / shares[:, None]
        indices = weights @ others / wanted[:, None]
        index = fleet.weight @ others / wanted.sum()
        lowest = np.min(others / demand[:, None], 0, where=demand[:, None] > 0, initial=np.inf)
    learning, capacity = slice(fleet.learners), fleet.weight @ available
    anyone = pivotal[:, learning].any(axis=1)
    found = Findings()
    found.add(
        hhi=_hhi(industry, fleet.units["owner"]),
        pivotal_share=fleet.weight[anyone].sum(),
        residual_supply_index=index[learning].min(),
        lowest_residual_supply_index=lowest[learning].min(),
    )
    if industry.settings.mergers or industry.settings.divestitures:
        before = _hhi(industry, fleet.units["former_owner"])
        found.add(hhi_change=found.metrics["hhi", "market"] - before)
    found.add_each(
        fleet.owners,
        capacity_share=capacity / capacity.sum(),
        pivotal_share=fleet.weight @ pivotal,
        residual_supply_index=index,
        lowest_residual_supply_index=lowest,
    )
    met = np.flatnonzero(shares)
    found.tables["structure"] = by_band_and_owner(
        industry, met, pivotal_share=pivots, residual_supply_index=indices
    )
    return found


def by_band_and_owner(industry: Industry, met: Integers, **values: Floats) -> pd.DataFrame:
    """A tidy table of arrays by band and owner, for the bands that are `met`."""
    bands, owners = industry.bands.table().iloc[met], pd.DataFrame({"owner": industry.fleet.owners})
    table = bands.merge(owners, how="cross")
    return table.assign(**{name: array[met].ravel() for name, array in values.items()})


def _hhi(industry: Industry, owners: pd.Series[str]) -> float:
    capacity = pd.Series(industry.fleet.mean_available).groupby(owners).sum()
    shares = 100 * capacity / capacity.sum()
    return float((shares.drop(list(industry.settings.price_takers), errors="ignore") ** 2).sum())
