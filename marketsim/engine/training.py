"""One replication from start to finish: learn, record the course of learning, and grade."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from marketsim.arrays import Floats, Integers
from marketsim.engine.decision import DecisionMarket
from marketsim.engine.findings import MARKET, Findings
from marketsim.engine.market import Profile
from marketsim.engine.plan import Plan
from marketsim.engine.policy_tables import layout, value_table
from marketsim.engine.simulation import Simulation
from marketsim.engine.step_log import log_steps
from marketsim.learning.following import Following
from marketsim.learning.policy import Policy, likeliest

DETAILED = 8
"""Replications before this one also record `Market.progress`."""
TABLED = 1
"""Replications before this one also record `Market.details` and the action values."""
CHECKPOINTS = 20
SETTLING = 0.9
"""A policy has settled where it is the same at this share of the run and at its end."""
MOST_TABLED_VALUES = 2_000_000
MOST_AGENTS_IN_HISTORY = 12


@dataclass
class Replication:
    """What one replication gave. It depends on the plan and its number alone."""

    number: int
    findings: Findings
    policies: Profile
    counts: Integers
    """The periods or episodes that were over as each block of history ended."""
    history: dict[tuple[str, str], Floats]
    """By metric and subject, a value for each block. It is NaN where nothing was recorded."""


def train(simulation: Simulation, check: Callable[[], None] | None = None) -> Replication:
    """Play a simulation that has just been reset."""
    plan = simulation.plan
    logged = log_steps(simulation, check) if simulation.replication < TABLED else Findings()
    learns = any(rule.learns for rule in plan.rules)
    improves = any(rule.learns and not isinstance(rule, Following) for rule in plan.rules)
    late = int(plan.marks[np.searchsorted(plan.marks, SETTLING * plan.total, side="right") - 1])
    watched = _checkpoints(plan) if simulation.replication < DETAILED and learns else set()
    progress: dict[int, Findings] = {}
    earlier, stable = None, False
    for count in sorted({*watched, late, plan.total}):
        stable = simulation.finish(count, check)
        if watched or stable or count == plan.total:
            simulation.learners.check_finite()
        if count in watched or (stable and watched):
            progress[simulation.count] = _progress(simulation)
        if stable:
            break
        if count == late < plan.total and improves:
            earlier = simulation.policies(), simulation.memory.rows["visits"].copy()
    policies = simulation.policies()
    findings = simulation.final.grade(policies)
    _describe_training(simulation, findings, stable)
    if earlier and not stable:
        findings.add(settled_share=_settled_share(simulation, policies, *earlier))
    _describe_agents(simulation, findings, policies)
    if simulation.replication < TABLED:
        findings.absorb(simulation.final.details(policies)).absorb(_action_values(simulation))
        findings.absorb(_predictions(simulation, policies)).absorb(logged)
    counts, history = _history(simulation, progress)
    return Replication(simulation.replication, findings, policies, counts, history)


def _checkpoints(plan: Plan) -> set[int]:
    """Marks about evenly spread on a log scale, a few on a plain one, and those around events."""
    marks, total = plan.marks, plan.total
    first = min(max(total // 1000, 1), 100)
    wanted = [*np.geomspace(first, total, CHECKPOINTS - 5), *np.arange(1, 6) * total / 5]
    if plan.periods:  # or else a curve would start to move before its cause
        wanted += [event.period - before for event in plan.events[:10] for before in (1, 0)]
    return set(marks[np.searchsorted(marks, np.minimum(wanted, total))].tolist())


def _progress(simulation: Simulation) -> Findings:
    market, learners = simulation.market, simulation.learners
    policies = simulation.policies()
    found = market.progress(policies)
    predictions = learners.rules[0].predictions(learners.minds[0])
    if predictions is not None and isinstance(market, DecisionMarket):
        found.add(value_error=market.value_error(policies[0], predictions))
    return found


def _subjects(simulation: Simulation) -> list[str]:
    names = simulation.market.names
    return [MARKET] if len(names) == 1 else names


def _describe_training(simulation: Simulation, findings: Findings, stable: bool) -> None:
    plan, control = simulation.plan, simulation.world.control[0]
    means = simulation.memory.agents["total"] / simulation.count
    findings.add_each(_subjects(simulation), training_reward=means)
    findings.add(training_reward=means.sum())
    if len(simulation.world.shortfalls):
        open_stretch = control["regret"] - control["stretch"]
        findings.add(
            regret=control["regret"], worst_stretch=max(control["worst_stretch"], open_stretch)
        )
    if plan.stop_when_stable:
        findings.add(converged=stable)
        if stable:
            findings.add(periods_to_converge=simulation.period - plan.stop_when_stable)
    if plan.market.episodic and control["cuts"]:
        findings.notes.append(
            f"Some training episodes were cut short at `max_steps` = {plan.max_steps:,}."
        )


def _settled_share(
    simulation: Simulation, policies: list[Policy], earlier: list[Policy], visits: Integers
) -> float:
    """The share of the last stretch's decisions whose state kept its preferred action."""
    lately = simulation.memory.rows["visits"] - visits
    kept = 0
    for mind, before, after in zip(simulation.learners.minds, earlier, policies, strict=True):
        first = mind.task.first_pair
        kept += lately[mind.row_span][likeliest(before, first) == likeliest(after, first)].sum()
    return float(kept / max(lately.sum(), 1))


