"""Buses and lines, and the flow that an injection at each bus puts on each line.

A line with a reactance carries what the DC power flow equations say. One without is a *link*, whose
flow the operator chooses. The flows on a spanning tree of links follow from the injections too, so
only each further link, which closes a *loop*, is a choice.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from marketsim.arrays import Booleans, Floats, Integers
from marketsim.engine.findings import MARKET
from marketsim.engine.limits import TooLargeError
from marketsim.errors import InputError, suggestion
from marketsim.tables import Column, Table

MAX_FACTORS = 20_000_000
"""Lines times buses."""
LISTED_BUSES = 6
_COLUMNS = (
    Column("from", "text", aliases=("from_bus", "bus0", "fbus")),
    Column("to", "text", aliases=("to_bus", "bus1", "tbus")),
    Column("reactance", "number", None, ("x",)),
    Column("limit", "number", None, ("capacity", "rating", "s_nom", "rate_a", "ntc"), "MW", low=0),
    Column("reverse_limit", "number", None, unit="MW", low=0),
    Column("name", "text", None, ("line",)),
)


@dataclass(frozen=True, eq=False)
class Topology:
    """A connected network. Its *sites* are the buses, and then each loop in each direction."""

    buses: pd.Index
    lines: pd.DataFrame
    """name, from, to, reactance (NaN for a link), limit and reverse_limit (infinite for none)."""

    @cached_property
    def ends(self) -> Integers:
        """The numbers of the buses that the lines leave, and of those that they enter."""
        return np.array(
            [self.buses.get_indexer(pd.Index(self.lines[end])) for end in ("from", "to")]
        )

    @cached_property
    def is_link(self) -> Booleans:
        return self.lines["reactance"].isna().to_numpy()

    @cached_property
    def _areas(self) -> Integers:
        return _joined(len(self.buses), self.ends[:, ~self.is_link])[0]

    @cached_property
    def loops(self) -> Integers:
        """The numbers of the links that close a loop. The widest links make the tree."""
        width = self.lines[["limit", "reverse_limit"]].min(axis=1).to_numpy()
        links = np.flatnonzero(self.is_link)
        links = links[np.argsort(-width[links], kind="stable")]
        return links[_joined(len(self.buses), self._areas[self.ends[:, links]])[1]]

    @cached_property
    def factors(self) -> Floats:
        """By line and site, the flow per MW that goes in there and comes out at the first bus."""
        from scipy import sparse
        from scipy.sparse.linalg import splu

        buses, lines, loops = len(self.buses), len(self.lines), self.loops
        each = sparse.eye_array(buses, format="csr")
        incidence = each[self.ends[0]] - each[self.ends[1]]
        reactance = self.lines["reactance"]
        susceptance = (reactance.abs().median() / reactance).fillna(0.0).to_numpy()
        angles = np.flatnonzero(self._areas != np.arange(buses))
        tree = np.setdiff1d(np.flatnonzero(self.is_link), loops)
        # The unknowns are the angles, but one in each area, and the flows on the tree.
        flows = sparse.hstack(
            [
                sparse.diags_array(susceptance) @ incidence[:, angles],
                sparse.eye_array(lines, format="csc")[:, tree],
            ]
        )
        factors = np.zeros((lines, buses))
        try:
            factors[:, 1:] = flows @ splu((incidence.T @ flows)[1:].tocsc()).solve(
                np.eye(buses - 1)
            )
        except RuntimeError:
            raise InputError(
                "lines: the reactances round a loop cancel, so its flows have no solution. Check "
                "those that are negative."
            ) from None
        round_loop = factors[:, self.ends[1, loops]] - factors[:, self.ends[0, loops]]
        round_loop[loops, np.arange(len(loops))] = 1.0
        factors = np.hstack([factors, round_loop, -round_loop])
        return np.where(np.abs(factors) < 1e-12, 0.0, factors)


def _joined(count: int, pairs: Integers) -> tuple[Integers, Booleans]:
    """For each point, the lowest that the pairs join it to; and which pairs are spare."""
    group, spare = np.arange(count), np.zeros(pairs.shape[1], bool)
    for number, pair in enumerate(pairs.T):
        low, high = sorted(group[pair])
        spare[number] = low == high
        group[group == high] = low
    return group, spare


def read_topology(table: Table, places: Mapping[str, str]) -> Topology:
    """The network of `lines`. `places` has the bus of each unit and load, by its field."""
    lines = table.rows(_COLUMNS, field="lines")
    if (same := lines["from"] == lines["to"]).any():
        raise InputError(
            f"lines: {table.name}, row {same.idxmax()} joins {lines['to'][same].iloc[0]!r} to "
            "itself. Give it two buses."
        )
    buses = pd.Index(sorted({*lines["from"], *lines["to"]}))
    if len(lines) * len(buses) > MAX_FACTORS:
        raise TooLargeError(
            f"lines: there are {len(lines):,} lines and {len(buses):,} buses, and the limit on "
            f"their product is {MAX_FACTORS:,}. Cluster the buses."
        )
    if MARKET in {*buses, *lines["name"]}:
        raise InputError(f"lines: results keep the name {MARKET!r} for totals. Choose another.")
    for field, bus in places.items():
        if bus not in buses:
            raise InputError(
                f"{field} is at the bus {bus!r}, which no line reaches. {suggestion(bus, buses)}"
            )
    lines["reactance"] = lines["reactance"].where(lines["reactance"] != 0)
    lines["limit"] = lines["limit"].fillna(np.inf)
    lines["reverse_limit"] = lines["reverse_limit"].fillna(lines["limit"])
    lines = lines.sort_values(list(lines.columns)).reset_index(drop=True)
    lines["name"] = _distinct(lines["name"].fillna(lines["from"] + " to " + lines["to"]))
    topology = Topology(buses, lines[["name", *lines.columns.drop("name")]])
    _refuse_islands(buses, _joined(len(buses), topology.ends)[0])
    return topology


def _distinct(names: pd.Series[str]) -> Sequence[str]:
    repeats = names.groupby(names).cumcount()
    return [f"{name} ({n + 1})" if n else name for name, n in zip(names, repeats, strict=True)]


def _refuse_islands(buses: pd.Index, group: Integers) -> None:
    if group.any():
        sizes = np.bincount(group)
        main = int(sizes.argmax())
        island = buses[group == group[group != main][0]]
        listed = ", ".join(map(repr, island[:LISTED_BUSES]))
        more = f" and {len(island) - LISTED_BUSES} more" if len(island) > LISTED_BUSES else ""
        raise InputError(
            f"lines: the buses {listed}{more} are an island, with no line to {buses[main]!r} and "
            "the rest. Join them, with a `limit` of 0 and no `reactance` to keep them apart."
        )
