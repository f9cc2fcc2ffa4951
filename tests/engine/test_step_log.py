from collections import defaultdict

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import marketsim


def test_the_log_is_enough_to_redo_sarsa_lambda_by_hand():
    log = marketsim.run("step-by-step", workers=1).tables["steps"]
    assert list(log["step"].unique()) == list(range(1, 41))
    values = defaultdict(float)
    for _, episode in log.groupby("episode"):
        traces = {}
        for _, rows in episode.groupby("step"):
            step = rows.iloc[0]
            here, ended = (step["column"], step["action"]), pd.isna(step["next_column"])
            onward = 0 if ended else values[step["next_column"], step["next_action"]]
            error = step["reward"] + 0.9 * onward - values[here]
            traces = {pair: 0.45 * trace for pair, trace in traces.items()}
            traces[here] = traces.get(here, 0) + 1
            assert (step["td_error"], step["step_size"]) == pytest.approx((error, 0.5))
            assert len(rows) == len(traces)
            for row in rows.itertuples():
                pair = row.updated_column, row.updated_action
                assert (row.trace, row.old_value) == pytest.approx((traces[pair], values[pair]))
                values[pair] += 0.5 * error * traces[pair]
                assert row.new_value == pytest.approx(values[pair])


def test_logging_changes_no_result():
    logged, plain = (
        marketsim.run("step-by-step", {"learner.log_steps": count}, workers=1) for count in (7, 0)
    )
    assert_frame_equal(logged.summary, plain.summary)
    assert "steps" not in plain.tables


def test_updates_that_wait_for_the_end_of_an_episode_are_logged_there():
    learner = {"rule": "monte-carlo", "policy": "right", "log_steps": 99}
    log = marketsim.run("step-by-step", {"learner": learner, "episodes": 1}).tables["steps"]
    assert list(log["reward"].dropna()) == [-1, -1, 10]
    assert list(log["new_value"].dropna()) == pytest.approx([6.2, 8, 10])
