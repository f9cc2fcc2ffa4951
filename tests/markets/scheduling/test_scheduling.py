from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

import marketsim
from marketsim.engine.market import Objective
from marketsim.errors import InputError
from marketsim.markets.scheduling import Scheduling


def build(arrivals=(0.5, 0.7), services=(2, 2), holding=(3, 1), **more):
    columns = {"arrival_rate": arrivals, "service_rate": services, "holding_cost": holding} | more
    classes = [
        {"name": name} | {key: values[place] for key, values in columns.items()}
        for place, name in enumerate("ABC"[: len(arrivals)])
    ]
    shop = Scheduling(classes=classes)
    return shop.build(Objective(), [shop])


def priority_jobs(arrivals, services, order):
    """The mean jobs of each class in an M/M/1 queue with preemptive priorities."""
    jobs, above, residual = {}, 0.0, 0.0
    for kind in order:
        load = arrivals[kind] / services[kind]
        residual += load / services[kind]
        jobs[kind] = (load + arrivals[kind] * residual / (1 - above - load)) / (1 - above)
        above += load
    return [jobs[kind] for kind in sorted(jobs)]


@pytest.mark.parametrize(
    ("arrivals", "services", "holding"),
    [
        ((0.5, 0.7), (2, 2), (3, 1)),
        ((0.3, 2), (1, 5), (3, 1)),
        ((0.2, 0.3, 0.4), (1, 3, 2), (1, 2, 2)),
    ],
)
def test_without_set_ups_the_optimum_is_the_c_mu_rule_and_its_closed_form(
    arrivals, services, holding
):
    found = build(arrivals, services, holding).solve().metrics
    jobs = priority_jobs(arrivals, services, np.argsort(-np.multiply(holding, services)))
    assert [found["jobs", name] for name in "ABC"[: len(jobs)]] == pytest.approx(jobs, rel=0.005)
    assert found["optimal_cost", "market"] == pytest.approx(np.dot(jobs, holding), rel=0.002)
    assert found["c_mu_cost", "market"] == pytest.approx(found["optimal_cost", "market"], rel=1e-3)


def test_exhaustive_service_of_like_classes_keeps_as_many_jobs_as_one_queue():
    market = build((0.6, 0.6), holding=(1, 1), setup_cost=(1e-9, 1e-9))
    assert market.solve().metrics["exhaustive_cost", "market"] == pytest.approx(0.6 / 0.4, rel=2e-3)


def least_cost(arrivals, services, holding, times, charges, limit, rejection):
    """By the linear program for a continuous-time chain, which needs no ticks.

    A state is the two queues, the class that the machine is set for, and whether it is ready.
    """
    states = list(product(range(limit + 1), range(limit + 1), range(2), (True, False)))
    flows, costs = np.zeros((len(states), 2 * len(states))), []
    for column, (state, chosen) in enumerate(product(states, range(2))):
        queues, changes = np.array(state[:2]), chosen != state[2]
        ready = not times[chosen] or (state[3] and not changes)
        events = [(arrivals[k], np.minimum(queues + np.eye(2)[k], limit), ready) for k in range(2)]
        if not ready:
            events.append((1 / times[chosen], queues, True))
        elif queues[chosen]:
            events.append((services[chosen], queues - np.eye(2)[chosen], True))
        for rate, after, then_ready in events:
            flows[states.index(state), column] -= rate
            flows[states.index((*after, chosen, then_ready)), column] += rate
        charged = changes * charges[chosen] * sum(event[0] for event in events)
        costs.append(queues @ holding + rejection * (queues == limit) @ arrivals + charged)
    balance = np.vstack([flows, np.ones(len(costs))])
    return linprog(costs, A_eq=balance, b_eq=np.append(np.zeros(len(states)), 1)).fun


@settings(max_examples=15)
@given(
    arrivals=st.tuples(st.floats(0.1, 2), st.floats(0.1, 2)),
    times=st.tuples(*[st.sampled_from([0, 0.1, 1.5])] * 2),
    charges=st.tuples(*[st.sampled_from([0, 2])] * 2),
)
def test_with_set_ups_the_optimum_is_that_of_a_linear_program(arrivals, times, charges):
    limits = {"queue_limit": (4, 4), "rejection_cost": (20, 20)}
    market = build(arrivals, (2, 3), setup_time=times, setup_cost=charges, **limits)
    expected = least_cost(arrivals, (2, 3), (3, 1), times, charges, 4, 20)
    assert -market.optimal_value == pytest.approx(expected, rel=1e-5)


def test_wider_bounds_than_the_derived_ones_change_almost_nothing():
    derived = build(setup_time=(0.5, 0.5))
    wide = build(setup_time=(0.5, 0.5), queue_limit=(40, 80), rejection_cost=(500, 500))
    assert derived.optimal_value == pytest.approx(wide.optimal_value, rel=1e-3)


def test_the_machine_is_a_mesa_agent_that_learns_to_beat_both_rules():
    model = marketsim.model("scheduling")
    [machine] = model.agents
    assert (machine.queues, machine.setting_up) == ({"Rush": 0, "Standard": 0}, False)
    model.run_for(model.plan.periods)
    learned, rules = model.grade().metrics, model.market.solve().metrics
    assert learned["optimality_gap", "market"] < 0.01
    for rule in ("c_mu_cost", "exhaustive_cost"):
        assert learned["policy_cost", "market"] < rules[rule, "market"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"arrivals": (1, 1.2)}, "110% of the work"),
        ({"arrivals": (1,)}, "2 to 12 rows"),
        ({"queue_limit": (2.5, 3)}, "whole number"),
        ({"queue_limit": (1e6, 1e6)}, "queue_limit"),
    ],
)
def test_a_machine_that_cannot_be_built_is_refused(arguments, words):
    with pytest.raises(InputError, match=words):
        build(**arguments)
