"""The stages that judge a backtest."""

import json
from pathlib import Path

from firstlight.tasks.cache.stage import stage
from firstlight.tasks.core import store
from firstlight.tasks.core.errors import InputError
from firstlight.tasks.core.summary import write_summary
from firstlight.tasks.evaluation import comparison
from firstlight.tasks.evaluation.findings import findings
from firstlight.tasks.evaluation.judge import Judge
from firstlight.tasks.evaluation.sources import Fold, Trial
from firstlight.tasks.ranking.records import Audiences, Lists
from firstlight.tasks.ranking.settings import RankingSettings


@stage
def measure_method(out: Path, trial: Trial, ranked: Path) -> None:
    """Measure one method's lists, ratings and audiences, for each user and each hidden item."""
    judge = Judge.of(trial)
    if not judge.truth.is_like.any():
        raise InputError(
            "The backtest has nothing to judge: no user with other interactions liked a hidden "
            "item that may be listed. Raise --hidden-share, lower --folds, try --hide-by random, "
            "or loosen --eligible."
        )
    lists = store.load(Lists, ranked / "lists").candidates
    audiences = store.load(Audiences, ranked / "audiences").user_rows
    judge.by_user(lists).to_parquet(out / "users.parquet")
    judge.by_item(lists, audiences).to_parquet(out / "items.parquet")


@stage
def compare_methods(out: Path, folds: list[Fold], settings: RankingSettings) -> None:
    """Join the folds into measures, t-tests, and the worth of each column and signal."""
    values = comparison.read_values(folds)
    learned = [json.loads(fold.learned.read_bytes()) for fold in folds if fold.learned]
    tables = {
        "metrics": comparison.metrics(values).assign(top=settings.top),
        "folds": comparison.by_fold(values),
        "t_tests": comparison.t_tests(values),
        "worth": comparison.worth(learned),
    }
    for name, table in tables.items():
        table.to_parquet(out / f"{name}.parquet", index=False)
    hidden_by = json.loads(folds[0].hiding.read_bytes())["hidden_by"]
    (out / "summary.txt").write_text(findings(tables, hidden_by, settings), encoding="utf-8")
    write_summary(out, {"folds": len(folds)})
