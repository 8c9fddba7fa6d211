"""Read a plain table of users and items, such as the pairs never to show."""

from functools import partial
from pathlib import Path

import pyarrow as pa

from firstlight.sql import read_sql
from firstlight.tasks.errors import InputError
from firstlight.tasks.ingest import roles
from firstlight.tasks.ingest.events import is_log_header
from firstlight.tasks.ingest.settings import LogSettings
from firstlight.tasks.ingest.sources import file_source
from firstlight.tasks.ingest.tables import open_table, reading_database


def read_pairs(path: Path, scratch: Path) -> pa.Table:
    """Return `user_id` and `item_id` as text. The table may have no rows."""
    settings = LogSettings()
    source = file_source(None, path)
    is_header = partial(is_log_header, settings=settings)
    with (
        reading_database(scratch) as db,
        open_table(db, source, is_header, settings, scratch) as table,
    ):
        found = {role.name: role.fitting(table.columns) for role in (roles.USER, roles.ITEM)}
        if any(len(names) != 1 for names in found.values()):
            raise InputError(
                f"{path.name}: its columns are {roles.listed(table.columns)}. "
                "Give it one named user_id and one named item_id."
            )
        columns = table.stage("raw", {role: names[0] for role, names in found.items()})
        db.execute(
            read_sql("ingest/stg_pairs", user=columns["user"].text, item=columns["item"].text)
        )
        table.reject(read_sql("ingest/bad_pairs"))
        return db.sql(
            "select user_id, item_id from stg_pairs where user_id is not null"
        ).to_arrow_table()
