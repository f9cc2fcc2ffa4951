"""A learning rule in plain Python, which the compiled period loop calls back."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from marketsim.arrays import Array, Record
from marketsim.callback import ask_python
from marketsim.errors import InputError
from marketsim.jit import inline, signed, unsigned
from marketsim.learning.memory import Experience, Fields, Memory
from marketsim.learning.mind import Mind
from marketsim.learning.policy import Policy, likeliest
from marketsim.learning.rule import Behaviour, Rule
from marketsim.learning.task import Task

CHOOSE, LEARN, CLOSE = 0, 1, 2


@inline
def ask_choice(memory: Memory, me: Record, number: int, now: int) -> int:
    me.question, me.asked_row = CHOOSE, number - me.first_row
    # Nothing tells when the user's policy changes, so it never counts as stable.
    memory.clock[0].changed = memory.clock[0].period
    position = ask_python(memory.python, signed(me.agent))
    return unsigned(memory.rows[number].first + position)  # type: ignore[no-any-return]


@inline
def tell_experience(memory: Memory, me: Record, experience: Experience, now: int) -> None:
    me.question, me.asked_row = LEARN, experience.row - me.first_row
    me.told_position = experience.pair - unsigned(memory.rows[experience.row].first)
    me.told_reward, me.told_weight = experience.reward, experience.weight
    me.told_next = signed(experience.next_row - me.first_row) if experience.weight else -1
    ask_python(memory.python, signed(me.agent))


@inline
def tell_end(memory: Memory, me: Record, now: int) -> None:
    me.question = CLOSE
    ask_python(memory.python, signed(me.agent))


class Step(NamedTuple):
    """What followed one decision."""

    state: Any
    action: Any
    reward: float
    """The discounted sum of rewards until the agent's next decision."""
    discount: float
    """The weight of that next decision's value."""
    next_state: Any
    """None if nothing that follows counts, as when the episode ended."""


class OwnRule(Rule):
    """Subclass it with your settings as fields, and override `decide` and what else you need.

    States are numbered from 0, and an action is its position among a state's allowed actions.
    Agents share the rule, so each keeps what it learns on its own `me`, which comes with its `task`
    and a random generator `rng`.
    """

    rule: str = "own"

    fields: ClassVar[Fields] = {
        **dict.fromkeys(("question", "asked_row", "told_position"), "u8"),
        **dict.fromkeys(("told_reward", "told_weight"), "f8"),
        "told_next": "i8",
    }

    def start(self, me: Any) -> None:
        """Begin a replication. `me.task.allowed` is the number of actions in each state."""

    def decide(self, me: Any, state: int) -> int | Sequence[float] | Array:
        """The policy that is graded: an action, or each action's probability."""
        raise NotImplementedError(f"{type(self).__name__} needs a method `decide`.")

    def choose(self, me: Any, state: int) -> int | Sequence[float] | Array:
        """The same while it learns, with any exploration."""
        return self.decide(me, state)

    def learn(self, me: Any, step: Step) -> None:
        """Learn from its last decision, just before the next or as the episode stops."""

    def end_episode(self, me: Any) -> None:
        """Called after an episode's last step."""

    def behaviour(self, task: Task) -> Behaviour:
        return Behaviour(ask_choice, tell_experience, close=tell_end)

    def equation(self, task: Task) -> str:
        return f"as {type(self).__name__} defines it"

    def restart(self, mind: Mind) -> None:
        mind.own = SimpleNamespace(task=mind.task, rng=mind.rng())
        self.start(mind.own)

    def answer(self, mind: Mind) -> int:
        record, me = mind.me, mind.own
        question, state = int(record["question"]), int(record["asked_row"])
        if question == CHOOSE:
            chosen = self._checked(self.choose(me, state), mind, state)
            if isinstance(chosen, int):
                return chosen
            sums = chosen.cumsum()
            return int(sums.searchsorted(me.rng.random() * sums[-1], side="right"))
        if question == LEARN:
            onward = int(record["told_next"])
            earned = float(record["told_reward"]), float(record["told_weight"])
            action = int(record["told_position"])
            self.learn(me, Step(state, action, *earned, onward if onward >= 0 else None))
        else:
            self.end_episode(me)
        return 0

    def final_policy(self, mind: Mind) -> Policy:
        me, first = mind.own, mind.task.first_pair
        chances, before = np.zeros(first[-1]), me.rng.bit_generator.state
        for state in range(len(first) - 1):
            chosen = self._checked(self.decide(me, state), mind, state)
            if isinstance(chosen, int):
                chances[first[state] + chosen] = 1
            else:
                chances[first[state] : first[state + 1]] = chosen / chosen.sum()
        if me.rng.bit_generator.state != before:
            raise InputError(
                f"{mind.task.name} draws random numbers in `decide`, so its policy cannot be "
                "graded exactly. Return the probabilities instead, or draw in `choose`."
            )
        return chances if np.any(chances % 1) else likeliest(chances, first)

    def _checked(self, chosen: Any, mind: Mind, state: int) -> int | Array:
        """Compiled code does not check an index, so nothing else may reach it."""
        count = mind.task.allowed[state]
        if isinstance(chosen, int | np.integer):
            if 0 <= chosen < count:
                return int(chosen)
        elif isinstance(chosen, np.ndarray | list | tuple):
            chances = np.asarray(chosen, np.float64)
            if chances.shape == (count,) and chances.min() >= 0 and abs(chances.sum() - 1) < 1e-6:
                return chances
        raise InputError(
            f"{mind.task.name} chose {chosen!r} in state {state}. Give a whole number from 0 to "
            f"{count - 1}, or {count} probabilities that sum to 1."
        )
