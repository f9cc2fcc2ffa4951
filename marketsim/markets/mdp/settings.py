"""The `[market]` table of a decision process that the user lists."""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal, Self

import pandas as pd
from pydantic import field_validator, model_validator

from marketsim.engine.market import Market, Objective
from marketsim.errors import InputError, suggestion
from marketsim.markets.mdp.environments import environment_transitions
from marketsim.markets.mdp.presentation import PRESENTATION
from marketsim.markets.mdp.process import MAX_TRANSITIONS, listed_market
from marketsim.markets.mdp.reading import estimate_transitions, read_transitions
from marketsim.markets.presentation import Presentation
from marketsim.markets.settings import MarketSettings
from marketsim.settings import Count, NonNegative
from marketsim.tables import Table


class Mdp(MarketSettings):
    """A decision process from a table of transitions, a logged history or Gymnasium."""

    kind: Literal["mdp"] = "mdp"
    transitions: Table | None = None
    """Rows of `state`, `action`, `next_state`, `probability`, `reward` or `cost`, and `ends`."""
    history: Table | None = None
    """A log with the same columns but `probability`. The model is its frequencies."""
    gymnasium: Any = None
    """The name of a Gymnasium environment that has a table `P` or, in Python, the environment."""
    options: dict[str, Any] | None = None
    """What that environment is made with, such as `{ is_slippery = false }`."""
    start: str | int | float | dict[str, NonNegative] | None = None
    """The first state, or weights by state. By default the first row's, or the source's own."""
    terminal: tuple[str | int, ...] = ()
    """States of a table in which an episode ends."""
    forecast_lag: Count | None = None
    """Makes it a forecast, whose value is the reward of the last of this many periods alone."""
    keep_iterations: bool = False
    """Also solve by value iteration and by policy iteration, for a figure of the two."""

    presentation: ClassVar[Presentation] = PRESENTATION

    @field_validator("gymnasium")
    @classmethod
    def _is_an_environment(cls, given: Any) -> Any:
        if not (given is None or isinstance(given, str) or hasattr(given, "unwrapped")):
            raise ValueError('give the name of an environment, such as "FrozenLake-v1"')
        return given

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if sum(each is not None for each in (self.transitions, self.history, self.gymnasium)) != 1:
            raise ValueError("give one of `transitions`, `history` and `gymnasium`")
        if self.options and not isinstance(self.gymnasium, str):
            raise ValueError("`options` goes with the name of a `gymnasium` environment")
        if self.terminal and self.gymnasium is not None:
            raise ValueError("`terminal` goes with a table. An environment says where it ends")
        return self

    def build(self, objective: Objective, regimes: Sequence[Self]) -> Market:
        if self.transitions:
            rows = read_transitions(self.transitions, self.terminal)
        elif self.history:
            rows = estimate_transitions(self.history, self.terminal)
        else:
            rows = environment_transitions(self.gymnasium, self.options or {})
        if (count := len(rows) * (self.forecast_lag or 1)) > MAX_TRANSITIONS:
            raise InputError(
                f"The model has {count:,} transitions, and the limit is {MAX_TRANSITIONS:,}. Use "
                "fewer, or a shorter `forecast_lag`."
            )
        market = listed_market(rows, self._start(rows), objective, self.forecast_lag)
        market.costs, market.keeps_iterations = rows.attrs.get("costs", False), self.keep_iterations
        return market

    def _start(self, rows: pd.DataFrame) -> dict[Any, float]:
        if self.start is None:
            return rows.attrs.get("start") or {rows["state"].iloc[0]: 1.0}
        given = self.start if isinstance(self.start, dict) else {str(self.start): 1.0}
        known = {str(state): state for state in rows["state"].unique()}
        known |= {name.removesuffix(".0"): known[name] for name in known if name.endswith(".0")}
        for name in given:
            if name not in known:
                raise InputError(
                    f"market.start: there is no state {name!r}. {suggestion(name, known)}"
                )
        if not any(given.values()):
            raise InputError("market.start: give some state a weight above 0.")
        return {known[name]: weight for name, weight in given.items()}
