import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from firstlight.tasks.core.dataset import Interactions
from firstlight.tasks.models.ibcf import IbcfScorer
from firstlight.tasks.similarity.nearest import nearest_known
from tests.tasks.similarity.test_nearest import TABLE_3, sparse

U4 = [2, 4, 3, 1, 5]


def history_of(ratings, has_ratings=True):
    """Make a history from dense rows, in which 0 is no interaction."""
    table = sparse(ratings)
    return Interactions(
        n_items=table.shape[1],
        user_keys=np.arange(table.shape[0], dtype=np.uint64),
        indptr=table.indptr.astype(np.int64),
        item_rows=table.indices.astype(np.int32),
        is_like=table.data >= 3 if has_ratings else table.data > 0,
        ratings=table.data if has_ratings else None,
    )


def papers_scorer(interrelated=True):
    found = nearest_known(sparse(TABLE_3[5:]), sparse(TABLE_3[:5]), 3, interrelated=interrelated)
    return IbcfScorer.over(found, 5)


BOTH_PAIRS = np.array([0, 0]), np.array([0, 1])


def test_the_papers_user_gets_its_predictions():
    scorer, history = papers_scorer(), history_of([U4])
    assert scorer.scores(history)[0] == pytest.approx([3.286, 3.643], abs=5e-4)
    assert scorer.ratings(history, *BOTH_PAIRS) == pytest.approx([3.286, 3.643], abs=5e-4)


def test_plain_jaccard_weighs_the_neighbours_differently():
    # i2 has 2/3 for both; i4 and i5, or i1 and i5, have 1/2.
    wanted = [(4 * 2 / 3 + 1 / 2 + 5 / 2) / (5 / 3), (4 * 2 / 3 + 2 / 2 + 5 / 2) / (5 / 3)]
    assert papers_scorer(False).scores(history_of([U4]))[0] == pytest.approx(wanted)


def test_no_number_is_invented_where_no_neighbour_was_rated():
    scorer, history = papers_scorer(), history_of([[0, 0, 5, np.nan, 0]])
    assert np.isneginf(scorer.scores(history)).all()
    assert np.isnan(scorer.ratings(history, *BOTH_PAIRS)).all()


def test_without_ratings_the_score_is_the_users_share_of_the_neighbourhood():
    scorer, history = papers_scorer(), history_of([[0, 1, 0, 1, 0]], has_ratings=False)
    # Of 0.25 + 0.25 + 0.2, the user has i4 and i2 for the first item and i2 for the second.
    assert scorer.scores(history)[0] == pytest.approx([0.45 / 0.7, 0.2 / 0.7])
    assert np.isnan(scorer.ratings(history, *BOTH_PAIRS)).all()
    assert scorer.reasons(history, *BOTH_PAIRS).because_rows.tolist() == [3, 1]


def test_a_reason_never_calls_a_low_rating_a_like():
    reasons = papers_scorer().reasons(history_of([[5, 0, 0, 1, 0]]), *BOTH_PAIRS)
    assert [text.split()[-1] for text in reasons.sentences.to_pylist()] == ["rated", "liked"]


@given(st.integers(0, 2**16), st.booleans())
def test_the_named_item_is_the_one_whose_removal_costs_most(seed, has_ratings):
    rng = np.random.default_rng(seed)
    flags, ratings = rng.random((14, 6)) < 0.4, rng.integers(-3, 6, (3, 10)).clip(0)
    found = nearest_known(sparse(flags[10:]), sparse(flags[:10]), 5, interrelated=True)
    scorer, history = IbcfScorer.over(found, 10), history_of(ratings, has_ratings)
    users, candidates = np.nonzero(np.isfinite(scorer.scores(history)))

    named = scorer.reasons(history, users, candidates).because_rows
    for user, candidate, row in zip(users, candidates, named, strict=True):
        without_each = history_of(ratings[user] * (1 - np.eye(10)), has_ratings)
        left = scorer.scores(without_each)[:, candidate]
        assert left[row] == pytest.approx(left.min())
