"""Read the table of users, items and pairs of them that must never be shown."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from firstlight.sql import read_sql
from firstlight.tasks.core.errors import InputError
from firstlight.tasks.core.folders import scratch_folder
from firstlight.tasks.ingest.readers.locating import locate_source
from firstlight.tasks.ingest.readers.sources import Source
from firstlight.tasks.ingest.readers.tables import open_table, reading_database
from firstlight.tasks.ingest.schema.roles import ITEM, USER, find_role, listed
from firstlight.tasks.ingest.settings import FileSettings, SourceSettings

_FIX = "a header such as user_id,item_id"
_OTHER = {"user_id": "item_id", "item_id": "user_id"}


@contextmanager
def located_bans(location: str | None) -> Iterator[Source | None]:
    """Find the table's files. Those that had to be copied here last until the block ends."""
    if not location:
        yield None
        return
    with scratch_folder("firstlight-bans-") as folder:
        source = locate_source("never-show", location, SourceSettings(), folder / "bans.parquet")
        yield replace(source, flag=None)


def read_never_show(source: Source | None, scratch: Path) -> pa.Table:
    """Return the distinct `user_id` and `item_id`, read as a log's ids are. One may be null."""
    if source is None:
        return pa.schema(dict.fromkeys(_OTHER, pa.string())).empty_table()
    try:
        with (
            reading_database(scratch) as db,
            open_table(db, source, _is_header, FileSettings(), scratch) as table,
        ):
            columns = _id_columns(table.columns, source.label)
            staged = table.stage("raw", {f"raw_{role}": name for role, name in columns.items()})
            ids = {role: staged[f"raw_{role}"].text for role in columns}
            blank = dict.fromkeys((USER.name, ITEM.name), "null::varchar")
            return db.sql(read_sql("ranking/never_show", **blank | ids)).to_arrow_table()
    except InputError as error:
        raise InputError(f"{error} --never-show takes a UTF-8 table with {_FIX}.") from None


def banned_outright(bans: pa.Table, column: str, ids: pa.ChunkedArray) -> np.ndarray:
    """Mark the users or items, as `column` says, that a row names alone."""
    alone = bans[column].filter(bans[_OTHER[column]].is_null())
    return np.asarray(pc.is_in(ids, alone).to_numpy())


def count_matches(bans: pa.Table, user_ids: pa.ChunkedArray, item_ids: pa.ChunkedArray) -> int:
    """Count the rows in which every id is one of these."""
    has_user, has_item = (
        pc.or_(pc.is_in(bans[column], ids), bans[column].is_null())
        for column, ids in (("user_id", user_ids), ("item_id", item_ids))
    )
    return int(pc.and_(has_user, has_item).to_numpy().sum())


def _id_columns(columns: Sequence[str], label: str) -> dict[str, str]:
    """Find both columns, or the only one of a table that has no other."""
    roles = [replace(role, is_required=False) for role in (USER, ITEM)]
    found = {role.name: find_role(role, columns, None, _FIX, label) for role in roles}
    # A second column under an unusual name must not turn bans on pairs into bans on everything.
    if len(named := {role: name for role, name in found.items() if name}) < min(len(columns), 2):
        missing = next(role for role in found if role not in named)
        raise InputError(f"{label}: none of the columns {listed(columns)} names the {missing}.")
    return named


def _is_header(cells: Sequence[str]) -> bool:
    fitting = sum(bool(role.fitting(cells)) for role in (USER, ITEM))
    return fitting == min(len(cells), 2)
