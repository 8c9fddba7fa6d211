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
_MAX_WORDS = 3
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
        terms = best_shared_terms(self.item_terms, self.terms, self.wording, rows, items)
        shared = terms[:, 0]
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
        is_prefixed = (standings == _TRENDING) & (rows >= 0)
        keys = 2 * codes + is_prefixed
        for words in terms.T[1:]:
            _, examples, keys = np.unique(
                keys * (len(self.wording.worths) + 1) + words + 1,
                return_index=True,
                return_inverse=True,
            )
        is_worded = codes[examples] >= len(_GENERAL_SENTENCES)
        worded = iter(self.wording.sentences(terms[examples[is_worded]]))
        sentences = [
            _TRENDING_PREFIX * prefixed + (next(worded) if has_words else _GENERAL_SENTENCES[code])
            for code, has_words, prefixed in zip(
                codes[examples].tolist(),
                is_worded.tolist(),
                is_prefixed[examples].tolist(),
                strict=True,
            )
        ]
        dictionary = pa.array(sentences, pa.string())
        return Reasons(
            rows, pa.DictionaryArray.from_arrays(keys.astype(np.int32), dictionary), rows < 0
        )


def telling_terms(wording: Wording, terms: sp.csr_array) -> sp.csr_array:
    kept = terms[:, : len(wording.worths)].sorted_indices()
    kept.data = (kept.data > 0) & (wording.worths[kept.indices] > 0)
    kept.eliminate_zeros()
    return kept


def best_shared_terms(
    theirs: sp.csr_array, own: sp.csr_array, wording: Wording, rows: np.ndarray, items: np.ndarray
) -> np.ndarray:
    """Return (n_pairs, _MAX_WORDS) for rows of `theirs` and items of `own`, padded with -1.

    The first is the shared term of most worth. If it is a word, the next best of that text follow.
    """
    sides = (theirs.indptr, theirs.indices), (own.indptr, own.indices)
    return _best_shared_terms(*sides, wording.worths, wording.text_columns, rows, items)


@kernel
def _best_shared_terms(
    theirs: tuple[np.ndarray, np.ndarray],
    own: tuple[np.ndarray, np.ndarray],
    worths: np.ndarray,
    text_columns: np.ndarray,
    rows: np.ndarray,
    items: np.ndarray,
) -> np.ndarray:
    (indptr, terms), (item_indptr, item_terms) = theirs, own
    best = np.full((len(rows), _MAX_WORDS), -1, np.int32)
    shared = np.empty(len(worths), np.int32)
    for pair in range(len(rows)):
        if rows[pair] < 0:
            continue
        other, end, count = item_indptr[items[pair]], item_indptr[items[pair] + 1], 0
        for term in terms[indptr[rows[pair]] : indptr[rows[pair] + 1]]:
            while other < end and item_terms[other] < term:
                other += 1
            if other < end and item_terms[other] == term:
                shared[count] = term
                count += 1
        for place in range(min(_MAX_WORDS, count)):
            found = -1
            for slot in range(count):
                term = shared[slot]
                if term < 0 or (place and text_columns[term] != text_columns[best[pair, 0]]):
                    continue
                if found < 0 or worths[term] > worths[shared[found]]:
                    found = slot
            if found < 0:
                break
            best[pair, place], shared[found] = shared[found], -1
            if text_columns[best[pair, 0]] < 0:
                break
    return best
