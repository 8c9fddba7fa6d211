"""The ways of weighing a user's history, called channels. The mix learns how much each counts."""

from dataclasses import dataclass
from typing import Literal, Self, get_args

import numpy as np

from firstlight.tasks.core.dataset import Interactions

Channel = Literal["like", "rare", "strong", "recent", "dislike", "current", "early"]
CHANNELS: tuple[Channel, ...] = get_args(Channel)
LIKE = CHANNELS.index("like")
# These need a horizon, which a log without launches does not have.
TIMED_CHANNELS: tuple[Channel, ...] = ("current", "early")

# Added to a count of users or items, so that one or two do not weigh out of all proportion.
DAMPING = 3
_DECAYS_PER_LOG = 5
_CURRENT_HORIZONS = 3
_EARLY_HORIZONS = 4


@dataclass(frozen=True)
class Clock:
    """Where a night stands in time, in epoch seconds.

    Attributes:
        horizon: How far ahead its lists look.
        launch_times: (n_items,) the date added, or else the first interaction, or else `now`.
    """

    now: int
    horizon: int
    launch_times: np.ndarray

    def ages(self, times: np.ndarray) -> np.ndarray:
        """Return how many horizons ago each time was."""
        return np.asarray(((self.now - times) / self.horizon).clip(0), np.float32)


@dataclass(frozen=True)
class HistoryWeights:
    """Turns histories into a weight for each entry and channel.

    Attributes:
        rarities: (n_items,) float32, larger for items with fewer users.
        decay_seconds: The age at which a like counts 1/e as much as the user's latest.
    """

    rarities: np.ndarray
    decay_seconds: float
    clock: Clock | None

    @classmethod
    def of(cls, log: Interactions, decay_seconds: float, clock: Clock | None) -> Self:
        audience = np.bincount(log.item_rows, minlength=log.n_items) + DAMPING
        return cls((audience**-0.5).astype(np.float32), decay_seconds, clock)

    @property
    def channels(self) -> list[Channel]:
        return channels_for(self.clock)

    def weights(self, history: Interactions) -> np.ndarray:
        """Return (n_entries, n_channels) float32."""
        sizes, likes = np.diff(history.indptr), history.is_like.astype(np.float32)
        like_counts = per_user(history, likes)

        def for_entries(values: np.ndarray) -> np.ndarray:
            return np.repeat(values.astype(np.float32), sizes)

        def emphasised(emphasis: np.ndarray) -> np.ndarray:
            """Move weight between a user's likes, and keep their sum."""
            weighted = likes * emphasis
            return np.asarray(
                weighted * for_entries(like_counts / per_user(history, weighted).clip(1e-20))
            )

        # Dislikes may match a user's likes in total, but never drown them.
        dislike_weights = (like_counts / (sizes - like_counts).clip(1)).clip(max=1)
        weights: dict[Channel, np.ndarray] = dict.fromkeys(self.channels, likes)
        weights["dislike"] = (1 - likes) * for_entries(dislike_weights)
        weights["rare"] = emphasised(self.rarities[history.item_rows])
        if history.ratings is not None and history.scale is not None:
            scale = history.scale
            above = (history.ratings - scale.like_from) / max(scale.highest - scale.like_from, 1e-6)
            weights["strong"] = emphasised(0.25 + np.nan_to_num(above, nan=0.5).clip(0))
        elif history.counts is not None:
            counts = history.counts.clip(1e-6)
            means = for_entries(per_user(history, counts, mean=True))
            weights["strong"] = emphasised(np.log1p(counts / means))
        if history.last_times is not None and history.first_times is not None:
            latest = np.maximum.reduceat(history.last_times, history.indptr[:-1][sizes > 0])
            before = (np.repeat(latest, sizes[sizes > 0]) - history.last_times).astype(np.float32)
            weights["recent"] = emphasised(_decayed(before / self.decay_seconds))
            if clock := self.clock:
                ages = clock.ages(history.last_times)
                weights["current"] = likes * _decayed(ages / _CURRENT_HORIZONS)
                waits = (history.first_times - clock.launch_times[history.item_rows]).clip(0)
                weights["early"] = likes * _decayed(waits / (_EARLY_HORIZONS * clock.horizon))
        return np.stack(list(weights.values()), axis=1, dtype=np.float32)


def channels_for(clock: Clock | None) -> list[Channel]:
    return [each for each in CHANNELS if clock or each not in TIMED_CHANNELS]


def slow_decay_seconds(history: Interactions) -> float:
    """Return a time scale for tastes that drift: a fifth of the log's span."""
    if history.last_times is None or not len(history.last_times):
        return 1.0
    times = history.last_times[:: len(history.last_times) // 100_000 + 1]
    return max(float(np.ptp(np.quantile(times, [0.05, 0.99]))) / _DECAYS_PER_LOG, 1.0)


def per_user(history: Interactions, values: np.ndarray, *, mean: bool = False) -> np.ndarray:
    """Sum or average one value for each entry over each user. A user with none gets zero."""
    sizes = np.diff(history.indptr)
    totals = np.zeros(history.n_users)
    totals[sizes > 0] = np.add.reduceat(values, history.indptr[:-1][sizes > 0], dtype=np.float64)
    return totals / sizes.clip(1) if mean else totals


def _decayed(ages: np.ndarray) -> np.ndarray:
    return np.asarray(np.exp(-ages.clip(max=20), dtype=np.float32))
