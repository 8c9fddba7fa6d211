import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

from firstlight.tasks.core.errors import InputError
from firstlight.tasks.ranking import exposure, offers
from tests.tasks.ranking.tables import ranker_of


def exposed(ranker, top, minimum, is_new=None):
    before, _ = ranker.rank(top, 1)
    is_new = np.ones(ranker.n_candidates, bool) if is_new is None else is_new
    item_ids = [f"i{item}" for item in range(ranker.n_candidates)]
    return before, exposure.with_minimum_exposure(ranker, before, is_new, item_ids, minimum)


def total(lists):
    return lists.scores[lists.candidates >= 0].sum(dtype=float)


def best_total(ranker, lengths, needs):
    """Solve the same problem as a linear programme; None if it has no solution."""
    scores = ranker.scores(slice(0, len(lengths)))
    users, items = np.nonzero(np.isfinite(scores))

    def sums(rows, count):
        return sp.csr_array((np.ones(len(rows)), (rows, np.arange(len(rows)))), (count, len(rows)))

    by_key = sums(users * len(needs) + ranker.constraints.cap_keys[items, 0], scores.size)
    solution = linprog(
        -scores[users, items],
        A_ub=sp.vstack([-sums(items, len(needs)), by_key]),
        b_ub=np.concatenate([-needs, np.full(scores.size, ranker.constraints.caps[0])]),
        A_eq=sums(users, len(lengths)),
        b_eq=lengths,
        bounds=(0, 1),
    )
    return -solution.fun if solution.success else None


def skewed_scores(random, n_users, n_items):
    """Some items are far more popular than others, and some users far more decided."""
    tastes = random.normal(size=(n_users, n_items)) + 2 * random.normal(size=n_items)
    return tastes * random.uniform(0.3, 1.5, (n_users, 1))


def test_an_item_goes_where_it_costs_least_and_not_where_it_scores_best():
    # Item 1 scores 8 for the first user, who would lose 2; the second loses 0.5.
    _, lists = exposed(ranker_of([[10, 8], [1.5, 1], [9, 1]]), top=1, minimum=1)

    assert lists.candidates.tolist() == [[0], [1], [0]]
    assert lists.is_promoted.tolist() == [[False], [True], [False]]
    assert lists.ratings.tolist() == [[20], [2], [18]]


@given(
    seed=st.integers(0, 10**6),
    top=st.integers(1, 5),
    minimum=st.integers(1, 8),
    cap=st.sampled_from([1, 2, 2**31]),
)
def test_the_loss_is_near_the_least_possible_and_the_rules_hold(seed, top, minimum, cap):
    random = np.random.default_rng(seed)
    table = skewed_scores(random, 25, 12).astype(np.float32)
    blocked, keys = random.random(table.shape) < 0.25, random.integers(6, size=12)
    is_new = random.random(12) < 0.8
    ranker = ranker_of(table, blocked, keys, cap)
    lengths = (ranker.rank(top, 1)[0].candidates >= 0).sum(axis=1)
    best = best_total(ranker, lengths, minimum * is_new)
    if best is None:
        with pytest.raises(InputError, match="cannot be met"):
            exposed(ranker, top, minimum, is_new)
        return

    before, lists = exposed(ranker, top, minimum, is_new)

    users, slots = np.nonzero(lists.candidates >= 0)
    items = lists.candidates[users, slots]
    assert (np.bincount(items, minlength=12) >= minimum * is_new).all()
    assert (np.bincount(users, minlength=25) == lengths).all()
    assert np.bincount(users * 12 + items).max() == 1
    assert np.bincount(users * 12 + keys[items]).max() <= cap
    assert not blocked[users, items].any()
    assert (lists.scores[users, slots] == table[users, items]).all()
    assert (lists.scores[:, :-1] >= lists.scores[:, 1:]).all()
    assert best - total(lists) <= 0.01 * (total(before) - best) + 0.05


@pytest.mark.parametrize("seed", range(5))
def test_several_caps_the_control_and_an_embargo_all_still_hold(seed):
    random = np.random.default_rng(seed)
    keys, is_control = random.integers(6, size=(20, 2)), np.arange(60) < 10
    rules = {"is_control": is_control, "is_released": np.arange(20) > 0}
    ranker = ranker_of(skewed_scores(random, 60, 20), None, keys, [1, 2], **rules)

    before, lists = exposed(ranker, top=3, minimum=4)

    counts = np.bincount(lists.candidates.ravel())
    assert counts[0] == 0
    assert counts[1:].min() == 4
    assert (lists.candidates[is_control] == before.candidates[is_control]).all()
    for column, cap in enumerate([1, 2]):
        assert max(np.bincount(keys[row, column]).max() for row in lists.candidates) <= cap


def test_offers_from_bands_of_users_cost_little_more_than_offers_from_all(monkeypatch):
    ranker = ranker_of(skewed_scores(np.random.default_rng(0), 3000, 300))
    before, from_all = exposed(ranker, top=5, minimum=10)
    monkeypatch.setattr(offers, "_MAX_OFFERS", 1)

    _, from_bands = exposed(ranker, top=5, minimum=10)

    assert np.bincount(from_bands.candidates.ravel()).min() == 10
    assert total(before) - total(from_bands) < 1.05 * (total(before) - total(from_all))


def test_identical_users_can_share_out_every_place(monkeypatch):
    monkeypatch.setattr(offers, "_MAX_OFFERS", 1)

    _, lists = exposed(ranker_of(np.tile(np.arange(400), (400, 1))), top=2, minimum=2)

    assert np.bincount(lists.candidates.ravel()).tolist() == [2] * 400


@pytest.mark.parametrize(
    ("rules", "top", "arithmetic"),
    [
        ({}, 1, "4 new items x 2 = 8 places, but the lists of 3 users hold 3. Lower it to 0"),
        ({"blocked": np.tri(3, 4, -1)}, 4, "'i0' can be listed for only 1 users"),
    ],
)
def test_an_impossible_minimum_is_refused_with_the_arithmetic(rules, top, arithmetic):
    with pytest.raises(InputError, match=arithmetic):
        exposed(ranker_of(np.ones((3, 4)), **rules), top, minimum=2)


def test_a_cap_that_leaves_too_few_places_is_refused_with_the_arithmetic():
    ranker = ranker_of(np.ones((3, 8)), keys=[0, 0, 0, 0, 1, 2, 3, 4], cap=1)

    with pytest.raises(InputError, match="need 4 places, but 3 users x --cap 1 = 3"):
        exposed(ranker, top=5, minimum=1)
