"""The built grid: its map as a list of moves."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from marketsim.engine.findings import Findings
from marketsim.engine.lotteries import lotteries
from marketsim.engine.market import Objective, Role
from marketsim.markets.mdp.market import END, ListedMarket, Moves

STEPS = {"up": (-1, 0), "right": (0, 1), "down": (1, 0), "left": (0, -1)}
"""By row and column, clockwise."""


class GridMarket(ListedMarket):
    """A state is a cell in which the walker can stand. The shock is where a move veers to."""

    remedy = "Use a smaller `map`."

    def __init__(
        self,
        cells: pd.DataFrame,
        moves: Sequence[str],
        step_reward: float,
        slip: float,
        objective: Objective,
    ) -> None:
        """`cells` has a row for each, in reading order: row, column, symbol, kind and reward."""
        self.cells, kinds = cells, cells["kind"].to_numpy()
        stands = np.flatnonzero(np.isin(kinds, ("floor", "start")))
        numbers = np.full(len(cells), END)
        numbers[stands] = np.arange(len(stands))
        veers, chances = ([0, -1, 1], [1 - slip, slip / 2, slip / 2]) if slip else ([0], [1.0])
        headings = np.array([list(STEPS).index(move) for move in moves])[:, None] + veers
        targets = self._neighbours()[stands][:, headings % len(STEPS), None]
        entered = targets != stands[:, None, None, None]
        rewards = np.where(entered, cells["reward"].to_numpy()[targets], step_reward)
        # The shock also picks the start to which a cell sends the walker back.
        homes = numbers[kinds == "start"][: None if "restarts" in kinds else 1]
        successors = np.where((kinds == "restarts")[targets], homes, numbers[targets])
        pairs = np.arange(len(stands) * len(moves) + 1)
        super().__init__(
            Moves(
                pairs[:: len(moves)],
                np.zeros_like(pairs),
                pairs * len(veers) * len(homes),
                successors.ravel(),
                np.broadcast_to(rewards, successors.shape).ravel(),
            ),
            lotteries([np.repeat(chances, len(homes))]),
            Role("walker", np.full(len(stands), len(moves)), np.array(moves)),
            cells[["row", "column"]].iloc[stands].reset_index(drop=True),
            (kinds[stands] == "start").astype(np.float64),
            objective,
        )

    def _neighbours(self) -> Any:
        """For each cell and heading, the next cell; or its own at a wall or the edge."""
        rows, columns = (self.cells[name].to_numpy()[:, None] - 1 for name in ("row", "column"))
        down, across = np.array(list(STEPS.values())).T
        height, width = rows.max() + 1, columns.max() + 1
        onward = (rows + down).clip(0, height - 1) * width + (columns + across).clip(0, width - 1)
        walled = (self.cells["kind"] == "wall").to_numpy()[onward]
        return np.where(walled, rows * width + columns, onward)

    def agent_class(self, agent: int) -> type[Any]:
        from marketsim.markets.grid.agents import Walker

        return Walker

    def solve(self) -> Findings:
        return super().solve().absorb(Findings(tables={"cells": self.cells}))
