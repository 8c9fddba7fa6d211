"""Encode a vector column by its principal directions."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

MAX_DIRECTIONS = 128
# Methods that need discrete attributes see which side of the first few directions an item is on.
SIDED_DIRECTIONS = 16
_SAMPLE_ITEMS = 10_000


def fit_projection(cells: pa.Array) -> np.ndarray:
    return fit_axes(_stacked(cells.drop_null()[:_SAMPLE_ITEMS]))


def fit_axes(rows: np.ndarray) -> np.ndarray:
    """Return (1 + n_directions, width): the mean vector, then the principal directions."""
    sample = unit_rows(rows[:_SAMPLE_ITEMS].astype(np.float32, copy=False))
    if not len(sample):
        return np.zeros((1, 0), np.float32)
    mean = sample.mean(axis=0)
    sample -= mean
    _, directions = np.linalg.eigh(sample.T @ sample)
    return np.vstack([mean, directions.T[::-1][: min(MAX_DIRECTIONS, len(sample))]])


def project(cells: pa.Array, projection: np.ndarray) -> np.ndarray:
    """Return (n_items, n_directions) rows of unit length; zeros where the cell is missing."""
    projected = np.zeros((len(cells), len(projection) - 1), np.float32)
    if projected.size and cells.null_count < len(cells):
        is_present = cells.is_valid().to_numpy(zero_copy_only=False)
        projected[is_present] = onto_axes(_stacked(cells.drop_null()), projection)
    return projected


def onto_axes(rows: np.ndarray, projection: np.ndarray) -> np.ndarray:
    return unit_rows((unit_rows(rows) - projection[0]) @ projection[1:].T)


def sides_of(projected: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return (rows, sides): two sides for each leading direction, low then high."""
    rows, directions = np.nonzero(projected[:, :SIDED_DIRECTIONS])
    return rows, 2 * directions + (projected[rows, directions] > 0)


def side_names() -> list[str]:
    return [f"{side} on axis {n + 1}" for n in range(SIDED_DIRECTIONS) for side in ("low", "high")]


def unit_rows(rows: np.ndarray) -> np.ndarray:
    """Scale rows to length one. A row of zeros, or of mere rounding errors, stays near zero."""
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-4))


def _stacked(cells: pa.Array) -> np.ndarray:
    flat = pc.list_flatten(cells).to_numpy(zero_copy_only=False).astype(np.float32)
    return np.asarray(np.nan_to_num(flat, copy=False)).reshape(len(cells), -1 if len(cells) else 0)
