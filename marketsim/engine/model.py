"""The Mesa model of any market."""

from collections.abc import Callable

from marketsim.arrays import Integers
from marketsim.engine.agent import MarketAgent
from marketsim.engine.clock import BlockModel
from marketsim.engine.findings import Findings
from marketsim.engine.market import Market
from marketsim.engine.own_agent import AgentRule
from marketsim.engine.plan import Plan
from marketsim.engine.simulation import Simulation
from marketsim.engine.training import Replication, train
from marketsim.errors import InputError, suggestion


class MarketModel(BlockModel):
    """One replication of a plan. `running` turns false at the plan's end, but play can go on."""

    def __init__(self, plan: Plan, replication: int = 0) -> None:
        super().__init__(plan.seed)
        self.plan, self.simulation = plan, Simulation(plan, replication)
        self.running = True
        agents = [
            (rule.agent if isinstance(rule, AgentRule) else plan.market.agent_class(n))(self, n)
            for n, rule in enumerate(plan.rules)
        ]
        self._by_name: dict[str, MarketAgent] = {agent.name: agent for agent in agents}
        for rule, agent in zip(plan.rules, agents, strict=True):
            if isinstance(rule, AgentRule):
                rule.seat(agent)

    def play(self, periods: int) -> None:
        simulation = self.simulation
        simulation.advance(periods)
        plan = self.plan
        if (
            self.running
            and (simulation.count if plan.episodes else simulation.period) >= plan.total
        ):
            self.running = False

    def run_model(self) -> None:
        """Play to the end of the plan."""
        self.simulation.finish()
        self.set_clock(self.simulation.period)
        self.running = False

    def reset(self, replication: int = 0) -> None:
        """Go back to period 0, as this replication."""
        self.simulation.reset(replication)
        self.set_clock(0)
        self.running = True

    def replicate(self, replication: int, check: Callable[[], None] | None = None) -> Replication:
        """Reset, learn and grade. `check` is called many times a second, and may raise to stop."""
        self.simulation.reset(replication)
        result = train(self.simulation, check)
        self.set_clock(self.simulation.period)
        self.running = False
        return result

    def grade(self) -> Findings:
        """The exact metrics of what the agents would play now, with exploration off."""
        return self.market.benchmarks().absorb(self.market.grade(self.simulation.policies()))

    def agent(self, name: str) -> MarketAgent:
        if name not in self._by_name:
            raise InputError(f"There is no agent {name!r}. {suggestion(name, self._by_name)}")
        return self._by_name[name]

    @property
    def market(self) -> Market:
        return self.simulation.market

    @property
    def state(self) -> Integers:
        return self.simulation.world.state

    @property
    def outcomes(self) -> dict[str, float]:
        """The last period's outcomes, such as the price."""
        return dict(zip(self.market.outcomes, self.simulation.world.outcomes.tolist(), strict=True))
