"""Add what the database says about the past: outcomes, changes and the experiment's totals."""

from pathlib import Path

from duckdb import DuckDBPyConnection

from firstlight.sql import literal, read_sql, scan_parquet
from firstlight.tasks.outputs.tables.sources import ExportSources


def add_earlier_runs(connection: DuckDBPyConnection, sources: ExportSources) -> None:
    """Count the hits on each earlier run's lists and audiences, and keep the last one's rows."""
    for table, runs in ("hits", sources.past_lists), ("audience_hits", sources.past_audiences):
        # Runs go by their manifests' ids, since the first release wrote none in its rows.
        offered = " union all ".join(
            f"select {number} as run, user_id, rank, item_id from {scan_parquet(path)}"
            for number, path in enumerate(runs.values(), 1)
        )
        run_ids = ", ".join(map(literal, runs))
        if runs:
            connection.execute(
                read_sql("export/outcomes", table=table, offered=offered, run_ids=run_ids)
            )
    if sources.past_lists and sources.previous_groups:
        lists = scan_parquet([*sources.past_lists.values()][-1])
        groups = scan_parquet(sources.previous_groups)
        connection.execute(read_sql("export/previous", lists=lists, groups=groups))


def add_changes(connection: DuckDBPyConnection, sources: ExportSources) -> None:
    """Count what has changed since the last run. This needs the results and the views."""
    if sources.past_lists and sources.previous_groups:
        connection.execute(read_sql("export/changes", run_id=literal([*sources.past_lists][-1])))


def add_experiment(connection: DuckDBPyConnection, record: Path | None) -> None:
    connection.execute(read_sql("export/experiment"))
    if record:
        experiments, totals = (
            scan_parquet(record / f"{n}.parquet") for n in ("experiments", "totals")
        )
        connection.execute(
            f"insert into internal.experiments by name select * exclude (seed) from {experiments};"
            f"insert into experiment_users by name from {totals}"
        )
