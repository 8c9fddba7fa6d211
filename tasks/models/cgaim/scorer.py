"""The `cgaim` method: predict from neighbours in the item's group, by sum or by regression."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from firstlight.tasks.core import store
from firstlight.tasks.core.dataset import Catalogue, Interactions
from firstlight.tasks.groups.placement import most_similar
from firstlight.tasks.groups.records import Groups, Placement
from firstlight.tasks.models.base import TITLE, Reasons
from firstlight.tasks.models.cgaim.neighbours import Targets, group_neighbours, rating_matrix
from firstlight.tasks.models.cgaim.settings import ItemBasedSettings
from firstlight.tasks.models.ibcf import IbcfScorer
from firstlight.tasks.models.sources import Sources
from firstlight.tasks.similarity.records import Neighbours

_SENTENCES = (f"Belongs with {TITLE}, which you rated", f"Belongs with {TITLE}, which you liked")


@dataclass(frozen=True)
class CgaimScorer:
    """The candidates' neighbourhoods.

    Attributes:
        weighted_sum: Predicts from the neighbours' ratings as they are.
        slopes, intercepts: (n_known, n_candidates) each neighbour's line times its similarity;
            None unless predicting by regression.
    """

    weighted_sum: IbcfScorer
    slopes: sp.csr_array | None = None
    intercepts: sp.csr_array | None = None

    def scores(self, history: Interactions) -> np.ndarray:
        if self.slopes is None or history.scale is None:
            return self.weighted_sum.scores(history)
        ratings = rating_matrix(history).astype(np.float64)
        rated = sp.csr_array((np.ones(ratings.nnz), ratings.indices, ratings.indptr), ratings.shape)
        sums = (ratings @ self.slopes + rated @ self.intercepts).toarray()
        totals = (rated @ self.weighted_sum.by_known).tocoo()
        scores = np.full(sums.shape, -np.inf, np.float32)
        means = sums[totals.coords] / totals.data
        scores[totals.coords] = means.clip(history.scale.lowest, history.scale.highest)
        return scores

    def ratings(
        self, history: Interactions, users: np.ndarray, candidates: np.ndarray
    ) -> np.ndarray:
        if self.slopes is None:
            return self.weighted_sum.ratings(history, users, candidates)
        scores = self.scores(history)[users, candidates]
        return np.where(np.isfinite(scores), scores, np.float32(np.nan))

    def reasons(self, history: Interactions, users: np.ndarray, candidates: np.ndarray) -> Reasons:
        reasons = self.weighted_sum.reasons(history, users, candidates)
        sentences = pa.DictionaryArray.from_arrays(reasons.sentences.indices, _SENTENCES)
        return replace(reasons, sentences=sentences)


def build_scorer(sources: Sources, settings: ItemBasedSettings) -> CgaimScorer:
    return scorer_for(
        np.load(sources.candidates),
        store.load(Catalogue, sources.catalogue),
        store.load(Placement, sources.placed / "placement"),
        store.load(Groups, sources.groups),
        store.load(Interactions, sources.history),
        settings,
    )


def scorer_for(
    candidates: np.ndarray,
    catalogue: Catalogue,
    placement: Placement,
    groups: Groups,
    history: Interactions,
    settings: ItemBasedSettings,
) -> CgaimScorer:
    """Find the neighbourhoods of these catalogue rows."""
    profiles, group_ids = placement.profiles[candidates], placement.group_ids[candidates]
    # A group of new items alone has no ratings to offer, so its items turn to the nearest that has.
    nearest, _ = most_similar(profiles, groups.profiles, groups.coefficient)
    targets = Targets(
        profiles,
        np.where(group_ids < groups.n_groups, group_ids, nearest),
        catalogue.known_rows[candidates],
    )
    neighbours, regression = group_neighbours(
        targets, groups, history, settings.neighbours, settings.group_weight
    )
    weighted_sum = IbcfScorer.over(neighbours, history.n_items)
    if settings.prediction == "weighted-sum" or history.ratings is None:
        return CgaimScorer(weighted_sum)

    def by_known(line: np.ndarray) -> sp.csr_array:
        weighted = Neighbours(neighbours.rows, neighbours.similarities * line)
        return weighted.matrix(history.n_items).T.tocsr()

    return CgaimScorer(weighted_sum, by_known(regression.slopes), by_known(regression.intercepts))
