"""A folder of ASSUME inputs."""

import pandas as pd

from marketsim.errors import InputError
from marketsim.markets.electricity.fleet import CO2
from marketsim.markets.electricity.importers.branches import NAME, electric_buses, read_branches
from marketsim.markets.electricity.importers.folder import Folder, Imported, at_buses, by_name
from marketsim.tables import Column, Table

RESERVES = "CRM|reserve"
ONE_BUS = "all"
_PLANTS = (
    NAME,
    Column("unit_operator", "text", None),
    Column("technology", "text", ""),
    Column("max_power", "number", low=0),
    Column("fuel_type", "text", "others"),
    Column("efficiency", "number", 1.0, low=0, high=1),
    Column("emission_factor", "number", 0.0, low=0),
    Column("additional_cost", "number", 0.0, ("variable_cost", "fixed_cost")),
    Column("node", "text", None),
)
_OUR_NAMES = {"unit_operator": "owner", "max_power": "capacity", "fuel_type": "fuel", "node": "bus"}
_LOADS = (NAME, Column("technology", "text", ""), Column("node", "text", None))


def read_assume(folder: Folder, *, network: bool) -> Imported:
    units = folder.rows("powerplant_units.csv", _PLANTS).rename(columns=_OUR_NAMES)
    units["owner"] = units["owner"].fillna(units["name"])
    units["renewable"] = units["fuel"] == "renewable"
    lines = None
    if network and folder.has("lines.csv"):
        lines = read_branches(folder, electric_buses(folder))
    demand = _demand(folder, placed=lines is not None)
    return Imported(units, demand, _availability(folder, units), _fuel_prices(folder, units), lines)


def _demand(folder: Folder, *, placed: bool) -> pd.DataFrame:
    """The demand for energy. ASSUME takes either sign."""
    loads = folder.optional_rows("demand_units.csv", _LOADS)
    names = None if loads is None else list(loads["name"])
    series = folder.table("demand_df.csv").wide(field="folder", names=names).abs()
    if loads is None:
        loads = pd.DataFrame({"name": series.columns, "technology": "", "node": None})
    loads = loads.set_index("name")
    reserve = loads.index.str.contains(RESERVES) | loads["technology"].str.contains(RESERVES)
    for name in loads.index[reserve]:
        folder.ignore("demand_df.csv", name, "reserve markets")
    for name in loads.index[~reserve].difference(series.columns):
        folder.ignore("demand_units.csv", name, "demand without a series")
    for name in series.columns.difference(loads.index):
        folder.ignore("demand_df.csv", name, "series without a demand unit")
    buses = loads["node"][~reserve & loads.index.isin(series.columns)]
    if buses.empty:
        raise InputError("folder: demand_df.csv has no column for a unit of demand for energy.")
    if placed and buses.isna().any():
        raise InputError(
            f"folder: demand_units.csv gives {buses.isna().idxmax()!r} no `node`. Add one, or set "
            "`network = false`."
        )
    return at_buses(series[buses.index], buses.fillna(ONE_BUS))


def _availability(folder: Folder, units: pd.DataFrame) -> dict[str, float | Table]:
    """As in ASSUME, a series that passes 1 is in MW."""
    if not folder.has("availability_df.csv"):
        return {}
    capacity = units.set_index("name")["capacity"]
    table = folder.table("availability_df.csv")
    series = table.wide(field="folder", names=list(capacity.index), low=0)
    for name in series.columns.difference(capacity.index):
        folder.ignore("availability_df.csv", name)
    series = series[series.columns.intersection(capacity.index)].copy()
    for name in series.columns[series.max() > 1]:
        series[name] = (series[name] / max(capacity[name], 1)).clip(upper=1)
    return by_name(series)


def _fuel_prices(folder: Folder, units: pd.DataFrame) -> dict[str, float | Table]:
    """As in ASSUME, a fuel without a price is free."""
    fuels = sorted({*units["fuel"], CO2})
    prices: dict[str, float | Table] = {}
    if folder.has("fuel_prices_df.csv"):
        series = folder.table("fuel_prices_df.csv").wide(field="folder", names=fuels)
        for name in series.columns.difference(fuels):
            folder.ignore("fuel_prices_df.csv", name)
        series = series[series.columns.intersection(fuels)]
        prices = by_name(series) if len(series) > 1 else dict(series.iloc[0])
    for fuel in sorted(set(fuels) - {*prices, CO2, "renewable"}):
        folder.ignore("powerplant_units.csv", fuel, f"the cost of {fuel!r}, which has no price")
    return dict.fromkeys(fuels, 0.0) | prices