def _describe_agents(simulation: Simulation, findings: Findings, policies: list[Policy]) -> None:
    market, learners = simulation.final, simulation.learners
    for subject, rule, mind in zip(
        _subjects(simulation), learners.rules, learners.minds, strict=True
    ):
        metrics, notes = rule.remarks(mind)
        findings.add(subject, **metrics)
        findings.notes += notes
    if isinstance(market, DecisionMarket):
        findings.absorb(market.grade_learner(learners.rules[0], learners.minds[0], policies[0]))
    elif any(rule.learns for rule in learners.rules):
        findings.add(unseen_share=(simulation.memory.rows["visits"] == 0).mean())


def _action_values(simulation: Simulation) -> Findings:
    tables = []
    if len(simulation.memory.values) <= MOST_TABLED_VALUES:
        for rule, mind in zip(simulation.learners.rules, simulation.learners.minds, strict=True):
            if (values := rule.action_values(mind)) is not None:
                tables.append(value_table(simulation.final, mind.agent, values))
                tables[-1].insert(0, "agent", mind.task.name)
    return Findings(
        tables={"action_values": pd.concat(tables, ignore_index=True)} if tables else {}
    )


def _predictions(simulation: Simulation, policies: Profile) -> Findings:
    market, learners = simulation.final, simulation.learners
    predicted = learners.rules[0].predictions(learners.minds[0])
    if predicted is None or not isinstance(market, DecisionMarket):
        return Findings()
    exact = market.state_values(policies[0])
    table = layout(market, 0)[0].assign(predicted_value=predicted, exact_value=exact)
    return Findings(tables={"predictions": table[~np.isnan(exact)].reset_index(drop=True)})


def _history(
    simulation: Simulation, progress: dict[int, Findings]
) -> tuple[Integers, dict[tuple[str, str], Floats]]:
    world = simulation.world
    blocks = int(world.control["mark"][0])
    counts, totals = world.marks[:blocks], world.history[:blocks]
    if not blocks or counts[-1] < simulation.count:
        last = [*simulation.memory.agents["total"], world.control["regret"][0]]
        counts, totals = np.append(counts, simulation.count), np.vstack([totals, last])
    gains, lengths = totals[:, :-1].copy(), counts.copy()
    gains[1:] -= totals[:-1, :-1]
    lengths[1:] -= counts[:-1]
    history = {("training_reward", MARKET): gains.sum(axis=1) / lengths}
    if 1 < len(names := simulation.market.names) <= MOST_AGENTS_IN_HISTORY:
        history |= {
            ("training_reward", name): gains[:, n] / lengths for n, name in enumerate(names)
        }
    if len(world.shortfalls):
        history["regret", MARKET] = totals[:, -1].copy()
    for count, found in progress.items():
        for key, value in found.metrics.items():
            series = history.setdefault(key, np.full(len(counts), np.nan))
            series[np.searchsorted(counts, count)] = value
    return counts, history
