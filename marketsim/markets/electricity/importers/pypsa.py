"""A folder that PyPSA's `export_to_csv_folder` wrote. It leaves out what is at its default."""

import numpy as np
import pandas as pd

from marketsim.errors import InputError
from marketsim.markets.electricity.importers.branches import (
    ACTIVE,
    NAME,
    electric_buses,
    in_service,
    numbers,
    rating,
    rating_columns,
    read_branches,
)
from marketsim.markets.electricity.importers.folder import Folder, Imported, at_buses, by_name
from marketsim.tables import Column, Table

SHEDDING = ("load", "load shedding", "load_shedding", "load-shedding")
_BUS = Column("bus", "text")
_GENERATORS = (
    NAME,
    _BUS,
    ACTIVE,
    Column("owner", "text", None, ("operator", "company", "unit_operator")),
    Column("carrier", "text", ""),
    *rating_columns("p_nom"),
    *numbers(p_max_pu=1.0, marginal_cost=0.0, sign=1.0),
)
_SNAPSHOTS = (
    Column("snapshot", "text", "", ("name", "timestep")),
    Column("objective", "number", 1.0, ("weightings",), low=0),
    *numbers(stores=1.0, generators=1.0),
)


def read_pypsa(folder: Folder, *, network: bool) -> Imported:
    buses, clock = electric_buses(folder), _clock(folder)
    rows = in_service(folder, "generators.csv", folder.rows("generators.csv", _GENERATORS), buses)
    sheds = rows["carrier"].str.lower().isin(SHEDDING)
    for name in rows["name"][sheds]:
        folder.ignore("generators.csv", name, "generators that shed load, as `price_cap` does that")
    for name in rows["name"][~sheds & (rows["sign"] <= 0)]:
        folder.ignore("generators.csv", name, "generators that consume")
    rows = rows[~sheds & (rows["sign"] > 0)].set_index("name", drop=False).rename_axis(None)
    if rows.empty:
        raise InputError("folder: generators.csv has no active generator of electricity.")
    shares = _series(folder, "generators-p_max_pu.csv", rows.index, clock).clip(lower=0)
    costs = _series(folder, "generators-marginal_cost.csv", rows.index, clock)
    most = shares.max().clip(lower=1).reindex(rows.index).fillna(rows["p_max_pu"].clip(lower=0))
    units = pd.DataFrame(
        {
            "name": rows["name"],
            "owner": rows["owner"].fillna(rows["name"]),
            "technology": rows["carrier"],
            "bus": rows["bus"],
            "capacity": rating(folder, "generators.csv", rows, "p_nom") * rows["sign"] * most,
            "marginal_cost": rows["marginal_cost"] / rows["sign"],
            "renewable": rows["owner"].isna() & rows.index.isin(shares.columns),
        }
    ).reset_index(drop=True)
    if len(costs.columns):  # a cost that varies is the price of the unit's own fuel
        units["fuel"], units["efficiency"] = units["name"].where(units["name"].isin(costs)), 1.0
    demand, lines = _demand(folder, buses, clock), read_branches(folder, buses) if network else None
    used = sorted({*units["bus"], *demand.columns})
    if network and lines is None and len(used) > 1:
        raise InputError(
            f"folder: no line joins the buses {used[0]!r} and {used[1]!r}, so each is an island. "
            "To pool them, set `network = false`."
        )
    availability = by_name(_scaled(shares, most))
    fuel_prices: dict[str, float | Table] = by_name(_scaled(costs, rows["sign"]))
    return Imported(units, demand, availability, fuel_prices, lines)


def _scaled(series: pd.DataFrame, divisors: pd.Series[float]) -> pd.DataFrame:
    return series.div(divisors[series.columns].to_numpy())


def _clock(folder: Folder) -> pd.DataFrame:
    """A table with no columns and a row for each snapshot, dated if they are evenly spaced."""
    rows = folder.optional_rows("snapshots.csv", _SNAPSHOTS)
    if rows is None:
        rows = pd.DataFrame({"snapshot": ["now"], "objective": [1.0]})
    if rows["objective"].nunique() > 1:
        folder.ignore("snapshots.csv", "objective", "unequal weights of snapshots")
    written = rows["snapshot"].where(rows["snapshot"].str.match(r"\d{4}-\d\d-\d\d"))
    times = pd.DatetimeIndex(pd.to_datetime(written, errors="coerce", format="ISO8601", utc=True))
    steps = np.unique((times[1:] - times[:-1]) / pd.Timedelta(hours=1))
    dated = len(steps) == 1 and steps[0] > 0
    clock = pd.DataFrame(
        index=times.tz_localize(None).rename("time") if dated else range(len(rows))
    )
    clock.attrs["hours"] = float(steps[0] if dated else rows["objective"].mean())
    return clock


def _series(folder: Folder, file: str, names: pd.Index, clock: pd.DataFrame) -> pd.DataFrame:
    """The file's columns that are among `names`. Its rows are the snapshots, in their order."""
    headers = folder.table(file).headers(field="folder")[1:] if folder.has(file) else []
    columns = [Column(header, "number") for header in headers if header in names]
    if not columns:
        return clock
    series = folder.table(file).rows(columns, field="folder")
    if len(series) != len(clock):
        raise InputError(
            f"folder: {file} has {len(series):,} rows, but snapshots.csv has {len(clock):,}. "
            "Export the network again, to an empty folder."
        )
    series = series.set_axis(clock.index)
    series.attrs = {**clock.attrs, "source": file}
    return series


def _demand(folder: Folder, buses: pd.DataFrame, clock: pd.DataFrame) -> pd.DataFrame:
    rows = folder.rows("loads.csv", [NAME, _BUS, ACTIVE, *numbers(p_set=0.0, sign=-1.0)])
    rows = in_service(folder, "loads.csv", rows, buses).set_index("name")
    varying = _series(folder, "loads-p_set.csv", rows.index, clock)
    fixed = pd.DataFrame(dict(rows["p_set"].drop(varying.columns)), clock.index)
    loads = pd.concat([varying, fixed], axis=1)[rows.index] * -rows["sign"].to_numpy()
    loads.attrs = clock.attrs
    return at_buses(loads, rows["bus"])
