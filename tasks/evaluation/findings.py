"""A backtest's findings as plain text."""

from collections.abc import Mapping, Sequence
from textwrap import fill

import pandas as pd

from firstlight.tasks.evaluation.statistics import CONFIDENCE
from firstlight.tasks.ranking.settings import RankingSettings

_MOST_WORTHS = 12
_LINE_WIDTH = 100
_USUAL_CHOICES = ("trending", "content")
_ROOMY_LISTS = (
    "A list has room for every candidate, so precision, recall and coverage say little. "
    "Go by NDCG, or lower --top."
)
_WORTH_HEADERS = {
    "column": ["Column", "Share of what blend explains"],
    "signal": ["Signal", "NDCG that blend loses without it"],
}


def findings(
    tables: Mapping[str, pd.DataFrame],
    hidden_by: str,
    settings: RankingSettings,
    notes: Sequence[str],
) -> str:
    metrics = tables["metrics"]
    ndcg = metrics[metrics["metric"] == "ndcg"].sort_values("value", ascending=False, kind="stable")
    methods = list(ndcg["method"])
    cells = {
        (metric, method): _with_margin(value, high, largest=own["value"].max())
        for metric, own in metrics.groupby("metric")
        for method, value, high in own[["method", "value", "high"]].to_numpy()
    }
    rows = [
        [metric, *(cells.get((metric, method), "") for method in methods)]
        for metric in metrics["metric"].unique()
    ]
    if hidden_by == "nights" and tables["nights"]["candidates"].max() <= settings.top:
        notes = [*notes, _ROOMY_LISTS]
    parts = [
        "\n".join(
            [
                _protocol(tables, hidden_by),
                *(fill(note, _LINE_WIDTH, break_on_hyphens=False) for note in notes),
            ]
        ),
        *([_nights(tables["nights"])] if hidden_by == "nights" else []),
        f"Lists of {settings.top:,} for {ndcg['n'].max():,} users, audiences of "
        f"{settings.audience_size:,}, and {CONFIDENCE:.0%} intervals.",
        text_table(["Measure", *methods], rows),
    ]
    parts.append(_verdict(tables["t_tests"], ndcg.set_index("method")["value"]))
    for kind, worth in tables["worth"].groupby("kind"):
        best = worth.head(_MOST_WORTHS)
        rows = [[name, f"{value:z.3f}"] for name, value in best[["name", "value"]].to_numpy()]
        parts.append(text_table(_WORTH_HEADERS[str(kind)], rows))
    return "\n\n".join(parts) + "\n"


def text_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in (header, *rows))


def _with_margin(value: float, high: float, largest: float) -> str:
    digits = 4 if largest < 0.1 else 3 if largest < 5 else 1
    return f"{value:.{digits}f}" + ("" if pd.isna(high) else f" ±{high - value:.{digits}f}")


def _protocol(tables: Mapping[str, pd.DataFrame], hidden_by: str) -> str:
    n_folds = tables["folds"]["fold"].nunique()
    if hidden_by == "nights":
        night = tables["nights"].iloc[0]
        days = _counted((night["end"] - night["midnight"]).days, "day")
        return f"Backtest of {_counted(n_folds, 'past night')}, judged on the next {days}."
    n_hidden = tables["metrics"].query("metric == 'coverage'")["n"].max()
    return (
        f"Backtest of {_counted(n_folds, 'fold')}, with {_counted(n_hidden, 'item')} "
        f"hidden {'by time' if hidden_by == 'time' else 'at random'}."
    )


def _nights(nights: pd.DataFrame) -> str:
    sizes = nights[["judged_users", "candidates", "untouched"]].to_numpy()
    rows = [
        [f"{midnight:%Y-%m-%d}", *(f"{size:,}" for size in own)]
        for midnight, own in zip(nights["midnight"], sizes, strict=True)
    ]
    return text_table(["Midnight (UTC)", "Judged users", "Candidates", "Untouched"], rows[::-1])


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _verdict(tests: pd.DataFrame, ndcg: pd.Series) -> str:
    """Set the best method, which comes first, against the next and the usual choices."""
    best, second = ndcg.index[:2]
    lines = [f"{best} has the highest NDCG."]
    for other in ndcg.index[1:]:
        if other == second or other in _USUAL_CHOICES:
            gain = f" of {ndcg[best] / ndcg[other] - 1:.0%}" if ndcg[other] else ""
            lines.append(f"Its lead{gain} over {other} {_significance(tests, [best, other])}.")
    return "\n".join(lines)


def _significance(tests: pd.DataFrame, methods: list[str]) -> str:
    pair = tests["method"].isin(methods) & tests["other_method"].isin(methods)
    p_value = tests.loc[pair & (tests["metric"] == "ndcg"), "p_value"].item()
    if pd.isna(p_value):
        return "rests on too few users to test"
    lead = "is more than chance explains" if p_value < 1 - CONFIDENCE else "could be chance"
    shown = "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"
    return f"{lead} (paired t-test, {shown})"
