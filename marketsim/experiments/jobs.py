"""One market of one cell, with its settings checked, and the plan that it makes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from marketsim.engine.market import Market
from marketsim.engine.plan import Event, Plan
from marketsim.errors import InputError, suggestion
from marketsim.experiments.changes import Key, Unpacked, apply, flatten, join_key, unpack
from marketsim.experiments.scenario import Scenario
from marketsim.experiments.validation import located, validate
from marketsim.learning.rule import Rule
from marketsim.learning.rules import RULES
from marketsim.markets import MARKETS
from marketsim.markets.settings import MarketSettings


@dataclass(frozen=True, eq=False)
class Job:
    """It is small, and all that a worker needs."""

    scenario: Scenario
    regimes: Sequence[MarketSettings]
    """At the start, and after each event."""
    periods: Sequence[int]
    """Those of the events, in order."""
    learner: Rule
    agents: Mapping[str, Rule]
    part: str | None = None
    """Its name, if the cell has several markets."""

    def parts(self) -> list["Job"]:
        """A job for each separate market, such as each product."""
        split = [regime.parts() for regime in self.regimes]
        if any(parts.keys() != split[0].keys() for parts in split):
            raise InputError("events: one changes which products there are. Use `[cases]`.")
        jobs = [replace(self, regimes=[by[name] for by in split], part=name) for name in split[0]]
        return jobs or [self]

    def markets(self) -> list[Market]:
        return [regime.build(self.scenario.objective, self.regimes) for regime in self.regimes]

    def plan(self, markets: Sequence[Market]) -> Plan:
        scenario, names = self.scenario, markets[0].names
        for name in self.agents.keys() - set(names):
            raise InputError(f"agents: there is no agent {name!r}. {suggestion(name, names)}")
        return Plan(
            markets[0],
            [self.agents.get(name, self.learner) for name in names],
            scenario.seed,
            scenario.periods,
            scenario.episodes,
            scenario.max_steps,
            scenario.stop_when_stable,
            [Event(*event) for event in zip(self.periods, markets[1:], strict=True)],
        )


def make_job(scenario: Scenario, folder: Path) -> Job:
    """Check the tables of a scenario that has no sweep. No data file is read yet."""
    market = _market(scenario.market, folder)
    regimes, data = [market], {"market": scenario.market}
    events = sorted(scenario.events, key=lambda event: event.period)
    for event in events:
        with located(f"the event at period {event.period:,}"):
            changes = flatten(event.set)
            for key, _ in changes:
                if key[0] != "market" or key[1:] == ("kind",):
                    raise InputError(
                        f"it cannot set {join_key(key)}. An event changes the market's "
                        'parameters, with keys such as "market.marginal_cost".'
                    )
            data = apply(data, changes)
            regimes.append(_market(data["market"], folder))
    learner = _rule(scenario.learner, market, ("learner",), folder)
    agents = {
        name: _rule(_own_table(scenario.learner, own), market, ("agents", name), folder)
        for name, own in scenario.agents.items()
    }
    return Job(scenario, regimes, [event.period for event in events], learner, agents)


def _market(given: Any, folder: Path) -> MarketSettings:
    if isinstance(given, MarketSettings):
        return given
    if isinstance(given, Unpacked):
        kind: Any = given.kind
    elif "kind" not in given:
        raise InputError(f"market.kind: this key is needed. {suggestion('', MARKETS)}")
    else:
        with located("market"):
            kind = MARKETS.named(given["kind"])
    market: MarketSettings = validate(kind, given, ("market",), folder)
    return market


def _own_table(learner: Any, own: Any) -> Any:
    if isinstance(own, BaseModel) or "rule" in own:
        return own
    table = unpack(learner)
    table.update(own)
    return table


def _rule(given: Any, market: MarketSettings, key: Key, folder: Path) -> Rule:
    table = unpack(given)
    with located(join_key(key)):
        typed = isinstance(table, Unpacked)
        kind: Any = table.kind if typed else RULES.named(table.get("rule", market.default_rule))  # type: ignore[attr-defined]
    known = kind.known_keys()
    defaults = {name: value for name, value in market.learner_defaults.items() if name in known}
    if isinstance(given, Rule) and defaults.keys() <= table.keys():
        return given
    rule: Rule = validate(kind, defaults | table, key, folder)
    return rule
