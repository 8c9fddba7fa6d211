"""Find the rows with the largest dot products, without holding all the products."""

import numpy as np
import scipy.sparse as sp

from firstlight.tasks.kernels import kernel
from firstlight.tasks.resources import blocks, in_parallel
from firstlight.tasks.similarity.records import Neighbours
from firstlight.tasks.similarity.search import LAST_ROW, neighbours_of, offer

_BLOCK_PRODUCTS = 2**21
_SPAN = 64
# A column that more rows than this share have is quicker to multiply as a dense one.
_DENSE_SHARE = 0.15
_MAX_DENSE_COLUMNS = 256


def nearest_rows(
    queries: sp.csr_array, rows: sp.csr_array, size: int, own_rows: np.ndarray
) -> Neighbours:
    """Return each query's `size` rows with the largest positive dot product.

    Args:
        own_rows: (n_queries,) the row that each query must not match, or -1.
    """
    queries, rows = (matrix.astype(np.float32, copy=False) for matrix in (queries, rows))
    n_rows = rows.shape[0]
    frequency = np.bincount(rows.indices, minlength=rows.shape[1])
    common = np.argsort(-frequency, kind="stable")[:_MAX_DENSE_COLUMNS]
    common = common[frequency[common] > _DENSE_SHARE * n_rows]
    rare = np.delete(np.arange(rows.shape[1]), common)
    dense_rows, owners = rows[:, common].toarray().T, _parts(rows[:, rare].tocsc())
    dense_queries, sparse_queries = queries[:, common], queries[:, rare]
    keys = np.zeros((queries.shape[0], size), np.int64)

    def fill(block: slice) -> None:
        products = np.dot(dense_queries[block].toarray(), dense_rows)
        asked = _parts(sparse_queries[block])
        _keep_largest(products, asked, owners, own_rows[block].astype(np.int64), keys[block])

    in_parallel(fill, blocks(len(keys), np.clip(_BLOCK_PRODUCTS // max(n_rows, 1), 16, 256)))
    return neighbours_of(keys)


def _parts(matrix: sp.csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32), matrix.data


@kernel
def _keep_largest(
    products: np.ndarray,
    queries: tuple[np.ndarray, np.ndarray, np.ndarray],
    owners: tuple[np.ndarray, np.ndarray, np.ndarray],
    own_rows: np.ndarray,
    keys: np.ndarray,
) -> None:
    """Add the rare columns' part to `products`, and keep each query's best in its heap of keys."""
    indptr, columns, values = queries
    owner_indptr, owner_rows, owner_values = owners
    rows = np.arange(products.shape[1], dtype=np.int32)
    for query in range(len(products)):
        totals, heap = products[query], keys[query]
        for entry in range(indptr[query], indptr[query + 1]):
            column, value = columns[entry], values[entry]
            for owner in range(owner_indptr[column], owner_indptr[column + 1]):
                totals[owner_rows[np.uint64(owner)]] += value * owner_values[np.uint64(owner)]
        if own_rows[query] >= 0:
            totals[own_rows[query]] = 0
        # Positive floats order as their bits do, and integer maxima vectorise.
        bits = totals.view(np.int32)
        for start in range(0, len(bits), _SPAN):
            span, largest = bits[start : start + _SPAN], np.int32(0)
            for offset in range(len(span)):
                largest = max(largest, span[offset])
            if largest > heap[0] >> 32:
                for row in range(start, start + len(span)):
                    if bits[row] > heap[0] >> 32:
                        offer(heap, (int(bits[row]) << 32) + LAST_ROW, rows, row, row + 1)
