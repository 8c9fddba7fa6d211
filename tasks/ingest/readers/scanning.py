"""Stream a log's rows out of DuckDB as chunks of numbers."""

from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pyarrow as pa

from firstlight.sql import identifier, read_sql
from firstlight.tasks.core.errors import InputError
from firstlight.tasks.core.resources import in_parallel
from firstlight.tasks.ingest.coding import BLANK, Coder
from firstlight.tasks.ingest.limits import MAX_EVENTS, MAX_ID_BYTES
from firstlight.tasks.ingest.ordering import Events, keep_events
from firstlight.tasks.ingest.readers.tables import Table
from firstlight.tasks.ingest.schema.spellings import as_numbers, as_times
from firstlight.tasks.ingest.settings import LogSettings

NO_TIME = np.iinfo(np.int64).min

_FIELDS = {
    "user": "user_id",
    "item": "item_id",
    "event": "event_type",
    "rating": "coalesce(rating, 'nan')",
    "count": "coalesce(count, 1)",
    "time": f"coalesce(time, {NO_TIME})::bigint",
}
_PLAIN_READINGS = {
    "rating": "try_cast(raw_rating as double)",
    "count": "try_cast(raw_count as double)",
    "time": "plain_time(raw_time)",
}
_BATCH_ROWS = 2**17


@dataclass(frozen=True)
class Scan:
    """The rows that are not malformed, in no order. A user or an item may be BLANK.

    Attributes:
        users, items: `id` and `key`, by the numbers that the chunks use.
        spellings: For each other role that the chunks hold as numbers, the cells behind those.
    """

    chunks: list[Events]
    users: pa.Table
    items: pa.Table
    spellings: dict[str, pa.Array]

    @property
    def n_events(self) -> int:
        return sum(len(chunk["user"]) for chunk in self.chunks)

    def keep(self, is_kept: Callable[[Events], np.ndarray]) -> int:
        """Drop the other rows, in place, and return their number."""
        before = self.n_events
        for position, chunk in enumerate(self.chunks):
            self.chunks[position] = keep_events(chunk, is_kept(chunk))
        return before - self.n_events

    def tally(self, role: str) -> np.ndarray:
        """Return how many rows have each of a role's spellings."""
        size = len(self.spellings[role])
        counts = [np.bincount(chunk[role], minlength=size) for chunk in self.chunks]
        return np.asarray(np.sum(counts, axis=0))


def scan_log(
    table: Table, columns: dict[str, str], settings: LogSettings, *, needs_item: bool
) -> Scan:
    """Read the columns, given by role, and reject the rows that cannot be used.

    Args:
        needs_item: Whether a row without an item is malformed.
    """
    aliases = {f"raw_{role}": column for role, column in columns.items()}
    if scan := _scan_plain_text(table, aliases, settings, needs_item):
        return scan

    staged = dict(zip(columns, table.stage("raw", aliases).values(), strict=True))
    table.require_rows()
    _check_size(table)
    readings, coders = {}, {}
    for role, column in staged.items():
        if role in _PLAIN_READINGS or (role == "amount" and column.is_numeric):
            read = as_times if role == "time" else as_numbers
            readings[role] = read(column, settings).certain()
        else:
            readings[role], coders[role] = column.text, Coder()
    chunks = list(_coded_chunks(table, readings, coders))
    scan = _usable(table, chunks, coders, settings.seed, needs_item)
    if scan.n_events < sum(table.part_rows):
        limits = {"max_id_bytes": str(MAX_ID_BYTES), "needs_item": str(needs_item)}
        table.reject(read_sql("ingest/bad_events", **limits))
    table.db.execute(f"drop {'view' if table.is_parquet else 'table'} raw")
    return scan


