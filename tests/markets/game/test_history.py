import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from marketsim.markets.game.history import History
from marketsim.markets.game.rule import repeated


def report(stage, actions, profile, level, rewards, outcomes):
    outcomes[:] = profile, level


@given(
    st.lists(st.integers(1, 3), min_size=2, max_size=3),
    st.integers(0, 2),
    st.booleans(),
    st.integers(1, 2),
    st.integers(0, 1_000),
)
def test_players_see_and_are_paid_for_what_was_played(counts, memory, alternating, levels, seed):
    history, rng = History(tuple(counts), memory, alternating, levels), np.random.default_rng(seed)
    rounds, (observe, settle, *_) = history.rounds(None), repeated(report)
    state, outcomes = np.zeros(1, int), np.zeros(2)
    played, level = [[0] * 5 for _ in counts], 0
    for period in range(12):
        movers = [period % len(counts)] if alternating else range(len(counts))
        for agent in range(len(counts)):
            seen = observe(rounds, state, agent)
            assert (seen >= 0) == (agent in movers)
            if seen >= 0:
                seen_levels, moves = history.recalled(agent)
                assert seen_levels[seen] == level
                for (player, age), digits in moves.items():
                    assert digits[seen] == played[player][-age]
        actions, shock = rng.integers(counts), rng.integers(levels)
        for agent in movers:
            played[agent].append(actions[agent])
        settle(rounds, state.copy(), actions, shock, state, None, outcomes)
        assert list(outcomes) == [np.ravel_multi_index([own[-1] for own in played], counts), level]
        level = shock
