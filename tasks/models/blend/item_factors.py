"""Factor the likes, and learn how much of them each column explains."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse as sp

from firstlight.tasks.core.dataset import Interactions
from firstlight.tasks.core.resources import side_by_side
from firstlight.tasks.features.records import Features
from firstlight.tasks.features.vectors import unit_rows
from firstlight.tasks.models.blend.algebra import right_singular_vectors, scaled, typical_length
from firstlight.tasks.models.blend.calendar_columns import calendar_columns
from firstlight.tasks.models.blend.co_likes import (
    balanced,
    by_activity,
    co_liked,
    popularity,
    users_within,
)
from firstlight.tasks.models.blend.column_weights import Batches
from firstlight.tasks.models.blend.content import Layout

TASTE_RANK = 128
MAINSTREAM_RANK = 32
_SMALL_LOG_ENTRIES = 500_000
_FACTORED_ENTRIES = 4_000_000
_POPULARITY_SHARE = 0.25
# Where blanks are commoner than this, the regressions have learned what one means.
_RARELY_BLANK = 0.2


@dataclass(frozen=True)
class ItemFactors:
    """What one log says about the known items. An item that it lacks has factors of zero.

    Attributes:
        depth: Multiplies the numbers of factors, links and terms. A small log can afford more.
        ignored: The columns that merely grow with the log.
        terms: (n_known, n_terms) as laid out.
        taste_weights, popularity_weights: (n_blocks,) how well each block explains who likes an
            item, and how many do.
        block_shares: (n_blocks,) each block's share of all that the blocks explain.
        tastes: (n_known, r) unit directions, alike for items that the same users have.
        mainstream: (n_known, r) factors that grow with an item's audience.
        blank_doubts: (n_columns,) the share of an item that is unknown if that cell is blank.
        co_liked: (n_known, n_known) each item's closest items by cosine over users.
    """

    depth: int
    ignored: list[str]
    layout: Layout
    terms: sp.csr_array
    taste_weights: np.ndarray
    popularity_weights: np.ndarray
    block_shares: np.ndarray
    tastes: np.ndarray
    mainstream: np.ndarray
    co_liked: sp.csr_array
    blank_doubts: np.ndarray
    mean_taste: np.ndarray
    taste_length: float
    mainstream_length: float

    @classmethod
    def fit(cls, history: Interactions, features: Features, depth: int) -> Self:
        # Users are in hash order, so the first ones are a random sample.
        n_sampled = users_within(np.diff(history.indptr), _FACTORED_ENTRIES)
        sample = history.of_users(slice(0, n_sampled))
        (vectors, values), (mainstream, closest) = side_by_side(
            lambda: right_singular_vectors(balanced(sample), depth * TASTE_RANK),
            lambda: (
                right_singular_vectors(by_activity(sample), depth * MAINSTREAM_RANK)[0],
                co_liked(history, np.arange(history.n_items)),
            ),
        )
        tastes = vectors * values
        touched = np.flatnonzero(np.bincount(history.item_rows, minlength=history.n_items))
        used = touched[: Batches.items_used(len(touched))]
        taste_outcomes = tastes[used] - tastes[touched].mean(axis=0)
        popular = np.sqrt(popularity(history, history.is_like))
        popular_outcomes = (popular - popular[touched].mean())[used, None]

        ignored = calendar_columns(history, features)
        outcomes = [taste_outcomes, popular_outcomes]
        layout, examples = Layout.of_columns(features, ignored), features.of_items(used)
        batches = Batches.of(layout, layout.terms(examples), outcomes)
        layout = layout.with_pairs(features, batches.shares(batches.weights_for(taste_outcomes)))
        terms = layout.terms(features)
        batches = Batches.of(layout, terms[used], outcomes)
        taste_weights = batches.weights_for(taste_outcomes)
        popularity_weights = batches.weights_for(popular_outcomes)
        # Where no column explains popularity, chance would otherwise hand out its whole share.
        by_taste, by_popularity = map(batches.explained, (taste_weights, popularity_weights))
        reach = min(by_popularity.sum() / max(by_taste.sum(), 1e-12), 1)
        shares = batches.shares(taste_weights)
        shares += reach * _POPULARITY_SHARE * (batches.shares(popularity_weights) - shares)
        tastes = unit_rows(tastes)
        mean_taste = tastes[touched].mean(axis=0)
        by_column = _by_column(layout, shares)
        is_filled = features.is_blank.mean(axis=0) <= _RARELY_BLANK
        doubts = 2 * np.sqrt([by_column[name] for name in features.kinds]) * is_filled
        return cls(
            depth=depth,
            ignored=ignored,
            layout=layout,
            terms=terms,
            taste_weights=taste_weights,
            popularity_weights=popularity_weights,
            block_shares=shares,
            tastes=tastes,
            mainstream=mainstream,
            co_liked=closest,
            blank_doubts=doubts.astype(np.float32),
            mean_taste=mean_taste,
            taste_length=typical_length(tastes[touched] - mean_taste),
            mainstream_length=typical_length(mainstream[touched]),
        )

    def weighted(self, terms: sp.csr_array, block_weights: np.ndarray) -> sp.csr_array:
        """Scale terms so that a dot product is the weighted sum of the blocks' cosines."""
        factors = np.sqrt(block_weights)[self.layout.term_blocks]
        result = scaled(terms, np.ones(terms.shape[0]), factors).copy()
        result.eliminate_zeros()
        return result

    def for_search(self, terms: sp.csr_array) -> sp.csr_array:
        """Weigh terms for a search of the nearest items."""
        # Evened out, since a true twin matches on every column, not only on the most telling.
        weights = np.sqrt(self.taste_weights)
        return self.weighted(terms, weights / max(weights.sum(), 1e-12))

    def search_rows(self, terms: sp.csr_array, is_findable: np.ndarray) -> sp.csr_array:
        """Return the rows to search among: of length one, or zero if they must not be found."""
        rows = self.for_search(terms)
        rows = scaled(rows, is_findable / np.sqrt((rows * rows).sum(axis=1)).clip(1e-6))
        rows.eliminate_zeros()
        return rows

    def column_shares(self) -> dict[str, float]:
        return _by_column(self.layout, self.block_shares)


def _by_column(layout: Layout, block_shares: np.ndarray) -> dict[str, float]:
    """Split each block's share equally among its columns."""
    shares: dict[str, float] = {}
    for names, share in zip(layout.columns, block_shares.tolist(), strict=True):
        for name in names:
            shares[name] = shares.get(name, 0) + share / len(names)
    return shares


def depth_for(history: Interactions) -> int:
    return 2 if len(history.item_rows) <= _SMALL_LOG_ENTRIES else 1
