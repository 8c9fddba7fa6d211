"""The `trending` baseline: what a shop would do otherwise. Everyone gets the same order.

An item's score is its likes, each halved for every half-life of its age. The half-life is the one
that would have picked each of the last few weeks' likes best. Without times, it is plain likes.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from firstlight.tasks.core.dataset import Interactions
from firstlight.tasks.models.base import Findings, Model, Predictor, Reasons, Scorer
from firstlight.tasks.models.inputs import Candidates, KnownItems, Today
from firstlight.tasks.models.settings import MethodSettings

DAY = 86_400
_HALF_LIFE_DAYS = (7, 4, 2, 1, 0.5, 14, 30, 90, 365)
_TRIED_WEEKS = 4
_TRIED_LIKES = 200_000
_TOP = 20
TRENDING_SENTENCES = ("Yet to be discovered", "Trending now")


def decayed_likes(log: Interactions) -> np.ndarray:
    """Return each item's score, as float32."""
    if log.last_times is None or not log.is_like.any():
        return np.bincount(log.item_rows[log.is_like], minlength=log.n_items).astype(np.float32)
    items, times = log.item_rows[log.is_like], log.last_times[log.is_like]
    days = (times.max() - times).astype(np.float32) / DAY
    half_life = _best_half_life(items, days)
    return _summed(items, days, half_life, log.n_items).astype(np.float32)


def trending_scores(today: Today, candidates: Candidates) -> np.ndarray:
    """Return (n_candidates,) float32 scores that are the same for everyone."""
    rows = candidates.catalogue_rows
    if (rows < 0).all():
        return np.zeros(len(rows), np.float32)
    return np.asarray(decayed_likes(today.interactions)[rows] * (rows >= 0))


@dataclass(frozen=True)
class TrendingScorer(Scorer):
    item_scores: np.ndarray

    def scores(self, history: Interactions) -> np.ndarray:
        return np.tile(self.item_scores, (history.n_users, 1))

    def ratings(
        self, history: Interactions, users: np.ndarray, candidates: np.ndarray
    ) -> np.ndarray:
        return np.full(len(users), np.nan, np.float32)

    def reasons(self, history: Interactions, users: np.ndarray, candidates: np.ndarray) -> Reasons:
        codes = (self.item_scores[candidates] > 0).astype(np.int32)
        sentences = pa.DictionaryArray.from_arrays(codes, TRENDING_SENTENCES)
        return Reasons(np.full_like(codes, -1), sentences, is_fallback=np.ones(len(users), bool))


@dataclass(frozen=True)
class TrendingPredictor(Predictor):
    def scorer(self, candidates: Candidates) -> TrendingScorer:
        return TrendingScorer(trending_scores(self.today, candidates))


@dataclass(frozen=True)
class TrendingModel(Model):
    def predictor(self, today: Today) -> TrendingPredictor:
        return TrendingPredictor(today)


def fit(
    history: Interactions, known: KnownItems, settings: MethodSettings
) -> tuple[TrendingModel, Findings]:
    return TrendingModel(), {}


def _summed(items: np.ndarray, days: np.ndarray, half_life: float, n_items: int) -> np.ndarray:
    # The floor keeps an old like above no like at all.
    return np.bincount(items, np.exp2(-(days / half_life).clip(max=100)), n_items)


def _best_half_life(items: np.ndarray, days: np.ndarray) -> float:
    """A tie goes to the first, a week."""
    step = len(items) // _TRIED_LIKES + 1
    items, days, n_items = items[::step], days[::step], int(items.max()) + 1
    discounts, gains = 1 / np.log2(np.arange(_TOP) + 2), np.zeros(len(_HALF_LIFE_DAYS))
    for cut in 7 * np.arange(1, _TRIED_WEEKS + 1):
        is_past = days >= cut
        later = np.bincount(items[~is_past & (days >= cut - 7)], minlength=n_items)
        past_items, past_days = items[is_past], days[is_past] - cut
        for place, half_life in enumerate(_HALF_LIFE_DAYS):
            scores = _summed(past_items, past_days, half_life, n_items)
            top = np.argsort(-scores, kind="stable")[:_TOP]
            gains[place] += later[top] @ discounts[: len(top)]
    return _HALF_LIFE_DAYS[gains.argmax()]
