"""Run the pipeline's own stages on a part of the log: for a backtest, and for the papers."""

from functools import partial
from pathlib import Path

from firstlight.flows import dag
from firstlight.flows.settings import BacktestSettings, ReproduceSettings, Settings
from firstlight.tasks.cache.stage import spread
from firstlight.tasks.core import store
from firstlight.tasks.core.summary import SUMMARY, read_summary
from firstlight.tasks.evaluation.nights import Night
from firstlight.tasks.evaluation.papers.second import run_second_paper
from firstlight.tasks.evaluation.papers.stages import measure_first_paper, write_papers
from firstlight.tasks.evaluation.plan import Plan
from firstlight.tasks.evaluation.settings import BASELINES
from firstlight.tasks.evaluation.sources import Fold, Trial
from firstlight.tasks.evaluation.stages import (
    compare_methods,
    measure_method,
    plan_nights,
    replay_night,
)
from firstlight.tasks.ingest.stages import hold_out, separate_items


def evaluate_methods(log: Path, items: Path, settings: BacktestSettings) -> Path:
    """Backtest each method on each fold, and return the folder of findings."""
    plan = _plan(log, items, settings)
    notes = plan.notes
    if not plan.nights and settings.candidates == "all":
        # The truth holds hidden items alone, so a known item in a list could only count as a miss.
        settings = settings.model_copy(update={"candidates": "new"})
        notes = [*notes, "Only the hidden items were ranked: --candidates all needs nights."]
    evaluate = partial(_evaluate_fold, log, items, settings, plan.nights)
    folds = spread(evaluate, range(len(plan.nights) or settings.folds))
    return compare_methods(folds, settings, notes)


def repeat_experiments(log: Path, items: Path, settings: ReproduceSettings) -> Path:
    """Run both papers' experiments, and return the folder of findings."""
    protocol = {
        "use_columns": ["genres"],
        "hide_by": "random",
        "hidden_share": 0.2,
        "like_from": 3,
        "candidates": "new",
        "method": "blend",
    }
    settings = settings.model_copy(update=protocol)
    repeats = spread(partial(_first_paper_repeat, log, items, settings), range(settings.repeats))
    return write_papers(log / SUMMARY, repeats, run_second_paper(log, items, settings))


def _plan(log: Path, items: Path, settings: BacktestSettings) -> Plan:
    is_required = settings.hide_by == "nights"
    # Whoever sets the share to hide expects items to be hidden.
    has_share = settings.hidden_share != BacktestSettings.model_fields["hidden_share"].default
    if not is_required and (settings.hide_by != "auto" or has_share):
        return Plan([], [])
    whole_catalogue = settings.candidates == "all"
    planned = plan_nights(log, items, settings, settings.folds, whole_catalogue, is_required)
    return store.load(Plan, planned)


def _evaluate_fold(
    log: Path, items: Path, settings: BacktestSettings, nights: list[Night], fold: int
) -> Fold:
    if nights:
        held = replay_night(log, items, settings, nights[fold])
    else:
        held = hold_out(log, items, settings, fold)
    baselines = [name for name in BASELINES if nights or name != "trending"]
    measured: dict[str, Path] = {}
    learned = None
    for method in dict.fromkeys([*settings.methods, *baselines]):
        chosen = settings.model_copy(update={"method": method})
        fitted, trial = _fit_without_hidden(held, chosen)
        measured[method] = measure_method(trial, dag.rank(fitted, chosen))
        if "column_worth" in read_summary(fitted.sources.model):
            learned = fitted.sources.model / SUMMARY
    return Fold(held / SUMMARY, measured, learned)


def _first_paper_repeat(log: Path, items: Path, settings: ReproduceSettings, repeat: int) -> Path:
    fitted, trial = _fit_without_hidden(hold_out(log, items, settings, repeat), settings)
    return measure_first_paper(trial, fitted.sources, settings)


def _fit_without_hidden(held: Path, settings: Settings) -> tuple[dag.Fitted, Trial]:
    # Audiences and the control arm are no part of what a backtest measures.
    settings = settings.model_copy(update={"eligible_users": None, "control_share": 0})
    split = separate_items(held / "log", held / "items", settings)
    fitted = dag.fit(split, settings)
    candidates = fitted.sources.candidates
    return fitted, Trial(
        held / "truth.parquet", split, candidates, fitted.constraints, fitted.scorer
    )
