"""The first paper's results, arranged for the page and for the terminal."""

from typing import Any

import pandas as pd

from firstlight.tasks.evaluation.findings import text_table
from firstlight.tasks.evaluation.papers.published import (
    DIVERSITY_TOP,
    FIGURE_NUMBERS,
    NEIGHBOURS,
    PAPER_METHODS,
    TABLE_NUMBERS,
    TOPS,
)
from firstlight.tasks.evaluation.statistics import CONFIDENCE
from firstlight.tasks.outputs.report.charts import line_chart

_READINGS = {"all": "All hidden items ranked", "rated": "Only rated items ranked"}
_BASELINES = ("random", "blend")
_HEADLINES = [
    *((method, size) for method in PAPER_METHODS for size in (min(NEIGHBOURS), max(NEIGHBOURS))),
    *((method, None) for method in _BASELINES),
]


def first_context(metrics: pd.DataFrame, data_set: str | None) -> dict[str, Any]:
    grid = metrics[metrics["experiment"] == "grid"]
    return {
        "sizes": NEIGHBOURS,
        "readings": _READINGS,
        "headline": _headline(grid),
        "claims": _claims(metrics),
        "tables": {
            metric: {top: _table_rows(_select(grid, metric=metric, top=top)) for top in TOPS}
            for metric in ("precision", "recall")
        },
        "table_numbers": TABLE_NUMBERS.get(data_set or "", {}),
        "figure_number": FIGURE_NUMBERS.get(data_set or ""),
        "precision_charts": _charts(grid, "precision", TOPS[0], f"Precision at {TOPS[0]}"),
        "mp_charts": _charts(grid, "mp", DIVERSITY_TOP, "Mean personality (MP)"),
        "mn_charts": _charts(grid, "mn", DIVERSITY_TOP, "Mean novelty (MN)"),
    }


def first_findings(metrics: pd.DataFrame, repeats: int) -> str:
    header, *rows = _headline(metrics[metrics["experiment"] == "grid"])
    return (
        f"Interrelationship mining: precision at {TOPS[0]} and rating error, over {repeats} "
        f"random {'split' if repeats == 1 else 'splits'}.\n\n{text_table(header, rows)}\n\n"
        "report.html has every table and plot of both papers.\n"
    )


def _select(table: pd.DataFrame, **wanted: object) -> pd.DataFrame:
    """Keep the rows that have these values. None asks for any."""
    for column, value in wanted.items():
        if value is not None:
            table = table[table[column].isin([value])]
    return table


def _texts(values: "pd.Series[float]") -> list[str]:
    return [f"{value:.3f}" for value in values.dropna()] or [""]


def _headline(grid: pd.DataFrame) -> list[list[str]]:
    rows = [["Method", "Paper", *_READINGS.values(), "MAE", "MAE of user's mean"]]
    for method, size in _HEADLINES:
        own = _select(grid, method=method, neighbours=size)
        precision = _select(own, metric="precision", top=TOPS[0])
        cells = [
            precision["published"],
            *(_select(precision, ranked=ranked)["value"] for ranked in _READINGS),
            *(_select(own, metric=metric)["value"] for metric in ("mae", "mae_of_mean")),
        ]
        rows.append([f"{method}, L={size}" if size else method, *(_texts(x)[0] for x in cells)])
    return rows


def _claims(metrics: pd.DataFrame) -> list[dict[str, Any]]:
    """Count the cells in which IM-IBCF is significantly above and below IBCF."""
    rows = []
    for metric in ("precision", "recall", "mp", "mn"):
        for ranked, reading in _READINGS.items():
            tests = _select(metrics, experiment="t_test", metric=metric, ranked=ranked)
            clear = tests.loc[tests["p_value"] < 1 - CONFIDENCE, "value"]
            rows.append(
                {
                    "metric": metric,
                    "reading": reading,
                    "cells": len(tests),
                    "higher": (clear > 0).sum(),
                    "lower": (clear < 0).sum(),
                    "difference": tests["value"].mean(),
                }
            )
    return rows


def _table_rows(cells: pd.DataFrame) -> list[dict[str, Any]]:
    """Lay out one list length: the paper's rows, then ours with the baselines beside them."""
    rows = []
    for method in PAPER_METHODS:
        published = _select(cells, method=method, ranked="all")["published"]
        if published.notna().any():
            rows.append({"source": "Paper", "method": method, "cells": _texts(published)})
    for ranked, reading in _READINGS.items():
        ours = _select(cells, ranked=ranked)
        for method in PAPER_METHODS:
            shown = pd.concat(_select(ours, method=each) for each in (method, *_BASELINES))
            rows.append({"source": reading, "method": method, "cells": _texts(shown["value"])})
    return rows


def _charts(grid: pd.DataFrame, metric: str, top: int, title: str) -> dict[str, str]:
    """Plot a measure against the neighbourhood size, once for each reading."""
    charts: dict[str, str] = {}
    for ranked, reading in _READINGS.items():
        cells = _select(grid, metric=metric, top=top, ranked=ranked)
        lines: dict[str, pd.Series[float]] = {
            method: _select(cells, method=method)["value"] for method in PAPER_METHODS
        }
        for method in _BASELINES:
            lines[method] = _select(cells, method=method)["value"].repeat(len(NEIGHBOURS))
        lines["paper"] = _select(cells, method="im-ibcf")["published"].dropna()
        series = {
            name: list(zip(map(float, NEIGHBOURS), values, strict=True))
            for name, values in lines.items()
            if len(values)
        }
        charts[reading] = line_chart(series, "Neighbours (L)", title)
    return charts
