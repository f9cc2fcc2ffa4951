"""All the agents of one model: their memory, laid out from their rules and tasks."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from marketsim.arrays import Array, Floats, buffer, offsets
from marketsim.callback import Callback
from marketsim.errors import InputError
from marketsim.jit import compiled_in_place
from marketsim.learning.convergence import diverged
from marketsim.learning.greedy import settle_rows
from marketsim.learning.memory import AGENT_FIELDS, CLOCK, NO_ADVICE, ROW, Memory
from marketsim.learning.mind import Mind
from marketsim.learning.rule import Behaviour, Rule
from marketsim.learning.schedules import KNOTS, check_range, tabulate
from marketsim.learning.streams import open_stream, stream_key
from marketsim.learning.task import Task

MAX_PAIRS = 200_000_000
"""Over all agents. A pair takes 24 bytes in each worker."""
DIVERGED = 1e100


class Learners:
    """The memory of agents with these rules and tasks. `restart` begins a replication."""

    def __init__(
        self, rules: Sequence[Rule], tasks: Sequence[Task], groups: Sequence[int], seed: int
    ) -> None:
        check_pairs(sum(task.pairs for task in tasks))
        self.rules, self.tasks = tuple(rules), tuple(tasks)
        spaces = [rule.space(task) for rule, task in zip(rules, tasks, strict=True)]
        sizes = [(len(t.allowed), t.pairs, *s) for t, s in zip(tasks, spaces, strict=True)]
        edges = np.array([offsets(column) for column in np.array(sizes, np.int64).T])
        rows, pairs, spare, links = edges[:, -1]
        tables, places = _schedules(rules, tasks[0].total)
        self._callback = Callback(self._answer)
        self.memory = Memory(
            buffer(len(rules), _record_type(rules)),
            buffer(rows, ROW),
            buffer(pairs),
            buffer(pairs, np.int64),
            tables,
            buffer(spare),
            buffer(links, np.int64),
            buffer(1, CLOCK),
            self._callback.address,
        )
        self.minds = []
        for agent, task in enumerate(tasks):
            of_rows, of_pairs, of_spare, of_links = (
                slice(*edge) for edge in edges[:, agent : agent + 2].tolist()
            )
            self.minds.append(
                Mind(
                    self.memory,
                    agent,
                    task,
                    of_rows,
                    of_pairs,
                    of_spare,
                    of_links,
                    partial(dict.__getitem__, places[agent]),
                )
            )
        distinct, own = self.behaviours(), map(self._behaviour, range(len(rules)))
        for rule, mind, behaviour, group in zip(rules, self.minds, own, groups, strict=True):
            _lay_out(mind, distinct.index(behaviour), group, seed)
            rule.prepare(mind)
        self._fresh = [(_bytes(array).copy() if array.any() else None) for array in self._state()]
        self._restarting = [
            (rule, mind)
            for rule, mind in zip(rules, self.minds, strict=True)
            if type(rule).restart is not Rule.restart
        ]

    def _behaviour(self, agent: int) -> Behaviour:
        rule = self.rules[agent]
        behaviour = rule.behaviour(self.tasks[agent])
        # A plan weighs all experience evenly, and updates between plans would only blur it.
        return Behaviour(behaviour.choose) if rule.ways().induce else behaviour

    def behaviours(self) -> tuple[Behaviour, ...]:
        """The distinct behaviours, in the order of `me.behaviour`."""
        return tuple(dict.fromkeys(map(self._behaviour, range(len(self.rules)))))

    def _state(self) -> list[Array]:
        memory = self.memory
        parts = memory.agents, memory.rows, memory.values, memory.visits, memory.spare, memory.links
        return [_bytes(part) for part in (*parts, memory.clock)]

    def _answer(self, agent: int) -> int:
        return self.rules[agent].answer(self.minds[agent])

    def restart(self, replication: int) -> None:
        """Forget everything, and open this replication's random streams."""
        for array, fresh in zip(self._state(), self._fresh, strict=True):
            array[:] = 0 if fresh is None else fresh
        _open_streams(self.memory.agents, replication)
        for rule, mind in self._restarting:
            rule.restart(mind)
        _settle(self.memory, 0, len(self.minds))

    def settle(self, agent: int) -> None:
        """Find an agent's greedy actions afresh, after Python has written to its values."""
        _settle(self.memory, agent, agent + 1)

    def check_finite(self) -> None:
        """Stop a run whose values have diverged."""
        if _bounded(self.memory.values) and _bounded(self.memory.spare):
            return
        raise diverged(
            next(
                mind for mind in self.minds if not (_bounded(mind.values) and _bounded(mind.spare))
            )
        )


def check_pairs(pairs: float, remedy: str = "Use fewer actions, states or agents.") -> None:
    """Refuse tables that would not fit. A market calls it before it allocates anything."""
    if pairs > MAX_PAIRS:
        raise InputError(
            f"The agents would need {pairs:.3g} values, one for each of their states and actions, "
            f"and the limit is {MAX_PAIRS:,}. {remedy}"
        )


def _bytes(array: Array) -> Array:
    return array.view(np.uint8)


def _record_type(rules: Sequence[Rule]) -> np.dtype[Any]:
    fields = dict(AGENT_FIELDS)
    for kind in {kind for rule in rules for kind in type(rule).__mro__}:
        fields |= vars(kind).get("fields", {})
    return np.dtype(sorted(fields.items()), align=True)


def _schedules(rules: Sequence[Rule], total: int) -> tuple[Floats, list[dict[str, int]]]:
    numbers: dict[tuple[float | str, float], int] = {}
    tables: list[Floats] = []
    places = []
    for rule in rules:
        wanted = rule.schedules()
        for key, (schedule, highest) in wanted.items():
            if (schedule, highest) not in numbers:
                numbers[schedule, highest] = len(tables)
                tables.append(tabulate(schedule, total))
                check_range(key, schedule, tables[-1], highest)
        places.append({key: numbers[entry] for key, entry in wanted.items()})
    return np.array(tables).reshape(-1, len(KNOTS)), places


def _lay_out(mind: Mind, behaviour: int, group: int, seed: int) -> None:
    task, rows = mind.task, mind.rows
    rows["first"] = rows["greedy"] = mind.pair_span.start + task.first_pair[:-1]
    rows["count"], rows["advice"] = task.allowed, NO_ADVICE
    mind.write(
        agent=mind.agent,
        behaviour=behaviour,
        key=stream_key(seed, task.name),
        first_row=mind.row_span.start,
        row_count=len(rows),
        group=group,
        spare=mind.spare_span.start,
        links=mind.link_span.start,
        discount=1.0 if task.discount is None else task.discount,
    )


@compiled_in_place
def _open_streams(agents: Array, replication: int) -> None:
    for agent in range(len(agents)):
        open_stream(agents[agent], replication)


@compiled_in_place
def _settle(memory: Memory, first: int, last: int) -> None:
    for agent in range(first, last):
        settle_rows(memory, memory.agents[agent])


@compiled_in_place
def _bounded(numbers: Floats) -> bool:
    wild = 0
    for place in range(len(numbers)):
        wild += not (abs(numbers[place]) < DIVERGED or numbers[place] == -np.inf)
    return not wild
