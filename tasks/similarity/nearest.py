"""Find nearest known items by Jaccard similarity, once for each distinct attribute set."""

import numpy as np
import scipy.sparse as sp

from firstlight.tasks.core.resources import blocks, in_parallel
from firstlight.tasks.features.records import Features
from firstlight.tasks.similarity.records import Neighbours
from firstlight.tasks.similarity.search import MASK_BITS, SetIndex, neighbours_of, search

_SETS_PER_BLOCK = 256


def nearest_known(
    items: sp.csr_array, known: sp.csr_array, size: int, *, interrelated: bool
) -> Neighbours:
    """Find each item's `size` most similar known items.

    Args:
        items: (n_items, n_values), with an entry for each value that an item has.
        known: (n_known, n_values), likewise.
        size: The most neighbours to keep.
        interrelated: Compare interrelated attributes, and not the values themselves.
    """
    rarest_first = np.argsort(np.bincount(known.indices, minlength=known.shape[1]), kind="stable")
    index = _index(known, rarest_first)
    sets, set_of_item = _distinct_sets(items)
    sets = sets[:, rarest_first].sorted_indices()
    indptr, values = sets.indptr.astype(np.int64), sets.indices.astype(np.int32)
    keys = np.zeros((sets.shape[0], size), np.int64)

    def fill(block: slice) -> None:
        search(indptr[block.start : block.stop + 1], values, index, interrelated, keys[block])

    in_parallel(fill, blocks(len(keys), _SETS_PER_BLOCK))
    return neighbours_of(keys).of_items(set_of_item)


def nearest_others(known: sp.csr_array, size: int, *, interrelated: bool) -> Neighbours:
    """Find each known item's `size` most similar other known items."""
    found = nearest_known(known, known, size + 1, interrelated=interrelated)
    dropped = found.rows == np.arange(len(found.rows))[:, None]
    dropped[:, -1] |= ~dropped.any(axis=1)
    return Neighbours(
        found.rows[~dropped].reshape(-1, size), found.similarities[~dropped].reshape(-1, size)
    )


def neighbours_among_known(
    items: Features,
    known_rows: np.ndarray,
    known: Features,
    known_neighbours: Neighbours,
    *,
    interrelated: bool,
) -> Neighbours:
    """Look up the neighbours of the items that have a known row, and search for the others'."""
    others, values = np.flatnonzero(known_rows < 0), known.binary_values()
    found = nearest_known(
        items.of_items(others).owned(values),
        known.owned(values),
        known_neighbours.rows.shape[1],
        interrelated=interrelated,
    )
    neighbours = known_neighbours.of_items(known_rows)
    neighbours.rows[others], neighbours.similarities[others] = found.rows, found.similarities
    return neighbours


def _distinct_sets(owned: sp.csr_array) -> tuple[sp.csr_array, np.ndarray]:
    """Return the distinct rows, smallest first, and each row's position."""
    # Two unequal sets have the same sum of random 64-bit codes once in 2**64.
    codes = np.random.default_rng(0).integers(2**64, size=owned.shape[1], dtype=np.uint64)
    running = np.zeros(owned.nnz + 1, np.uint64)
    np.cumsum(codes[owned.indices], out=running[1:])
    sums = np.diff(running[owned.indptr])
    _, examples, set_of_row = np.unique(sums, return_index=True, return_inverse=True)
    by_size = np.argsort(np.diff(owned.indptr)[examples], kind="stable")
    return owned[examples[by_size]], np.argsort(by_size)[set_of_row]


def _index(known: sp.csr_array, rarest_first: np.ndarray) -> SetIndex:
    sets, set_of_row = _distinct_sets(known)
    by_value = sets.tocsc()[:, rarest_first]
    common = by_value[:, max(sets.shape[1] - MASK_BITS, 0) :].astype(bool).astype(np.int64)
    return SetIndex(
        sizes=np.diff(sets.indptr).astype(np.int64),
        masks=common @ (1 << np.arange(common.shape[1], dtype=np.int64)),
        owner_indptr=by_value.indptr.astype(np.int64),
        # Unsigned, which spares Numba a check for negative positions in the innermost loops.
        owners=by_value.indices.astype(np.uint32),
        member_indptr=np.concatenate([[0], np.cumsum(np.bincount(set_of_row))]),
        members=np.argsort(set_of_row, kind="stable").astype(np.int32),
    )
