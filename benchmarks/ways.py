"""How soon each way of learning comes within 1% of the optimum, and the regret paid until then.

Among several agents only one learns, so that it has an optimum: its exact best response.
"""

from typing import NamedTuple

import numpy as np

import marketsim
from marketsim.engine.replay import roll_out

SEEDS, WITHIN, LOGGED = 5, 0.01, 100_000
LOOKS = np.unique(np.ceil(10 ** (np.arange(8 * 8) / 8))).astype(int).tolist()


class Problem(NamedTuple):
    scenario: str
    changes: dict
    advice: object
    longest: int
    learner: str | None = None
    """Its name, if there are others."""
    rule: dict | None = None


LOST_SALES = Problem("inventory", {}, {"base_stock": 19}, 60_000_000)
PROBLEMS = {
    "Lost sales": LOST_SALES,
    "Censored": LOST_SALES._replace(changes={"market.sees_lost_demand": False}),
    "(s, S)": Problem("reorder-point", {}, {"min_max": [10, 30]}, 10_000_000),
    "Pool": Problem(
        "electricity",
        {"learner": {"rule": "fixed", "action": 0}, "market.publishes_offers": True},
        {"action": 0},
        1_000_000,
        "Alder Power",
        {"rule": "bandit", "initial_value": 0, "step_size": "n ** -0.7", "epsilon": 0.2},
    ),
    "Oligopoly": Problem(
        "calvano",
        {"learner": {"rule": "follow", "policy": "match"}, "stop_when_stable": None},
        "best-response",
        40_000_000,
        "firm 1",
    ),
}


def make(problem, learner, periods, seed=0):
    key = f'agents."{problem.learner}"' if problem.learner else "learner"
    rule = learner if "rule" in learner else (problem.rule or {"rule": "q-learning"}) | learner
    changes = problem.changes | {key: rule, "periods": periods}
    return marketsim.model(problem.scenario, changes, replication=seed)


def final_policy(model, problem):
    number = model.agent(problem.learner).number if problem.learner else 0
    return model.simulation.policies()[number]


def gap(model, problem):
    market, policies = model.market, model.simulation.policies()
    if problem.learner:
        return market.grade(policies).metrics["exploitability", problem.learner]
    return market.gap(market.value(policies[0]))


def regret(model, problem, learner, periods, best):
    """Among rivals it is what the best response would have earned from the same luck, and more."""
    model.reset(seed := model.simulation.replication)
    model.run_for(periods)
    if not problem.learner:
        return model.simulation.world.control["regret"][0]
    rival = make(problem, {"rule": "follow", "policy": best}, periods, seed)
    rival.run_for(periods)
    return rival.agent(problem.learner).total_reward - model.agent(problem.learner).total_reward


def course(problem, learner, longest, best):
    """Medians of the first look from which the gap stays small, and of the regret until then."""
    model, found = make(problem, learner, longest), []
    for seed in range(SEEDS):
        model.reset(seed)
        since = None
        for look in (look for look in LOOKS if look <= longest):
            model.run_for(look - model.steps)
            since = (since or look) if gap(model, problem) <= WITHIN else None
            if since and look >= max(10 * since, 1_000):
                break
        found.append(
            (since or np.inf, regret(model, problem, learner, since, best) if since else np.inf)
        )
    return np.median(found, axis=0)


def history(problem):
    """A log of the advice being followed, with a random action in a fifth of the periods."""
    model = make(problem, {"advice": problem.advice}, 1)
    policies = model.simulation.policies()
    agent = model.agent(problem.learner) if problem.learner else next(iter(model.agents))
    policies[agent.number] = agent.rule.exploring_policy(agent.mind)
    played = roll_out(model.market, policies, LOGGED, 99)
    seen, chosen = played.observations[:, agent.number], played.actions[:, agent.number]
    log = model.market.observations(agent.number).iloc[seen]
    role = model.market.roles[agent.number]
    return log.assign(action=role.label(seen, chosen), reward=played.rewards[:, agent.number])


def ways(problem):
    """Each way's settings, and how many times shorter than the longest its run is."""
    told = {"advice": problem.advice}
    yield "Trial and error", {}, 1
    yield "Advice", told, 1
    yield "Advice, exploring within 1", told | {"explore_within": 1}, 1
    if "market.sees_lost_demand" not in problem.changes:
        yield "Watching a log", {"observe": history(problem)}, 1
    yield "Deducing actions", {"deduce": "actions"}, 5
    yield "Deducing actions, with advice", told | {"deduce": "actions"}, 5
    if not problem.learner:
        yield "Deducing states", {"deduce": "states"}, 1_000
    yield "Induction", {"induce": "model"}, 100
    yield "Induction, with advice", told | {"induce": "model"}, 100


def best_response(problem):
    model = make(problem, {"induce": "model", "epsilon": 1}, 100_000)
    model.run_model()
    assert gap(model, problem) < WITHIN / 10
    return final_policy(model, problem)


def spell(number):
    return f"{float(f'{number:.2g}'):,.0f}"


def table():
    """Each cell is periods / regret."""
    rows = {}
    for name, problem in PROBLEMS.items():
        best = best_response(problem) if problem.learner else None
        for way, learner, shorter in ways(problem):
            longest = problem.longest // shorter
            periods, paid = course(problem, learner, longest, best)
            reached = np.isfinite(periods)
            cell = f"{spell(periods)} / {spell(paid)}" if reached else f"not in {longest:,}"
            rows.setdefault(way, {"Way": way} | dict.fromkeys(PROBLEMS, ""))[name] = cell
    return list(rows.values())
