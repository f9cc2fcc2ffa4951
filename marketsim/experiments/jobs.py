"""One market of one cell, with its settings checked, and the plan that it makes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from marketsim.engine.market import Market
from marketsim.engine.plan import Event, Plan
from marketsim.errors import InputError, suggestion
from marketsim.experiments.borrowing import Approximation, Loan, SavedPolicy, borrow, kind_of_loan
from marketsim.experiments.changes import Key, Unpacked, apply, flatten, join_key, unpack
from marketsim.experiments.scenario import Scenario
from marketsim.experiments.spelling import match
from marketsim.experiments.validation import located, validate
from marketsim.learning.rule import Rule
from marketsim.learning.rules import RULES
from marketsim.markets import MARKETS
from marketsim.markets.settings import MarketSettings
from marketsim.tables import Table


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
    loans: Mapping[Key, Loan]
    """By the key of the rule's setting that names it, such as `("learner", "advice")`."""
    part: str | None = None
    """Its name, if the cell has several markets."""

    def parts(self) -> list[Job]:
        """A job for each separate market, such as each product."""
        split = [regime.parts() for regime in self.regimes]
        if any(parts.keys() != split[0].keys() for parts in split):
            raise InputError("events: one changes which products there are. Use `[cases]`.")
        jobs = [replace(self, regimes=[by[name] for by in split], part=name) for name in split[0]]
        return jobs or [self]

    @property
    def settings(self) -> list[Any]:
        """All that it has checked."""
        return [self.regimes, self.periods, self.learner, self.agents, self.loans]

    def markets(self) -> list[Market]:
        return [regime.build(self.scenario.objective, self.regimes) for regime in self.regimes]

    def plan(self, markets: Sequence[Market]) -> Plan:
        scenario, names = self.scenario, markets[0].names
        for name in sorted(self.agents.keys() - set(names)):
            raise InputError(f"agents: there is no agent {name!r}. {suggestion(name, names)}")
        return Plan(
            markets[0],
            self._rules(markets[0]),
            scenario.seed,
            scenario.periods,
            scenario.episodes,
            scenario.max_steps,
            scenario.stop_when_stable,
            [Event(*event) for event in zip(self.periods, markets[1:], strict=True)],
        )

    def rule(self, agent: str) -> Rule:
        """As the scenario gives it."""
        return self.agents.get(agent, self.learner)

    def _rules(self, market: Market) -> list[Rule]:
        """One for each role, holding what it borrows."""
        rules = [self.rule(name) for name in market.names]
        tables = [("agents", n) if n in self.agents else ("learner",) for n in market.names]
        for key, loan in self.loans.items():
            if agents := [agent for agent, table in enumerate(tables) if table == key[:-1]]:
                with located(join_key(key)):
                    borrowed = borrow(loan, market, agents, self.part)
                for agent, own in zip(agents, borrowed, strict=True):
                    rules[agent] = rules[agent].model_copy(update={key[-1]: own})
        return rules


def find_part(jobs: Sequence[Job], part: str | None) -> Job:
    """The job of one cell that is this part. By default it is the first."""
    parts = {job.part: job for job in jobs}
    if part is not None and part not in parts:
        hint = "The scenario has one market." if None in parts else suggestion(part, parts)
        raise InputError(f"There is no part {part!r}. {hint}")
    return jobs[0] if part is None else parts[part]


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
    rules: dict[Key, Rule] = {("agents", name): rule for name, rule in agents.items()}
    loans = {
        (*key, name): _loan(value, (*key, name), scenario, folder)
        for key, rule in {("learner",): learner, **rules}.items()
        for name, value in rule
        if kind_of_loan(value)
    }
    return Job(scenario, regimes, [event.period for event in events], learner, agents, loans)


def _loan(given: Mapping[str, Any], key: Key, scenario: Scenario, folder: Path) -> Loan:
    if (kind := kind_of_loan(given)) != "model":
        if kind == "file":
            return validate(Table, given, key, folder)
        return validate(SavedPolicy, given, key, folder)
    with located(join_key((*key, "model"))):
        if len(given) > 1 or not isinstance(given["model"], Mapping):
            raise InputError('give only changes, as in { model = { "market.lead_time" = 0 } }.')
        data = {name: getattr(scenario, name) for name in ("market", "discount", "horizon")}
        changes = [
            (name if name[0] in data else ("market", *name), value)
            for name, value in flatten(given["model"])
        ]
        model = validate(Scenario, apply(data, changes), (), folder)
        market = _market(model.market, folder)
    return Approximation(market=market, discount=model.discount, horizon=model.horizon)


def _market(given: Any, folder: Path) -> MarketSettings:
    if isinstance(given, MarketSettings):
        return given
    if isinstance(given, Unpacked):
        kind: Any = given.kind
    elif (tag := match("kind", given)) not in given:
        raise InputError(f"market.kind: this key is needed. {suggestion('', MARKETS)}")
    else:
        with located("market"):
            kind = MARKETS.named(match(given[tag], MARKETS))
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
    if isinstance(table, Unpacked):
        kind: Any = table.kind
    else:
        with located(join_key(key)):
            kind = RULES.named(match(table.get(match("rule", table), market.default_rule), RULES))
    known = kind.known_keys()
    defaults = {name: value for name, value in market.learner_defaults.items() if name in known}
    defaults |= market.rule_defaults.get(kind.model_fields["rule"].default, {})
    if isinstance(given, Rule) and defaults.keys() <= table.keys():
        return given
    rule: Rule = validate(kind, defaults | table, key, folder)
    return rule
