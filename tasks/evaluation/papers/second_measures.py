"""What the second paper's experiments measure, with the pipeline's own grouping and scoring."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, get_args

import numpy as np
import pandas as pd

from firstlight.tasks.core import store
from firstlight.tasks.core.dataset import Catalogue, Interactions
from firstlight.tasks.core.resources import in_parallel
from firstlight.tasks.evaluation import measures
from firstlight.tasks.evaluation.papers.second_settings import THRESHOLDS, GroupingTrialSettings
from firstlight.tasks.evaluation.statistics import estimate, paired_t_test, pooled
from firstlight.tasks.evaluation.truth import predicted_ratings
from firstlight.tasks.features.records import Features
from firstlight.tasks.groups.catalogue import place_catalogue
from firstlight.tasks.groups.fit import group_known_items
from firstlight.tasks.groups.mining.records import Hypergraph
from firstlight.tasks.groups.placement import members_of
from firstlight.tasks.groups.records import Groups
from firstlight.tasks.groups.settings import Coefficient, Grouping, GroupSettings
from firstlight.tasks.models.cgaim.scorer import scorer_for

# The fewest training ratings in each band of users.
BANDS = (1, 5, 10, 20, 40)
_METRICS = ("rank_score", "mae", "predicted_share")
_TIMINGS = 5
# With a half-life of 5, the ranks past this hold under a millionth of the utility.
_RANKS = 80
_METHODS = {
    **{each: {"grouping": each, "prediction": "weighted-sum"} for each in get_args(Grouping)},
    "cgaim, regression": {"grouping": "cgaim", "prediction": "regression"},
}


@dataclass(frozen=True)
class GroupingInputs:
    """All that a grouping is fitted on."""

    history: Interactions
    features: Features
    hypergraph: Hypergraph
    parts: np.ndarray
    like_counts: np.ndarray

    @classmethod
    def load(cls, split: Path, fitted_features: Path, rules: Path, parts: Path) -> Self:
        history = store.load(Interactions, split / "history")
        return cls(
            history,
            store.load(Features, fitted_features / "features"),
            store.load(Hypergraph, rules / "hypergraph"),
            np.load(parts / "parts.npy"),
            history.likes().sum(axis=0),
        )

    def grouped(self, settings: GroupSettings) -> Groups:
        return group_known_items(
            self.features, self.hypergraph, self.parts, self.like_counts, settings
        )


def f_measure(classes: np.ndarray, group_ids: np.ndarray) -> float:
    """Match each class with its best group by F1, and average over the classes by their size.

    Args:
        classes: (n_items, n_classes) booleans.
    """
    shared, class_sizes = members_of(group_ids).T @ classes, classes.sum(axis=0)
    f1 = 2 * shared / (np.bincount(group_ids)[:, None] + class_sizes)
    return float(np.average(f1.max(axis=0), weights=class_sizes))


def vary_group_settings(known: GroupingInputs, settings: GroupSettings) -> pd.DataFrame:
    """Measure CGAIM's groups with one setting changed at a time."""
    rows = []
    for experiment, name, values in (
        ("threshold", "group_threshold", THRESHOLDS),
        ("coefficient", "coefficient", get_args(Coefficient)),
    ):
        for value in values:
            chosen = settings.model_copy(update={"grouping": "cgaim", name: value})
            cell = {"experiment": experiment, "method": "cgaim", experiment: value}
            for metric, figure in _measure_groups(known, chosen).items():
                rows.append(cell | {"metric": metric, "value": figure})
    return pd.DataFrame(rows)


def _measure_groups(known: GroupingInputs, settings: GroupSettings) -> dict[str, float]:
    seconds = []
    for _ in range(_TIMINGS):
        started = time.perf_counter()
        groups = known.grouped(settings)
        seconds.append(time.perf_counter() - started)
    return {
        "groups": groups.n_groups,
        "largest_share": np.bincount(groups.group_ids).max() / len(groups.group_ids),
        "f_measure": f_measure(groups.classes.of_items(known.features) > 0, groups.group_ids),
        "seconds": min(seconds),
    }


