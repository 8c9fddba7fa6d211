"""Predict a rating: the user's level, the item's expected offset, and how their tastes meet."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from firstlight.tasks.core.dataset import Interactions
from firstlight.tasks.models.blend.history_weights import per_user

# For a constant, the user's offset (damped, then plain), the item's, and their match.
FIXED_RATING_WEIGHTS = np.array([0, 1, 0, 1, 1.0])
_ITEM_DAMPING = 5
_USER_DAMPING = 3
_MATCH_DAMPING = 10
_REWEIGHTINGS = 12
_PRIOR_STRENGTH = 5


@dataclass(frozen=True)
class RatingBase:
    """The mean, the scale and the known items' offsets.

    Attributes:
        item_offsets: (n_known,) how far each item is rated above its raters' own means.
    """

    mean: float
    lowest: float
    highest: float
    item_offsets: np.ndarray

    @classmethod
    def of(cls, history: Interactions) -> Self | None:
        if history.ratings is None or history.scale is None or np.isnan(history.ratings).all():
            return None
        is_rated = ~np.isnan(history.ratings)
        mean = float(history.ratings.mean(where=is_rated, dtype=np.float64))
        above = np.where(is_rated, history.ratings - np.float32(mean), np.float32(0))
        user_offsets = per_user(history, above) / (per_user(history, is_rated) + _USER_DAMPING)
        above -= np.repeat(user_offsets.astype(np.float32), np.diff(history.indptr)) * is_rated
        counts = np.bincount(history.item_rows[is_rated], minlength=history.n_items)
        offsets = np.bincount(history.item_rows, above, history.n_items) / (counts + _ITEM_DAMPING)
        return cls(mean, history.scale.lowest, history.scale.highest, offsets.astype(np.float32))

    def user_terms(self, history: Interactions) -> tuple[np.ndarray, np.ndarray]:
        """Return (n_users, 3) constant and offsets, and each entry's weight in the user's match."""
        assert history.ratings is not None
        is_rated, users = ~np.isnan(history.ratings), history.user_rows()
        counts = per_user(history, is_rated)
        above = np.where(is_rated, history.ratings - self.mean, 0)
        unexplained = above - self.item_offsets[history.item_rows] * is_rated
        damped = per_user(history, unexplained) / (counts + _USER_DAMPING)
        plain = per_user(history, above) / counts.clip(1)
        surprises = (unexplained - damped[users]) * is_rated / (counts[users] + _MATCH_DAMPING)
        return np.stack([np.ones_like(plain), damped, plain], axis=1), surprises.astype(np.float32)

    def predict(self, terms: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.asarray((self.mean + terms @ weights).clip(self.lowest, self.highest), np.float32)


def fit_rating_weights(terms: np.ndarray, above_mean: np.ndarray) -> np.ndarray:
    """Minimise the absolute error, by reweighted least squares."""
    weights = FIXED_RATING_WEIGHTS
    spread = max(float(above_mean.std()), 1e-6) if len(above_mean) else 1
    prior = _PRIOR_STRENGTH * np.diag([1 / spread**2, 1, 1, 1, 1]) * spread
    for _ in range(_REWEIGHTINGS):
        weighted = terms.T / np.abs(above_mean - terms @ weights).clip(spread / 10)
        weights = np.linalg.solve(
            weighted @ terms + prior, weighted @ above_mean + prior @ FIXED_RATING_WEIGHTS
        )
    return weights
