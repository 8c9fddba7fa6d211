"""The `cgaim` method: predict from neighbours in the item's group, by sum or by regression."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from firstlight.tasks.core.dataset import Interactions
from firstlight.tasks.groups.placement import most_similar
from firstlight.tasks.groups.records import Groups, Placement
from firstlight.tasks.models.base import TITLE, Findings, Model, Predictor, Reasons, Scorer
from firstlight.tasks.models.cgaim.neighbours import Targets, group_neighbours, rating_matrix
from firstlight.tasks.models.cgaim.settings import CgaimSettings
from firstlight.tasks.models.ibcf import IbcfScorer
from firstlight.tasks.models.inputs import Candidates, KnownItems, Today
from firstlight.tasks.models.settings import MethodSettings
from firstlight.tasks.similarity.records import Neighbours

_SENTENCES = (f"Belongs with {TITLE}, which you rated", f"Belongs with {TITLE}, which you liked")


@dataclass(frozen=True)
class CgaimScorer(Scorer):
    """The candidates' neighbourhoods.

    Attributes:
        weighted_sum: Predicts from the neighbours' ratings as they are.
        slopes, intercepts: (n_items, n_candidates) each neighbour's line times its similarity;
            None unless predicting by regression.
    """

    weighted_sum: IbcfScorer
    slopes: sp.csr_array | None = None
    intercepts: sp.csr_array | None = None

    def renumbered(self, rows: np.ndarray, n_items: int) -> Self:
        """Take histories that call item i by rows[i]. An item whose row is -1 is dropped."""
        kept = np.flatnonzero(rows >= 0)
        ones = np.ones(len(kept), np.float32)
        moves = sp.csr_array((ones, (rows[kept], kept)), shape=(n_items, len(rows)))
        return type(self)(
            IbcfScorer.over(self.weighted_sum.neighbours.renumbered(rows), n_items),
            *(None if lines is None else moves @ lines for lines in (self.slopes, self.intercepts)),
        )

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


@dataclass(frozen=True)
class CgaimPredictor(Predictor):
    history: Interactions
    settings: CgaimSettings

    def scorer(self, candidates: Candidates) -> CgaimScorer:
        today = self.today
        return scorer_for(
            candidates.placement,
            candidates.known_rows,
            today.known.groups,
            self.history,
            self.settings,
        ).renumbered(today.rows_of_known, today.catalogue.n_items)


@dataclass(frozen=True)
class CgaimModel(Model):
    """The groups are all that it learns, and they are saved with the known items."""

    settings: CgaimSettings

    def predictor(self, today: Today) -> CgaimPredictor:
        return CgaimPredictor(today, today.known_history(), self.settings)


def fit(
    history: Interactions, known: KnownItems, settings: MethodSettings
) -> tuple[CgaimModel, Findings]:
    return CgaimModel(CgaimSettings.taken_from(settings)), {}


def scorer_for(
    placement: Placement,
    known_rows: np.ndarray,
    groups: Groups,
    history: Interactions,
    settings: CgaimSettings,
) -> CgaimScorer:
    """Find the neighbourhoods of the placed items, for histories by known row."""
    profiles, group_ids = placement.profiles, placement.group_ids
    # A group of new items alone has no ratings to offer, so its items turn to the nearest that has.
    nearest, _ = most_similar(profiles, groups.profiles, groups.coefficient)
    targets = Targets(
        profiles, np.where(group_ids < groups.n_groups, group_ids, nearest), known_rows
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
