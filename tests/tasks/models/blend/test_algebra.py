import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from firstlight.tasks.models.blend.algebra import ridge, right_singular_vectors
from firstlight.tasks.models.blend.nearest import nearest_rows
from firstlight.tasks.models.blend.pairs import dampen

seeds = st.integers(0, 2**16)


def random_matrix(seed, shape, density=0.3):
    """Small whole numbers, so that sums are exact and ties are common."""
    generator = np.random.default_rng(seed)
    shares = generator.random(shape[1]) * 2 * density
    cells = generator.integers(1, 4, shape) * (generator.random(shape) < shares)
    return sp.csr_array(cells.astype(np.float32))


@given(seeds, st.integers(1, 40), st.integers(1, 10), st.integers(1, 40))
def test_ridge_matches_the_normal_equations(seed, n_rows, n_terms, n_outcomes):
    design = random_matrix(seed, (n_rows, n_terms)) / 4
    targets = np.random.default_rng(seed).standard_normal((n_rows, n_outcomes), np.float32)
    exact = np.linalg.solve((design.T @ design).toarray() + np.eye(n_terms), design.T @ targets)
    np.testing.assert_allclose(ridge(design, targets), exact, atol=0.02)


@given(seeds, st.integers(1, 30), st.integers(1, 12))
def test_a_full_svd_rebuilds_the_gram_matrix(seed, n_rows, n_columns):
    matrix = random_matrix(seed, (n_rows, n_columns))
    vectors, values = right_singular_vectors(matrix, 12)
    gram = (matrix.T @ matrix).toarray()
    np.testing.assert_allclose(vectors * values**2 @ vectors.T, gram, atol=gram.max() / 100)


@given(seeds, st.integers(1, 400), st.integers(1, 8), st.sampled_from([0.15, 0.05, 0.02]))
def test_nearest_rows_match_a_stable_sort(seed, n_rows, size, density):
    rows = random_matrix(seed, (n_rows, 9), density)
    found = nearest_rows(rows, rows, size, own_rows=np.arange(n_rows))
    products = (rows @ rows.T).toarray()
    np.fill_diagonal(products, 0)
    for own, listed in zip(products, found.rows, strict=True):
        best = [row for row in np.argsort(-own, kind="stable")[:size] if own[row] > 0]
        assert listed[listed >= 0].tolist() == best


@given(st.floats(0, 1e6, width=32))
def test_dampen_is_near_the_logarithm(total):
    assert dampen(np.float32(total)) == pytest.approx(np.log1p(total), abs=0.06)


@given(seeds)
def test_a_querys_neighbours_do_not_depend_on_the_other_queries(seed):
    rows = sp.csr_array(np.random.default_rng(seed).random((300, 70), np.float32))
    together = nearest_rows(rows[:40], rows, 5, own_rows=np.arange(40))
    alone = nearest_rows(rows[:1], rows, 5, own_rows=np.arange(1))
    np.testing.assert_equal(vars(alone), vars(together.of_items(slice(0, 1))))
