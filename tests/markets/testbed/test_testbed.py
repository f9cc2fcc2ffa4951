import numpy as np
import pytest
from scipy import stats

import marketsim
from marketsim import InputError


def model(market, **top):
    return marketsim.model({"market": {"kind": "testbed"} | market} | top)


@pytest.mark.parametrize(
    ("arms", "means", "best"),
    [
        (2, {"distribution": "normal", "mean": 1, "std": 2}, 1 + 2 / np.sqrt(np.pi)),
        (3, {"distribution": "normal", "mean": 0, "std": 1}, 1.5 / np.sqrt(np.pi)),
        (4, {"distribution": "uniform", "low": 1, "high": 6}, 5),
    ],
)
def test_the_optimum_is_the_expected_best_of_the_means_that_replications_draw(arms, means, best):
    market = model({"arms": arms, "means": means}).plan.market
    assert market.solve().metrics["optimal_value", "market"] == pytest.approx(best)
    drawn = [market.redraw(seed).optimal_value for seed in range(4_000)]
    assert stats.ttest_1samp(drawn, best).pvalue > 0.001


def test_rewards_are_normal_around_the_mean_and_regret_leaves_the_noise_out():
    played = model({"means": [5, 7], "noise": 2}, learner={"epsilon": 1}, periods=3_000)
    agent = played.agent("agent")
    arms, rewards = np.array(
        [played.step() or (agent.action, agent.reward) for _ in range(3_000)]
    ).T
    assert stats.kstest(rewards - (3 + 2 * arms), stats.norm(0, 2).cdf).pvalue > 0.001
    assert played.replicate(0).findings.metrics["regret", "market"] == 2 * (arms == 1).sum()


def test_means_drift_as_random_walks_and_are_graded_where_they_end():
    played = model({"means": [0] * 2_000, "drift": 0.1}, periods=400)
    metrics = played.replicate(0).findings.metrics
    means = played.market.data.means
    assert stats.kstest(means, stats.norm(0, 2).cdf).pvalue > 0.001
    assert metrics["optimal_value", "market"] == means.max()
    assert not played.plan.market.data.means.any()


def test_a_constant_step_size_tracks_drift_better_than_a_sample_average():
    summary = marketsim.run("drifting-testbed", {"replications": 60}, workers=1).summary
    regret = summary[summary["metric"] == "regret"]
    assert regret["ci_low"].iloc[0] > regret["ci_high"].iloc[1]


@pytest.mark.parametrize(
    ("market", "top", "reason"),
    [
        ({}, {"learner": {"deduce": "actions"}}, "only what the arm"),
        ({}, {"learner": {"rule": "optimal"}}, "No one arm"),
        ({}, {"horizon": 5}, "never ends"),
        ({"arms": 3, "means": [1, 2]}, {}, "Make them agree"),
        ({"arms": 10**9}, {}, "arms"),
    ],
)
def test_what_makes_no_sense_is_refused(market, top, reason):
    with pytest.raises(InputError, match=reason):
        model(market, **top)
