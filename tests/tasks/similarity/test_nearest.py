from itertools import combinations

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from firstlight.tasks.core.resources import limited_to
from firstlight.tasks.core.settings import ResourceSettings
from firstlight.tasks.similarity.nearest import nearest_known, nearest_others
from firstlight.tasks.similarity.search import similarity

# Table 3 of the interrelationship mining paper: i1 to i5, then the two new items.
TABLE_3 = np.array([[1, 0, 0], [1, 1, 1], [1, 0, 1], [0, 0, 1], [0, 1, 0], [0, 1, 1], [1, 1, 0]])
TABLE_4 = [
    [1, 1, 0, 0, 0, 0, 0, 0, 0],
    [0, 0, 0, 1, 1, 1, 0, 0, 0],
    [1, 0, 0, 0, 1, 0, 0, 0, 1],
    [0, 0, 0, 0, 0, 0, 0, 1, 1],
    [0, 0, 1, 0, 0, 0, 1, 0, 0],
    [0, 0, 0, 0, 0, 1, 1, 1, 0],
    [0, 1, 1, 1, 0, 0, 0, 0, 0],
]
TABLE_5 = [
    [1, 0, 0.25, 0, 0, 0, 0.25],
    [0, 1, 0.20, 0, 0, 0.20, 0.20],
    [0.25, 0.20, 1, 0.25, 0, 0, 0],
    [0, 0, 0.25, 1, 0, 0.25, 0],
    [0, 0, 0, 0, 1, 0.25, 0.25],
    [0, 0.20, 0, 0.25, 0.25, 1, 0],
    [0.25, 0.20, 0, 0, 0.25, 0, 1],
]


def sparse(flags):
    return sp.csr_array(np.asarray(flags, np.float32))


def expanded(flags):
    """Equations 8 to 10, written out: first only, both and second only, for each pair."""
    pairs = np.array(list(combinations(range(flags.shape[1]), 2)), int).reshape(-1, 2)
    first, second = flags[:, pairs[:, 0]] > 0, flags[:, pairs[:, 1]] > 0
    return np.hstack([first & ~second, first & second, ~first & second])


def explicit_similarities(items, known, interrelated):
    x, y = ((expanded(each) if interrelated else each).astype(float) for each in (items, known))
    shared = x @ y.T
    return (shared / np.maximum(x.sum(1)[:, None] + y.sum(1) - shared, 1)).astype(np.float32)


def assert_is_the_top_of(neighbours, similarities, size):
    for rows, found, wanted in zip(
        neighbours.rows, neighbours.similarities, similarities, strict=True
    ):
        best = [row for row in np.argsort(-wanted, kind="stable")[:size] if wanted[row] > 0]
        padding = size - len(best)
        assert rows.tolist() == best + [-1] * padding
        assert found.tolist() == wanted[best].tolist() + [0] * padding


@st.composite
def catalogues(draw):
    """Items with repeated, empty and full sets, and more values than fit the bit mask."""
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    n_values = draw(st.sampled_from([0, 1, 2, 3, 8, 63, 64, 100]))
    shares = draw(st.sampled_from([0.3, 1, 4, 30])) / np.arange(1, n_values + 1) ** 0.7
    sets = rng.random((60, n_values)) < rng.permutation(shares)
    return sets[rng.integers(60, size=draw(st.integers(1, 90)))], sets[:15]


def test_the_expansion_gives_table_4():
    assert expanded(TABLE_3).astype(int).tolist() == TABLE_4


def test_the_closed_form_gives_table_5():
    found = nearest_known(sparse(TABLE_3), sparse(TABLE_3), 7, interrelated=True)
    np.testing.assert_allclose(found.matrix(7).toarray(), TABLE_5)


def test_the_papers_new_items_get_its_neighbourhoods():
    found = nearest_known(sparse(TABLE_3[5:]), sparse(TABLE_3[:5]), 3, interrelated=True)
    assert (found.rows + 1).tolist() == [[4, 5, 2], [1, 5, 2]]


@given(catalogues(), st.integers(1, 12), st.booleans())
def test_search_matches_the_explicit_expansion(catalogue, size, interrelated):
    known, items = catalogue
    found = nearest_known(sparse(items), sparse(known), size, interrelated=interrelated)
    assert_is_the_top_of(found, explicit_similarities(items, known, interrelated), size)


@given(catalogues(), st.integers(1, 12), st.booleans())
def test_a_known_item_is_not_its_own_neighbour(catalogue, size, interrelated):
    known, _ = catalogue
    wanted = explicit_similarities(known, known, interrelated)
    np.fill_diagonal(wanted, 0)
    assert_is_the_top_of(
        nearest_others(sparse(known), size, interrelated=interrelated), wanted, size
    )


def test_missing_never_matches_missing():
    found = nearest_known(sparse([[0, 0]]), sparse([[0, 0], [1, 0]]), 2, interrelated=True)
    assert found.rows.tolist() == [[-1, -1]]


def test_no_items_have_no_neighbours():
    found = nearest_known(sparse(np.zeros((0, 3))), sparse(TABLE_3), 2, interrelated=True)
    assert found.rows.shape == (0, 2)


def test_counts_beyond_32_bits_are_exact():
    # com = C(5000, 2) + 5000 * 985000, and num = C(10000, 2) + 10000 * 990000 for both items.
    common, each = 4_937_497_500, 9_949_995_000
    assert similarity(5000, 10_000, 10_000, 10**6, True) == pytest.approx(
        common / (2 * each - common)
    )


def test_the_thread_count_changes_nothing():
    known = sparse(np.random.default_rng(0).random((1500, 120)) < 0.05)
    with limited_to(ResourceSettings(threads=1)):
        alone = nearest_others(known, 5, interrelated=True)
    with limited_to(ResourceSettings(threads=4)):
        together = nearest_others(known, 5, interrelated=True)
    np.testing.assert_array_equal(alone.rows, together.rows)
