"""The table that gives each product its own terms."""

import re
from typing import Any

import pandas as pd

from marketsim.markets.inventory.history import PRODUCTS
from marketsim.markets.inventory.terms import MAX_PERIODS
from marketsim.tables import Column, Table

FIELD = "market.products"
COSTS = ("holding_cost", "shortage_cost", "order_cost", "unit_cost", "waste_cost")
COLUMNS = (
    Column("product", "text", aliases=(*PRODUCTS[1:], "name"), unique=True),
    *(Column(name, "number", None, low=0) for name in (*COSTS, "capacity", "lot_size")),
    Column("fill_rate", "number", None, unit="share", low=0, high=1),
    Column("lead_time", "whole", None, low=0, high=MAX_PERIODS),
    Column("shelf_life", "whole", None, low=1, high=MAX_PERIODS),
    Column("case_pack", "number", None, aliases=("pack", "pack_size"), low=0),
    Column("minimum_order", "number", None, aliases=("moq",), low=0),
    Column("order_days", "text", None),
    Column("reorder_point", "number", None),
    Column("order_up_to", "number", None, aliases=("base_stock",), low=0),
    Column("stock", "number", None, aliases=("on_hand", "stock_on_hand")),
    Column("on_order", "number", None, low=0),
)
NUMBERED = re.compile(r"(stock_life|due_in)_(\d{1,3})")
"""Stock by the periods of life that it has left, and orders by the periods until they arrive."""


def own_terms(table: Table) -> dict[str, dict[str, Any]]:
    """The cells that are not blank, by each product's name in lower case."""
    headers = ("_".join(header.lower().split()) for header in table.headers(field=FIELD))
    numbered = [Column(name, "number", None, low=0) for name in headers if NUMBERED.fullmatch(name)]
    rows = table.rows([*COLUMNS, *numbered], field=FIELD).to_dict("records")
    return {
        row.pop("product").casefold(): {str(k): v for k, v in row.items() if not pd.isna(v)}
        for row in rows
    }


def merged(shared: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    """A product's `[market]` table, from the scenario's and its own row."""
    own, terms = dict(own), dict(shared)
    if own.keys() & {"shortage_cost", "fill_rate"}:
        terms |= {"shortage_cost": None, "fill_rate": None}
    if rule := {name: own.pop(name) for name in ("reorder_point", "order_up_to") if name in own}:
        terms["current_rule"] = rule
    if "order_days" in own:
        own["order_days"] = re.findall(r"\w+", own["order_days"])
    lists: dict[str, dict[int, float]] = {"stock_life": {}, "due_in": {}}
    for found in filter(None, map(NUMBERED.fullmatch, list(own))):
        lists[found[1]][int(found[2])] = own.pop(found[0])
    terms |= own
    if ages := lists["stock_life"]:
        life = max(terms.get("shelf_life") or 1, *ages)
        terms["stock"] = [ages.get(left, 0) for left in range(1, life + 1)]
    if due := lists["due_in"]:
        # One that is due later than any new order would be is counted as the latest.
        lead = max(int(terms.get("lead_time", 0)), 1)
        terms["on_order"] = [
            sum(units for wait, units in due.items() if min(wait, lead - 1) == slot)
            for slot in range(lead)
        ]
    return terms
