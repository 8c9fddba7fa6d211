"""What some visible known items teach about an item that nobody has touched."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse as sp

from firstlight.tasks.core.dataset import Interactions
from firstlight.tasks.models.blend.algebra import ridge
from firstlight.tasks.models.blend.channels import Channels
from firstlight.tasks.models.blend.known import Known, popularity
from firstlight.tasks.models.blend.ratings import RatingBase

_MAX_TERMS = 30_000
_MAINSTREAM_POPULARITY_SHARE = 0.25
POPULARITY_FLOOR = 0.1


@dataclass(frozen=True)
class Regression:
    """A ridge regression from terms to outcomes. A term of a single item is left to the links."""

    terms: np.ndarray
    weights: np.ndarray
    mean: np.ndarray

    @classmethod
    def fit(
        cls, known: Known, visible: np.ndarray, blocks: np.ndarray, outcomes: np.ndarray
    ) -> Self:
        design = known.weighted(known.terms[visible], blocks)
        counts = np.bincount(design.indices, minlength=design.shape[1])
        terms = np.argsort(-counts, kind="stable")[
            : min((counts > 1).sum(), known.depth * _MAX_TERMS)
        ]
        mean = outcomes[visible].mean(axis=0, dtype=np.float64).astype(np.float32)
        weights = ridge(design[:, terms], outcomes[visible] - mean)
        weights *= np.sqrt(blocks)[known.layout.term_blocks[terms], None]
        return cls(terms, weights, mean)

    def deviations(self, terms: sp.csr_array) -> np.ndarray:
        """Predict how far each item's outcomes lie from the mean."""
        return np.asarray(terms[:, self.terms] @ self.weights)


@dataclass(frozen=True)
class Lessons:
    """The regressions and statistics of one set of visible items.

    Attributes:
        is_visible: (n_known,) booleans.
        popularities: (n_known,) likes, relative to the mean item.
        appeal: Predicts popularity in several shapes, and last the item's rating offset.
        mainstream_spread: The typical length of a predicted mainstream factor.
    """

    is_visible: np.ndarray
    channels: Channels
    popularities: np.ndarray
    taste: Regression
    mainstream: Regression
    appeal: Regression
    mainstream_spread: float
    rating_base: RatingBase | None

    @classmethod
    def learn(cls, known: Known, history: Interactions, is_visible: np.ndarray) -> Self:
        """Learn from `history`, which holds the visible items' interactions alone."""
        visible = np.flatnonzero(is_visible)
        channels, rating_base = Channels.of(history), RatingBase.of(history)
        liked = recent = popularity(history, history.is_like)
        if history.first_times is not None:
            ages = (history.first_times.max() - history.first_times) / channels.decay_seconds
            recent = popularity(history, history.is_like * np.exp(-ages.astype(np.float32)))
        offsets = rating_base.item_offsets if rating_base else np.zeros(len(liked))
        appeals = [
            liked,
            np.sqrt(liked),
            np.log(liked + POPULARITY_FLOOR),
            np.sqrt(recent),
            offsets,
        ]

        mixed = known.taste_weights + _MAINSTREAM_POPULARITY_SHARE * (
            known.popularity_weights - known.taste_weights
        )
        mainstream = Regression.fit(known, visible, mixed, known.mainstream)
        examples = mainstream.deviations(known.terms[visible[:1000]])
        return cls(
            is_visible=is_visible,
            channels=channels,
            popularities=liked,
            taste=Regression.fit(known, visible, known.taste_weights, known.tastes),
            mainstream=mainstream,
            appeal=Regression.fit(known, visible, known.popularity_weights, np.stack(appeals, 1)),
            mainstream_spread=typical_length(examples),
            rating_base=rating_base,
        )


def typical_length(rows: np.ndarray) -> float:
    return max(float(np.sqrt((rows**2).sum() / max(len(rows), 1))), 1e-4)
