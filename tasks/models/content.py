"""The `content` baseline: plain content neighbours, with nothing learned from the log.

A candidate's score is the sum of its TF-IDF cosines with the items that the user likes. Each
catalogue column weighs the same.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from firstlight.tasks.core.dataset import Interactions
from firstlight.tasks.core.kernels import kernel
from firstlight.tasks.features.records import Features
from firstlight.tasks.models.base import TITLE, Findings, Model, Predictor, Reasons, Scorer
from firstlight.tasks.models.inputs import Candidates, KnownItems, Today
from firstlight.tasks.models.settings import MethodSettings

_SENTENCES = ("Something different", f"Similar to {TITLE}, which you liked")

_Rows = tuple[np.ndarray, np.ndarray, np.ndarray]


def tf_idf(items: Features, n_known: int) -> sp.csr_array:
    """Return (n_items, n_values) float32 rows of unit length, in which columns are equally long."""
    counts = items.counts
    rarities = 1 + np.log((1 + n_known) / (1 + items.values["known_count"].to_numpy()))
    weights = (1 + np.log(counts.data)) * rarities[counts.indices]
    rows = np.repeat(np.arange(items.n_items), np.diff(counts.indptr))
    cells = rows * len(items.kinds) + items.value_columns[counts.indices]
    for groups in (np.unique(cells, return_inverse=True)[1], rows):
        weights /= np.sqrt(np.bincount(groups, weights**2))[groups]
    return sp.csr_array((weights.astype(np.float32), counts.indices, counts.indptr), counts.shape)


@dataclass(frozen=True)
class ContentScorer(Scorer):
    """TF-IDF rows: of the catalogue, of the candidates, and the latter's transpose."""

    catalogue: sp.csr_array
    candidates: sp.csr_array
    by_value: sp.csr_array

    def scores(self, history: Interactions) -> np.ndarray:
        profiles = (history.likes() @ self.catalogue).sorted_indices()
        scores = np.zeros((history.n_users, self.candidates.shape[0]), np.float32)
        _add_products(_parts(profiles), _parts(self.by_value), scores)
        return scores

    def ratings(
        self, history: Interactions, users: np.ndarray, candidates: np.ndarray
    ) -> np.ndarray:
        return np.full(len(users), np.nan, np.float32)

    def reasons(self, history: Interactions, users: np.ndarray, candidates: np.ndarray) -> Reasons:
        rows = _nearest_likes(
            _parts(history.likes()),
            _parts(self.catalogue),
            _parts(self.candidates),
            self.catalogue.shape[1],
            users.astype(np.int64),
            candidates.astype(np.int64),
        )
        sentences = pa.DictionaryArray.from_arrays((rows >= 0).astype(np.int32), _SENTENCES)
        return Reasons(rows, sentences, is_fallback=rows < 0)


class ContentPredictor(Predictor):
    def scorer(self, candidates: Candidates) -> ContentScorer:
        vectors = tf_idf(candidates.features, self.today.known.n_items)
        return ContentScorer(self._catalogue, vectors, vectors.T.tocsr())

    @cached_property
    def _catalogue(self) -> sp.csr_array:
        return tf_idf(self.today.catalogue.features, self.today.known.n_items)


@dataclass(frozen=True)
class ContentModel(Model):
    def predictor(self, today: Today) -> ContentPredictor:
        return ContentPredictor(today)


def fit(
    history: Interactions, known: KnownItems, settings: MethodSettings
) -> tuple[ContentModel, Findings]:
    return ContentModel(), {}


def _parts(matrix: sp.csr_array) -> _Rows:
    return matrix.indptr, matrix.indices, matrix.data


@kernel
def _add_products(profiles: _Rows, by_value: _Rows, scores: np.ndarray) -> None:
    indptr, values, weights = profiles
    starts, owners, owned = by_value
    for user in range(len(scores)):
        for entry in range(indptr[user], indptr[user + 1]):
            for place in range(starts[values[entry]], starts[values[entry] + 1]):
                scores[user, owners[place]] += weights[entry] * owned[place]


@kernel
def _nearest_likes(
    likes: _Rows,
    catalogue: _Rows,
    listed: _Rows,
    n_values: int,
    users: np.ndarray,
    candidates: np.ndarray,
) -> np.ndarray:
    """Return the user's liked item that is most like each candidate, or -1 if none is at all."""
    like_starts, liked, _ = likes
    starts, values, weights = catalogue
    own_starts, own_values, own_weights = listed
    nearest, vector = np.full(len(users), -1, np.int32), np.zeros(n_values, np.float32)
    for pair in range(len(users)):
        own = range(own_starts[candidates[pair]], own_starts[candidates[pair] + 1])
        for entry in own:
            vector[own_values[entry]] = own_weights[entry]
        best = 0.0
        for item in liked[like_starts[users[pair]] : like_starts[users[pair] + 1]]:
            cosine = 0.0
            for entry in range(starts[item], starts[item + 1]):
                cosine += weights[entry] * vector[values[entry]]
            if cosine > best:
                best, nearest[pair] = cosine, item
        for entry in own:
            vector[own_values[entry]] = 0
    return nearest
