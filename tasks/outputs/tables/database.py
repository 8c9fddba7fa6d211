"""Fill the analysts' database. It holds tables and no paths, so that it works anywhere alone."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from duckdb import DuckDBPyConnection

from firstlight.sql import literal, read_sql, scan_parquet
from firstlight.tasks.core import store
from firstlight.tasks.core.dataset import Catalogue, Interactions
from firstlight.tasks.core.resources import database
from firstlight.tasks.features.records import Features
from firstlight.tasks.outputs.tables import FORMAT_VERSION
from firstlight.tasks.outputs.tables.files import RESULT_TABLES, read_parquet
from firstlight.tasks.outputs.tables.settings import ExportSettings
from firstlight.tasks.outputs.tables.sources import ExportSources
from firstlight.tasks.ranking.arms import arm_names
from firstlight.tasks.ranking.records import Constraints, Eligibility

_VIEWS = (
    "inputs",
    "lists",
    "groups",
    "interrelated",
    "changes",
    "outcomes",
    "lift",
    "quality",
    "contents",
)
CHECKS = (
    "repeated_pairs",
    "broken_ranks",
    "invalid_values",
    "ineligible_items",
    "seen_pairs",
    "repeated_products",
    "never_shown_pairs",
    "exceeded_caps",
    "underexposed_items",
    "unreleased_items",
    "ineligible_users",
    "overmailed_users",
    "mixed_arms",
    "ungrouped_items",
)


@contextmanager
def writing_to(path: Path) -> Iterator[DuckDBPyConnection]:
    """Open a database file in the format that DuckDB 1.0 reads, for one transaction."""
    with database(path.parent) as connection:
        connection.execute(read_sql("export/attach", path=literal(path)))
        connection.begin()
        yield connection
        connection.commit()
        # Closing would do this too, but would keep quiet about a full disk.
        connection.execute("checkpoint")


def add_history(connection: DuckDBPyConnection, history: Interactions) -> None:
    _run(connection, "history")
    _add_interactions(connection, history)


def add_inputs(connection: DuckDBPyConnection, sources: ExportSources) -> None:
    """Add the users, the items with their attributes, and the new items' early interactions."""
    catalogue = store.load(Catalogue, sources.split / "catalogue")
    features = store.load(Features, sources.features)
    # Known items come first, because the stored history already calls them by their known rows.
    is_known = catalogue.known_rows >= 0
    codes = np.where(is_known, catalogue.known_rows, is_known.sum() + np.cumsum(~is_known) - 1)
    eligibility = store.load(Eligibility, sources.chosen)
    constraints = store.load(Constraints, sources.constraints)
    cap_keys, is_released = np.full(len(codes), -1), np.ones(len(codes), bool)
    first_keys = constraints.cap_keys[:, 0] if len(constraints.caps) else None
    rows = eligibility.candidates
    cap_keys[rows] = np.arange(len(rows)) if first_keys is None else first_keys
    is_released[rows] = eligibility.is_released
    facts = {
        "is_new": catalogue.is_new,
        "is_known": is_known,
        "has_evidence": (np.diff(features.counts.indptr) > 0) | features.vectors.any(axis=1),
        "item_code": codes,
        "cap_key": pa.array(cap_keys, mask=cap_keys < 0),
        "is_released": is_released,
    }
    values = features.binary_values()
    item_rows, attribute_codes = features.owned(values).tocoo().coords
    _run(
        connection,
        "inputs",
        new_users=_users(sources.split, catalogue.early)
        .append_column("is_eligible", [eligibility.is_eligible_user])
        .append_column("arm", arm_names(constraints.is_control)),
        new_caps=_caps(constraints, codes[rows]),
        new_items=pa.table(
            {"product_id": pa.nulls(len(codes), pa.string())}
            | dict(zip(catalogue.items.column_names, catalogue.items, strict=True))
            | facts
        ),
        new_catalogue=sources.split / "catalogue.parquet",
        new_attributes=features.values.take(values).append_column("code", [np.arange(len(values))]),
        new_ownership=pa.table({"item_code": codes[item_rows], "attribute_code": attribute_codes}),
    )
    if sources.newcomers:
        _run(connection, "newcomers", new_newcomers=sources.newcomers / "users.parquet")
    early = catalogue.early
    _add_interactions(connection, replace(early, item_rows=codes[early.item_rows]))


def add_results(connection: DuckDBPyConnection, sources: ExportSources, files: Path) -> None:
    for name in RESULT_TABLES:
        rows = scan_parquet(files / f"{name}.parquet")
        columns = "columns(lambda name: name != 'run_id')"
        connection.execute(f"create table {name} as select {columns} from {rows}")
    assigned = read_parquet(sources.placed / "user_groups.parquet")
    lasting_ids = np.load(sources.numbered / "group_ids.npy")[assigned["group_id"].to_numpy()]
    _run(
        connection,
        "results",
        new_user_groups=assigned.append_column("lasting_id", [lasting_ids]),
        new_never_show=sources.chosen / "bans.parquet",
    )


