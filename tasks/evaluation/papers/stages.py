"""The stages of the first paper's experiments, and of the page that shows both papers."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from firstlight.tasks.cache.stage import stage
from firstlight.tasks.core import store
from firstlight.tasks.core.settings import Seeded
from firstlight.tasks.evaluation.judge import Judge
from firstlight.tasks.evaluation.papers.first import (
    measure_grid,
    neighbourhood_scorers,
    over_repeats,
)
from firstlight.tasks.evaluation.papers.first_page import first_context, first_findings
from firstlight.tasks.evaluation.papers.published import DATA_SETS
from firstlight.tasks.evaluation.papers.second_page import second_context
from firstlight.tasks.evaluation.sources import Trial
from firstlight.tasks.models.random import RandomScorer
from firstlight.tasks.models.sources import Sources
from firstlight.tasks.outputs.report.page import render_page
from firstlight.tasks.ranking.records import Constraints


@stage
def measure_first_paper(out: Path, blend: Trial, sources: Sources, settings: Seeded) -> None:
    """Measure the first paper's whole grid on one split, beside `blend` and `random`."""
    judge = Judge.of(blend)
    today = sources.today()
    hidden = today.catalogue.features.of_items(np.load(sources.candidates))
    scorers = neighbourhood_scorers(hidden, today)
    scorers["random", None] = RandomScorer.of(judge.item_ids, settings.seed)
    scorers["blend", None] = judge.scorer
    measure_grid(judge, store.load(Constraints, blend.constraints), scorers).to_parquet(
        out / "grid.parquet"
    )


@stage
def write_papers(out: Path, log_summary: Path, repeats: list[Path], second: Path) -> None:
    """Write both papers' measures as one table, one page and a short summary."""
    n_ratings = json.loads(log_summary.read_bytes())["counts"]["rows"]
    data_set = DATA_SETS.get(n_ratings)
    first = over_repeats([pd.read_parquet(each / "grid.parquet") for each in repeats], data_set)
    grouping = pd.read_parquet(second / "metrics.parquet")
    metrics = pd.concat([first.assign(paper="im-ibcf"), grouping.assign(paper="cgaim")])
    leading = ["paper", "experiment", "method", "metric", "value", "low", "high"]
    metrics = metrics[[*leading, *metrics.columns.drop(leading)]]
    metrics.to_parquet(out / "metrics.parquet", index=False)

    page = render_page(
        Path(__file__).with_name("papers.html.jinja"),
        data_set=data_set,
        n_ratings=n_ratings,
        repeats=len(repeats),
        first=first_context(first, data_set),
        second=second_context(grouping),
    )
    (out / "report.html").write_text(page, encoding="utf-8")
    (out / "summary.txt").write_text(first_findings(first, len(repeats)), encoding="utf-8")
