"""Score blocks of users against a set of candidates, and explain the scores."""

from dataclasses import dataclass, replace

import numpy as np

from firstlight.tasks.core.dataset import Interactions
from firstlight.tasks.models.base import Reasons, Scorer
from firstlight.tasks.models.blend.attribution import Sides, costliest_likes
from firstlight.tasks.models.blend.pair_scorer import PairScorer
from firstlight.tasks.models.blend.rating_predictor import RatingPredictor
from firstlight.tasks.models.blend.reasons import Explainer
from firstlight.tasks.models.blend.signal_weights import PairWeights
from firstlight.tasks.models.blend.user_encoder import UserProfiles

# A user's chance of liking an item grows about in step with their activity. At full weight every
# audience would be the busiest users, and at none it would ignore who responds at all.
ACTIVITY_WEIGHT = 0.5


@dataclass(frozen=True)
class BlendScorer(Scorer):
    """The candidates' side of blend. A stored one holds no users.

    Attributes:
        block: The profiles of the one block of users that this scorer is for, if it is.
        kept: Where to keep the profiles of today's own users, by their block's keys.
    """

    pairs: PairScorer
    weights: PairWeights
    explainer: Explainer
    rating_predictor: RatingPredictor | None
    block: UserProfiles | None = None
    kept: dict[bytes, UserProfiles] | None = None

    def for_block(self, history: Interactions) -> "BlendScorer":
        return replace(self, block=self._profiles(history))

    def scores(self, history: Interactions) -> np.ndarray:
        profiles = self._profiles(history)
        if self.kept is not None:
            self.kept[history.user_keys.tobytes()] = profiles
        activity = ACTIVITY_WEIGHT * np.log1p(profiles.like_counts)
        return self.pairs.scores(profiles, self.weights, activity)

    def ratings(
        self, history: Interactions, users: np.ndarray, candidates: np.ndarray
    ) -> np.ndarray:
        if self.rating_predictor is None:
            return np.full(len(users), np.nan, np.float32)
        return self.rating_predictor.predict(self.pairs, history, users, candidates)

    def reasons(self, history: Interactions, users: np.ndarray, candidates: np.ndarray) -> Reasons:
        pairs, encoder, items = self.pairs, self.pairs.encoder, candidates.astype(np.int32)
        profiles = self._profiles(history)
        sides = Sides(
            encoder.factors,
            pairs.directions,
            encoder.bounds[: encoder.n_tied + 1],
            profiles.sums,
            profiles.entries.weights @ pairs.factor_mix(self.weights.factors),
        )
        starts = np.searchsorted(users, np.arange(history.n_users + 1))
        rows, is_linked = costliest_likes(
            profiles.entries, pairs.edges, starts, items, sides, self.weights.links
        )
        return self.explainer.reasons(rows, items, is_linked)

    def _profiles(self, history: Interactions) -> UserProfiles:
        found = self.block or (self.kept or {}).get(history.user_keys.tobytes())
        mix = self.pairs.factor_mix(self.weights.factors)
        return found or self.pairs.encoder.profiles(history, mix)
