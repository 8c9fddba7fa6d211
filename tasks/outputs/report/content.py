"""Gather what the report shows. Every part is bounded, so the page stays under 5 MB."""

from collections.abc import Mapping
from itertools import accumulate
from typing import Any

from duckdb import DuckDBPyConnection
from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup

from firstlight.sql import read_sql
from firstlight.tasks.outputs.report.charts import bar_chart

_SEARCH_BYTES = 3_500_000
_MAX_BARS = 10
_READING_STAGES = ("ingest_interactions", "ingest_catalogue", "separate_items", "encode_items")


def report_content(
    connection: DuckDBPyConnection,
    summaries: Mapping[str, Any],
    stage_seconds: Mapping[str, float],
) -> dict[str, object]:
    def rows(query: str) -> list[dict[str, Any]]:
        return list(connection.sql(query).to_arrow_table().to_pylist())

    connection.execute("create temp table exposure as from new_item_exposure")
    [run] = rows(read_sql("report/totals"))
    bands = {row["band"]: row["items"] for row in rows(read_sql("report/exposure_bands"))}
    seconds = {name.replace("_", " "): round(value, 2) for name, value in stage_seconds.items()}
    return {
        "run": run,
        "read": summaries["separate_items"],
        "notes": [note for name in _READING_STAGES for note in summaries[name]["notes"]],
        **_quality(summaries.get("fit_model", {}), run["method"]),
        "exposure_chart": bar_chart(bands, "New items"),
        "most_shown": rows("from exposure order by list_count desc, item_id limit 7"),
        "new_items": _within_budget(rows(read_sql("report/new_items"))),
        "groups": rows(read_sql("report/groups")),
        "rules": rows(read_sql("report/rules")),
        "outcomes": rows(read_sql("report/outcomes")),
        "lifts": _latest_lifts(rows(read_sql("show/lift"))),
        "changes": rows("from changes where row_count > 0"),
        "columns": rows("from catalogue_columns limit 100"),
        "total_seconds": sum(stage_seconds.values()),
        "stage_chart": bar_chart(_largest(seconds), "Seconds"),
    }


def _quality(findings: Mapping[str, Any], method: str) -> dict[str, object]:
    """Chart what the default method measured on the items that it hid from itself."""
    holdout = {k: v for k, v in (findings.get("holdout") or {}).items() if v is not None}
    shares = {name: round(100 * share) for name, share in findings.get("column_worth", {}).items()}
    keys = {method: "ndcg", "trending": "trending_ndcg", "random order": "random_ndcg"}
    scores = {name: holdout[key] for name, key in keys.items() if key in holdout}
    return {
        "holdout": holdout,
        "gain": _gain(holdout),
        "quality_chart": scores and bar_chart(scores, "NDCG@20, where 1 is perfect", {method}),
        "column_chart": shares and bar_chart(_largest(shares), "Share, in percent"),
    }


def _gain(holdout: Mapping[str, Any]) -> dict[str, str] | None:
    """Word the headline: the gain over trending, which is what a shop would otherwise show."""
    if holdout.get("trending_ndcg"):
        gain = holdout["ndcg"] / holdout["trending_ndcg"] - 1
        return {"figure": f"{gain:+,.0%}", "words": "against trending"}
    if "trending_ndcg" not in holdout and holdout.get("random_ndcg"):
        multiple = holdout["ndcg"] / holdout["random_ndcg"]
        return {
            "figure": f"{multiple:,.1f}\N{MULTIPLICATION SIGN}",
            "words": "random order's score",
        }
    return None


def _latest_lifts(lifts: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Keep the latest experiment, and place its intervals on one scale with zero in the middle."""
    latest = [row for row in lifts if row["experiment"] == lifts[0]["experiment"]]
    keys = ("lift_low", "lift", "lift_high")
    reach = max((abs(row[key] or 0) for row in latest for key in keys), default=0) or 1
    return [
        row | {"positions": [f"{50 + 47 * (row[key] or 0) / reach:.1f}%" for key in keys]}
        for row in latest
    ]


def _largest(values: Mapping[str, float]) -> dict[str, float]:
    return dict(sorted(values.items(), key=lambda pair: (-pair[1], pair[0]))[:_MAX_BARS])


def _within_budget(items: list[dict[str, Any]]) -> list[Markup]:
    """Encode items for the search box until they fill their share of the page."""
    encoded = [htmlsafe_json_dumps(item, separators=(",", ":")) for item in items]
    totals = accumulate(map(len, encoded))
    return [item for item, total in zip(encoded, totals, strict=True) if total <= _SEARCH_BYTES]
