"""`blend` behind the interface that every method shares."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from firstlight.tasks.core import store
from firstlight.tasks.core.dataset import Catalogue, Interactions
from firstlight.tasks.features.records import Features
from firstlight.tasks.groups.records import Groups
from firstlight.tasks.models.base import Reasons
from firstlight.tasks.models.blend.channels import per_user
from firstlight.tasks.models.blend.matcher import Matcher
from firstlight.tasks.models.blend.model import Model
from firstlight.tasks.models.blend.observed import with_interactions
from firstlight.tasks.models.blend.portraits import Subjects, known_directions, portray
from firstlight.tasks.models.blend.reasons import Explainer
from firstlight.tasks.models.blend.signals import Mix
from firstlight.tasks.models.settings import MethodSettings
from firstlight.tasks.models.sources import Sources
from firstlight.tasks.similarity.records import Neighbours

# A user's chance of liking an item grows about in step with their activity. At full weight every
# audience would be the busiest users, and at none it would ignore who responds at all.
ACTIVITY_WEIGHT = 0.5


@dataclass(frozen=True)
class BlendScorer:
    matcher: Matcher
    explainer: Explainer
    mix: Mix
    item_offsets: np.ndarray
    rating_weights: np.ndarray

    def scores(self, history: Interactions) -> np.ndarray:
        activity = ACTIVITY_WEIGHT * np.log1p(per_user(history, history.is_like), dtype=np.float32)
        entries = self.matcher.entries(history)
        return self.matcher.scores(entries, self.mix, activity, self.item_offsets)

    def ratings(
        self, history: Interactions, users: np.ndarray, candidates: np.ndarray
    ) -> np.ndarray:
        if self.matcher.rating_base is None:
            return np.full(len(users), np.nan, np.float32)
        terms = self.matcher.rating_terms(history, users, candidates)
        return self.matcher.rating_base.predict(terms, self.rating_weights)

    def reasons(self, history: Interactions, users: np.ndarray, candidates: np.ndarray) -> Reasons:
        return self.explainer.reasons(self.matcher, self.mix, history, users, candidates)


def build_scorer(sources: Sources, settings: MethodSettings) -> BlendScorer:
    assert sources.model is not None
    model = store.load(Model, sources.model)
    history = store.load(Interactions, sources.history)
    catalogue = store.load(Catalogue, sources.catalogue)
    candidates = np.load(sources.candidates)
    features = store.load(Features, sources.features).of_items(candidates)
    subjects = Subjects(
        features=features,
        known_rows=catalogue.known_rows[candidates],
        group_ids=store.load(Groups, sources.groups).nearest(features)[0],
        interrelated=store.load(Neighbours, sources.neighbours).of_items(candidates),
    )
    portraits = portray(model.known, model.lessons, subjects)
    item_offsets = model.trait_scale.standardised(portraits.traits) @ model.mix.traits
    directions = known_directions(model.known)

    own = _likes_of(candidates, history, catalogue)
    if len(own.item_rows):
        portraits, gains = with_interactions(
            portraits, directions[0], history, own, subjects.known_rows
        )
        item_offsets += gains
    is_liked = np.bincount(own.item_rows, minlength=len(candidates)) > 0
    return BlendScorer(
        matcher=Matcher.of(model.lessons, directions, portraits),
        explainer=Explainer.of(model.known, features, portraits.terms, is_liked),
        mix=model.mix,
        item_offsets=item_offsets,
        rating_weights=model.rating_weights,
    )


def _likes_of(candidates: np.ndarray, history: Interactions, catalogue: Catalogue) -> Interactions:
    """Gather the likes that the candidates already have, by position among them."""
    likes = catalogue.early.likes()
    if (catalogue.known_rows[candidates] >= 0).any():
        known = history.likes()
        rows = catalogue.rows_of_known()[known.indices]
        likes = likes + sp.csr_array((known.data, rows, known.indptr), likes.shape)
    likes = likes[:, candidates].sorted_indices()
    return Interactions(
        n_items=len(candidates),
        user_keys=history.user_keys,
        indptr=likes.indptr.astype(np.int64),
        item_rows=likes.indices.astype(np.int32),
        is_like=np.ones(likes.nnz, bool),
    )
