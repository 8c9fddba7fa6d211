"""Add what the database says about the past: outcomes, changes and the experiment's totals."""

from pathlib import Path

from duckdb import DuckDBPyConnection

from firstlight.sql import literal, read_sql, scan_parquet
from firstlight.tasks.outputs.tables.sources import ExportSources


def add_earlier_runs(connection: DuckDBPyConnection, sources: ExportSources) -> None:
    """Count the hits on each earlier run's lists and audiences, and the changes since the last."""
    for table, runs in {
        "hits": sources.past_lists,
        "audience_hits": sources.past_audiences,
    }.items():
        # By the manifest's id and not the rows', which the first release did not write.
        offered = " union all ".join(
            f"select {literal(run_id)} as run_id, user_id, rank, item_id from {scan_parquet(path)}"
            for run_id, path in runs.items()
        )
        if offered:
            connection.execute(read_sql("export/outcomes", table=table, offered=offered))
    if sources.past_lists and sources.previous_groups:
        run_id, lists = list(sources.past_lists.items())[-1]
        scans = {"lists": scan_parquet(lists), "groups": scan_parquet(sources.previous_groups)}
        connection.execute(read_sql("export/previous", run_id=literal(run_id), **scans))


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
