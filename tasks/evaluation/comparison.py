"""Join the measures of all folds and methods into the backtest's tables."""

import json
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from firstlight.tasks.evaluation.sources import Fold
from firstlight.tasks.evaluation.statistics import Estimate, TTest, estimate, paired_t_test, pooled

# By measure, then method: (n_folds, n_units), with the same users or items in every column.
Values = dict[str, dict[str, np.ndarray]]

# Two methods predict different pairs, so only a user's own error, `user_mae`, can be paired.
_UNPAIRED = ("mae", "mae_of_mean", "predicted_share")


def read_values(folds: Sequence[Fold]) -> Values:
    """Read what was measured, but for a measure that a method has no value of."""
    values: Values = {}
    for name in ("users.parquet", "items.parquet"):
        for method in folds[0].measured:
            frames = [pd.read_parquet(fold.measured[method] / name) for fold in folds]
            units = np.unique(np.concatenate([frame.index for frame in frames]))
            aligned = np.stack([frame.reindex(units).to_numpy().T for frame in frames], axis=1)
            for metric, each in zip(frames[0].columns, aligned, strict=True):
                if not np.isnan(each).all():
                    values.setdefault(metric, {})[method] = each
    if not {"coverage_touched", "coverage_untouched"} <= values.keys():
        # With candidates of one kind alone, its measures would only repeat the overall ones.
        return {metric: each for metric, each in values.items() if not metric.endswith("touched")}
    return values


def nights(folds: Sequence[Fold], values: Values) -> pd.DataFrame:
    """Describe each replayed night. Every method has the same users and candidates."""

    def counts(metric: str) -> np.ndarray:
        return np.asarray((~np.isnan(values[metric]["random"])).sum(axis=1))

    summaries = pd.DataFrame([json.loads(fold.hiding.read_bytes()) for fold in folds])
    times = {name: pd.to_datetime(summaries[name], unit="s") for name in ("midnight", "end")}
    sizes = {"judged_users": counts("ndcg"), "candidates": counts("coverage")}
    untouched = [
        pd.read_parquet(fold.measured["random"] / "items.parquet")["coverage_untouched"].count()
        for fold in folds
    ]
    return pd.DataFrame({"fold": range(len(folds)), **times, **sizes, "untouched": untouched})


def metrics(values: Values) -> pd.DataFrame:
    rows = [
        (method, metric, *estimate(pooled(folds)))
        for metric, methods in values.items()
        for method, folds in methods.items()
    ]
    table = pd.DataFrame(rows, columns=["method", "metric", *Estimate._fields])
    return table.assign(low=table["low"].clip(lower=0))


def by_fold(values: Values) -> pd.DataFrame:
    rows = [
        (method, metric, fold, estimate(units).value)
        for metric, methods in values.items()
        for method, folds in methods.items()
        for fold, units in enumerate(folds)
    ]
    return pd.DataFrame(rows, columns=["method", "metric", "fold", "value"])


def t_tests(values: Values) -> pd.DataFrame:
    rows = [
        (method, other, metric, *paired_t_test(pooled(methods[method] - methods[other]), 0))
        for metric, methods in values.items()
        if metric not in _UNPAIRED
        for method, other in combinations(methods, 2)
    ]
    return _typed(rows, ["method", "other_method", "metric"], TTest._fields)


def worth(learned: Sequence[Mapping[str, Any]]) -> pd.DataFrame:
    """Average over the folds what `blend` found each column and signal to be worth."""
    rows = []
    for kind in ("column", "signal"):
        folds = pd.DataFrame([summary.get(f"{kind}_worth", {}) for summary in learned])
        found = [(kind, name, *estimate(folds[name].to_numpy())) for name in folds]
        rows += sorted(found, key=lambda row: -row[2])
    return _typed(rows, ["kind", "name"], Estimate._fields)


def _typed(rows: Sequence[Any], labels: Sequence[str], numbers: Sequence[str]) -> pd.DataFrame:
    """Make a table whose columns have their types even if it has no rows."""
    types = dict.fromkeys(labels, "str") | dict.fromkeys(numbers, "float64") | {"n": "int64"}
    return pd.DataFrame(rows, columns=[*labels, *numbers]).astype(types)