def predict_hidden(
    known: GroupingInputs,
    features: Features,
    catalogue: Catalogue,
    truth: Interactions,
    settings: GroupingTrialSettings,
) -> dict[str, np.ndarray]:
    """Return each method's prediction for each hidden rating, NaN where it has none."""
    history, hidden = known.history, np.flatnonzero(catalogue.is_new)
    known_rows, predictions = catalogue.known_rows[hidden], {}
    for method, changes in _METHODS.items():
        chosen = settings.model_copy(update=changes)
        groups = known.grouped(chosen)
        placement = place_catalogue(groups, groups.classes.of_items(features), catalogue.known_rows)
        scorer = scorer_for(placement.of_items(hidden), known_rows, groups, history, chosen)
        predictions[method] = predicted_ratings(scorer, history, truth)
    return predictions | {"user's mean": measures.mean_ratings(history)[truth.user_rows()]}


def measure_users(
    predictions: dict[str, np.ndarray], history: Interactions, truth: Interactions, seed: int
) -> pd.DataFrame:
    """Return a row for each method and user."""
    # Drawn for each pair: one order of ties for all users would be one draw of luck, not many.
    ties = np.random.default_rng(seed).random(len(truth.item_rows))

    def measure(method: str) -> pd.DataFrame:
        predicted = predictions[method]
        # Unpredicted items come last, so that all methods rank the same ones.
        ranked = np.argsort(np.lexsort((ties, np.nan_to_num(predicted, nan=-np.inf))))
        columns = {
            "method": method,
            "user_key": history.user_keys,
            "n_ratings": np.diff(history.indptr),
            "mae": measures.user_mae(predicted, truth),
            "predicted_share": measures.predicted_share(predicted, truth),
        }
        columns["rank_score"], columns["band_rank_score"] = _rank_scores(ranked, history, truth)
        return pd.DataFrame(columns)

    return pd.concat(in_parallel(measure, predictions), ignore_index=True)


def _rank_scores(
    predicted: np.ndarray, history: Interactions, truth: Interactions
) -> tuple[np.ndarray, np.ndarray]:
    """Return each user's term of the rank score of all users, and of that of their band."""
    lists = measures.lists_among_rated(predicted, truth, _RANKS)
    bands = np.digitize(np.diff(history.indptr), BANDS)
    in_band = np.full(truth.n_users, np.nan)
    for band in np.unique(bands):
        users = np.flatnonzero(bands == band)
        in_band[users] = measures.rank_score(lists[users], truth.of_users(users))
    return measures.rank_score(lists, truth), in_band


def over_users(repeats: list[pd.DataFrame]) -> pd.DataFrame:
    """Estimate each measure, for all users and for each band, and run the paired t-tests."""
    users = pd.concat(each.assign(repeat=repeat) for repeat, each in enumerate(repeats))
    rows: list[dict[str, Any]] = []
    for metric in _METRICS:
        by_method = _pooled_by_method(users, metric)
        rows += _estimates(by_method, experiment="training_items", metric=metric)
        if metric != "predicted_share":
            rows += _t_tests(by_method, metric)
    bands = np.digitize(users["n_ratings"], BANDS)
    for band, fewest in enumerate(BANDS, start=1):
        for metric, column in (("rank_score", "band_rank_score"), ("mae", "mae")):
            by_method = _pooled_by_method(users[bands == band], column)
            rows += _estimates(
                by_method, experiment="user_ratings", metric=metric, user_ratings_from=fewest
            )
    return pd.DataFrame(rows)


def _pooled_by_method(users: pd.DataFrame, column: str) -> dict[str, np.ndarray]:
    """Give each user one value over the repeats. Every method has the same users in order."""
    return {
        str(method): pooled(own.pivot(index="repeat", columns="user_key", values=column).to_numpy())
        for method, own in users.groupby("method", sort=False)
    }


def _estimates(by_method: dict[str, np.ndarray], **cell: object) -> list[dict[str, Any]]:
    return [
        {"method": method, **cell, **estimate(values)._asdict()}
        for method, values in by_method.items()
    ]


def _t_tests(by_method: dict[str, np.ndarray], metric: str) -> list[dict[str, Any]]:
    """Test CGAIM against each other method. The value is CGAIM's figure less the other's."""
    rows = []
    for method, values in by_method.items():
        if method != "cgaim":
            test = paired_t_test(by_method["cgaim"], values)._asdict()
            cell = {"experiment": "t_test", "method": method, "metric": metric}
            rows.append(cell | {"value": test.pop("difference")} | test)
    return rows
