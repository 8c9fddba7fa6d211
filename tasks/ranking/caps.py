"""Caps: how many items of one brand, group or product a list may hold."""

import numpy as np
import pyarrow as pa

from firstlight.tasks.core.dataset import codes_of_equal
from firstlight.tasks.core.errors import InputError
from firstlight.tasks.core.kernels import kernel

GROUP = "group"


def cap_column(schema: pa.Schema, name: str) -> str:
    """Return the catalogue's own spelling of the column that a cap counts by."""
    usable = [field.name for field in schema if not pa.types.is_nested(field.type)]
    for column in usable:
        if column.lower() == name.lower():
            return str(column)
    raise InputError(
        f"--cap-by {name!r} is not a catalogue column with one value for each item. "
        f"Use {GROUP}, or one of: {', '.join(usable)}."
    )


def cap_keys(values: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """Give equal values one key below len(values), and each missing value a key of its own."""
    return codes_of_equal(values)


@kernel
def take_fitting(
    scores: np.ndarray,
    rows: np.ndarray,
    pool: tuple[np.ndarray, np.ndarray],
    keys: np.ndarray,
    caps: np.ndarray,
    listed: np.ndarray,
    best: np.ndarray,
) -> np.ndarray:
    """Extend lists, best first, with the items of a pool that exceed no cap.

    Args:
        scores, listed, best: For a block of users, of whom `rows` have a pool. They change.
        pool: Candidates and their scores, each (len(rows), depth).

    Returns:
        (len(rows),) true where the pool ran out before the list was full. Such a row of `scores`
        is left with only the items that still fit.
    """
    pooled, pooled_scores = pool
    counts = np.zeros(keys.shape, np.int32)
    is_open = np.zeros(len(rows), np.bool_)
    for position, row in enumerate(rows):
        length = 0
        while listed[row, length] >= 0:
            _count(counts, keys, listed[row, length], 1)
            length += 1
        for place, candidate in enumerate(pooled[position]):
            if candidate < 0 or length == listed.shape[1]:
                break
            if _fits(counts, keys, caps, candidate):
                listed[row, length], best[row, length] = candidate, pooled_scores[position, place]
                _count(counts, keys, candidate, 1)
                length += 1
        is_open[position] = length < listed.shape[1] and pooled[position, -1] >= 0
        if is_open[position]:
            for candidate in range(len(keys)):
                if not _fits(counts, keys, caps, candidate):
                    scores[row, candidate] = -np.inf
        for candidate in listed[row, :length]:
            scores[row, candidate] = -np.inf
            _count(counts, keys, candidate, -1)
    return is_open


@kernel
def _fits(counts: np.ndarray, keys: np.ndarray, caps: np.ndarray, candidate: int) -> bool:
    fits = True
    for column in range(len(caps)):
        fits &= counts[keys[candidate, column], column] < caps[column]
    return fits


@kernel
def _count(counts: np.ndarray, keys: np.ndarray, candidate: int, change: int) -> None:
    for column in range(keys.shape[1]):
        counts[keys[candidate, column], column] += change
