"""The learned similarity: alike in the attributes that matter, and liked by the same people."""

import numpy as np
import scipy.sparse as sp

from firstlight.tasks.core.kernels import kernel
from firstlight.tasks.core.resources import blocks, in_parallel
from firstlight.tasks.features.vectors import unit_rows
from firstlight.tasks.models.blend.algebra import unit_sparse_rows
from firstlight.tasks.models.blend.candidates import CandidateInputs
from firstlight.tasks.models.blend.nearest import nearest_rows
from firstlight.tasks.models.blend.pairs import paired_dots
from firstlight.tasks.models.blend.reasons import best_shared_terms, telling_terms
from firstlight.tasks.models.blend.snapshot import Snapshot
from firstlight.tasks.models.blend.wording import Wording
from firstlight.tasks.similarity.records import Neighbours

_SHORTLIST = 50
_BLOCK_ITEMS = 2048
# With this many likes, an item's own users and its attributes say as much about its taste.
_EVEN_LIKES = 5
# In a large log, an item with this many is compared only with those that its users have.
_WELL_KNOWN_LIKES = 20
_CONTENT_POWER = 0.5
_MIN_SIMILARITY = 0.1


def similar_items(
    items: CandidateInputs, wording: Wording, item_terms: sp.csr_array, size: int
) -> Neighbours:
    """Return each item's `size` most similar others, or fewer if no more are really alike.

    Args:
        item_terms: The snapshot's `telling_terms`.
    """
    snapshot, factors = items.snapshot, items.snapshot.factors
    queries = unit_sparse_rows(factors.for_search(items.terms))
    is_well_known = items.like_counts >= _WELL_KNOWN_LIKES
    is_well_known &= items.own(snapshot.known_rows + 1) > 0
    shortlist = _shortlist(items, queries, is_well_known, max(size, _SHORTLIST))
    used, slots = np.unique(shortlist, return_inverse=True)
    theirs = _tastes(snapshot, used, snapshot.like_counts[used], snapshot.terms[used])
    own = _tastes(snapshot, items.rows, items.like_counts, items.terms)
    # An item that few people have is a poor guide to anything, however alike it looks.
    counts = snapshot.like_counts[used]
    reliability = np.sqrt((counts + 1) / (counts + 1 + _EVEN_LIKES)).astype(np.float32)
    own_terms = telling_terms(wording, items.terms)
    found = Neighbours(np.empty((len(own), size), np.int32), np.empty((len(own), size), np.float32))

    def fill(block: slice) -> None:
        rows, places = shortlist[block].ravel(), slots[block].ravel().astype(np.int32)
        asked = np.repeat(np.arange(block.start, block.stop, dtype=np.int32), shortlist.shape[1])
        content = _cosines(_parts(queries), asked, _parts(snapshot.search_rows), rows)
        taste = (1 + paired_dots(own, asked, theirs, places)) / 2
        scores = content.clip(0, 1) ** _CONTENT_POWER * taste.clip(0, 1) ** 2 * reliability[places]
        shared = best_shared_terms(item_terms, own_terms, wording, rows, asked)[:, 0]
        scores[(shared < 0) | (scores < _MIN_SIMILARITY)] = 0
        scores = scores.reshape(shortlist[block].shape)
        best = np.argsort(-scores, axis=1, kind="stable")[:, :size]
        found.similarities[block] = np.take_along_axis(scores, best, axis=1)
        found.rows[block] = np.take_along_axis(np.where(scores > 0, shortlist[block], -1), best, 1)

    in_parallel(fill, blocks(len(own), _BLOCK_ITEMS))
    return found


def _shortlist(
    items: CandidateInputs, queries: sp.csr_array, is_well_known: np.ndarray, size: int
) -> np.ndarray:
    """Return (n_items, n) distinct rows to judge, and -1 for none."""
    snapshot, factors = items.snapshot, items.snapshot.factors
    searched = np.flatnonzero(~is_well_known | (factors.depth > 1))
    by_content = np.full((len(items.rows), size), -1, np.int32)
    by_content[searched] = nearest_rows(
        queries[searched], snapshot.search_rows, size, items.rows[searched]
    ).rows

    known = np.flatnonzero(is_well_known)
    co_liked = factors.co_liked[snapshot.known_rows[items.rows[known]]] @ snapshot.from_known
    lengths = np.diff(co_liked.indptr)
    by_users = np.full((len(items.rows), lengths.max(initial=0)), -1, np.int32)
    places = np.arange(co_liked.nnz) - np.repeat(co_liked.indptr[:-1], lengths)
    by_users[np.repeat(known, lengths), places] = co_liked.indices

    rows = np.sort(np.hstack([by_content, by_users]), axis=1)
    rows[:, 1:][rows[:, 1:] == rows[:, :-1]] = -1
    return np.asarray(rows)


def _tastes(
    snapshot: Snapshot, rows: np.ndarray, counts: np.ndarray, terms: sp.csr_array
) -> np.ndarray:
    """Mix each item's own taste factors, as far as it has likes, with the predicted ones."""
    known_rows = np.where(rows < 0, -1, snapshot.known_rows[rows])
    trust = ((known_rows >= 0) * counts / (counts + _EVEN_LIKES)).astype(np.float32)[:, None]
    own = unit_rows(snapshot.factors.tastes[known_rows] - snapshot.factors.mean_taste)
    predicted = unit_rows(snapshot.regressors.taste.deviations(terms))
    return unit_rows(trust * own + (1 - trust) * predicted)


def _parts(matrix: sp.csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    return matrix.indptr, matrix.indices, matrix.data, matrix.shape[1]


@kernel
def _cosines(
    queries: tuple[np.ndarray, np.ndarray, np.ndarray, int],
    asked: np.ndarray,
    others: tuple[np.ndarray, np.ndarray, np.ndarray, int],
    rows: np.ndarray,
) -> np.ndarray:
    """Multiply pairs of sparse rows. Equal queries come in runs, and a row of -1 gives zero."""
    indptr, terms, values, n_terms = queries
    other_indptr, other_terms, other_values, _ = others
    dense, cosines = np.zeros(n_terms, np.float32), np.zeros(len(rows), np.float32)
    for pair in range(len(rows)):
        own = range(indptr[asked[pair]], indptr[asked[pair] + 1])
        if pair == 0 or asked[pair] != asked[pair - 1]:
            for entry in own:
                dense[terms[entry]] = values[entry]
        if rows[pair] >= 0:
            for entry in range(other_indptr[rows[pair]], other_indptr[rows[pair] + 1]):
                cosines[pair] += other_values[entry] * dense[other_terms[entry]]
        if pair + 1 == len(rows) or asked[pair + 1] != asked[pair]:
            for entry in own:
                dense[terms[entry]] = 0
    return cosines
