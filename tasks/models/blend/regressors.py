"""Predict an item's factors and popularity from its attributes, by ridge regression."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse as sp

from firstlight.tasks.core.dataset import Interactions
from firstlight.tasks.models.blend.algebra import ridge, typical_length
from firstlight.tasks.models.blend.co_likes import popularity
from firstlight.tasks.models.blend.history_weights import slow_decay_seconds
from firstlight.tasks.models.blend.item_factors import ItemFactors
from firstlight.tasks.models.blend.ratings import RatingBase

POPULARITY_FLOOR = 0.1
APPEALS = ("likes", "root of likes", "log of likes", "recent likes", "rating")
_MAX_TERMS = 30_000
_MAINSTREAM_POPULARITY_SHARE = 0.25


@dataclass(frozen=True)
class Regression:
    """A ridge regression from terms to outcomes. A term of a single item is left to the links."""

    terms: np.ndarray
    weights: np.ndarray
    mean: np.ndarray

    @classmethod
    def fit(
        cls, factors: ItemFactors, visible: np.ndarray, blocks: np.ndarray, outcomes: np.ndarray
    ) -> Self:
        design = factors.weighted(factors.terms[visible], blocks)
        counts = np.bincount(design.indices, minlength=design.shape[1])
        n_terms = min((counts > 1).sum(), factors.depth * _MAX_TERMS)
        terms = np.argsort(-counts, kind="stable")[:n_terms]
        mean = outcomes[visible].mean(axis=0, dtype=np.float64).astype(np.float32)
        weights = ridge(design[:, terms], outcomes[visible] - mean)
        weights *= np.sqrt(blocks)[factors.layout.term_blocks[terms], None]
        return cls(terms, weights, mean)

    def deviations(self, terms: sp.csr_array) -> np.ndarray:
        """Predict how far each item's outcomes lie from the mean."""
        return np.asarray(terms[:, self.terms] @ self.weights)


@dataclass(frozen=True)
class ContentRegressors:
    """The regressions of one set of visible items.

    Attributes:
        appeal: Predicts each of APPEALS: likes relative to the mean item, and the rating offset.
        mainstream_spread: The typical length of a predicted mainstream factor.
    """

    taste: Regression
    mainstream: Regression
    appeal: Regression
    mainstream_spread: float
    rating_base: RatingBase | None

    @classmethod
    def fit(cls, factors: ItemFactors, history: Interactions, is_visible: np.ndarray) -> Self:
        """Learn from `history`, which holds the visible items' interactions alone."""
        visible, rating_base = np.flatnonzero(is_visible), RatingBase.of(history)
        liked = recent = popularity(history, history.is_like)
        if history.first_times is not None:
            ages = (history.first_times.max() - history.first_times) / slow_decay_seconds(history)
            recent = popularity(history, history.is_like * np.exp(-ages.astype(np.float32)))
        offsets = rating_base.item_offsets if rating_base else np.zeros(len(liked))
        logs = np.log(liked + POPULARITY_FLOOR)
        appeals = np.stack([liked, np.sqrt(liked), logs, np.sqrt(recent), offsets], axis=1)

        mixed = factors.taste_weights + _MAINSTREAM_POPULARITY_SHARE * (
            factors.popularity_weights - factors.taste_weights
        )
        mainstream = Regression.fit(factors, visible, mixed, factors.mainstream)
        return cls(
            taste=Regression.fit(factors, visible, factors.taste_weights, factors.tastes),
            mainstream=mainstream,
            appeal=Regression.fit(factors, visible, factors.popularity_weights, appeals),
            mainstream_spread=typical_length(mainstream.deviations(factors.terms[visible[:1000]])),
            rating_base=rating_base,
        )
