"""Item-based filtering over attribute neighbours: `im-ibcf` and `ibcf`.

A score is Equation 1 of the interrelationship mining paper: the similarity-weighted mean of the
user's ratings of the candidate's neighbours. Without ratings that mean would always be 1, so there
a neighbour counts 1 if the user has it and 0 if not.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from firstlight.tasks.core.dataset import Interactions
from firstlight.tasks.core.kernels import kernel
from firstlight.tasks.models.base import TITLE, Findings, Model, Predictor, Reasons, Scorer
from firstlight.tasks.models.inputs import Candidates, KnownItems, Today
from firstlight.tasks.models.settings import MethodSettings
from firstlight.tasks.similarity.records import Neighbours

_SENTENCES = (
    f"Shares attributes with {TITLE}, which you rated",
    f"Shares attributes with {TITLE}, which you liked",
)


@dataclass(frozen=True)
class IbcfScorer(Scorer):
    """The candidates' neighbourhoods.

    Attributes:
        neighbours: Each candidate's nearest known items, by the rows that histories use.
        by_known: The same similarities as (n_items, n_candidates).
    """

    neighbours: Neighbours
    by_known: sp.csr_array

    @classmethod
    def over(cls, neighbours: Neighbours, n_items: int) -> Self:
        return cls(neighbours, neighbours.matrix(n_items).T.tocsr())

    def scores(self, history: Interactions) -> np.ndarray:
        scores = np.full((history.n_users, self.by_known.shape[1]), -np.inf, np.float32)
        totals = self.neighbours.similarities.sum(axis=1, dtype=np.float64)
        _weighted_means(
            (history.indptr, history.item_rows, _preferences(history)),
            (self.by_known.indptr, self.by_known.indices, self.by_known.data),
            totals if history.ratings is None else np.zeros_like(totals),
            scores,
        )
        return scores

    def ratings(
        self, history: Interactions, users: np.ndarray, candidates: np.ndarray
    ) -> np.ndarray:
        if history.ratings is None:
            return np.full(len(users), np.nan, np.float32)
        return self._explain(history, users, candidates)[0]

    def reasons(self, history: Interactions, users: np.ndarray, candidates: np.ndarray) -> Reasons:
        _, entries = self._explain(history, users, candidates)
        found = entries >= 0
        because_rows, is_like = np.full(len(users), -1, np.int32), np.zeros(len(users), np.int32)
        because_rows[found] = history.item_rows[entries[found]]
        is_like[found] = history.is_like[entries[found]]
        sentences = pa.DictionaryArray.from_arrays(is_like, _SENTENCES, mask=~found)
        return Reasons(because_rows, sentences, is_fallback=~found)

    def _explain(
        self, history: Interactions, users: np.ndarray, candidates: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        return _explain_pairs(
            (history.indptr, history.item_rows, _preferences(history)),
            (self.neighbours.rows, self.neighbours.similarities),
            history.n_items,
            users.astype(np.int64),
            candidates.astype(np.int64),
        )


class IbcfPredictor(Predictor):
    def scorer(self, candidates: Candidates) -> IbcfScorer:
        return IbcfScorer.over(self.similar(candidates), self.today.catalogue.n_items)


@dataclass(frozen=True)
class IbcfModel(Model):
    """Holds nothing, since the neighbours are all that these methods need."""

    def predictor(self, today: Today) -> IbcfPredictor:
        return IbcfPredictor(today)


def fit(
    history: Interactions, known: KnownItems, settings: MethodSettings
) -> tuple[IbcfModel, Findings]:
    return IbcfModel(), {}


def _preferences(history: Interactions) -> np.ndarray:
    """Return each entry's rating, or 1 for a like where the log has none. NaN is no evidence."""
    if history.ratings is None:
        return np.where(history.is_like, np.float32(1), np.float32(np.nan))
    return history.ratings


@kernel
def _weighted_means(
    history: tuple[np.ndarray, ...],
    by_known: tuple[np.ndarray, ...],
    fixed_totals: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Write each defined mean. A candidate's fixed total, unless zero, is its denominator."""
    indptr, item_rows, preferences = history
    candidate_indptr, candidates, similarities = by_known
    # Summed in 64 bits, equal means round to the same 32, so that ties stay ties.
    sums, totals = np.zeros(scores.shape[1]), np.zeros(scores.shape[1])
    touched = np.empty(scores.shape[1] + 1, np.int32)
    for user in range(len(scores)):
        n_touched = 0
        for entry in range(indptr[user], indptr[user + 1]):
            item, preference = item_rows[entry], np.float64(preferences[entry])
            if np.isnan(preference):
                continue
            for link in range(candidate_indptr[item], candidate_indptr[item + 1]):
                candidate = touched[n_touched] = candidates[link]
                n_touched += totals[candidate] == 0
                sums[candidate] += similarities[link] * preference
                totals[candidate] += similarities[link]
        for candidate in touched[:n_touched]:
            scores[user, candidate] = sums[candidate] / max(
                totals[candidate], fixed_totals[candidate]
            )
            sums[candidate] = totals[candidate] = 0


@kernel
def _explain_pairs(
    history: tuple[np.ndarray, ...],
    neighbours: tuple[np.ndarray, ...],
    n_items: int,
    users: np.ndarray,
    candidates: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return each pair's mean, and the history entry whose removal would lower it most, or -1."""
    indptr, item_rows, preferences = history
    rows, similarities = neighbours
    means, entries = np.full(len(users), np.nan, np.float32), np.full(len(users), -1)
    # Users ascend, so an entry before the user's first is another user's. Row -1 is the spare slot.
    entry_of = np.full(n_items + 1, -1)
    for pair in range(len(users)):
        start, candidate = indptr[users[pair]], candidates[pair]
        if pair == 0 or users[pair] != users[pair - 1]:
            for entry in range(start, indptr[users[pair] + 1]):
                if not np.isnan(preferences[entry]):
                    entry_of[item_rows[entry]] = entry
        weighted, total = 0.0, 0.0
        for slot in range(rows.shape[1]):
            entry = entry_of[rows[candidate, slot]]
            if entry >= start:
                weighted += similarities[candidate, slot] * np.float64(preferences[entry])
                total += similarities[candidate, slot]
        if total == 0:
            continue
        means[pair] = weighted / total
        most = -np.inf
        for slot in range(rows.shape[1]):
            entry = entry_of[rows[candidate, slot]]
            if entry >= start:
                weight = similarities[candidate, slot]
                drop = weight * (preferences[entry] - means[pair]) / max(total - weight, 1e-30)
                if drop > most:
                    most, entries[pair] = drop, entry
    return means, entries
