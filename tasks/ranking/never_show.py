"""Read the table of user and item pairs that must never be put together."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from firstlight.sql import read_sql
from firstlight.tasks.core.errors import InputError
from firstlight.tasks.ingest.readers.sources import file_source
from firstlight.tasks.ingest.readers.tables import open_table, reading_database
from firstlight.tasks.ingest.schema.roles import ITEM, USER, find_role
from firstlight.tasks.ingest.settings import FileSettings

_FIX = "a header such as user_id,item_id"


def read_never_show(path: Path, scratch: Path) -> pa.Table:
    """Return the distinct `user_id` and `item_id`, read as a log's ids are."""
    source = file_source(None, path)
    try:
        with (
            reading_database(scratch) as db,
            open_table(db, source, _is_header, FileSettings(), scratch) as table,
        ):
            columns = {
                role.name: str(find_role(role, table.columns, None, _FIX, source.label))
                for role in (USER, ITEM)
            }
            staged = table.stage("raw", {f"raw_{role}": name for role, name in columns.items()})
            ids = {role: staged[f"raw_{role}"].text for role in columns}
            return db.sql(read_sql("ranking/never_show", **ids)).to_arrow_table()
    except InputError as error:
        raise InputError(f"{error} --never-show takes a UTF-8 table with {_FIX}.") from None


def _is_header(cells: Sequence[str]) -> bool:
    return bool(USER.fitting(cells) and ITEM.fitting(cells))
