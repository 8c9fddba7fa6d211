"""The ways of weighing a user's history. The mix learns how much each one counts."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from firstlight.tasks.core.dataset import Interactions

CHANNELS = ("like", "rare", "strong", "recent", "dislike")
LIKE, RARE, STRONG, RECENT, DISLIKE = range(len(CHANNELS))

# Added to a count of users or items, so that one or two do not weigh out of all proportion.
DAMPING = 3
_DECAYS_PER_LOG = 5


@dataclass(frozen=True)
class Channels:
    """Turns histories into a weight for each entry and channel.

    Attributes:
        rarities: (n_known,) float32, larger for items with fewer users.
        decay_seconds: The age at which a like counts 1/e as much as the user's latest.
    """

    rarities: np.ndarray
    decay_seconds: float

    @classmethod
    def of(cls, history: Interactions) -> Self:
        audience = np.bincount(history.item_rows, minlength=history.n_items) + DAMPING
        span = 0
        if history.last_times is not None and len(history.last_times):
            times = history.last_times[:: len(history.last_times) // 100_000 + 1]
            span = np.ptp(np.quantile(times, [0.05, 0.99]))
        rarities = np.sqrt(np.average(audience, weights=audience) / audience).astype(np.float32)
        return cls(rarities, max(span / _DECAYS_PER_LOG, 1.0))

    def weights(self, history: Interactions) -> np.ndarray:
        """Return (n_entries, n_channels) float32. Each like channel sums to the user's likes."""
        users, likes = history.user_rows(), history.is_like.astype(np.float32)
        strengths = recencies = np.ones_like(likes)
        if history.ratings is not None and history.scale is not None:
            scale = history.scale
            above = (history.ratings - scale.like_from) / max(scale.highest - scale.like_from, 1e-6)
            strengths = 0.25 + np.nan_to_num(above, nan=0.5).clip(0)
        elif history.counts is not None:
            counts = history.counts.clip(1e-6)
            strengths = np.log1p(counts / per_user(history, counts, mean=True)[users])
        if history.last_times is not None:
            latest = np.full(history.n_users, np.iinfo(np.int64).min)
            np.maximum.at(latest, users, history.last_times)
            ages = (latest[users] - history.last_times) / self.decay_seconds
            recencies = np.exp(-ages.clip(max=20), dtype=np.float32)

        like_counts = per_user(history, likes)
        # Dislikes may match a user's likes in total, but never drown them.
        dislike_weights = (like_counts / (np.diff(history.indptr) - like_counts).clip(1)).clip(
            max=1
        )
        weights = np.empty((len(likes), len(CHANNELS)), np.float32)
        weights[:, LIKE], weights[:, DISLIKE] = likes, (1 - likes) * dislike_weights[users]
        emphases = {RARE: self.rarities[history.item_rows], STRONG: strengths, RECENT: recencies}
        for channel, emphasis in emphases.items():
            totals = per_user(history, likes * emphasis).clip(1e-20)
            weights[:, channel] = likes * emphasis * (like_counts / totals)[users]
        return weights


def per_user(history: Interactions, values: np.ndarray, *, mean: bool = False) -> np.ndarray:
    """Sum or average one value for each entry over each user. A user with none gets zero."""
    sizes = np.diff(history.indptr)
    totals = np.zeros(history.n_users)
    totals[sizes > 0] = np.add.reduceat(values, history.indptr[:-1][sizes > 0], dtype=np.float64)
    return totals / sizes.clip(1) if mean else totals
