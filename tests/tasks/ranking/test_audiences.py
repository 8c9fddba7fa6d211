import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

from firstlight.tasks.ranking import offers
from firstlight.tasks.ranking.audiences import explain_audiences, with_maximum_audiences
from tests.tasks.ranking.tables import ranker_of


def limited(ranker, size, maximum):
    before = ranker.rank(1, size)[1]
    return before, with_maximum_audiences(ranker, before, maximum)


def total(audiences):
    return audiences.scores[audiences.user_rows >= 0].sum(dtype=float)


def best_total(scores, size, maximum, places):
    """Solve the same problem as a linear programme, for this many filled places."""
    users, items = np.nonzero(np.isfinite(scores))
    ones, columns = np.ones(len(users)), np.arange(len(users))
    sums = sp.vstack([sp.csr_array((ones, (rows, columns))) for rows in (users, items)])
    limits = [maximum] * (users.max() + 1) + [size] * (items.max() + 1)
    most = -linprog(-ones, sums, limits, bounds=(0, 1)).fun
    return -linprog(-scores[users, items], sums, limits, [ones], [places], (0, 1)).fun, most


def busy_scores(random, n_users, n_items):
    """A few users score everything highly, so they would be in every audience."""
    effects = 2 * random.normal(size=(n_users, 1)) + random.normal(size=n_items)
    return (random.normal(size=(n_users, n_items)) + effects).astype(np.float32)


def test_a_user_stays_where_their_replacement_would_cost_most():
    # User 0 scores item 0 higher, but user 1 is nearly as good for it.
    _, audiences = limited(ranker_of([[10, 8], [9.5, 1], [0, 2]]), size=1, maximum=1)

    assert audiences.user_rows.tolist() == [[1], [0]]


@given(seed=st.integers(0, 10**6), size=st.integers(2, 14), maximum=st.integers(1, 4))
def test_the_loss_is_near_the_least_possible_and_the_rules_hold(seed, size, maximum):
    random = np.random.default_rng(seed)
    table = busy_scores(random, 30, 10)
    blocked, joins = random.random(table.shape) < 0.2, random.random(30) < 0.9
    allowed = np.where(blocked | ~joins[:, None], -np.inf, table)

    before, after = limited(ranker_of(table, blocked, joins_audiences=joins), size, maximum)

    items, slots = np.nonzero(after.user_rows >= 0)
    users = after.user_rows[items, slots]
    best, most_places = best_total(allowed, size, maximum, len(users))
    assert np.bincount(users).max() <= maximum
    assert np.bincount(users * 10 + items).max() == 1
    assert (after.scores[items, slots] == allowed[users, items]).all()
    assert (after.scores[:, :-1] >= after.scores[:, 1:]).all()
    assert len(users) == pytest.approx(most_places)
    assert best - total(after) <= 0.01 * abs(total(before) - best) + 0.01 * len(users)


@pytest.mark.parametrize("maximum", [1, 3])
def test_offers_from_bands_of_users_cost_little_more_than_offers_from_all(monkeypatch, maximum):
    ranker = ranker_of(busy_scores(np.random.default_rng(0), 3000, 200))
    before, from_all = limited(ranker, 20, maximum)
    monkeypatch.setattr(offers, "_MAX_OFFERS", 1)

    _, from_bands = limited(ranker, 20, maximum)

    assert (from_bands.user_rows >= 0).sum() == min(3000 * maximum, 200 * 20)
    assert total(before) - total(from_bands) < 1.05 * (total(before) - total(from_all))


def test_identical_users_share_out_every_place():
    _, audiences = limited(ranker_of(np.ones((60, 20))), size=6, maximum=2)

    assert np.bincount(audiences.user_rows.ravel()).tolist() == [2] * 60


def test_each_member_carries_the_reason_of_their_own_pair():
    table = np.random.default_rng(0).random((2500, 30))
    ranker = ranker_of(table, blocked=table < 0.9)
    audiences = ranker.rank(1, 260)[1]

    reasons = explain_audiences(ranker, audiences)

    items, slots = np.nonzero(audiences.user_rows >= 0)
    assert (reasons.because_rows == audiences.user_rows).all()
    assert (np.array(reasons.sentences, int)[reasons.sentence_codes[items, slots]] == items).all()
