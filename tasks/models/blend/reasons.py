"""Name the like behind a score, and say what ties the two items."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from firstlight.tasks.core.dataset import Interactions
from firstlight.tasks.core.kernels import reordering_kernel
from firstlight.tasks.features.records import Features
from firstlight.tasks.models.base import TITLE, Reasons
from firstlight.tasks.models.blend.attribution import costliest_likes
from firstlight.tasks.models.blend.known import Known
from firstlight.tasks.models.blend.matcher import Matcher
from firstlight.tasks.models.blend.pairs import link_signals
from firstlight.tasks.models.blend.signals import Mix

_GENERAL_SENTENCES = (
    f"People who liked {TITLE} tend to like items of this kind",
    "Expected to be popular; nothing in this user's history points to it",
    "Nothing is known about this item yet",
)
_BY_BEHAVIOUR, _BY_POPULARITY, _NO_EVIDENCE = range(len(_GENERAL_SENTENCES))
_SENTENCES = {
    "category": "Same {column} as {title}: {value}",
    "list": "Shares {value} ({column}) with {title}",
    "flag": "Like {title}, it is marked {column}",
    "text": "Like {title}, its {column} mentions “{value}”",
}
_CLOSE = "Similar {column} to {title}"


@dataclass(frozen=True)
class Explainer:
    """What the sentences are made from.

    Attributes:
        known_terms, terms: The plain terms, scaled by their block's weight.
        term_blocks: (n_terms,).
        sentences: One for each term, after the general ones.
        has_evidence: (n_items,) false for an item with no known value and no likes.
    """

    known_terms: sp.csr_array
    terms: sp.csr_array
    term_blocks: np.ndarray
    sentences: pa.Table
    has_evidence: np.ndarray

    @classmethod
    def of(
        cls, known: Known, features: Features, terms: sp.csr_array, is_liked: np.ndarray
    ) -> Self:
        layout = known.layout
        weights = known.taste_weights.copy()
        for block, pair in enumerate(layout.pairs, len(layout.kinds)):
            np.add.at(weights, list(pair), weights[block] / 2)
        n_plain = len(layout.term_blocks) - len(layout.products)
        plain = [known.weighted(each, weights)[:, :n_plain] for each in (known.terms, terms)]

        names = list(features.kinds)
        columns = [names[each] for each in (*features.value_columns, *features.vector_columns)]
        values = features.values["value"].to_pylist() + [""] * len(features.vector_columns)
        sentences = [
            _SENTENCES.get(features.kinds[column], _CLOSE).format(
                title=TITLE, column=column, value=value
            )
            for column, value in zip(columns, values, strict=True)
        ]
        return cls(
            known_terms=plain[0].sorted_indices(),
            terms=plain[1].sorted_indices(),
            term_blocks=layout.term_blocks[:n_plain],
            sentences=pa.table({"text": [*_GENERAL_SENTENCES, *sentences]}),
            has_evidence=(np.diff(terms.indptr) > 0) | is_liked,
        )

    def reasons(
        self,
        matcher: Matcher,
        mix: Mix,
        history: Interactions,
        users: np.ndarray,
        items: np.ndarray,
    ) -> Reasons:
        entries, items = matcher.entries(history), items.astype(np.int32)
        starts = np.searchsorted(users, np.arange(history.n_users + 1))
        totals, signals = link_signals(
            entries, matcher.edges, starts, items, len(self.has_evidence)
        )
        rows, personal, is_behavioural = costliest_likes(
            entries,
            matcher.edges,
            (starts, items, totals),
            (matcher.known_directions, matcher.directions, matcher.bounds),
            matcher.sums(entries, mix.spaces[None]),
            entries.weights @ mix.spaces,
            mix.links,
        )
        has_evidence = self.has_evidence[items]
        is_fallback = (rows < 0) | (personal + signals @ mix.links <= 0) | ~has_evidence
        rows[is_fallback] = -1
        known, own = ((m.indptr, m.indices, m.data) for m in (self.known_terms, self.terms))
        shared = _shared_terms(known, own, self.term_blocks, rows, items)
        codes = np.select(
            [~has_evidence, is_fallback, is_behavioural | (shared < 0)],
            [_NO_EVIDENCE, _BY_POPULARITY, _BY_BEHAVIOUR],
            shared + len(_GENERAL_SENTENCES),
        )
        sentences = self.sentences["text"].combine_chunks()
        return Reasons(rows, pa.DictionaryArray.from_arrays(codes, sentences), is_fallback)


@reordering_kernel
def _shared_terms(
    known: tuple[np.ndarray, np.ndarray, np.ndarray],
    described: tuple[np.ndarray, np.ndarray, np.ndarray],
    term_blocks: np.ndarray,
    rows: np.ndarray,
    items: np.ndarray,
) -> np.ndarray:
    """Return each pair's best shared term, within the block that adds most to their similarity."""
    indptr, terms, values = known
    item_indptr, item_terms, item_values = described
    shared = np.full(len(rows), -1, np.int32)
    for pair in range(len(rows)):
        if rows[pair] < 0:
            continue
        other, end = item_indptr[items[pair]], item_indptr[items[pair] + 1]
        block, block_term = -1, -1
        best_total = total = largest = 0.0
        for entry in range(indptr[rows[pair]], indptr[rows[pair] + 1]):
            while other < end and item_terms[other] < terms[entry]:
                other += 1
            if other == end or item_terms[other] != terms[entry]:
                continue
            if term_blocks[terms[entry]] != block:
                block, total, largest = term_blocks[terms[entry]], 0.0, 0.0
            product = values[entry] * item_values[other]
            total += product
            if product > largest:
                largest, block_term = product, terms[entry]
            if total > best_total:
                best_total, shared[pair] = total, block_term
    return shared
