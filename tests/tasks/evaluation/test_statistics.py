import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from firstlight.tasks.evaluation.statistics import estimate, paired_t_test, pooled, ratio_terms


@given(st.integers(0, 2**16), st.integers(3, 30))
def test_the_paired_t_test_matches_scipy(seed, n):
    first, second = np.random.default_rng(seed).normal(size=(2, n))
    first[0] = np.nan
    wanted = stats.ttest_rel(first[1:], second[1:])
    found = paired_t_test(first, second)
    assert (found.t, found.p_value) == pytest.approx((wanted.statistic, wanted.pvalue))
    assert (found.low, found.high) == pytest.approx(tuple(wanted.confidence_interval()))
    assert found.n == n - 1


def test_equal_methods_do_not_differ():
    assert paired_t_test(np.arange(5.0), np.arange(5.0)).p_value == 1


@pytest.mark.filterwarnings("error")
def test_too_few_units_give_no_interval():
    np.testing.assert_equal(tuple(estimate(np.array([2.0, np.nan]))), (2, np.nan, np.nan, 1))
    np.testing.assert_equal(tuple(estimate(np.array([]))), (np.nan, np.nan, np.nan, 0))


def test_the_interval_of_a_ratio_holds_the_true_one_95_times_in_100():
    rng = np.random.default_rng(0)
    trials = rng.integers(1, 40, (1000, 200))
    successes = rng.binomial(trials, rng.beta(3, 7, trials.shape))
    intervals = [estimate(ratio_terms(*pair)) for pair in zip(successes, trials, strict=True)]
    assert 0.93 < np.mean([each.low < 0.3 < each.high for each in intervals]) < 0.97


def test_repeating_a_fold_does_not_narrow_the_interval():
    values = np.array([0.1, 0.5, np.nan, 0.9])
    assert estimate(pooled([values] * 5)) == pytest.approx(estimate(values))


def test_pooling_averages_over_every_judged_user_of_every_fold():
    assert estimate(pooled([np.array([1, 2.0]), np.array([6, np.nan])])).value == pytest.approx(3)
