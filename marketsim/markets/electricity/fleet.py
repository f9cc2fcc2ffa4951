"""Units, owners, demand, availability and costs, read into plain arrays.

Arrays over time have a row for each *situation*: a period of the series, in one of its `variants`.
There are several variants only where outages or forecast errors are random. Units are ordered by
owner and name, so that nothing depends on the order of the user's rows.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from marketsim.arrays import Booleans, Floats, Integers, offsets
from marketsim.errors import InputError
from marketsim.markets.electricity.options import BusDemand
from marketsim.markets.electricity.outages import check_cells, draw_outages
from marketsim.markets.electricity.ownership import check_known, rank_owners, reassign
from marketsim.tables import Column, Table, align

if TYPE_CHECKING:
    from marketsim.markets.electricity.settings import Electricity

RESIDUE = 1e-10
"""A shortfall below this share of demand is rounding, and calls on no further unit."""
CO2 = "co2"
_COST_NAMES = ("cost", "variable_cost", "srmc")
_UNIT_COLUMNS = (
    Column("name", "text", aliases=("unit", "plant", "generator"), unique=True),
    Column("owner", "text", None, ("company", "operator", "firm")),
    Column("capacity", "number", aliases=("max_power", "p_nom", "pmax"), unit="MW", low=0),
    Column("technology", "text", "", ("type", "carrier")),
    Column("outage_rate", "number", None, ("forced_outage_rate",), "share", 0, 1),
    Column("bus", "text", None, ("node", "zone")),
)
_COST_COLUMNS = (Column("marginal_cost", "number", aliases=_COST_NAMES, unit="per MWh"),)
_FUEL_COLUMNS = (
    Column("marginal_cost", "number", None, _COST_NAMES, "per MWh"),
    Column("fuel", "text", None, ("fuel_type",)),
    Column("efficiency", "number", None, unit="share", low=0, high=1),
    Column("emission_factor", "number", 0.0, low=0),
    Column("additional_cost", "number", 0.0, unit="per MWh"),
)


@dataclass(frozen=True, eq=False)
class Fleet:
    """What a scenario's tables say."""

    units: pd.DataFrame
    """name, owner, former_owner, capacity, technology, bus and the rest, indexed from 0."""
    owners: list[str]
    """Those that learn, and then the price takers."""
    learners: int
    owner: Integers
    """For each unit, its owner's number."""
    capacity: Floats
    profile: Integers
    """For each unit, its column of `availability`."""
    availability: Floats
    """By situation and profile, the share of capacity that can run."""
    costs: Floats
    """By distinct set of fuel prices and unit, the marginal cost."""
    cost_row: Integers
    """For each situation, its row of `costs`."""
    demand: Floats
    """For each situation, in MW."""
    bus_demand: pd.DataFrame | None
    """By situation and bus, if demand was given so."""
    outage: Floats
    """For each situation, the MW with a positive cost that random outages take away."""
    weight: Floats
    """For each situation, its probability."""
    variants: int
    sampled: bool
    """Whether the variants are a sample, and not all that there are."""
    times: pd.Index
    """For each period, its time or its number from 0."""
    hours: float
    """The length of a period."""

    @cached_property
    def first_unit(self) -> Integers:
        """Where each owner's units start and, last, where they end."""
        return offsets(np.bincount(self.owner))

    @cached_property
    def mean_cost(self) -> Floats:
        """For each unit, over time."""
        return np.bincount(self.cost_row, self.weight, len(self.costs)) @ self.costs

    @cached_property
    def mean_available(self) -> Floats:
        """For each unit, in MW."""
        return self.capacity * (self.weight @ self.availability)[self.profile]

    @cached_property
    def free(self) -> Booleans:
        """The units whose cost is never positive."""
        return self.costs.max(axis=0) <= 0

    def available_by(self, group: Integers, groups: int) -> Floats:
        """By situation and group, the MW that can run, from each unit's group."""
        capacity = np.zeros((self.availability.shape[1], groups))
        np.add.at(capacity, (self.profile, group), self.capacity)
        return self.availability @ capacity

    @cached_property
    def net_demand(self) -> Floats:
        """For each situation: demand, less zero-cost output, plus what outages take away."""
        return self.demand - self.available_by(self.free.astype(np.int64), 2)[:, 1] + self.outage