def add_run(
    connection: DuckDBPyConnection,
    sources: ExportSources,
    summaries: Mapping[str, Any],
    settings: ExportSettings,
) -> None:
    """Record the settings that shaped the lists, and what each stage counted and noted."""
    connection.execute(read_sql("export/run"))
    shown = ("method", "top", "audience_size", "candidates", "eligible")
    connection.execute(
        "insert into run_info values (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        [
            FORMAT_VERSION,
            *(getattr(settings, name) for name in shown),
            ", ".join(settings.cap_by) or None,
            settings.min_exposure,
            settings.cap if settings.cap_by else None,
            settings.eligible_users,
            settings.max_audiences,
            settings.control_share,
        ],
    )
    connection.execute("alter table run_info add column run_id varchar")  # Filled at publication.
    connection.execute(
        f"insert into rejects by name from {scan_parquet(sources.log / 'rejects.parquet')};"
        f"insert into rejects by name from {scan_parquet(sources.items / 'rejects.parquet')}"
    )
    findings: list[dict[str, object]] = []
    for name, summary in sorted(summaries.items()):
        counts = summary.get("counts", {})
        findings += [{"stage": name, "measure": key, "value": counts[key]} for key in counts]
        findings += [{"stage": name, "note": note} for note in summary.get("notes", [])]
    split = summaries["separate_items"]
    columns = [{"column_name": name, "kind": kind} for name, kind in split["kinds"].items()]
    columns += [{"column_name": name, "left_out": why} for name, why in split["left_out"].items()]
    text = pa.string()
    _run(
        connection,
        "findings",
        new_findings=pa.Table.from_pylist(
            findings, pa.schema({"stage": text, "measure": text, "value": "double", "note": text})
        ),
        new_columns=pa.Table.from_pylist(
            columns, pa.schema({"column_name": text, "kind": text, "left_out": text})
        ),
    )


def add_views(connection: DuckDBPyConnection) -> None:
    for name in _VIEWS:
        connection.execute(read_sql(f"views/{name}"))


def add_checks(connection: DuckDBPyConnection) -> dict[str, int]:
    """Run the output checks, store what they found, and return each one's offending rows."""
    for name in CHECKS:
        offenders = read_sql(f"checks/{name}")
        connection.execute(f"insert into checks select '{name}', count(*) from ({offenders})")
    return dict(connection.execute("from checks").fetchall())


def _users(split: Path, early: Interactions) -> pa.Table:
    parts = store.load(Interactions, split / "history"), early
    return pa.table(
        {
            "user_id": read_parquet(split / "users.parquet")["user_id"],
            "interaction_count": sum(np.diff(part.indptr) for part in parts),
            "like_count": sum(np.diff(part.likes().indptr) for part in parts),
            "user_code": np.arange(early.n_users, dtype=np.int32),
        }
    )


def _caps(constraints: Constraints, item_codes: np.ndarray) -> pa.Table:
    positions, cap_numbers = np.indices(constraints.cap_keys.shape).reshape(2, -1)
    return pa.table(
        {
            "item_code": item_codes[positions],
            "cap_number": cap_numbers + 1,
            "cap_key": constraints.cap_keys.ravel(),
            "cap": constraints.caps[cap_numbers],
        }
    )


def _add_interactions(connection: DuckDBPyConnection, pairs: Interactions) -> None:
    has_repeats = np.any(pairs.first_times != pairs.last_times)
    columns = {
        "user_code": pairs.user_rows(),
        "item_code": pairs.item_rows,
        "is_like": pairs.is_like,
        "rating": None if pairs.ratings is None else pa.array(pairs.ratings, from_pandas=True),
        "count": pairs.counts,
        "first_time": pairs.first_times,
        "last_time": pairs.last_times if has_repeats else None,
    }
    table = pa.table({name: column for name, column in columns.items() if column is not None})
    connection.register("new_pairs", table)
    connection.execute("insert into internal.pairs by name from new_pairs")


def _run(connection: DuckDBPyConnection, script: str, **inputs: pa.Table | Path) -> None:
    """Run a script of sql/export, which reads these tables and Parquet files by name."""
    for name, source in inputs.items():
        if isinstance(source, Path):
            connection.execute(f"create temp view {name} as from {scan_parquet(source)}")
        else:
            connection.register(name, source)
    connection.execute(read_sql(f"export/{script}"))
