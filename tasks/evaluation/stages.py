"""The stages that replay nights for a backtest, and that judge it."""

import json
from dataclasses import asdict
from pathlib import Path

from firstlight.tasks.cache.stage import stage
from firstlight.tasks.core import store
from firstlight.tasks.core.errors import InputError
from firstlight.tasks.core.summary import Summary, write_summary
from firstlight.tasks.evaluation import comparison
from firstlight.tasks.evaluation.findings import findings
from firstlight.tasks.evaluation.judge import Judge
from firstlight.tasks.evaluation.nights import Night, Timeline
from firstlight.tasks.evaluation.plan import choose_nights
from firstlight.tasks.evaluation.sources import Fold, Trial
from firstlight.tasks.ingest.records import Items, Log
from firstlight.tasks.ingest.separation import survey_items
from firstlight.tasks.ingest.settings import SeparationSettings
from firstlight.tasks.ranking.records import Audiences, Lists
from firstlight.tasks.ranking.settings import RankingSettings


@stage
def plan_nights(
    out: Path,
    log: Path,
    items: Path,
    settings: SeparationSettings,
    n_nights: int,
    whole_catalogue: bool,
    is_required: bool,
) -> None:
    """Write the `Plan` of the nights to replay."""
    timeline = _timeline(log, items, settings)
    plan = choose_nights(
        timeline, n_nights, whole_catalogue=whole_catalogue, is_required=is_required
    )
    store.save(plan, out)


@stage
def replay_night(
    out: Path, log: Path, items: Path, settings: SeparationSettings, night: Night
) -> None:
    """Write the inputs as they stood at a midnight, and what users really did next."""
    fold = _timeline(log, items, settings).fold(night)
    store.save(fold, out)
    counts = {"hidden_interactions": fold.truth.num_rows}
    Summary(counts, details={"hidden_by": fold.hidden_by, **asdict(night)}).write(out)


@stage
def measure_method(out: Path, trial: Trial, ranked: Path) -> None:
    """Measure one method's lists, ratings and audiences, for each user and each candidate."""
    judge = Judge.of(trial)
    if not judge.truth.is_like.any():
        raise InputError(
            "The backtest has nothing to judge: no user with other interactions liked an "
            "item that may be listed. Raise --hidden-share, lower --folds, try --hide-by random, "
            "or loosen --eligible."
        )
    lists = store.load(Lists, ranked / "lists").candidates
    audiences = store.load(Audiences, ranked / "audiences").user_rows
    judge.by_user(lists).to_parquet(out / "users.parquet")
    judge.by_item(lists, audiences).to_parquet(out / "items.parquet")


@stage
def compare_methods(
    out: Path, folds: list[Fold], settings: RankingSettings, notes: list[str]
) -> None:
    """Join the folds into measures, t-tests, and the worth of each column and signal."""
    values = comparison.read_values(folds)
    learned = [json.loads(fold.learned.read_bytes()) for fold in folds if fold.learned]
    tables = {
        "metrics": comparison.metrics(values).assign(top=settings.top),
        "folds": comparison.by_fold(values),
        "t_tests": comparison.t_tests(values),
        "worth": comparison.worth(learned),
    }
    hidden_by = json.loads(folds[0].hiding.read_bytes())["hidden_by"]
    if hidden_by == "nights":
        tables["nights"] = comparison.nights(folds, values)
    for name, table in tables.items():
        table.to_parquet(out / f"{name}.parquet", index=False)
    text = findings(tables, hidden_by, settings, notes)
    (out / "summary.txt").write_text(text, encoding="utf-8")
    write_summary(out, {"folds": len(folds)})


def _timeline(log: Path, items: Path, settings: SeparationSettings) -> Timeline:
    events, catalogue = store.load(Log, log), store.load(Items, items)
    return Timeline(events, catalogue, survey_items(events, catalogue, settings), settings)