def read_fleet(settings: Electricity) -> Fleet:
    """Read and check the tables that the settings name."""
    assert settings.units is not None  # a `folder` has been read by now
    costing = _COST_COLUMNS if settings.fuel_prices is None else _FUEL_COLUMNS
    units = settings.units.rows((*_UNIT_COLUMNS, *costing), field="units")
    units = reassign(units, settings.mergers, settings.divestitures)
    if not units["capacity"].any():
        raise InputError(f"units: every `capacity` in {settings.units.name} is 0.")
    learners, takers = rank_owners(units, settings.price_takers)
    numbers = {name: number for number, name in enumerate(learners + takers)}
    units = units.assign(number=units["owner"].map(numbers)).sort_values(["number", "name"])
    units = units.reset_index(drop=True)
    series, times, hours = _read_series(settings, units)
    loads = series["demand"].sort_index(axis=1) * settings.demand_scale
    if len(series["total"].columns):
        loads = _shared_out(loads, series["total"].iloc[:, 0] * settings.demand_scale)
    demand = loads.sum(axis=1).to_numpy(np.float64)
    if demand.min() < 0 or not demand.any():
        raise InputError("demand: its total must never be negative, and must sometimes be above 0.")
    profile, shares = _profiles(units, series["availability"], settings.availability)
    costs, cost_row = _costs(units, series["fuel_prices"], series["co2_price"])
    rates = units["outage_rate"].fillna(pd.Series((profile == 0) * settings.outage_rate))
    capacity = units["capacity"].to_numpy(np.float64, copy=True)
    drawn = draw_outages(settings, units["name"], rates.to_numpy(), profile, shares)
    period = np.repeat(np.arange(len(times)), drawn.variants)
    by_bus = isinstance(settings.demand, BusDemand)
    return Fleet(
        units=units.drop(columns="number"),
        owners=learners + takers,
        learners=len(learners),
        owner=units["number"].to_numpy(np.int64, copy=True),
        capacity=capacity,
        profile=drawn.profile,
        availability=drawn.availability,
        costs=costs,
        cost_row=cost_row[period],
        demand=demand[period],
        bus_demand=loads.iloc[period].reset_index(drop=True) if by_bus else None,
        outage=drawn.lost @ (capacity * (costs.max(axis=0) > 0))[rates > 0],
        weight=drawn.weight,
        variants=drawn.variants,
        sampled=drawn.sampled,
        times=times,
        hours=hours,
    )


def _shared_out(weights: pd.DataFrame, total: pd.Series[float]) -> pd.DataFrame:
    sums = weights.sum(axis=1)
    if sums.min() <= 0:
        raise InputError("demand.buses: with `total` they are weights, so their sum must pass 0.")
    return weights.mul(total / sums, axis=0)


def _read_series(
    settings: Electricity, units: pd.DataFrame
) -> tuple[dict[str, pd.DataFrame], pd.Index, float]:
    """For each setting that may vary, a column for each of its names, on one time axis."""
    demand, shares = settings.demand, settings.availability
    power = {"quantity": "power"}
    names = [*units["name"], *units["technology"].unique()]
    fuels = [*units["fuel"].dropna().unique(), CO2] if "fuel" in units else []
    buses = list(units["bus"].dropna().unique())
    total = demand.total if isinstance(demand, BusDemand) else None
    given = {
        "total": _read_one(total, "demand.total", ("demand", "load"), {**power, "low": 0}),
        "demand": _read(demand.buses, "demand.buses", buses, power)
        if isinstance(demand, BusDemand)
        else _read_one(demand, "demand", ("demand", "load"), {**power, "low": 0}),
        "availability": _read(
            {} if isinstance(shares, float) else shares,
            "availability",
            names,
            {"quantity": "share", "low": 0, "high": 1},
        ),
        "fuel_prices": _read(settings.fuel_prices or {}, "fuel_prices", fuels, {}),
        "co2_price": _read_one(settings.co2_price, "co2_price", (CO2, "co2_price", "price"), {}),
    }
    tables = align(
        {field: table for part, _ in given.values() for field, table in part.items()},
    )
    lead = next(iter(tables.values()), pd.DataFrame(index=pd.RangeIndex(1)))
    series = {}
    for setting, (part, numbers) in given.items():
        constants = pd.DataFrame(numbers, lead.index, dtype=np.float64)
        series[setting] = pd.concat([constants, *(tables[field] for field in part)], axis=1)
    return series, lead.index, lead.attrs.get("hours") or 1.0


