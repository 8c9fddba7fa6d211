"""Match users' histories with described items: all scores, or some pairs' separate signals."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse as sp

from firstlight.tasks.core.dataset import Interactions
from firstlight.tasks.models.blend.channels import CHANNELS, LIKE, Channels, per_user
from firstlight.tasks.models.blend.lessons import Lessons
from firstlight.tasks.models.blend.pairs import (
    Edges,
    Entries,
    add_links,
    link_signals,
    paired_dots,
    sum_directions,
)
from firstlight.tasks.models.blend.portraits import Portraits
from firstlight.tasks.models.blend.ratings import RatingBase
from firstlight.tasks.models.blend.signals import LINKS, Mix

# A link counts in proportion up to this many times its strength by chance, and then as a log.
_LINK_KNEE = 8


@dataclass(frozen=True)
class Matcher:
    """Described items, laid out for scoring.

    Attributes:
        known_directions, directions: (n_known, width) and (n_items, width), space after space.
        bounds: (n_spaces + 1,) where each space starts.
        edge_indptr, edge_items, edge_strengths: The links, by known item.
    """

    channels: Channels
    known_directions: np.ndarray
    directions: np.ndarray
    bounds: np.ndarray
    edge_indptr: np.ndarray
    edge_items: np.ndarray
    edge_strengths: np.ndarray
    rating_base: RatingBase | None
    rating_offsets: np.ndarray

    @classmethod
    def of(cls, lessons: Lessons, known: list[np.ndarray], portraits: Portraits) -> Self:
        links = {name: matrix.T.tocsr() for name, matrix in portraits.links.items()}
        for matrix in links.values():
            matrix.eliminate_zeros()
        union = sum((abs(matrix) for matrix in links.values()), sp.csr_array(links["near"].shape))
        cells = _cells(union)
        places = {name: np.searchsorted(cells, _cells(links[name])) for name in links}
        strengths = np.zeros((union.nnz, len(LINKS)), np.float32)
        for lane, link in enumerate(LINKS):
            strengths[places[link.name], lane] = links[link.name].data
        return cls(
            channels=lessons.channels,
            known_directions=np.hstack(known, dtype=np.float32),
            directions=np.hstack(portraits.directions, dtype=np.float32),
            bounds=np.cumsum([0] + [space.shape[1] for space in known]),
            edge_indptr=union.indptr.astype(np.uint64),
            edge_items=union.indices.astype(np.uint32),
            edge_strengths=strengths,
            rating_base=lessons.rating_base,
            rating_offsets=portraits.rating_offsets,
        )

    @property
    def edges(self) -> Edges:
        return Edges(self.edge_indptr, self.edge_items, self.edge_strengths)

    @property
    def spaces(self) -> list[slice]:
        return [slice(*ends) for ends in zip(self.bounds[:-1], self.bounds[1:], strict=True)]

    def entries(self, history: Interactions) -> Entries:
        link_scales = history.n_items / (_LINK_KNEE * per_user(history, history.is_like).clip(1))
        weights = self.channels.weights(history)
        return Entries(history.indptr, history.item_rows, weights, link_scales.astype(np.float32))

    def sums(self, entries: Entries, mixes: np.ndarray) -> np.ndarray:
        """Return (n_users, 1 + k, width): the sum of the likes' directions, then k mixed sums.

        Args:
            mixes: (k, n_channels, n_spaces).
        """
        likes = np.zeros((1, *mixes.shape[1:]))
        likes[0, LIKE] = 1
        table = np.concatenate([likes, mixes], dtype=np.float32).transpose(1, 0, 2)
        weights = entries.weights @ table.reshape(len(CHANNELS), -1)
        weights = weights.reshape(len(weights), *table.shape[1:])
        return sum_directions(
            entries.indptr, entries.rows, weights, self.known_directions, self.bounds
        )

    def user_directions(self, entries: Entries, mixes: np.ndarray) -> np.ndarray:
        """Return (n_users, k, width): the mixed sums over the length of the likes' sum.

        One is added to that squared length, so a short history makes a weaker claim.
        """
        sums = self.sums(entries, mixes)
        for space in self.spaces:
            sums[:, 1:, space] /= np.sqrt(1 + (sums[:, :1, space] ** 2).sum(axis=2, keepdims=True))
        return sums[:, 1:]

    def scores(
        self, entries: Entries, mix: Mix, user_offsets: np.ndarray, item_offsets: np.ndarray
    ) -> np.ndarray:
        """Return (n_users, n_items) float32."""
        users = self.user_directions(entries, mix.spaces[None])[:, 0]
        scores: np.ndarray = users @ self.directions.T
        add_links(entries, self.edges, mix.links, user_offsets, item_offsets, scores)
        return scores

    def signals(self, entries: Entries, items: np.ndarray) -> np.ndarray:
        """Return (n_users, n, n_signals) for (n_users, n) items, ordered as a Mix's weights are."""
        each_channel = np.repeat(np.eye(len(CHANNELS))[:, :, None], len(self.spaces), axis=2)
        users = self.user_directions(entries, each_channel).transpose(0, 2, 1)
        spaces = [self.directions[:, space][items] @ users[:, space] for space in self.spaces]
        starts = np.arange(len(items) + 1) * items.shape[1]
        _, links = link_signals(
            entries, self.edges, starts, items.ravel().astype(np.int32), len(self.directions)
        )
        parts = (np.stack(spaces, axis=3), links)
        return np.concatenate([part.reshape(*items.shape, -1) for part in parts], axis=2)

    def rating_terms(
        self, history: Interactions, users: np.ndarray, items: np.ndarray
    ) -> np.ndarray:
        """Return (n_pairs, 5), the terms of each pair's predicted rating."""
        assert self.rating_base is not None
        user_terms, surprises = self.rating_base.user_terms(history)
        sums = sum_directions(
            history.indptr,
            history.item_rows,
            surprises[:, None, None],
            self.known_directions,
            self.bounds,
        )
        matches = paired_dots(
            sums[:, 0], users.astype(np.int32), self.directions, items.astype(np.int32)
        )
        return np.column_stack([user_terms[users], self.rating_offsets[items], matches])


def _cells(matrix: sp.csr_array) -> np.ndarray:
    rows, columns = matrix.tocoo().coords
    return np.asarray(rows.astype(np.int64) * matrix.shape[1] + columns)
