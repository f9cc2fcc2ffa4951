"""The `[market]` table of a grid."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, field_validator, model_validator

from marketsim.engine.market import Market, Objective
from marketsim.errors import InputError
from marketsim.markets.grid.market import GridMarket
from marketsim.markets.grid.presentation import PRESENTATION
from marketsim.markets.mdp.process import MAX_TRANSITIONS
from marketsim.markets.mdp.reading import LARGEST_REWARD
from marketsim.markets.presentation import Presentation
from marketsim.markets.settings import MarketSettings
from marketsim.settings import Settings, Share

MAX_CELLS = 1_000_000
KINDS = {".": "floor", "S": "start", "#": "wall"}
Reward = Annotated[float, Field(ge=-LARGEST_REWARD, le=LARGEST_REWARD)]


class Cell(Settings):
    """What a symbol of the map does."""

    reward: Reward | None = None
    """What entering it pays, in place of `step_reward`."""
    ends: bool = False
    """Whether entering it ends the episode."""
    restarts: bool = False
    """Whether it sends the walker back to the start, within the same episode."""

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        if self.ends and self.restarts:
            raise ValueError("give `ends` or `restarts`, not both")
        return self


class Grid(MarketSettings):
    """A walker on a map. A move into a wall or off the edge stays put, and pays `step_reward`."""

    kind: Literal["grid"] = "grid"
    map: tuple[str, ...]
    """Rows from the top: `.` is floor, `#` a wall and `S` a start. Other symbols are in `cells`."""
    cells: dict[str, Cell] = Field(default={})
    """What each other symbol does, such as `{ G = { reward = 1, ends = true } }`."""
    step_reward: Reward = 0.0
    """What a move pays, unless it enters a cell that has its own `reward`."""
    slip: Share = 0.0
    """The chance that a move goes to one side or the other, each as likely."""
    moves: tuple[Literal["up", "right", "down", "left"], ...] = Field(
        default=("up", "right", "down", "left"), min_length=1
    )
    """The moves that the walker can choose."""
    keep_iterations: bool = False
    """Also solve by value iteration and by policy iteration, for a figure of the two."""

    presentation: ClassVar[Presentation] = PRESENTATION

    @field_validator("map", mode="before")
    @classmethod
    def _from_one_text(cls, given: Any) -> Any:
        return given.split() if isinstance(given, str) else given

    @model_validator(mode="after")
    def _is_a_map(self) -> Self:
        if (size := sum(map(len, self.map))) > MAX_CELLS:
            raise ValueError(f"`map` has {size:,} cells, and the limit is {MAX_CELLS:,}")
        for symbol, cell in self.cells.items():
            if len(symbol) != 1 or symbol == "#":
                raise ValueError(f"`cells` has the key {symbol!r}. Give one symbol other than #")
            if symbol == "S" and (cell.ends or cell.restarts):
                raise ValueError("`cells` can give the start S only a `reward`")
        for number, row in enumerate(self.map, 1):
            if len(row) != len(self.map[0]):
                raise ValueError(
                    f"row {number} of `map` has {len(row)} cells, and the first has "
                    f"{len(self.map[0])}. Fill it out with walls, #"
                )
            for symbol in sorted(set(row) - {*KINDS, *self.cells}):
                raise ValueError(
                    f"row {number} of `map` has the symbol {symbol!r}, which is not in `cells`. "
                    f'Say what it does, as in cells = {{ "{symbol}" = {{ reward = 1 }} }}'
                )
        if not any("S" in row for row in self.map):
            raise ValueError("`map` has no start. Mark one or more cells with S")
        if len(set(self.moves)) < len(self.moves):
            raise ValueError("`moves` names a move twice")
        return self

    def _table(self) -> pd.DataFrame:
        kinds, rewards = dict(KINDS), dict.fromkeys(KINDS, self.step_reward)
        for symbol, cell in self.cells.items():
            plain = KINDS.get(symbol, "floor")
            kinds[symbol] = "ends" if cell.ends else "restarts" if cell.restarts else plain
            rewards[symbol] = self.step_reward if cell.reward is None else cell.reward
        symbols = pd.Series(list("".join(self.map)))
        rows, columns = np.divmod(np.arange(len(symbols)), len(self.map[0]))
        places = pd.DataFrame({"row": rows + 1, "column": columns + 1, "symbol": symbols})
        return places.assign(kind=symbols.map(kinds), reward=symbols.map(rewards))

    def build(self, objective: Objective, regimes: Sequence[Self]) -> Market:
        cells = self._table()
        counts = cells["kind"].value_counts()
        if "restarts" in counts and 12 * len(cells) * counts["start"] > MAX_TRANSITIONS:
            raise InputError("market.map has too many starts for a cell that restarts. Use fewer.")
        stands = cells["kind"].isin(("floor", "start"))
        if len(regimes) > 1 and not all(
            stands.equals(regime._table()["kind"].isin(("floor", "start"))) for regime in regimes
        ):
            raise InputError(
                "events: one changes the cells in which the walker can stand. Change rewards or "
                "`slip` midway, and compare maps with `[cases]`."
            )
        market = GridMarket(cells, self.moves, self.step_reward, self.slip, objective)
        market.keeps_iterations = self.keep_iterations
        return market
