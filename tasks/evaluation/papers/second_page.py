"""The second paper's results, arranged for the page."""

from typing import Any

import pandas as pd

from firstlight.tasks.evaluation.statistics import CONFIDENCE
from firstlight.tasks.outputs.report.charts import bar_chart, line_chart

_TITLES = {
    "rank_score": "Rank score",
    "mae": "MAE",
    "predicted_share": "Share of ratings predicted",
}


def second_context(metrics: pd.DataFrame) -> dict[str, Any]:
    def of(experiment: str) -> pd.DataFrame:
        return metrics[metrics["experiment"] == experiment]

    thresholds, coefficients = (
        _by_setting(of(name), name) for name in ("threshold", "coefficient")
    )
    context: dict[str, Any] = {
        "thresholds": thresholds,
        "coefficients": coefficients,
        "groups_chart": bar_chart(
            {f"T = {value}": row["groups"] for value, row in thresholds.items()}, "Groups"
        ),
        "f_chart": bar_chart(
            {value: row["f_measure"] for value, row in coefficients.items()}, "F-measure"
        ),
        "by_size": [],
    }
    if of("training_items").empty:  # no training size is smaller than the catalogue
        return context
    most = metrics["training_items"].max()
    bands = of("user_ratings")
    tests = of("t_test").assign(is_clear=lambda rows: rows["p_value"] < 1 - CONFIDENCE)
    return context | {
        "by_size": _panels(of("training_items"), "training_items", "Training items"),
        "most_training_items": most,
        "by_band": _panels(
            bands[bands["training_items"] == most],
            "user_ratings_from",
            "Ratings, from",
        ),
        "tests": {
            _TITLES[str(metric)]: rows.to_dict("records")
            for metric, rows in tests.groupby("metric", sort=False)
        },
    }


def _by_setting(rows: pd.DataFrame, setting: str) -> dict[Any, Any]:
    return rows.pivot_table("value", setting, "metric", sort=False).to_dict("index")


def _panels(rows: pd.DataFrame, grid: str, grid_title: str) -> list[dict[str, Any]]:
    """Give each measure a table and a plot of the methods along the grid."""
    panels = []
    for metric, own in rows.groupby("metric", sort=False):
        table = own.pivot_table("value", "method", grid, sort=False)
        series: dict[Any, Any] = {name: [*row.dropna().items()] for name, row in table.iterrows()}
        title = _TITLES[str(metric)]
        chart = line_chart(series, grid_title, title)
        panels.append({"title": title, "grid_title": grid_title, "table": table, "chart": chart})
    return panels
