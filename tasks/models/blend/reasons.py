"""Name the like behind a score, and say what ties the two items."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from firstlight.tasks.core.kernels import kernel
from firstlight.tasks.models.base import TITLE, Reasons
from firstlight.tasks.models.blend.candidates import CandidateInputs
from firstlight.tasks.models.blend.wording import Wording

_GENERAL_SENTENCES = (
    f"People who liked {TITLE} tend to like items of this kind",
    f"People who liked {TITLE} tend to like this too",
    "Expected to be popular",
    "Yet to be discovered",
    "Popular with other people",
    "Trending now",
    "Nothing is known about this item yet",
)
_OF_ITS_KIND, _ALSO_LIKED, _PROMISING, _UNDISCOVERED, _POPULAR, _TRENDING, _UNKNOWN = range(7)
_TRENDING_PREFIX = "Trending now. "
# To be called trending, an item needs this many recent likes, more than most items have, and a
# good share of all of its likes among them.
_TRENDING_LIKES = 3
_TRENDING_QUANTILE = 0.95
_TRENDING_SHARE = 0.2
_POPULAR_LIKES = 3
# The cosine of two texts' meanings from which they are called alike.
_ALIKE_FROM = 0.3


@dataclass(frozen=True)
class Explainer:
    """What the sentences are made from.

    Attributes:
        item_terms, terms: The terms that can be a reason, by item row and by candidate.
        item_meanings, meanings: Their texts' vectors, likewise. They may have no axes.
        standings: (n_candidates,) the general sentence for a row with nothing personal in it.
    """

    wording: Wording
    item_terms: sp.csr_array
    terms: sp.csr_array
    item_meanings: np.ndarray
    meanings: np.ndarray
    standings: np.ndarray

    @classmethod
    def of(
        cls,
        wording: Wording,
        item_terms: sp.csr_array,
        item_meanings: np.ndarray,
        candidates: CandidateInputs,
    ) -> Self:
        snapshot, counts = candidates.snapshot, candidates.like_counts
        is_trending = np.zeros(len(counts), bool)
        if snapshot.clock and counts.any():
            recent = snapshot.recent_likes(1)
            floor = max(
                np.quantile(recent[snapshot.is_touched], _TRENDING_QUANTILE), _TRENDING_LIKES
            )
            is_trending = candidates.own(recent) >= np.maximum(floor, _TRENDING_SHARE * counts)
        standings = np.select(
            [
                is_trending,
                counts >= _POPULAR_LIKES,
                ~candidates.has_terms[:, 0] & (counts == 0),
                candidates.appeals["likes"] >= 0.999,
            ],
            [_TRENDING, _POPULAR, _UNKNOWN, _PROMISING],
            _UNDISCOVERED,
        )
        terms, meanings = telling_terms(wording, candidates.terms), candidates.features.meanings
        return cls(wording, item_terms, terms, item_meanings, meanings, standings)

    def reasons(self, rows: np.ndarray, items: np.ndarray, is_linked: np.ndarray) -> Reasons:
        """Word the ties between history rows, or -1 for none, and candidates."""
        standings = self.standings[items]
        rows = np.where(standings == _UNKNOWN, np.int32(-1), rows)
        shared = best_shared_terms(self.item_terms, self.terms, self.wording.worths, rows, items)
        # Any two texts share some axis, so that alone is no reason.
        pairs = np.flatnonzero(shared >= self.wording.first_meaning)
        cosines = (self.item_meanings[rows[pairs]] * self.meanings[items[pairs]]).sum(axis=1)
        shared[pairs[cosines < _ALIKE_FROM]] = -1
        is_liked = (standings == _TRENDING) | (standings == _POPULAR)
        codes = np.select(
            [rows < 0, shared >= 0, is_liked & is_linked],
            [standings, shared + len(_GENERAL_SENTENCES), _ALSO_LIKED],
            _OF_ITS_KIND,
        )
        used, codes = np.unique(
            2 * codes + ((standings == _TRENDING) & (rows >= 0)), return_inverse=True
        )
        n_general = np.searchsorted(used // 2, len(_GENERAL_SENTENCES))
        plain = [_GENERAL_SENTENCES[code] for code in used[:n_general] // 2]
        plain += self.wording.sentences(used[n_general:] // 2 - len(_GENERAL_SENTENCES))
        sentences = [
            _TRENDING_PREFIX * (code % 2) + text
            for code, text in zip(used.tolist(), plain, strict=True)
        ]
        return Reasons(
            rows,
            pa.DictionaryArray.from_arrays(
                codes.astype(np.int32), pa.array(sentences, pa.string())
            ),
            rows < 0,
        )


def telling_terms(wording: Wording, terms: sp.csr_array) -> sp.csr_array:
    kept = terms[:, : len(wording.worths)].sorted_indices()
    kept.data = (kept.data > 0) & (wording.worths[kept.indices] > 0)
    kept.eliminate_zeros()
    return kept


def best_shared_terms(
    theirs: sp.csr_array, own: sp.csr_array, worths: np.ndarray, rows: np.ndarray, items: np.ndarray
) -> np.ndarray:
    """Return the shared term of most worth for each row of `theirs` and item of `own`, or -1."""
    return _best_shared_terms(
        (theirs.indptr, theirs.indices), (own.indptr, own.indices), worths, rows, items
    )


@kernel
def _best_shared_terms(
    theirs: tuple[np.ndarray, np.ndarray],
    own: tuple[np.ndarray, np.ndarray],
    worths: np.ndarray,
    rows: np.ndarray,
    items: np.ndarray,
) -> np.ndarray:
    (indptr, terms), (item_indptr, item_terms) = theirs, own
    shared = np.full(len(rows), -1, np.int32)
    for pair in range(len(rows)):
        if rows[pair] < 0:
            continue
        other, end, best = item_indptr[items[pair]], item_indptr[items[pair] + 1], np.float32(0)
        for term in terms[indptr[rows[pair]] : indptr[rows[pair] + 1]]:
            while other < end and item_terms[other] < term:
                other += 1
            if other < end and item_terms[other] == term and worths[term] > best:
                shared[pair], best = term, worths[term]
    return shared
