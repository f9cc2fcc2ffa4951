"""The first steps of learning, update by update, so that the equations can be checked by hand.

The numbers are read from the agent just before and after each update of the compiled rule.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd

from marketsim.arrays import Floats, Integers, Record
from marketsim.callback import Callback, ask_python
from marketsim.engine.findings import Findings
from marketsim.engine.loop import period_loop
from marketsim.engine.policy_tables import layout
from marketsim.engine.simulation import Simulation
from marketsim.jit import inline, signed
from marketsim.learning.memory import Experience, Memory
from marketsim.learning.mind import Mind
from marketsim.learning.rule import Behaviour, Rule

MAX_ROWS = 1_000_000
BEFORE, LEARNED, ENDED, CLOSED = range(4)
MOMENTS = 4
COLUMNS = (
    *("step", "episode", "pair", "reward", "next_pair", "td_error", "step_size"),
    *("key", "trace", "old_value", "new_value"),
)


@inline
def report(memory: Memory, moment: int, pair: int) -> None:
    """The question is negative, unlike those of a rule. The pair tells whose it is."""
    ask_python(memory.python, -1 - moment - MOMENTS * signed(pair))


@cache
def watched(behaviour: Behaviour) -> Behaviour:
    learn, close = behaviour.learn, behaviour.close

    @inline
    def learn_watched(memory: Memory, me: Record, experience: Experience, now: int) -> None:
        report(memory, BEFORE, me.pair)
        learn(memory, me, experience, now)
        report(memory, LEARNED if experience.weight else ENDED, experience.next_pair)

    @inline
    def close_watched(memory: Memory, me: Record, now: int) -> None:
        close(memory, me, now)
        report(memory, CLOSED, memory.rows[me.first_row].first)

    return behaviour._replace(learn=learn_watched, close=close_watched)


class _FullError(Exception):
    """Every log has its steps."""


class _Diary:
    """One agent's log, with a row for each value that an update moves."""

    def __init__(self, rule: Rule, mind: Mind) -> None:
        self.rule, self.mind, self.steps = rule, mind, 0
        self.predicts = rule.predictions(mind) is not None
        self.rows: list[tuple[float, ...]] = []
        self._old = self._values()

    @property
    def full(self) -> bool:
        return self.steps > self.rule.log_steps or len(self.rows) >= MAX_ROWS

    def _values(self) -> Floats:
        values = (self.rule.predictions if self.predicts else self.rule.action_values)(self.mind)
        return np.zeros(0) if values is None else values

    def note(self, moment: int, pair: int) -> None:
        self.steps += moment == BEFORE
        if self.full:
            return
        mind, me, old = self.mind, self.mind.me, self._old
        self._old = new = self._values()
        if moment == BEFORE:
            mind.write(error=np.nan, last_step_size=np.nan)
            return
        when = self.steps, int(mind.memory.clock["episode"][0]) + 1
        moved = dict.fromkeys(np.flatnonzero(new != old).tolist(), np.nan)
        step: tuple[float, ...] = (-1, np.nan, -1, np.nan, np.nan)
        if moment != CLOSED:
            played = int(me["pair"]) - mind.pair_span.start
            onward = pair - mind.pair_span.start if moment == LEARNED else -1
            step = played, me["gathered"], onward, me["error"], me["last_step_size"]
            own = {} if self.predicts or not len(new) else {played: np.nan}
            moved = dict(reversed(self.rule.eligibility(mind).items())) or own | moved
            if not moved:
                self.rows.append((*when, *step, -1, np.nan, np.nan, np.nan))
        self.rows += [
            (*when, *step, key, trace, old[key], new[key]) for key, trace in moved.items()
        ]


class _Logged(Simulation):
    """Plays on another simulation's arrays, with every update watched."""

    def __init__(self, simulation: Simulation) -> None:
        vars(self).update(simulation.__getstate__())
        self._callback = Callback(self._answer)
        self.memory = self.memory._replace(python=self._callback.address)
        rules, minds = self.learners.rules, self.learners.minds
        self._last_pairs = [mind.pair_span.stop for mind in minds]
        self.diaries = {n: _Diary(rule, minds[n]) for n, rule in enumerate(rules) if rule.log_steps}

    @cached_property
    def _play(self) -> Callable[..., int]:
        behaviours = tuple(map(watched, self.learners.behaviours()))
        return period_loop(self.market.dynamics, behaviours, self.features())

    def _answer(self, question: int) -> int:
        if question >= 0:
            return self.learners.rules[question].answer(self.learners.minds[question])
        pair, moment = divmod(-1 - question, MOMENTS)
        if diary := self.diaries.get(int(np.searchsorted(self._last_pairs, pair, side="right"))):
            diary.note(moment, pair)
            if all(each.full for each in self.diaries.values()):
                raise _FullError
        return 0


def log_steps(simulation: Simulation, check: Callable[[], None] | None = None) -> Findings:
    """The table `steps` of a simulation that has just been reset. It is left as it was."""
    if not any(rule.log_steps for rule in simulation.plan.rules):
        return Findings()
    logged = _Logged(simulation)
    with suppress(_FullError):
        logged.finish(check=check)
    simulation.reset(simulation.replication)
    tables = [_table(simulation, diary) for diary in logged.diaries.values()]
    found = Findings(tables={"steps": pd.concat(tables, ignore_index=True)})
    if any(len(diary.rows) >= MAX_ROWS for diary in logged.diaries.values()):
        found.notes.append(f"The step log stops at {MAX_ROWS:,} rows.")
    return found


def _table(simulation: Simulation, diary: _Diary) -> pd.DataFrame:
    market, task, agent = simulation.market, diary.mind.task, diary.mind.agent
    log = pd.DataFrame(diary.rows, columns=COLUMNS)
    seen, allowed, actions = layout(market, agent)
    states = seen.reset_index(drop=True).convert_dtypes()
    pairs = states.iloc[np.repeat(np.arange(len(seen)), allowed)].reset_index(drop=True)
    pairs[market.roles[agent].action_name] = pd.Series(actions).convert_dtypes()

    def named(table: pd.DataFrame, numbers: pd.Series[Any] | Integers, prefix: str) -> Any:
        return table.reindex(numbers).reset_index(drop=True).add_prefix(prefix)

    onward = pairs if diary.rule.behaviour(task).after_choosing else pairs[states.columns]
    parts = [
        log[["step", "episode"] if task.max_steps else ["step"]],
        named(pairs, log["pair"], ""),
        log[["reward"]],
        named(onward, log["next_pair"], "next_"),
        log[["td_error", "step_size"]],
        named(states if diary.predicts else pairs, log["key"], "updated_"),
        log[["trace", "old_value", "new_value"]],
    ]
    table = pd.concat(parts, axis=1)
    table = table.loc[:, ~table.columns.duplicated(keep="last")]
    return table.assign(agent=task.name)[["agent", *table.columns]]  # type: ignore[no-any-return]
