import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from marketsim.learning.estimation import kaplan_meier

counts = st.lists(st.integers(0, 6), min_size=6, max_size=6).map(np.array)


@given(counts, counts)
def test_kaplan_meier_agrees_with_scipy_below_the_highest_value_seen(exact, at_least):
    exact[4] += 1
    exact[5] = at_least[5] = at_least[0] = 0
    levels = np.arange(6)
    # "At least k" is "above k - 1", which is what SciPy means by censored.
    sample = stats.CensoredData(np.repeat(levels, exact), right=np.repeat(levels - 1, at_least))
    estimate = kaplan_meier(exact.astype(float), at_least.astype(float))
    np.testing.assert_allclose(
        estimate.cumsum()[:4], stats.ecdf(sample).cdf.evaluate(levels[:4]), atol=1e-12
    )
    assert abs(estimate.sum() - 1) < 1e-12
