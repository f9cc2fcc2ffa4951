"""The ways of learning that a simulation's agents use besides trial and error."""

from collections.abc import Callable

import numpy as np

from marketsim.arrays import buffer
from marketsim.engine.decision import DecisionMarket
from marketsim.engine.induction import replan
from marketsim.engine.market import Market
from marketsim.engine.observation import observed
from marketsim.engine.plan import Plan
from marketsim.engine.reflection import ACTIONS, STATES, Reflection, reader, reflector
from marketsim.engine.world import NEVER
from marketsim.errors import InputError
from marketsim.learning.learners import Learners
from marketsim.learning.ways import Ways

REPLAN_GROWTH = 1.1
"""An agent plans again once its experience has grown by this factor, and at the run's end."""


class Teaching:
    """Feeds agents what they watch, deduce, read and induce."""

    def __init__(self, plan: Plan, learners: Learners) -> None:
        market, self._learners, self._last = plan.market, learners, plan.periods
        ways = [rule.ways() for rule in plan.rules]
        for agent, own in enumerate(ways):
            _check(market, agent, own)
        self._planners = [agent for agent, own in enumerate(ways) if own.induce]
        self._logs = {
            n: plan.tasks[n].transitions(own.log) for n, own in enumerate(ways) if own.log
        }
        codes = np.array([{None: 0, "actions": ACTIONS, "states": STATES}[w.deduce] for w in ways])
        listed = isinstance(market, DecisionMarket) and STATES in codes
        counted = bool(self._planners)
        parts, agents = market.starts.shape[1], len(ways)
        shocks = max(
            len(m.lotteries.probabilities) for m in (market, *(e.market for e in plan.events))
        )
        self.reflection = Reflection(
            codes,
            np.array([own.watch for own in ways], np.int64),
            np.ascontiguousarray(market.states() if listed else market.starts, np.int64),  # type: ignore[attr-defined]
            buffer(shocks * counted),
            buffer(shocks * counted),
            buffer(len(learners.memory.values) * counted),
            buffer(parts, np.int64),
            buffer(parts, np.int64),
            buffer(agents, np.int64),
            buffer(agents),
            buffer(len(market.outcomes)),
        )

    def witness(self, market: Market) -> Callable[..., None]:
        mine = self.reflection
        uses = bool(mine.deduces.any()), bool(mine.watches.any()), bool(self._planners)
        return reflector(market.dynamics, self._learners.behaviours(), *uses)

    def restart(self) -> None:
        self.begin_regime(0)
        for agent, log in self._logs.items():
            reader(self._learners.behaviours())(self._learners.memory, agent, log)

    def begin_regime(self, period: int) -> int:
        """Start the estimates afresh. Returns the period after which agents next plan."""
        self._began = period
        for counts in self.reflection.exact, self.reflection.at_least, self.reflection.plays:
            counts[:] = 0
        return self._next_plan(period)

    def _next_plan(self, period: int) -> int:
        if not self._planners:
            return NEVER
        following = max(period + 1, self._began + int((period - self._began) * REPLAN_GROWTH))
        return min(following, self._last) if self._last and period < self._last else following

    def plan(self, market: Market, period: int) -> int:
        """Let the agents that induce plan. Returns the period after which they next do."""
        replan(market, self._learners, self._planners, self.reflection, period)
        return self._next_plan(period)


def _check(market: Market, agent: int, ways: Ways) -> None:
    role = market.roles[agent]
    wanted = {"`deduce`": ways.deduce, "`induce`": ways.induce, "Watching others": ways.watch}
    for name in (name for name, used in wanted.items() if used):
        if market.hidden:
            raise InputError(f"{name} needs what {role.name} cannot see. {market.hidden}")
        if name != "`induce`" and _takes_turns(market):
            raise InputError(f'{name} needs agents that move at once. Use `induce = "model"`.')
    if ways.deduce == "states" and not isinstance(market, DecisionMarket):
        raise InputError(
            '`deduce = "states"` needs a lone agent, since rivals would act otherwise in other '
            'states. Use `deduce = "actions"`.'
        )
    if ways.watch and (not role.group or [r.group for r in market.roles].count(role.group) < 2):
        raise InputError(
            f"{role.name} has nobody to watch: no other agent has its states and actions. "
            "Give `observe` a logged history, or use another way of learning."
        )


def _takes_turns(market: Market) -> bool:
    agents = range(len(market.roles))
    return any((observed(market, market.starts, agent) < 0).any() for agent in agents)
