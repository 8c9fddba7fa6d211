"""Score a visitor about whom nothing is known as the log's average user."""

from dataclasses import dataclass

import numpy as np

from firstlight.tasks.core.dataset import Interactions
from firstlight.tasks.core.resources import blocks
from firstlight.tasks.models.base import Reasons, Scorer

# Users are in hash order, so the first ones are a random sample.
AVERAGED_USERS = slice(0, 1024)
_USERS_A_BLOCK = 128


@dataclass(frozen=True)
class VisitorScorer(Scorer):
    """A method's scorer, but with (n_candidates,) `means` for each user whose history is empty.

    An empty history leaves a method only the item's expected popularity. The mean also holds what
    the users' tastes have in common.
    """

    method: Scorer
    means: np.ndarray

    def scores(self, history: Interactions) -> np.ndarray:
        scores = self.method.scores(history)
        scores[np.diff(history.indptr) == 0] = self.means
        return scores

    def ratings(
        self, history: Interactions, users: np.ndarray, candidates: np.ndarray
    ) -> np.ndarray:
        return self.method.ratings(history, users, candidates)

    def reasons(self, history: Interactions, users: np.ndarray, candidates: np.ndarray) -> Reasons:
        return self.method.reasons(history, users, candidates)


def for_visitors(method: Scorer, log: Interactions) -> Scorer:
    """Return a scorer for users outside the log. A method that cannot score one stays as it is."""
    if not scores_visitors(method, log):
        return method
    sample = log.of_users(AVERAGED_USERS)
    totals = sum(
        dense_scores(method, sample.of_users(users)).sum(axis=0, dtype=np.float64)
        for users in blocks(sample.n_users, _USERS_A_BLOCK)
    )
    return VisitorScorer(method, np.asarray(totals / sample.n_users, np.float32))


def scores_visitors(method: Scorer, log: Interactions) -> bool:
    return bool(np.isfinite(method.scores(log.of_nobody(1))).any())


def dense_scores(method: Scorer, history: Interactions) -> np.ndarray:
    """Return scores in which a pair that has none takes its user's lowest."""
    scores = method.scores(history)
    is_scored = np.isfinite(scores)
    lowest = scores.min(axis=1, keepdims=True, where=is_scored, initial=np.inf)
    return np.where(is_scored, scores, np.nan_to_num(lowest, posinf=0))
