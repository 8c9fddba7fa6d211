"""Find the rows with the largest dot products, without holding all the products."""

import numpy as np
import scipy.sparse as sp

from firstlight.tasks.core.kernels import kernel
from firstlight.tasks.core.resources import blocks, in_parallel
from firstlight.tasks.similarity.records import Neighbours
from firstlight.tasks.similarity.search import LAST_ROW, neighbours_of, offer

_BLOCK_PRODUCTS = 2**21
_SPAN = 64
_REVISIT_SHARE = 0.05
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
    dense_rows = rows[:, common].toarray().T if len(common) else np.zeros((0, 0), np.float32)
    dense_rows = _on_grid(dense_rows, np.linalg.norm(dense_rows, axis=0).max(initial=0), 12)
    owners, all_rows = _parts(rows[:, rare].tocsc()), np.arange(n_rows, dtype=np.int32)
    dense_queries, sparse_queries = queries[:, common], queries[:, rare]
    keys = np.zeros((queries.shape[0], size), np.int64)

    def fill(block: slice) -> None:
        dense = dense_queries[block].toarray()
        dense = _on_grid(dense, np.linalg.norm(dense, axis=1, keepdims=True), 11)
        common_parts = np.dot(dense, dense_rows)
        asked, own = _parts(sparse_queries[block]), own_rows[block].astype(np.int64)
        _keep_largest(common_parts, asked, owners, own, all_rows, keys[block])

    block_size = np.clip(_BLOCK_PRODUCTS // max(dense_rows.shape[1], 1), 16, 256)
    in_parallel(fill, blocks(len(keys), block_size))
    return neighbours_of(keys)


def _on_grid(values: np.ndarray, lengths: np.ndarray, bits: int) -> np.ndarray:
    """Round vectors to so many bits of their lengths.

    With 23 bits between two of them, their product is exact in float32. Otherwise BLAS would round
    by the block's shape, and a tie between neighbours would depend on the other queries.
    """
    steps = np.ldexp(np.float32(1), np.frexp(lengths)[1] - bits)
    return np.asarray(np.rint(values / steps) * steps, np.float32)


def _parts(matrix: sp.csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32), matrix.data


@kernel
def _keep_largest(
    common_parts: np.ndarray,
    queries: tuple[np.ndarray, np.ndarray, np.ndarray],
    owners: tuple[np.ndarray, np.ndarray, np.ndarray],
    own_rows: np.ndarray,
    rows: np.ndarray,
    keys: np.ndarray,
) -> None:
    """Add the rare columns' part to any common one, and keep each query's best in its heap."""
    indptr, columns, values = queries
    owner_indptr, owner_rows, owner_values = owners
    is_sparse = common_parts.size == 0
    zeros = np.zeros(len(rows) if is_sparse else 0, np.float32)
    for query in range(len(keys)):
        totals, heap, touches = zeros if is_sparse else common_parts[query], keys[query], 0
        for entry in range(indptr[query], indptr[query + 1]):
            column, value = columns[entry], values[entry]
            touches += owner_indptr[column + 1] - owner_indptr[column]
            for owner in range(owner_indptr[column], owner_indptr[column + 1]):
                totals[owner_rows[np.uint64(owner)]] += value * owner_values[np.uint64(owner)]
        if own_rows[query] >= 0:
            totals[own_rows[query]] = 0
        # Positive floats order as their bits do, and integer maxima vectorise.
        bits = totals.view(np.int32)
        if not is_sparse or touches > _REVISIT_SHARE * len(rows):
            _offer_all(bits, heap, rows)
            for row in range(len(zeros)):
                zeros[row] = 0
            continue
        # Going back over the touched rows keeps the time from growing with queries x rows.
        for column in columns[indptr[query] : indptr[query + 1]]:
            for row in owner_rows[owner_indptr[column] : owner_indptr[column + 1]]:
                if bits[row] >= max(heap[0] >> 32, 1):
                    offer(heap, (int(bits[row]) << 32) + LAST_ROW, rows, int(row), int(row) + 1)
                bits[row] = 0


@kernel
def _offer_all(bits: np.ndarray, heap: np.ndarray, rows: np.ndarray) -> None:
    """Offer the rows above a floor, set so that the spans' peaks alone would fill the heap."""
    peaks = np.empty((len(bits) + _SPAN - 1) // _SPAN, np.int32)
    for place in range(len(peaks)):
        span, peak = bits[place * _SPAN : (place + 1) * _SPAN], np.int32(0)
        for offset in range(len(span)):
            peak = max(peak, span[offset])
        peaks[place] = peak
    floor = 0  # found by bisection on its leading bits
    for bit in range(30, 15, -1):
        raised, count = np.int32(floor | 1 << bit), 0
        for place in range(len(peaks)):
            count += peaks[place] > raised
        floor = int(raised) if count >= len(heap) else floor
    for place in range(len(peaks)):
        if peaks[place] > floor:
            for row in range(place * _SPAN, min((place + 1) * _SPAN, len(bits))):
                if bits[row] > floor:
                    offer(heap, (int(bits[row]) << 32) + LAST_ROW, rows, row, row + 1)
                    floor = max(floor, heap[0] >> 32)
