import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import linregress

from firstlight.tasks.core.dataset import Interactions, RatingScale
from firstlight.tasks.groups.records import Groups, Placement
from firstlight.tasks.models.base import TITLE
from firstlight.tasks.models.cgaim.neighbours import Targets, group_neighbours, rating_matrix
from firstlight.tasks.models.cgaim.pearson import fit_lines
from firstlight.tasks.models.cgaim.scorer import scorer_for
from firstlight.tasks.models.cgaim.settings import CgaimSettings

_ = np.nan
# Items 0 to 2 are one group and item 3 another. Item 0 is twice item 1, less 1.
RATINGS = np.array(
    [
        [1, 1, 2, 5],
        [3, 2, 2, 5],
        [5, 3, 5, 5],
        [_, 2.5, 4, 5],
        [_, 4, _, _],
        [_, _, _, 5],
    ]
)
PURE = np.eye(3)


def history_of(table, has_ratings=True):
    users, items = np.nonzero(~np.isnan(table))
    ratings = table[users, items].astype(np.float32)
    return Interactions(
        n_items=table.shape[1],
        user_keys=np.arange(len(table), dtype=np.uint64),
        indptr=np.searchsorted(users, np.arange(len(table) + 1)),
        item_rows=items.astype(np.int32),
        is_like=ratings >= 3 if has_ratings else np.ones(len(users), bool),
        ratings=ratings if has_ratings else None,
        scale=RatingScale(1, 5, 3) if has_ratings else None,
    )


def groups_of(item_profiles, group_ids, profiles):
    unused = dict.fromkeys(["classes", "similarities", "connectivities", "fitnesses"])
    return Groups(
        coefficient="dice",
        threshold=0.5,
        profiles=profiles,
        item_profiles=item_profiles,
        group_ids=np.array(group_ids),
        like_counts=None,
        **unused,
    )


def scorer(history, n_groups=3, **chosen):
    """Score item 0, a new item in its group, and a new item like no group."""
    groups = groups_of(PURE[[0, 0, 0, 1]], [0, 0, 0, 1], PURE[:n_groups])
    placement = Placement(np.array([PURE[0], PURE[0], [0, 0, 0]]), np.array([0, 0, 3]), None)
    settings = CgaimSettings(**chosen)
    return scorer_for(placement, np.array([0, -1, -1]), groups, history, settings)


def random_ratings(random, shape):
    return np.where(random.random(shape) < 0.6, random.integers(0, 6, shape), np.nan)


def line_between(x, y):
    both = ~np.isnan(x + y)
    return linregress(x[both], y[both]) if len(set(x[both])) > 1 else None


@given(st.integers(0, 1000))
def test_lines_match_scipys_over_co_raters(seed):
    table = random_ratings(np.random.default_rng(seed), (7, 3))
    ratings = rating_matrix(history_of(table))
    lines = fit_lines(ratings.T.tocsr(), ratings)
    for target, other in np.ndindex(3, 3):
        line = line_between(table[:, other], table[:, target])
        expected = (np.nan_to_num(line.rvalue), line.slope, line.intercept) if line else (0, _, _)
        found = [each[target, other] for each in vars(lines).values()]
        assert found == pytest.approx(expected, abs=1e-5, nan_ok=True)


@pytest.mark.parametrize("known_row", [-1, 4])
def test_neighbours_are_the_groups_best_by_equation_2(known_row):
    random = np.random.default_rng(0)
    table, profiles = random_ratings(random, (30, 60)), random.random((60, 5))
    groups = groups_of(profiles, np.arange(60) % 2, random.random((6, 5)))
    targets = Targets(profiles[[4]], np.array([0]), np.array([known_row]))
    found, _ = group_neighbours(targets, groups, history_of(table), size=3, group_weight=0.4)

    expected = 0.4 * np.corrcoef(groups.memberships(profiles))[4]
    if known_row >= 0:
        expected += [0.6 * line_between(column, table[:, 4]).rvalue for column in table.T]
        expected[4] = -1
    expected[1::2] = -1
    assert found.rows[0].tolist() == np.argsort(-expected)[:3].tolist()
    assert found.similarities[0] == pytest.approx(expected[found.rows[0]], abs=1e-6)


def test_a_member_that_is_rated_the_other_way_is_no_neighbour():
    # 0.6 * -1 + 0.4 * 1 is below zero.
    history = history_of(np.array([[1, 5, 1, _], [5, 1, 5, _]]))
    assert scorer(history, neighbours=3).weighted_sum.neighbours.rows[0].tolist() == [2, -1, -1]


@pytest.mark.parametrize("n_groups", [2, 3])
def test_the_weighted_sum_for_known_and_new_items(n_groups):
    history = history_of(RATINGS)
    scores = scorer(history, n_groups).scores(history)
    # Item 0 correlates 1 with item 1 and 6 / sqrt(8 * 6) with item 2; memberships are all equal.
    weights = [0.6 * 1 + 0.4, 0.6 * 6 / 48**0.5 + 0.4]
    assert scores[3, 0] == pytest.approx(np.average([2.5, 4], weights=weights))
    assert scores[3, 1] == pytest.approx((2.5 + 4) / 2)
    assert np.isneginf(scores[5]).all()
    assert np.isneginf(scores[:, 2]).all()


def test_regression_for_known_and_new_items():
    history = history_of(RATINGS)
    regression = scorer(history, prediction="regression")
    users, candidates = np.array([3, 3, 4, 5]), np.array([0, 1, 0, 0])
    # The lines to item 0 are 2x - 1 from item 1, and x from item 2.
    known = np.average([2 * 2.5 - 1, 4], weights=[1, 0.6 * 6 / 48**0.5 + 0.4])
    # The group's mean is 34.5 / 12. The user is 0 above item 1's mean, and 0.75 above item 2's.
    new = 34.5 / 12 + (0 + 0.75) / 2
    clipped = min(2 * 4 - 1, 5)
    assert regression.ratings(history, users, candidates) == pytest.approx(
        [known, new, clipped, _], nan_ok=True
    )


def test_equally_similar_neighbours_are_taken_in_row_order():
    history = history_of(RATINGS)
    assert scorer(history, neighbours=2).weighted_sum.neighbours.rows[1].tolist() == [0, 1]


@pytest.mark.parametrize("prediction", ["weighted-sum", "regression"])
def test_without_ratings_the_score_is_the_users_share_of_the_neighbours(prediction):
    history = history_of(RATINGS, has_ratings=False)
    clicks = scorer(history, prediction=prediction)
    assert clicks.scores(history)[[0, 3, 4], 1] == pytest.approx([1, 2 / 3, 1 / 3])
    assert np.isnan(clicks.ratings(history, np.array([0]), np.array([1]))).all()


def test_the_reason_names_the_best_rated_neighbour():
    history = history_of(RATINGS)
    reasons = scorer(history).reasons(history, np.array([3]), np.array([1]))
    assert reasons.because_rows.tolist() == [2]
    assert reasons.sentences.to_pylist() == [f"Belongs with {TITLE}, which you liked"]
