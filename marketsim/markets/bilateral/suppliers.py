"""The suppliers, their forecasts of demand, and what their customers turn out to use."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from marketsim.arrays import Floats
from marketsim.engine.findings import MARKET
from marketsim.errors import InputError
from marketsim.markets.electricity.fleet import Fleet
from marketsim.markets.electricity.outages import check_cells, even_chances
from marketsim.tables import Column

if TYPE_CHECKING:
    from marketsim.markets.bilateral.settings import Bilateral

MAX_SUPPLIERS = 200
_COLUMNS = (
    Column("name", "text", aliases=("supplier",), unique=True),
    Column("share", "number", aliases=("market_share", "weight"), low=0),
    Column("own_error", "number", None, ("forecast_error",), "share", 0, 1),
)


def read_suppliers(settings: Bilateral) -> pd.DataFrame:
    """`name`, `share` and `own_error`, in order of name. The shares sum to 1."""
    if isinstance(settings.suppliers, int):
        count = settings.suppliers
        names = [f"Supplier {number:0{len(str(count))}}" for number in range(1, count + 1)]
        rows = pd.DataFrame({"name": names, "share": 1.0, "own_error": np.nan})
    else:
        rows = settings.suppliers.rows(_COLUMNS, field="suppliers")
    if len(rows) > MAX_SUPPLIERS:
        raise InputError(
            f"suppliers: there are {len(rows):,}, and the limit is {MAX_SUPPLIERS}. Join those "
            "that are alike."
        )
    if (idle := rows["share"] == 0).any():
        raise InputError(
            f"suppliers: {rows['name'][idle].iloc[0]!r} has a `share` of 0. Leave out its row."
        )
    rows = rows.sort_values("name", ignore_index=True).fillna({"own_error": settings.own_error})
    return rows.assign(share=rows["share"] / rows["share"].sum())


def demands(suppliers: pd.DataFrame, fleet: Fleet, common_error: float) -> tuple[Floats, Floats]:
    """By situation and supplier, the forecast and the outturn in MW."""
    from scipy.special import ndtri

    if taken := sorted(set(suppliers["name"]) & {MARKET, *fleet.owners}):
        raise InputError(
            f"suppliers: the name {taken[0]!r} is taken, by an owner or by the whole {MARKET}. "
            "Rename the supplier: a firm that does both is modelled as two."
        )
    count = len(fleet.demand)
    check_cells(count, len(suppliers), "Use a shorter series, or fewer `draws` or `suppliers`.")
    own = np.column_stack([even_chances(f"demand of {name}", count) for name in suppliers["name"]])
    errors = ndtri(own) * suppliers["own_error"].to_numpy()
    errors += common_error * ndtri(even_chances("demand", count))[:, None]
    forecast = np.outer(fleet.demand, suppliers["share"])
    return forecast, forecast * (1 + errors).clip(min=0)
