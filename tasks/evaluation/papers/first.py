"""The experiments of the interrelationship mining paper (section 4), under two readings.

The paper does not say which items are ranked: `all` ranks every hidden item for each user, and
`rated` only those that the user rated.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from firstlight.tasks.core.resources import in_parallel
from firstlight.tasks.evaluation import measures
from firstlight.tasks.evaluation.judge import Judge
from firstlight.tasks.evaluation.papers.published import (
    DIVERSITY_TOP,
    NEIGHBOURS,
    PAPER_METHODS,
    TOPS,
    published_values,
)
from firstlight.tasks.evaluation.statistics import Estimate, TTest, estimate, paired_t_test
from firstlight.tasks.evaluation.truth import predicted_scores
from firstlight.tasks.features.records import Features
from firstlight.tasks.models.base import Scorer
from firstlight.tasks.models.ibcf import IbcfScorer
from firstlight.tasks.models.inputs import Today
from firstlight.tasks.models.registry import METHODS
from firstlight.tasks.ranking.ranker import Ranker
from firstlight.tasks.ranking.records import Constraints
from firstlight.tasks.similarity.nearest import nearest_known

# A method, and its neighbourhood size if it has one.
Variant = tuple[str, int | None]

_GRID = ["method", "neighbours", "metric", "ranked", "top"]
_GRID_TYPES = {"neighbours": "Int64", "top": "Int64"}


def neighbourhood_scorers(hidden: Features, today: Today) -> dict[Variant, Scorer]:
    """Make both methods at every size, from one search each."""
    known = today.known.features
    values = known.binary_values()
    scorers: dict[Variant, Scorer] = {}
    for method in PAPER_METHODS:
        found = nearest_known(
            hidden.owned(values),
            known.owned(values),
            max(NEIGHBOURS),
            interrelated=METHODS[method].interrelated,
        ).renumbered(today.rows_of_known)
        for size in NEIGHBOURS:
            scorers[method, size] = IbcfScorer.over(found.nearest(size), today.catalogue.n_items)
    return scorers


def measure_grid(
    judge: Judge, constraints: Constraints, scorers: dict[Variant, Scorer]
) -> pd.DataFrame:
    """Return one split's value for each cell of the grid."""

    def measure(variant: Variant) -> list[tuple[object, ...]]:
        cells = _cells(replace(judge, scorer=scorers[variant]), constraints)
        return [(*variant, *cell, estimate(values).value) for *cell, values in cells]

    rows = [row for rows in in_parallel(measure, scorers) for row in rows]
    return pd.DataFrame(rows, columns=[*_GRID, "value"]).astype(_GRID_TYPES)


def over_repeats(repeats: Sequence[pd.DataFrame], data_set: str | None) -> pd.DataFrame:
    """Average the splits, add the paper's figures, and test IM-IBCF against IBCF in each cell."""
    grid = repeats[0][_GRID]
    values = np.column_stack([repeat["value"] for repeat in repeats])
    published = published_values(data_set)
    cells = grid[["method", "metric", "neighbours", "top"]].itertuples(index=False, name=None)
    means = grid.join(pd.DataFrame(map(estimate, values), columns=Estimate._fields)).assign(
        experiment="grid", published=[published.get(cell, np.nan) for cell in cells]
    )

    ours, plain = ((grid["method"] == method).to_numpy() for method in PAPER_METHODS)
    found = pd.DataFrame(map(paired_t_test, values[ours], values[plain]), columns=TTest._fields)
    tests = grid[ours].reset_index(drop=True).join(found.rename(columns={"difference": "value"}))
    tests = tests.assign(experiment="t_test", other_method=PAPER_METHODS[1])
    return pd.concat([means, tests], ignore_index=True).dropna(subset="value")


def _cells(
    judge: Judge, constraints: Constraints
) -> Iterator[tuple[str, str | None, int | None, np.ndarray]]:
    """Yield each measure's name, reading and list length, with its value for each user."""
    scorer, history, truth = judge.scorer, judge.history, judge.truth
    scores = predicted_scores(scorer, history, truth)
    readings = {
        "all": Ranker(scorer, history, constraints)
        .rank(DIVERSITY_TOP, audience_size=1)[0]
        .candidates,
        "rated": measures.lists_among_rated(scores, truth, DIVERSITY_TOP),
    }
    for ranked, lists in readings.items():
        for top in TOPS:
            yield "precision", ranked, top, measures.precision_of_listed(lists[:, :top], truth)
            yield "recall", ranked, top, measures.recall(lists[:, :top], truth)
        for measure in (measures.mp, measures.mn):
            yield measure.__name__, ranked, DIVERSITY_TOP, measure(lists, truth)
    for name, values in judge.rating_errors().items():
        yield name, None, None, values
