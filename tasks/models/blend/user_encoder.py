"""Turn histories into weighted entries and directions, whatever the candidates."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from firstlight.tasks.core.dataset import Interactions
from firstlight.tasks.models.blend.history_weights import LIKE, HistoryWeights, per_user
from firstlight.tasks.models.blend.pairs import Entries, sum_directions
from firstlight.tasks.models.blend.signals.base import Signal
from firstlight.tasks.models.blend.snapshot import Snapshot

# A link counts in proportion up to this many times its strength by chance, and then as a log.
_LINK_KNEE = 8


@dataclass(frozen=True)
class UserProfiles:
    """A block of users under one mix.

    Attributes:
        sums: (n_users, 2, width) the sum of the likes' factors, and the mixed sum.
        directions: (n_users, width).
    """

    entries: Entries
    like_counts: np.ndarray
    sums: np.ndarray
    directions: np.ndarray


@dataclass(frozen=True)
class UserEncoder:
    """The history's side of every signal.

    Attributes:
        names: The signals' history factors, in the order in which they are laid out.
        n_tied: So many of them, the first, tie one item to another.
        slots: (n_items,) each item's row in `factors`, which is (n_slots, width).
        bounds: (len(names) + 1,) where each starts.
    """

    history_weights: HistoryWeights
    names: list[str]
    n_tied: int
    slots: np.ndarray
    factors: np.ndarray
    bounds: np.ndarray
    link_scale: float

    @classmethod
    def of(
        cls, signals: Sequence[Signal], snapshot: Snapshot, decay_seconds: float, rows: np.ndarray
    ) -> Self:
        """Prepare for histories that hold only these ascending rows."""
        slots = np.zeros(snapshot.n_items, np.int32)
        slots[rows] = np.arange(len(rows))
        tied = [each.history_factors(snapshot, rows) for each in signals if each.ties_items]
        others = [each.history_factors(snapshot, rows) for each in signals if not each.ties_items]
        named = {
            name: factors
            for factors_by_name in (*tied, *others)
            for name, factors in factors_by_name.items()
        }
        return cls(
            history_weights=HistoryWeights.of(snapshot.log, decay_seconds, snapshot.clock),
            names=list(named),
            n_tied=sum(map(len, tied)),
            slots=slots,
            factors=np.hstack([np.zeros((len(rows), 0)), *named.values()], dtype=np.float32),
            bounds=np.cumsum([0] + [factors.shape[1] for factors in named.values()]),
            link_scale=len(snapshot.factors.tastes) / _LINK_KNEE,
        )

    @property
    def axes(self) -> dict[str, slice]:
        ends = zip(self.names, self.bounds[:-1], self.bounds[1:], strict=True)
        return {name: slice(start, stop) for name, start, stop in ends}

    def profiles(self, history: Interactions, mix: np.ndarray) -> UserProfiles:
        """Encode a block of users. `mix` is (n_channels, len(names))."""
        entries = self.entries(history)
        sums = self.sums(entries, mix[None])
        like_counts = per_user(history, history.is_like).astype(np.float32)
        return UserProfiles(entries, like_counts, sums, self.directions(sums)[:, 0])

    def entries(self, history: Interactions) -> Entries:
        scales = self.link_scale / per_user(history, history.is_like).clip(1)
        weights = self.history_weights.weights(history)
        return Entries(
            history.indptr, history.item_rows, history.is_like, weights, scales.astype(np.float32)
        )

    def sums(self, entries: Entries, mixes: np.ndarray) -> np.ndarray:
        """Return (n_users, 1 + k, width): the sum of the likes' factors, then k mixed sums.

        Args:
            mixes: (k, n_channels, len(names)).
        """
        likes = np.zeros((1, *mixes.shape[1:]))
        likes[0, LIKE] = 1
        table = np.concatenate([likes, mixes], dtype=np.float32).transpose(1, 0, 2)
        weights = entries.weights @ table.reshape(len(table), -1)
        weights = weights.reshape(len(weights), *table.shape[1:])
        return sum_directions(
            entries.indptr, self.slots[entries.rows], weights, self.factors, self.bounds
        )

    def directions(self, sums: np.ndarray) -> np.ndarray:
        """Return (n_users, k, width): the mixed sums over the length of the likes' sum.

        One is added to that squared length, so a short history makes a weaker claim.
        """
        directions = np.empty_like(sums[:, 1:])
        for axes in self.axes.values():
            length = np.sqrt(1 + (sums[:, :1, axes] ** 2).sum(axis=2, keepdims=True))
            directions[:, :, axes] = sums[:, 1:, axes] / length
        return directions