def _scan_plain_text(
    table: Table, aliases: dict[str, str], settings: LogSettings, needs_item: bool
) -> Scan | None:
    """Read a text file in one pass, or give up at the first cell that is not plainly spelled.

    Any other spelling must be judged from its whole column, which takes a copy of the rows.
    """
    part = table.parts[0]
    is_one_text = len(table.parts) == 1 and not table.is_parquet
    if not is_one_text or part.separator == ";" or settings.decimal_mark == "comma":
        return None
    table.db.execute(f"create view raw as {table.scan(part, aliases)}")
    roles = [alias.removeprefix("raw_") for alias in aliases]
    readings = {role: _PLAIN_READINGS.get(role, f"raw_{role}") for role in roles}
    coders = {role: Coder() for role in roles if role not in _PLAIN_READINGS}
    chunks: list[Events] = []
    with closing(_coded_chunks(table, readings, coders, "seconds between 1e8 and 1e10")) as stream:
        for chunk in stream:
            if chunk["is_bad"].any():
                chunks.clear()
                break
            chunks.append(chunk)
    table.db.execute("drop view raw")
    if not chunks or part.unparsed(table.db):
        return None
    table.n_rows = sum(len(chunk["user"]) for chunk in chunks)
    _check_size(table)
    scan = _usable(table, chunks, coders, settings.seed, needs_item)
    return scan if scan.n_events == table.n_rows else None


def _check_size(table: Table) -> None:
    if table.n_rows > MAX_EVENTS:
        raise InputError(
            f"{table.source.label} has {table.n_rows:,} rows, over the limit of {MAX_EVENTS:,}. "
            "Export the recent ones."
        )


def _coded_chunks(
    table: Table, readings: dict[str, str], coders: dict[str, Coder], time_is_sure: str = "true"
) -> Generator[Events, None, None]:
    absent = [role for role in _FIELDS if role not in readings]
    others = {role: sql for role, sql in readings.items() if role not in _FIELDS}
    if "amount" in others and "amount" not in coders:
        others["amount"] = f"coalesce(try_cast({others['amount']} as float), 'nan')"
    table.db.execute(
        read_sql(
            "ingest/stg_events",
            others="".join(f'{sql} as "{role}", ' for role, sql in others.items()),
            time_is_sure=time_is_sure,
            absent="".join(f", null as raw_{role}" for role in absent),
            **(dict.fromkeys(absent, "null::double") | readings),
        )
    )
    selected = ", ".join(f'{_FIELDS.get(role, identifier(role))} as "{role}"' for role in readings)
    is_bad = "coalesce(has_bad_rating, has_bad_count, has_bad_time) is not null as is_bad"
    # The events are sorted afterwards, and DuckDB reads on while a chunk is being coded.
    table.db.execute("set preserve_insertion_order = false; set streaming_buffer_size = '64MB'")
    try:
        rows = table.db.sql(f"select {selected}, {is_bad} from stg_events")
        with rows.to_arrow_reader(_BATCH_ROWS) as batches:
            while group := list(islice(batches, _batches_in_a_chunk(coders))):
                yield _coded(pa.Table.from_batches(group), coders)
    finally:
        table.db.execute("reset preserve_insertion_order")


def _batches_in_a_chunk(coders: dict[str, Coder]) -> int:
    """Each chunk hashes the earlier spellings again, so it must outnumber them."""
    return max(16, 6 * max(len(coder.spellings) for coder in coders.values()) // _BATCH_ROWS)


def _coded(rows: pa.Table, coders: dict[str, Coder]) -> Events:
    def as_array(name: str) -> np.ndarray:
        if name in coders:
            return coders[name].code(rows[name])
        return np.concatenate([part.to_numpy(zero_copy_only=False) for part in rows[name].chunks])

    return dict(zip(rows.column_names, in_parallel(as_array, rows.column_names), strict=True))


def _usable(
    table: Table, chunks: list[Events], coders: dict[str, Coder], seed: int, needs_item: bool
) -> Scan:
    """Turn spellings into ids, in place, and drop the rows that are malformed."""
    user_rows, users = coders["user"].id_rows(table.db, seed)
    item_rows, items = coders["item"].id_rows(table.db, seed)

    def tidy(position: int) -> None:
        chunk = chunks[position]
        chunk.update(user=user_rows[chunk["user"]], item=item_rows[chunk["item"]])
        is_usable = ~chunk.pop("is_bad") & (chunk["user"] >= BLANK)
        is_usable &= chunk["item"] >= (0 if needs_item else BLANK)
        chunks[position] = keep_events(chunk, is_usable)

    in_parallel(tidy, range(len(chunks)))
    others = {role: coders[role].spellings for role in coders.keys() - {"user", "item"}}
    return Scan(chunks, users, items, others)
