"""Bring the experiment's record up to date with a night's log.

The record goes by the log's clock and by users, never by runs. So it is the same however often
the pipeline runs, and it needs neither the earlier runs' lists nor the part of the log that has
rolled away.
"""

import numpy as np
import pyarrow as pa
from duckdb import DuckDBPyConnection

from firstlight.sql import read_sql
from firstlight.tasks.core.dataset import NewRule
from firstlight.tasks.ingest.records import Log
from firstlight.tasks.outputs.experiment.settings import ExperimentSettings
from firstlight.tasks.ranking.arms import is_control

RECORD_TABLES = ("experiments", "assignments", "launches", "activity")

_DAY = 86_400
_LATE_SECONDS = 3 * _DAY  # How late an event may reach the log, or be corrected, and still count.
# Where interactions are what ends an item's being new, more runs would end it sooner.
_AFTERLIFE_SECONDS = 7 * _DAY


def update_record(
    db: DuckDBPyConnection,
    log: Log,
    user_ids: pa.ChunkedArray,
    new_item_ids: pa.ChunkedArray,
    new_rule: NewRule,
    settings: ExperimentSettings,
) -> None:
    """Credit what has happened since the last run, then assign the users who get a list today.

    `db` holds `RECORD_TABLES`, and the log has times.
    """
    assert log.times is not None
    now = int(log.times.max())
    afterlife = _AFTERLIFE_SECONDS if new_rule.by in ("untouched", "users") else 0
    db.register("new_items", pa.table({"item_id": new_item_ids}))
    db.execute(read_sql("experiment/launches", now=str(now), afterlife=str(afterlife)))

    for (counted,) in db.sql("select counted_time from experiments where is_running").fetchall():
        since = max(counted - _LATE_SECONDS, min(int(log.times.min()), counted))
        db.register("events", _events_after(log, since))
        db.register("log_users", _numbered(log.users, "user_id", "user_row"))
        db.register("log_items", _numbered(log.items, "item_id", "item_code"))
        db.execute(read_sql("experiment/activity", since=str(since), now=str(now)))

    arms = is_control(user_ids, settings.control_share, settings.seed)
    db.register("listed_users", pa.table({"user_id": user_ids, "is_control": arms}))
    db.execute(
        read_sql(
            "experiment/assign",
            now=str(now),
            share=f"'{settings.control_share}'::double",
            seed=str(settings.seed),
            window_days=str(settings.lift_days),
            has_amounts=str(log.amounts is not None),
        )
    )


def _events_after(log: Log, since: int) -> pa.Table:
    assert log.times is not None
    at = np.flatnonzero(log.times > since)
    user_rows = np.searchsorted(log.indptr, at, side="right") - 1
    # Events are sorted by user, item and time, so a pair's first follows another pair's last.
    is_first = (at == log.indptr[user_rows]) | (log.item_codes[at] != log.item_codes[at - 1])
    amounts = np.zeros(len(at)) if log.amounts is None else log.amounts[at]
    return pa.table(
        {
            "user_row": user_rows,
            "item_code": log.item_codes[at],
            "event_time": log.times[at],
            "is_first": is_first,
            "amount": pa.array(amounts, from_pandas=True),
        }
    )


def _numbered(table: pa.Table, column: str, number: str) -> pa.Table:
    return table.select([column]).append_column(number, [np.arange(table.num_rows)])
