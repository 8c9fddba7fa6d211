"""Truncated SVD and ridge regression, in time proportional to the stored entries."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

from firstlight.tasks.core.kernels import reordering_kernel
from firstlight.tasks.core.resources import blocks, in_parallel

# Columns are worked on this many at a time: few enough for the cache, and the unit of parallelism.
_WIDTH = 32
_LINE_BYTES = 64
_POWER_STEPS = 3
_MAX_GRADIENT_STEPS = 14
_TOLERANCE = 1e-5


def right_singular_vectors(matrix: sp.csr_array, rank: int) -> tuple[np.ndarray, np.ndarray]:
    """Return up to `rank` (n_columns, r) vectors and their values, by subspace iteration."""
    shape = (matrix.shape[1], min(rank, *matrix.shape))
    basis = np.random.default_rng(0).standard_normal(shape, np.float32)
    for _ in range(_POWER_STEPS):
        basis = _by_columns(lambda columns: _gram_times(matrix, columns), basis)
        values, vectors = _spectrum(basis.T.astype(np.float64) @ basis, 1e-13)
        basis = basis @ (vectors / np.sqrt(values)).astype(np.float32)
    image = _by_columns(lambda columns: _gram_times(matrix, columns), basis)
    values, vectors = _spectrum(basis.T @ image, 1e-6)
    return (basis @ vectors).astype(np.float32), np.sqrt(values).astype(np.float32)


def ridge(design: sp.csr_array, targets: np.ndarray) -> np.ndarray:
    """Return the W that minimises |design @ W - targets|^2 + |W|^2, by conjugate gradients."""
    diagonal = np.bincount(design.indices, design.data**2, design.shape[1]) + 1
    preconditioner = (1 / diagonal).astype(np.float32)

    def solve(columns: np.ndarray) -> np.ndarray:
        weights, residual, direction, image = _aligned_zeros(4, design.shape[1])
        residual[:] = design.T @ columns
        parts = (design.indptr, design.indices, design.data)
        _descend(*parts, preconditioner, weights, residual, direction, image)
        return np.asarray(weights.copy())

    return _by_columns(solve, targets)


def scaled(
    matrix: sp.csr_array, rows: np.ndarray, columns: np.ndarray | None = None
) -> sp.csr_array:
    """Multiply each row, and optionally each column, by its own factor."""
    data = matrix.data * np.repeat(rows.astype(np.float32), np.diff(matrix.indptr))
    if columns is not None:
        data *= columns.astype(np.float32)[matrix.indices]
    return sp.csr_array((data, matrix.indices, matrix.indptr), shape=matrix.shape)


def row_shares(matrix: sp.csr_array) -> sp.csr_array:
    """Scale each row to a sum of one."""
    return scaled(matrix, 1 / matrix.sum(axis=1).clip(1e-20))


def unit_sparse_rows(matrix: sp.csr_array) -> sp.csr_array:
    return scaled(matrix, 1 / np.sqrt(matrix.power(2).sum(axis=1)).clip(1e-6))


def typical_length(rows: np.ndarray) -> float:
    return max(float(np.sqrt((rows**2).sum() / max(len(rows), 1))), 1e-4)


def _spectrum(symmetric: np.ndarray, cutoff: float) -> tuple[np.ndarray, np.ndarray]:
    """Return eigenvalues, largest first, and their vectors, without those lost in rounding."""
    values, vectors = np.linalg.eigh(symmetric)
    kept = np.flatnonzero(values > cutoff * values.max(initial=0))[::-1]
    return values[kept], vectors[:, kept]


def _by_columns(work: Callable[[np.ndarray], np.ndarray], matrix: np.ndarray) -> np.ndarray:
    def padded(columns: slice) -> np.ndarray:
        width = columns.stop - columns.start
        [chunk] = _aligned_zeros(1, len(matrix))
        chunk[:, :width] = matrix[:, columns]
        return work(chunk)[:, :width]

    return np.hstack(in_parallel(padded, blocks(matrix.shape[1], _WIDTH) or [slice(0, 0)]))


def _aligned_zeros(count: int, n_rows: int) -> np.ndarray:
    """Return (count, n_rows, _WIDTH) float32, where no row straddles a needless cache line."""
    size = count * n_rows * _WIDTH
    padded = np.zeros(size + _LINE_BYTES // 4, np.float32)
    start = -padded.ctypes.data % _LINE_BYTES // 4
    return padded[start : start + size].reshape(count, n_rows, _WIDTH)


def _gram_times(matrix: sp.csr_array, columns: np.ndarray) -> np.ndarray:
    product: np.ndarray = _aligned_zeros(1, len(columns))[0]
    _add_gram_times(matrix.indptr, matrix.indices, matrix.data, columns, product)
    return product


@reordering_kernel
def _add_gram_times(
    indptr: np.ndarray, indices: np.ndarray, data: np.ndarray, columns: np.ndarray, out: np.ndarray
) -> None:
    """Add X.T @ X @ columns to `out`, in one pass over the rows of X."""
    row_product = np.empty(columns.shape[1], np.float32)
    for row in range(len(indptr) - 1):
        row_product[:] = 0
        for entry in range(indptr[row], indptr[row + 1]):
            place, value = np.uint32(indices[entry]), data[entry]
            for lane in range(len(row_product)):
                row_product[lane] += value * columns[place, lane]
        for entry in range(indptr[row], indptr[row + 1]):
            place, value = np.uint32(indices[entry]), data[entry]
            for lane in range(len(row_product)):
                out[place, lane] += value * row_product[lane]


@reordering_kernel
def _descend(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    preconditioner: np.ndarray,
    weights: np.ndarray,
    residual: np.ndarray,
    direction: np.ndarray,
    image: np.ndarray,
) -> None:
    """Solve (X.T @ X + I) @ weights = residual. Each column takes steps of its own length."""
    n_rows, width = residual.shape
    size, last_size, goal, ratio = np.zeros((4, width), np.float32)
    tiny = np.float32(1e-30)
    for step in range(_MAX_GRADIENT_STEPS):
        size[:] = 0
        for row in range(n_rows):
            for lane in range(width):
                size[lane] += preconditioner[row] * residual[row, lane] ** 2
        unsolved = 0
        for lane in range(width):
            goal[lane] = goal[lane] if step else size[lane] * _TOLERANCE
            unsolved += size[lane] > goal[lane]
            ratio[lane] = size[lane] / (last_size[lane] + tiny) if step else 0
            last_size[lane] = size[lane]
        if not unsolved:
            return
        for row in range(n_rows):
            for lane in range(width):
                turned = preconditioner[row] * residual[row, lane]
                direction[row, lane] = turned + ratio[lane] * direction[row, lane]
                image[row, lane] = direction[row, lane]
        _add_gram_times(indptr, indices, data, direction, image)
        ratio[:] = 0
        for row in range(n_rows):
            for lane in range(width):
                ratio[lane] += direction[row, lane] * image[row, lane]
        for lane in range(width):
            ratio[lane] = size[lane] / (ratio[lane] + tiny)
        for row in range(n_rows):
            for lane in range(width):
                weights[row, lane] += ratio[lane] * direction[row, lane]
                residual[row, lane] -= ratio[lane] * image[row, lane]