def _read_one(
    given: float | Table | None, field: str, aliases: Sequence[str], options: Mapping[str, Any]
) -> tuple[dict[str, pd.DataFrame], dict[str, float]]:
    """Tables by field and numbers by name, where the name is the first alias."""
    if isinstance(given, Table):
        series = given.series(field=field, aliases=aliases, **options)
        table = series.to_frame(aliases[0])
        table.attrs = series.attrs
        return {field: table}, {}
    if given is not None and not options.get("low", given) <= given <= options.get("high", given):
        raise InputError(f"{field}: give a share from 0 to 1, and not {given:g}.")
    return {}, {} if given is None else {aliases[0]: given}


def _read(
    given: Mapping[str, float | Table] | Table,
    field: str,
    names: Sequence[str],
    options: Mapping[str, Any],
) -> tuple[dict[str, pd.DataFrame], dict[str, float]]:
    if isinstance(given, Table):
        return {field: given.wide(field=field, names=names, **options)}, {}
    tables: dict[str, pd.DataFrame] = {}
    numbers: dict[str, float] = {}
    for name, each in given.items():
        table, number = _read_one(each, f"{field}.{name}", (name,), options)
        tables, numbers = tables | table, numbers | number
    return tables, numbers


def _profiles(units: pd.DataFrame, named: pd.DataFrame, given: object) -> tuple[Integers, Floats]:
    """Each unit's profile and the profiles by period. Profile 0 is for units not named."""
    known = {*units["name"], *units["technology"]} - {""}
    check_known("availability", "unit or technology", named.columns, known)
    columns = {name: number for number, name in enumerate(sorted(named.columns), 1)}
    profile = [
        columns.get(name, columns.get(technology, 0))
        for name, technology in zip(units["name"], units["technology"], strict=True)
    ]
    rest = np.full(len(named), given if isinstance(given, float) else 1.0)
    return np.array(profile), np.column_stack([rest, named[list(columns)].to_numpy(np.float64)])


def _costs(units: pd.DataFrame, fuels: pd.DataFrame, co2: pd.DataFrame) -> tuple[Floats, Integers]:
    """The distinct rows of marginal costs, and each period's row."""
    stated = units["marginal_cost"].to_numpy(np.float64, copy=True)
    if "fuel" not in units:
        return stated[None, :], np.zeros(len(fuels), np.int64)
    priced = set(fuels.columns) - {CO2}
    check_known("fuel_prices", "price for", units["fuel"][np.isnan(stated)].dropna(), priced)
    burns = units["fuel"].isin(priced).to_numpy()
    for wrong, need in (
        (~burns & np.isnan(stated), "a `marginal_cost` or a `fuel`"),
        (burns & ~(units["efficiency"] > 0), "an `efficiency` above 0, as it burns a fuel"),
    ):
        if wrong.any():
            raise InputError(f"units: {units['name'][wrong].iloc[0]!r} needs {need}.")
    if not burns.any():
        raise InputError(
            f"fuel_prices: no unit has any of the fuels {sorted(priced)}. Give units a `fuel`."
        )
    burners = units[burns]
    used = pd.Index(sorted(set(burners["fuel"])))
    carbon = co2.get(CO2, fuels.get(CO2, np.zeros(len(fuels))))
    prices, row = np.unique(np.column_stack([fuels[used], carbon]), axis=0, return_inverse=True)
    check_cells(len(prices), len(units), "Use daily fuel prices, or a shorter series.")
    heat = prices[:, used.get_indexer(pd.Index(burners["fuel"]))]
    heat += prices[:, -1:] * burners["emission_factor"].to_numpy()
    costs = np.tile(stated, (len(prices), 1))
    costs[:, burns] = (
        heat / burners["efficiency"].to_numpy() + burners["additional_cost"].to_numpy()
    )
    return costs, row.ravel()
