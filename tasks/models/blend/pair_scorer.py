"""Match users' histories with candidates: all scores, or some pairs' separate signals."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse as sp

from firstlight.tasks.models.blend.pairs import Edges, Entries, add_links, link_signals
from firstlight.tasks.models.blend.representations import ItemRepresentations
from firstlight.tasks.models.blend.signal_weights import PairWeights
from firstlight.tasks.models.blend.signals.base import Factors, Links
from firstlight.tasks.models.blend.user_encoder import UserEncoder, UserProfiles


@dataclass(frozen=True)
class PairScorer:
    """Candidates, laid out for scoring.

    Attributes:
        directions: (n_candidates, width), laid out as the encoder's factors are.
        factor_cells: (n_factor_weights, 2) each weight's channel, and its factors' position.
        edge_indptr, edge_items, edge_strengths, lane_channels: The links, as in `Edges`.
    """

    encoder: UserEncoder
    directions: np.ndarray
    factor_cells: np.ndarray
    edge_indptr: np.ndarray
    edge_items: np.ndarray
    edge_strengths: np.ndarray
    lane_channels: np.ndarray

    @classmethod
    def of(cls, encoder: UserEncoder, items: ItemRepresentations) -> Self:
        channels = encoder.history_weights.channels
        directions = np.zeros((items.n_candidates, encoder.factors.shape[1]), np.float32)
        factors = {w.evidence.name: w.evidence for w in items.factors}
        for name, axes in encoder.axes.items():
            evidence = factors[name]
            assert isinstance(evidence, Factors)
            directions[:, axes] = evidence.directions
        cells = [
            (channels.index(w.channel), encoder.names.index(w.evidence.name))
            for w in items.factors
            if w.channel
        ]

        lanes = [w.evidence for w in items.links if isinstance(w.evidence, Links)]
        links = {each.name: each.strengths for each in lanes}
        links = {name: matrix.T.tocsr() for name, matrix in links.items()}
        for matrix in links.values():
            matrix.eliminate_zeros()
        nothing = sp.csr_array((len(encoder.slots), items.n_candidates), dtype=np.float32)
        union = sum((abs(matrix) for matrix in links.values()), nothing)
        edges = _cells(union)
        places = {name: np.searchsorted(edges, _cells(links[name])) for name in links}
        strengths = np.zeros((union.nnz, len(lanes)), np.float32)
        for lane, each in enumerate(lanes):
            strengths[places[each.name], lane] = links[each.name].data
        return cls(
            encoder=encoder,
            directions=directions,
            factor_cells=np.array(cells, np.int64).reshape(-1, 2),
            edge_indptr=union.indptr.astype(np.uint64),
            edge_items=union.indices.astype(np.uint32),
            edge_strengths=strengths,
            lane_channels=np.array(
                [channels.index(w.channel) for w in items.links if w.channel], np.int64
            ),
        )

    @property
    def edges(self) -> Edges:
        return Edges(self.edge_indptr, self.edge_items, self.edge_strengths, self.lane_channels)

    def factor_mix(self, weights: np.ndarray) -> np.ndarray:
        """Lay the factors' weights out as (n_channels, n_factors)."""
        shape = (len(self.encoder.history_weights.channels), len(self.encoder.names))
        mix = np.zeros(shape, np.float32)
        mix[tuple(self.factor_cells.T)] = weights
        return mix

    def scores(
        self, users: UserProfiles, weights: PairWeights, user_offsets: np.ndarray | None = None
    ) -> np.ndarray:
        """Return (n_users, n_candidates) float32."""
        scores: np.ndarray = users.directions @ self.directions.T
        offsets = np.zeros(len(scores), np.float32) if user_offsets is None else user_offsets
        add_links(users.entries, self.edges, weights.links, offsets, weights.item_offsets, scores)
        return scores

    def signals(self, entries: Entries, items: np.ndarray) -> np.ndarray:
        """Return (n_users, n, n_factor_weights + n_lanes) for (n_users, n) candidates."""
        n_channels, n_factors = self.factor_mix(np.zeros(1)).shape
        each_channel = np.repeat(np.eye(n_channels)[:, :, None], n_factors, axis=2)
        users = self.encoder.directions(self.encoder.sums(entries, each_channel))
        matches = np.empty((*items.shape, n_channels, n_factors), np.float32)
        for place, axes in enumerate(self.encoder.axes.values()):
            matches[..., place] = self.directions[:, axes][items] @ users[:, :, axes].swapaxes(1, 2)
        starts = np.arange(len(items) + 1) * items.shape[1]
        listed = items.ravel().astype(np.int32)
        links = link_signals(entries, self.edges, starts, listed, len(self.directions))
        by_factors = matches[:, :, *self.factor_cells.T]
        return np.concatenate([by_factors, links.reshape(*items.shape, links.shape[1])], axis=2)


def _cells(matrix: sp.csr_array) -> np.ndarray:
    rows, columns = matrix.tocoo().coords
    return np.asarray(rows.astype(np.int64) * matrix.shape[1] + columns)
