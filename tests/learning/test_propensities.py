"""Roth-Erev and Arthur's automaton, update for update against plain versions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose


def check(periods, first, losses, update):
    """`update(row, action, reinforcement, visits)` gives the row's new propensities."""
    table, visits, lowest, waiting = np.full((6, 3), first), np.zeros(6), 0, []
    for period in periods:
        for due in [*waiting, period] if period.ended else waiting:
            lowest = min(lowest, due.reward)
            gains = {"shift": due.reward - lowest, "ignore": max(due.reward, 0)}
            visits[due.state] += 1
            gain = gains.get(losses, due.reward)
            table[due.state] = update(table[due.state], due.action, gain, visits[due.state])
        waiting = [] if period.ended else [period]
        assert_allclose(period.table, table, rtol=1e-9)
    assert lowest < 0


@pytest.mark.parametrize("losses", ["shift", "ignore", "subtract"])
@pytest.mark.parametrize("variant", ["original", "modified"])
def test_roth_erev_follows_its_equation(play, variant, losses):
    def update(row, action, gain, visits):
        kept = 0.9 * row + (0.1 * row / 2 if variant == "modified" else 0)
        added = np.full(3, 0.1 * gain / 2 if variant == "original" else 0.0)
        kept[action], added[action] = 0.9 * row[action], 0.9 * gain
        return np.maximum(kept + added, 0.01 * kept)

    learner = {"rule": "roth-erev", "variant": variant, "experimentation": 0.1, "initial_value": 2}
    check(play(learner | {"losses": losses}), 2.0, losses, update)


@pytest.mark.parametrize("losses", ["shift", "subtract"])
def test_arthur_follows_its_equation(play, losses):
    def update(row, action, gain, visits):
        row[action] = max(row[action] + gain, 0.01 * row[action])
        return row * 6 * np.sqrt(visits) / row.sum()

    periods = play({"rule": "arthur", "strength": "6 * sqrt(n)", "losses": losses})
    check(periods, 2.0, losses, update)


def test_actions_are_played_in_proportion_to_their_propensities(play):
    periods = play({"rule": "arthur", "strength": 20}, 4_000)
    rows = np.array([period.table[period.state] for period in periods if not period.ended])
    actions = np.array([period.action for period in periods if not period.ended])
    chances = rows.max(axis=1) / rows.sum(axis=1)
    surprise = (actions == rows.argmax(axis=1)).sum() - chances.sum()
    assert chances.mean() > 0.5
    assert abs(surprise) < 4 * np.sqrt((chances * (1 - chances)).sum())
