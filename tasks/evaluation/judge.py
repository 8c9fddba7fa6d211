"""Apply every measure to one method on one fold."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from firstlight.tasks.core import store
from firstlight.tasks.core.dataset import Dataset, Interactions
from firstlight.tasks.evaluation import measures
from firstlight.tasks.evaluation.sources import Trial
from firstlight.tasks.evaluation.truth import likes_by_item, predicted_ratings, read_truth
from firstlight.tasks.models.base import Scorer
from firstlight.tasks.models.registry import load_scorer

_LIST_MEASURES = (
    measures.ndcg,
    measures.precision,
    measures.recall,
    measures.rank_score,
    measures.mp,
    measures.mn,
)


@dataclass(frozen=True)
class Judge:
    """A scorer, with what its users did before, and went on to do with its candidates."""

    scorer: Scorer
    history: Interactions
    truth: Interactions
    item_ids: list[str]
    is_touched: np.ndarray

    @classmethod
    def of(cls, trial: Trial) -> Self:
        candidates = np.load(trial.candidates)
        dataset = store.load_part(Dataset, trial.split)
        return cls(
            load_scorer(trial.scorer),
            dataset.interactions,
            read_truth(trial.truth, trial.split, candidates),
            dataset.catalogue.items["item_id"].take(candidates).to_pylist(),
            np.isin(candidates, dataset.interactions.item_rows, kind="table"),
        )

    def by_user(self, lists: np.ndarray) -> pd.DataFrame:
        """Return a column for each measure, indexed by a key that all folds share."""
        users = self._users()
        truth = self.truth.of_users(users)
        columns = {measure.__name__: measure(lists[users], truth) for measure in _LIST_MEASURES}
        columns |= {
            f"ndcg_{kind}": measures.ndcg(lists[users], truth.where(is_kind[truth.item_rows]))
            for kind, is_kind in self._kinds.items()
        }
        if truth.ratings is not None:
            columns |= {name: values[users] for name, values in self.rating_errors().items()}
        return pd.DataFrame(columns, index=truth.user_keys)

    def by_item(self, lists: np.ndarray, audiences: np.ndarray) -> pd.DataFrame:
        coverage = measures.coverage(lists[self._users()], self.truth)
        columns = {
            "coverage": coverage,
            **{
                f"coverage_{kind}": np.where(is_kind, coverage, np.nan)
                for kind, is_kind in self._kinds.items()
            },
            "audience_precision": measures.precision(audiences, likes_by_item(self.truth)),
        }
        return pd.DataFrame(columns, index=self.item_ids)

    def rating_errors(self) -> dict[str, np.ndarray]:
        """Measure the predicted ratings, and each user's mean on the very same pairs."""
        predicted = predicted_ratings(self.scorer, self.history, self.truth)
        means = measures.mean_ratings(self.history)[self.truth.user_rows()]
        return {
            "mae": measures.mae(predicted, self.truth),
            "mae_of_mean": measures.mae(np.where(np.isnan(predicted), np.nan, means), self.truth),
            "user_mae": measures.user_mae(predicted, self.truth),
            "predicted_share": measures.predicted_share(predicted, self.truth),
        }

    @property
    def _kinds(self) -> dict[str, np.ndarray]:
        return {"untouched": ~self.is_touched, "touched": self.is_touched}

    def _users(self) -> np.ndarray:
        return np.flatnonzero(np.diff(self.history.indptr))
