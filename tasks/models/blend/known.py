"""What is learned once from all the known items, and shared by every fold."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse as sp

from firstlight.tasks.core.dataset import Interactions
from firstlight.tasks.core.resources import side_by_side
from firstlight.tasks.features.records import Features
from firstlight.tasks.features.vectors import unit_rows
from firstlight.tasks.models.blend.algebra import right_singular_vectors, scaled
from firstlight.tasks.models.blend.channels import DAMPING
from firstlight.tasks.models.blend.content import Layout
from firstlight.tasks.models.blend.nearest import nearest_rows
from firstlight.tasks.models.blend.relevance import Batches

TASTE_RANK = 128
MAINSTREAM_RANK = 32
CO_LIKED_ITEMS = 50
_COMMON_VALUES = 32
_LARGEST_GROUPS = 32
_SMALL_LOG_ENTRIES = 500_000
_FACTORED_ENTRIES = 4_000_000
_COUNTED_PAIRS = 200_000_000
_POPULARITY_SHARE = 0.25


@dataclass(frozen=True)
class Known:
    """Factors, weights and links between the known items.

    Attributes:
        depth: Multiplies the numbers of factors, links and terms. A small log can afford more.
        terms: (n_known, n_terms) as laid out.
        taste_weights, popularity_weights: (n_blocks,) how well each block explains who likes an
            item, and how many do.
        block_shares: (n_blocks,) each block's share of all that the blocks explain.
        tastes: (n_known, r) unit directions, alike for items that the same users have.
        mainstream: (n_known, r) factors that grow with an item's audience.
        common_values: The terms of the "attributes" space.
        largest_groups: The group ids of the "groups" space.
        co_liked: (n_known, n_known) each item's closest items by cosine over users.
        rules: (n_known, n_known) the confidence of column -> row.
    """

    depth: int
    layout: Layout
    terms: sp.csr_array
    taste_weights: np.ndarray
    popularity_weights: np.ndarray
    block_shares: np.ndarray
    tastes: np.ndarray
    mainstream: np.ndarray
    common_values: np.ndarray
    group_ids: np.ndarray
    largest_groups: np.ndarray
    co_liked: sp.csr_array
    rules: sp.csr_array

    @classmethod
    def study(
        cls, history: Interactions, features: Features, group_ids: np.ndarray, rules: sp.csr_array
    ) -> Self:
        depth = 2 if len(history.item_rows) <= _SMALL_LOG_ENTRIES else 1
        # Users are in hash order, so the first ones are a random sample.
        sample = history.of_users(
            slice(0, _users_within(np.diff(history.indptr), _FACTORED_ENTRIES))
        )
        (vectors, values), (mainstream, closest) = side_by_side(
            lambda: right_singular_vectors(balanced(sample), depth * TASTE_RANK),
            lambda: (
                right_singular_vectors(_by_activity(sample), depth * MAINSTREAM_RANK)[0],
                co_liked(history, history, np.arange(history.n_items)),
            ),
        )
        tastes = unit_rows(vectors * values)

        used = np.arange(Batches.items_used(features.n_items))
        taste_outcomes = (vectors * values)[used] - (vectors * values).mean(axis=0)
        popular = np.sqrt(popularity(history, history.is_like))
        popular_outcomes = (popular - popular.mean())[used, None]
        layout, examples = Layout.of_columns(features), features.of_items(used)
        batches = Batches.of(layout, layout.terms(examples))
        layout = layout.with_pairs(features, batches.shares(batches.weights_for(taste_outcomes)))
        terms = layout.terms(features)
        batches = Batches.of(layout, terms[used])
        taste_weights = batches.weights_for(taste_outcomes)
        popularity_weights = batches.weights_for(popular_outcomes)
        # Where no column explains popularity, chance would otherwise hand out its whole share.
        by_taste, by_popularity = map(batches.explained, (taste_weights, popularity_weights))
        reach = min(by_popularity.sum() / max(by_taste.sum(), 1e-12), 1)
        shares = batches.shares(taste_weights)
        shares += reach * _POPULARITY_SHARE * (batches.shares(popularity_weights) - shares)

        counts = features.values["known_count"].to_numpy()
        spread = (counts * (features.n_items - counts)) * (layout.rarities > 0)
        group_sizes = np.bincount(group_ids[group_ids >= 0])
        return cls(
            depth=depth,
            layout=layout,
            terms=terms,
            taste_weights=taste_weights,
            popularity_weights=popularity_weights,
            block_shares=shares,
            tastes=tastes,
            mainstream=mainstream,
            common_values=np.argsort(-spread, kind="stable")[:_COMMON_VALUES],
            group_ids=group_ids,
            largest_groups=np.argsort(-group_sizes, kind="stable")[:_LARGEST_GROUPS],
            co_liked=closest,
            rules=rules,
        )

    def weighted(self, terms: sp.csr_array, block_weights: np.ndarray) -> sp.csr_array:
        """Scale terms so that a dot product is the weighted sum of the blocks' cosines."""
        factors = np.sqrt(block_weights)[self.layout.term_blocks]
        result = scaled(terms, np.ones(terms.shape[0]), factors).copy()
        result.eliminate_zeros()
        return result

    def column_shares(self) -> dict[str, float]:
        """Split each block's share equally among its columns."""
        shares: dict[str, float] = {}
        for names, share in zip(self.layout.columns, self.block_shares.tolist(), strict=True):
            for name in names:
                shares[name] = shares.get(name, 0) + share / len(names)
        return shares


def popularity(history: Interactions, weights: np.ndarray) -> np.ndarray:
    """Sum each item's weights, relative to the mean item. A busy user's count for less."""
    totals = _damped(np.diff(history.indptr)) @ history.matrix(weights)
    return np.asarray(totals / max(totals[totals > 0].sum() / max((totals > 0).sum(), 1), 1e-12))


def balanced(history: Interactions) -> sp.csr_array:
    """Return users x items, evened out for busy users and for popular items."""
    matrix = _by_activity(history)
    audience = np.bincount(history.item_rows, minlength=history.n_items)
    return scaled(matrix, np.ones(history.n_users), _damped(audience))


def co_liked(history: Interactions, asked: Interactions, own_rows: np.ndarray) -> sp.csr_array:
    """Return (asked items, n_known): the known items most often had by the same users."""
    sizes = np.diff(history.indptr)
    # The cost is the square of a history's length, and the shortest say the most about each pair.
    shortest = np.sort(sizes)
    is_counted = sizes <= shortest[_users_within(shortest.astype(float) ** 2, _COUNTED_PAIRS) - 1]
    users = np.flatnonzero(is_counted & (np.diff(asked.indptr) > 0))
    rows = balanced(history)[users].T.tocsr()
    queries = asked.of_users(users)
    by_activity = scaled(queries.matrix(np.ones(len(queries.item_rows))), _damped(sizes[users]))
    found = nearest_rows(by_activity.T.tocsr(), rows, CO_LIKED_ITEMS, own_rows)
    audiences = np.bincount(asked.item_rows, minlength=asked.n_items)
    return scaled(found.matrix(history.n_items), _damped(audiences))


def _by_activity(history: Interactions) -> sp.csr_array:
    sizes = np.diff(history.indptr)
    return history.matrix(np.repeat(_damped(sizes), sizes))


def _damped(counts: np.ndarray) -> np.ndarray:
    return np.asarray((counts + DAMPING) ** -0.5, np.float32)


def _users_within(costs: np.ndarray, budget: int) -> int:
    return max(int(np.searchsorted(np.cumsum(costs), budget, "right")), 1)
