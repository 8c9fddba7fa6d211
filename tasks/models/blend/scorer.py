"""`blend` behind the interface that every method shares."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from firstlight.tasks.core.dataset import Interactions
from firstlight.tasks.features.records import Features
from firstlight.tasks.models.base import Findings, Model, Predictor, Reasons, Scorer
from firstlight.tasks.models.blend import model as learning
from firstlight.tasks.models.blend.channels import per_user
from firstlight.tasks.models.blend.known import Known
from firstlight.tasks.models.blend.matcher import Matcher
from firstlight.tasks.models.blend.observed import with_interactions
from firstlight.tasks.models.blend.portraits import Subjects, known_directions, portray
from firstlight.tasks.models.blend.reasons import Explainer
from firstlight.tasks.models.blend.signals import Mix
from firstlight.tasks.models.inputs import Candidates, KnownItems, Today
from firstlight.tasks.models.settings import MethodSettings
from firstlight.tasks.similarity.records import Neighbours

# A user's chance of liking an item grows about in step with their activity. At full weight every
# audience would be the busiest users, and at none it would ignore who responds at all.
ACTIVITY_WEIGHT = 0.5
_FIXED_WEIGHTS = "There is too little data to learn from hidden items, so blend uses fixed weights."


@dataclass(frozen=True)
class BlendScorer(Scorer):
    matcher: Matcher
    explainer: Explainer
    mix: Mix
    item_offsets: np.ndarray
    rating_weights: np.ndarray
    known_rows: np.ndarray
    rows_of_known: np.ndarray

    def scores(self, history: Interactions) -> np.ndarray:
        history = self._of_known(history)
        activity = ACTIVITY_WEIGHT * np.log1p(per_user(history, history.is_like), dtype=np.float32)
        entries = self.matcher.entries(history)
        return self.matcher.scores(entries, self.mix, activity, self.item_offsets)

    def ratings(
        self, history: Interactions, users: np.ndarray, candidates: np.ndarray
    ) -> np.ndarray:
        if self.matcher.rating_base is None:
            return np.full(len(users), np.nan, np.float32)
        terms = self.matcher.rating_terms(self._of_known(history), users, candidates)
        return self.matcher.rating_base.predict(terms, self.rating_weights)

    def reasons(self, history: Interactions, users: np.ndarray, candidates: np.ndarray) -> Reasons:
        history = self._of_known(history)
        reasons = self.explainer.reasons(self.matcher, self.mix, history, users, candidates)
        rows = reasons.because_rows
        return replace(reasons, because_rows=np.where(rows < 0, rows, self.rows_of_known[rows]))

    def _of_known(self, history: Interactions) -> Interactions:
        return history.renumbered(self.known_rows, len(self.rows_of_known))


@dataclass(frozen=True)
class BlendPredictor(Predictor):
    learned: learning.Model
    directions: list[np.ndarray]

    def scorer(self, candidates: Candidates) -> BlendScorer:
        model, today, features = self.learned, self.today, candidates.features
        subjects = _subjects(today.known, features, candidates.known_rows, candidates.neighbours)
        portraits = portray(model.known, model.lessons, subjects)
        item_offsets = model.trait_scale.standardised(portraits.traits) @ model.mix.traits

        own = _likes_of(candidates, today.interactions)
        if len(own.item_rows):
            portraits, gains = with_interactions(
                portraits, self.directions[0], today.known_history(), own, subjects.known_rows
            )
            item_offsets += gains
        is_liked = np.bincount(own.item_rows, minlength=candidates.n_items) > 0
        return BlendScorer(
            matcher=Matcher.of(model.lessons, self.directions, portraits),
            explainer=Explainer.of(model.known, features, portraits.terms, is_liked),
            mix=model.mix,
            item_offsets=item_offsets,
            rating_weights=model.rating_weights,
            known_rows=today.catalogue.known_rows,
            rows_of_known=today.rows_of_known,
        )


@dataclass(frozen=True)
class BlendModel(Model):
    learned: learning.Model

    def predictor(self, today: Today) -> BlendPredictor:
        return BlendPredictor(today, self.learned, known_directions(self.learned.known))


def fit(
    history: Interactions, known: KnownItems, settings: MethodSettings
) -> tuple[BlendModel, Findings]:
    """Learn how far to trust each column and signal, by hiding known items as if they were new."""
    factors = Known.study(history, known.features, known.groups.group_ids, known.pair_confidences())
    subjects = _subjects(known, known.features, np.arange(known.n_items), known.neighbours)
    learned, findings = learning.fit(history, factors, subjects, settings)
    notes = [] if findings else [_FIXED_WEIGHTS]
    return BlendModel(learned), {
        "notes": notes,
        "column_worth": factors.column_shares(),
        **findings,
    }


def _subjects(
    known: KnownItems, features: Features, known_rows: np.ndarray, neighbours: Neighbours
) -> Subjects:
    return Subjects(features, known_rows, known.groups.nearest(features)[0], neighbours)


def _likes_of(candidates: Candidates, interactions: Interactions) -> Interactions:
    """Gather the likes that the candidates already have, by position among them."""
    rows = candidates.catalogue_rows
    if (rows < 0).all():
        likes = sp.csr_array((interactions.n_users, len(rows)))
    else:
        likes = interactions.likes()[:, rows].sorted_indices()
    return Interactions(
        n_items=len(rows),
        user_keys=interactions.user_keys,
        indptr=likes.indptr.astype(np.int64),
        item_rows=likes.indices.astype(np.int32),
        is_like=np.ones(likes.nnz, bool),
    )
