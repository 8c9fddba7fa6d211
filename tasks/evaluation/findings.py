"""A backtest's findings as plain text."""

from collections.abc import Mapping, Sequence

import pandas as pd

from firstlight.tasks.evaluation.statistics import CONFIDENCE
from firstlight.tasks.ranking.settings import RankingSettings

_MOST_WORTHS = 12
_WORTH_HEADERS = {
    "column": ["Column", "Share of what blend explains"],
    "signal": ["Signal", "NDCG that blend loses without it"],
}


def findings(tables: Mapping[str, pd.DataFrame], hidden_by: str, settings: RankingSettings) -> str:
    metrics = tables["metrics"]
    ndcg = metrics[metrics["metric"] == "ndcg"].sort_values("value", ascending=False, kind="stable")
    methods, n_folds = list(ndcg["method"]), tables["folds"]["fold"].nunique()
    n_hidden = metrics.loc[metrics["metric"] == "coverage", "n"].max()
    cells = {
        (metric, method): _with_margin(value, high, largest=own["value"].max())
        for metric, own in metrics.groupby("metric")
        for method, value, high in own[["method", "value", "high"]].to_numpy()
    }
    rows = [
        [metric, *(cells.get((metric, method), "") for method in methods)]
        for metric in metrics["metric"].unique()
    ]
    parts = [
        f"Backtest of {n_folds} {'fold' if n_folds == 1 else 'folds'}, with {n_hidden:,} items "
        f"hidden {'by time' if hidden_by == 'time' else 'at random'}.\n"
        f"Lists of {settings.top:,} for {ndcg['n'].max():,} users, audiences of "
        f"{settings.audience_size:,}, and {CONFIDENCE:.0%} intervals.",
        text_table(["Measure", *methods], rows),
    ]
    if len(methods) > 1:
        parts.append(_verdict(tables["t_tests"], *methods[:2]))
    for kind, worth in tables["worth"].groupby("kind"):
        best = worth.head(_MOST_WORTHS)
        rows = [[name, f"{value:.3f}"] for name, value in best[["name", "value"]].to_numpy()]
        parts.append(text_table(_WORTH_HEADERS[str(kind)], rows))
    return "\n\n".join(parts) + "\n"


def text_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in (header, *rows))


def _with_margin(value: float, high: float, largest: float) -> str:
    digits = 4 if largest < 0.1 else 3 if largest < 5 else 1
    return f"{value:.{digits}f}" + ("" if pd.isna(high) else f" ±{high - value:.{digits}f}")


def _verdict(tests: pd.DataFrame, best: str, second: str) -> str:
    pair = tests["method"].isin([best, second]) & tests["other_method"].isin([best, second])
    p_value = tests.loc[pair & (tests["metric"] == "ndcg"), "p_value"].item()
    if pd.isna(p_value):
        return f"{best} has the highest NDCG, but there are too few users to test its lead."
    lead = "is more than chance explains" if p_value < 1 - CONFIDENCE else "could be chance"
    shown = "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"
    return f"{best} has the highest NDCG. Its lead over {second} {lead} (paired t-test, {shown})."
