"""Predict the ratings of one night's candidates."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from firstlight.tasks.core.dataset import Interactions
from firstlight.tasks.models.blend.candidates import CandidateInputs
from firstlight.tasks.models.blend.pair_scorer import PairScorer
from firstlight.tasks.models.blend.pairs import paired_dots, sum_directions
from firstlight.tasks.models.blend.ratings import FIXED_RATING_WEIGHTS, RatingBase


@dataclass(frozen=True)
class RatingPredictor:
    """The items' side of a predicted rating.

    Attributes:
        base: With an offset for each of the snapshot's items.
        offsets: (n_candidates,) each one's distance from the mean rating, by its attributes.
    """

    base: RatingBase
    offsets: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(
        cls, candidates: CandidateInputs, weights: np.ndarray = FIXED_RATING_WEIGHTS
    ) -> Self | None:
        snapshot = candidates.snapshot
        base = snapshot.regressors.rating_base
        if base is None or snapshot.log.ratings is None:
            return None
        by_item = base.item_offsets[snapshot.known_rows] * (snapshot.known_rows >= 0)
        return cls(replace(base, item_offsets=by_item), candidates.appeals["rating"], weights)

    def predict(
        self, scorer: PairScorer, history: Interactions, users: np.ndarray, items: np.ndarray
    ) -> np.ndarray:
        return self.base.predict(self.terms(scorer, history, users, items), self.weights)

    def terms(
        self, scorer: PairScorer, history: Interactions, users: np.ndarray, items: np.ndarray
    ) -> np.ndarray:
        """Return (n_pairs, 5), the terms of each pair's predicted rating."""
        encoder = scorer.encoder
        user_terms, surprises = self.base.user_terms(history)
        # The first factors alone, which are the tastes.
        sums = sum_directions(
            history.indptr,
            encoder.slots[history.item_rows],
            surprises[:, None, None][:, :, : len(encoder.names)],
            encoder.factors,
            encoder.bounds,
        )
        width = encoder.bounds[min(len(encoder.names), 1)]
        matches = paired_dots(
            np.ascontiguousarray(sums[:, 0, :width]),
            users.astype(np.int32),
            scorer.directions,
            items.astype(np.int32),
        )
        return np.column_stack([user_terms[users], self.offsets[items], matches])
