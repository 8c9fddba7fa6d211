import math
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import mean_absolute_error, ndcg_score

from firstlight.tasks.core.dataset import RatingScale
from firstlight.tasks.evaluation import measures
from firstlight.tasks.evaluation.truth import likes_by_item
from tests.tasks.models.test_ibcf import history_of

NAN = np.nan
# The first user likes items 0 and 2, the second item 1, and the third nothing.
TRUTH = replace(
    history_of([[5, 1, 4, 0], [0, 3, 0, 0], [2, 0, 0, 0]]), scale=RatingScale(1, 5, like_from=3)
)
LISTS = np.array([[1, 0], [1, -1], [0, 2]])


def assert_values(found, wanted):
    np.testing.assert_allclose(found, wanted, rtol=1e-6)


def test_ndcg_discounts_a_hit_in_second_place():
    second = 1 / math.log2(3)
    assert_values(measures.ndcg(LISTS, TRUTH), [second / (1 + second), 1, NAN])


def test_precision_counts_an_empty_place_as_a_miss():
    assert_values(measures.precision(LISTS, TRUTH), [1 / 2, 1 / 2, NAN])


def test_the_papers_precision_counts_only_what_is_listed():
    assert_values(measures.precision_of_listed(LISTS, TRUTH), [1 / 2, 1, 0])


def test_recall_is_the_share_of_likes_found():
    assert_values(measures.recall(LISTS, TRUTH), [1 / 2, 1, NAN])


def test_a_missing_list_scores_zero():
    assert_values(measures.ndcg(np.full((3, 2), -1), TRUTH), [0, 0, NAN])


def test_rank_score_sums_utilities_before_dividing():
    truth = replace(history_of([[5, 1, 4], [0, 4, 0]]), scale=TRUTH.scale)
    second = 2**-0.25
    # Gains over 3: the first user gets 2 in second place, and could have had 2, then 1.
    wanted = 100 * (2 * second + 1) / (2 + second + 1)
    assert np.nanmean(measures.rank_score(LISTS[:2], truth)) == pytest.approx(wanted)


def test_rank_score_halves_at_the_fifth_place_and_needs_no_ratings():
    truth = history_of([[0, 0, 0, 0, 1]], has_ratings=False)
    assert_values(measures.rank_score(np.arange(5)[None], truth), [50])


def test_mn_sums_the_surprise_of_each_listed_item():
    # Two of the three users rated items 0 and 1, and one rated item 2.
    common, rare = math.log2(3 / 2), math.log2(3)
    assert_values(measures.mn(LISTS, TRUTH), [2 * common, common, common + rare])


def test_coverage_marks_the_listed_items():
    assert measures.coverage(LISTS, TRUTH).tolist() == [1, 1, 1, 0]


def test_audience_precision_is_precision_with_the_roles_swapped():
    audiences = np.array([[0, 2], [0, 2], [1, 0], [0, 1]])
    assert_values(measures.precision(audiences, likes_by_item(TRUTH)), [1 / 2, 0, 1 / 2, NAN])


def test_errors_count_only_ratings_that_have_a_prediction():
    predicted = np.array([4, 3, NAN, 3.5, NAN])
    assert_values(measures.user_mae(predicted, TRUTH), [(1 + 2) / 2, 0.5, NAN])
    assert np.nanmean(measures.mae(predicted, TRUTH)) == pytest.approx((1 + 2 + 0.5) / 3)
    assert np.nanmean(measures.predicted_share(predicted, TRUTH)) == pytest.approx(3 / 5)
    assert_values(measures.mean_ratings(TRUTH), [10 / 3, 3, 2])


def test_lists_among_rated_leave_out_what_has_no_prediction():
    lists = measures.lists_among_rated(np.array([1, 2, 2, -np.inf, NAN]), TRUTH)
    assert lists.tolist() == [[1, 2, 0], [-1, -1, -1], [-1, -1, -1]]


@given(st.integers(0, 2**16), st.integers(1, 9))
def test_measures_match_scikit_learn_and_the_sum_over_pairs(seed, size):
    rng = np.random.default_rng(seed)
    ratings, scores = rng.integers(0, 6, (6, 9)), rng.random((6, 9))
    ratings[:, 0] = 5
    truth, lists = history_of(ratings), np.argsort(-scores)[:, :size]

    wanted = ndcg_score(ratings >= 3, scores, k=size)
    assert measures.ndcg(lists, truth).mean() == pytest.approx(wanted)
    wanted = mean_absolute_error(ratings[ratings > 0], scores[ratings > 0])
    assert measures.mae(scores[ratings > 0], truth).mean() == pytest.approx(wanted)
    overlaps = [len(set(first) & set(second)) for first, second in combinations(lists, 2)]
    assert measures.mp(lists, truth).mean() == pytest.approx(1 - np.mean(overlaps) / size)
