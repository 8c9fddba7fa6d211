"""Score users who have a row in the table of users, but no history.

A ridge regression leads from a user's attribute values to the scores that the method gives to the
log's users. It is used only if it beats the default list on users that it was not fitted on.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from firstlight.tasks.core.dataset import Interactions
from firstlight.tasks.core.resources import blocks, in_parallel
from firstlight.tasks.features.encoder import encode, fit_encoder
from firstlight.tasks.ingest.users import Users
from firstlight.tasks.models.base import Predictor, Reasons, Scorer
from firstlight.tasks.models.visitors import dense_scores, scores_visitors

_MOST_EXAMPLES = 8192
_MOST_VALUES = 128
_FEWEST_OWNERS = 10
# As if this many average users had each value too.
_RIDGE = 30
_USERS_A_BLOCK = 256
_TRIAL_ITEMS = 1000
_TRIAL_TOP = 20
_FOLDS = 4
_FEWEST_JUDGED = 100
# How many standard errors the gain must reach.
_SURENESS = 2
_SENTENCES = ("Suits people with a similar profile", "Suits most people")


@dataclass(frozen=True)
class Newcomers:
    """The users without a history, and the log's users who serve as examples for them.

    Attributes:
        users: `user_id`.
        values, example_values: A one for each attribute value of each newcomer, and each example.
        example_rows: The examples' rows among the log's users.
    """

    users: pa.Table
    values: sp.csr_array
    example_rows: np.ndarray
    example_values: sp.csr_array

    @classmethod
    def of(cls, users: Users) -> Self:
        # The table is in hash order, so its first rows are a random sample.
        examples = np.flatnonzero(users.log_rows >= 0)[:_MOST_EXAMPLES]
        others, table = np.flatnonzero(users.log_rows < 0), users.attributes.table
        encoder = fit_encoder(replace(users.attributes, table=table.take(examples)))
        features, _ = encode(encoder, users.attributes)
        counts = features.values["known_count"].to_numpy()
        commonest = np.argsort(-counts, kind="stable")[:_MOST_VALUES]
        values = features.owned(np.sort(commonest[counts[commonest] >= _FEWEST_OWNERS]))
        ids = table.select(["user_id"]).take(others)
        return cls(ids, values[others], users.log_rows[examples], values[examples])

    def histories(self, log: Interactions) -> Interactions:
        """Return their empty histories. Each one's key is its row, by which a scorer finds it."""
        return replace(
            log.of_nobody(len(self.users)), user_keys=np.arange(len(self.users), dtype=np.uint64)
        )

    def scorer(self, method: Scorer, log: Interactions) -> "NewcomerScorer":
        """Fit the regression on the examples' scores for the method's candidates."""
        examples, design = log.of_users(self.example_rows), _design(self.example_values)
        products = sum(
            design[users].T @ dense_scores(method, examples.of_users(users))
            for users in blocks(examples.n_users, _USERS_A_BLOCK)
        )
        return NewcomerScorer(self.values, _solve(design.T @ design, np.asarray(products)))


@dataclass(frozen=True)
class NewcomerScorer(Scorer):
    """Holds (1 + n_values, n_candidates) weights: a constant's, and then each value's."""

    values: sp.csr_array
    weights: np.ndarray

    def scores(self, history: Interactions) -> np.ndarray:
        return np.asarray(self.weights[0] + self.values[history.user_keys] @ self.weights[1:])

    def ratings(
        self, history: Interactions, users: np.ndarray, candidates: np.ndarray
    ) -> np.ndarray:
        return np.full(len(users), np.nan, np.float32)

    def reasons(self, history: Interactions, users: np.ndarray, candidates: np.ndarray) -> Reasons:
        is_blank = np.diff(self.values.indptr)[history.user_keys[users]] == 0
        sentences = pa.DictionaryArray.from_arrays(is_blank.astype(np.int32), _SENTENCES)
        return Reasons(np.full(len(users), -1, np.int32), sentences, is_blank)


@dataclass(frozen=True)
class HoldOut:
    """Mean NDCG of lists made from attributes, and of the default list, for the same users."""

    n_users: int
    ndcg: float
    default_ndcg: float
    is_better: bool

    def sentence(self, n_newcomers: int) -> str:
        outcome = "lists from their attributes" if self.is_better else "the default list"
        return (
            f"The {n_newcomers:,} users without a history get {outcome}. For {self.n_users:,} "
            f"held-out users, attributes gave an NDCG@{_TRIAL_TOP} of {self.ndcg:.3f}, and the "
            f"default list {self.default_ndcg:.3f}."
        )


def hold_users_out(newcomers: Newcomers, predictor: Predictor) -> HoldOut | None:
    """Make lists for the examples as if they had no history, and judge them by their likes.

    New items have too few likes to judge by, so some known items stand in as the candidates.
    Return None if too few users can be judged, or if the method has no score for a visitor.
    """
    today = predictor.today
    rows = np.flatnonzero(today.catalogue.known_rows >= 0)[:_TRIAL_ITEMS]
    examples = today.interactions.of_users(newcomers.example_rows)
    likes = examples.likes()[:, rows].toarray()
    is_judged = likes.any(axis=1)
    if is_judged.sum() < _FEWEST_JUDGED:
        return None
    method = predictor.scorer(today.catalogue.of_items(rows))
    if not scores_visitors(method, examples):
        return None
    pieces = blocks(examples.n_users, _USERS_A_BLOCK)
    scores = np.vstack(in_parallel(lambda at: dense_scores(method, examples.of_users(at)), pieces))
    default = scores.mean(axis=0, keepdims=True)

    design, folds = _design(newcomers.example_values), np.arange(len(scores)) % _FOLDS
    predicted = np.empty_like(scores)
    for fold in range(_FOLDS):
        seen = design[folds != fold]
        predicted[folds == fold] = design[folds == fold] @ _solve(
            seen.T @ seen, seen.T @ scores[folds != fold]
        )
    own, plain = _ndcg(predicted[is_judged], likes[is_judged]), _ndcg(default, likes[is_judged])
    gains = own - plain
    is_better = gains.mean() > _SURENESS * gains.std() / np.sqrt(len(gains))
    return HoldOut(len(gains), float(own.mean()), float(plain.mean()), bool(is_better))


def _design(values: sp.csr_array) -> np.ndarray:
    return np.hstack([np.ones((values.shape[0], 1)), values.toarray()])


def _solve(gram: np.ndarray, products: np.ndarray) -> np.ndarray:
    penalties = np.append(0, np.full(len(gram) - 1, _RIDGE))
    return np.linalg.solve(gram + np.diag(penalties), products).astype(np.float32)


def _ndcg(scores: np.ndarray, likes: np.ndarray) -> np.ndarray:
    top = np.argsort(-scores, axis=1, kind="stable")[:, :_TRIAL_TOP]
    discounts = 1 / np.log2(np.arange(top.shape[1]) + 2)
    ideals = np.cumsum(discounts)[likes.sum(axis=1).astype(int).clip(max=len(discounts)) - 1]
    return np.asarray(np.take_along_axis(likes, top, axis=1) @ discounts / ideals)
