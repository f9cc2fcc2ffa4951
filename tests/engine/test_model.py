"""The model behaves as a Mesa user expects. CI runs this file on the oldest and newest Mesa."""

import gc
import pickle
import weakref

import mesa
import numpy as np
import pytest

import marketsim
from marketsim.engine.model import MarketModel


def make(replication=0, **changes):
    return marketsim.model("double-auction", {"periods": 500, **changes}, replication=replication)


def learned(model):
    return model.simulation.memory.values.tobytes(), [agent.total_reward for agent in model.agents]


def test_stepping_equals_running_and_the_clock_counts_periods():
    stepped, run = make(), make()
    for _ in range(300):
        stepped.step()
    run.run_for(120)
    run.step()
    run.run_for(179)
    assert learned(stepped) == learned(run)
    assert stepped.steps == run.steps == run.simulation.period == 300


def test_running_turns_false_at_the_end_of_the_plan():
    stepped, whole = make(), make()
    while stepped.running:
        stepped.step()
    whole.run_model()
    assert stepped.steps == whole.steps == 500
    assert learned(stepped) == learned(whole)
    whole.step()
    assert whole.steps == whole.simulation.period == 501


def test_a_reset_model_is_a_new_one_of_that_replication():
    used, new = make(), make(3)
    used.run_for(70)
    used.reset(3)
    for model in used, new:
        model.run_for(50)
    assert used.steps == 50
    assert learned(used) == learned(new)


def test_agents_are_mesa_agents_with_their_own_ids():
    model = make()
    model.run_for(50)
    assert isinstance(model, mesa.Model)
    assert all(isinstance(agent, mesa.Agent) for agent in model.agents)
    assert sorted(model.agents.get("unique_id")) == list(range(1, len(model.agents) + 1))
    richest = next(iter(model.agents.sort("total_reward")))
    assert richest.total_reward == max(model.agents.get("total_reward")) > 0
    assert model.agent(richest.name) is richest
    with pytest.raises(marketsim.InputError, match=richest.name):
        model.agent(richest.name + "x")


def test_a_subclass_with_its_own_step_sees_every_period():
    class Collected(MarketModel):
        def step(self):
            super().step()
            self.collector.collect(self)

    model = Collected(make().plan)
    model.collector = mesa.DataCollector(agent_reporters={"reward": "reward"})
    model.run_for(40)
    rewards = model.collector.get_agent_vars_dataframe()["reward"].unstack()
    assert list(rewards.index) == list(range(1, 41))
    np.testing.assert_allclose(rewards.sum(), model.agents.get("total_reward"))


def test_a_pickled_model_carries_on_as_the_original_does():
    model = make()
    model.run_for(100)
    copy = pickle.loads(pickle.dumps(model))
    for each in model, copy:
        each.step()
        each.run_for(99)
    assert copy.steps == 200
    assert learned(copy) == learned(model)


def test_a_finished_model_is_freed():
    model = make()
    model.run_for(10)
    watched = weakref.ref(model)
    del model
    gc.collect()
    assert watched() is None


def test_scheduled_events_happen_in_their_period():
    model, seen = make(), []

    def look():
        seen.append((model.time, model.simulation.period))

    model.schedule_event(look, at=250)
    model.run_for(400)
    assert seen == [(250, 250)]
    assert model.time == model.steps == model.simulation.period == 400
