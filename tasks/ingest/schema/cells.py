"""Work on the cells of many columns at once, so that a wide table costs no query per column."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from firstlight.sql import read_sql

Columns = dict[str, pa.Array]

_SPACES = " \t\n\r\0\xa0\ufeff"
_PLAIN_TYPES = (
    pa.types.is_string,
    pa.types.is_boolean,
    pa.types.is_integer,
    pa.types.is_floating,
    pa.types.is_decimal,
    pa.types.is_date,
    pa.types.is_timestamp,
)


@cache
def _macro_database() -> duckdb.DuckDBPyConnection:
    """Opening a database costs more than reading a row, so one is kept. It holds no data."""
    db = duckdb.connect(
        config={"threads": 1, "temp_directory": "", "autoinstall_known_extensions": False}
    )
    db.execute("set global TimeZone = 'UTC'")
    # It would lift the macros' costly fallbacks out of the branches that guard them.
    db.execute("set disabled_optimizers = 'common_subexpressions'")
    db.execute(read_sql("ingest/cell_macros") + read_sql("ingest/list_macros"))
    return db


def select(query: str, cells: pa.Table) -> pa.Table:
    """Run a query on the table `cells`, with the macros that read cells."""
    with _macro_database().cursor() as cursor:
        return cursor.register("cells", cells).sql(query).to_arrow_table()


def evaluate(texts: pa.Array, sql: str) -> pa.Array:
    """Apply SQL on `cell` to each distinct text."""
    coded = pc.dictionary_encode(texts)
    found = select(f"select {sql} from cells", pa.table({"cell": coded.dictionary}))
    return found[0].combine_chunks().take(coded.indices)


def completed(values: pa.Array, texts: pa.Array, sql: str) -> pa.Array:
    """Fill in by SQL where a text gave no value. A query takes milliseconds, so it is last."""
    is_left = pc.and_(values.is_null(), texts.is_valid())
    if not is_left.true_count:
        return values
    found = evaluate(pc.if_else(is_left, texts, None), sql)
    return pc.if_else(is_left, found.cast(values.type), values)


def stacked(columns: Sequence[pa.Array]) -> pa.Array:
    """Put columns of text end to end."""
    return pa.chunked_array(columns, pa.string()).cast(pa.large_string()).combine_chunks()


def unstacked(values: pa.Array, names: Sequence[str]) -> Columns:
    size = len(values) // len(names)
    return {name: values.slice(at * size, size) for at, name in enumerate(names)}


def plain_columns(table: pa.Table) -> Columns:
    """Keep numbers, dates, flags and lists of them typed. The rest becomes text or JSON."""
    columns = {
        name: _simplified(cells.combine_chunks())
        for name, cells in zip(table.column_names, table.columns, strict=True)
    }
    others = {name: cells for name, cells in columns.items() if not _is_plain(cells.type)}
    if others:
        aliases = [f"c{position}" for position in range(len(others))]
        casts = (
            f"to_json({alias})::varchar" if pa.types.is_nested(cells.type) else f"{alias}::varchar"
            for alias, cells in zip(aliases, others.values(), strict=True)
        )
        texts = select(
            f"select {', '.join(casts)} from cells", pa.table([*others.values()], aliases)
        )
        columns |= zip(others, (each.combine_chunks() for each in texts.columns), strict=True)
    return columns


def with_texts(columns: Mapping[str, pa.Array], change: Callable[[pa.Array], pa.Array]) -> Columns:
    """Change all the columns of text in one call, and leave the others as they are."""
    names = [name for name, cells in columns.items() if is_text(cells)]
    if not names:
        return dict(columns)
    changed = unstacked(change(stacked([columns[name] for name in names])), names)
    return {**columns, **{name: narrowed(cells) for name, cells in changed.items()}}


def narrowed(texts: pa.Array) -> pa.Array:
    """Copy a slice of stacked text, so that it holds on to no other column's bytes."""
    return pa.concat_arrays([texts]).cast(pa.string())


def trimmed(texts: pa.Array) -> pa.Array:
    inner = pc.utf8_trim(texts, _SPACES)
    return pc.if_else(pc.equal(inner, ""), None, inner)


def cleaned(texts: pa.Array) -> pa.Array:
    """Give text that looks the same the same bytes."""
    return trimmed(pc.utf8_normalize(pc.replace_substring(texts, "\xa0", " "), "NFC"))


def present(texts: pa.Array) -> pa.Array:
    """Turn what exports write for no value, such as "n/a", into null."""
    start = pc.ascii_lower(pc.utf8_slice_codeunits(texts, 0, 24))
    return pc.if_else(pc.is_in(start, _missing_words()), None, texts)


@cache
def _missing_words() -> pa.Array:
    return select("select unnest(missing_words())", pa.table({"cell": [0]}))[0].combine_chunks()


def as_text(cells: pa.Array) -> pa.Array:
    """Spell any plain column as text, with the 7.0 of a typed column as 7."""
    if is_list(cells):
        values = as_text(cells.flatten()).fill_null("")
        return pc.binary_join(
            pa.ListArray.from_arrays(offsets_of(cells), values, mask=cells.is_null()), ", "
        )
    if pa.types.is_floating(cells.type):
        numbers = as_floats(cells)
        is_whole = (numbers == np.floor(numbers)) & (np.abs(numbers) <= 2**53)
        whole = pa.array(np.where(is_whole, numbers, 0).astype(np.int64), mask=~is_whole)
        rest = pc.if_else(np.isnan(numbers), None, cells.cast(pa.string()))
        return pc.coalesce(whole.cast(pa.string()), rest)
    if pa.types.is_decimal(cells.type):
        return pc.replace_substring_regex(cells.cast(pa.string()), r"\.0+$", "")
    return cells.cast(pa.string())


def as_ids(cells: pa.Array) -> pa.Array:
    """Read a column as the log's ids are read."""
    ids = trimmed(as_text(cells))
    return evaluate(ids, "as_id(cell)") if pc.any(pc.match_substring(ids, ".0")).as_py() else ids


def as_floats(cells: pa.Array) -> np.ndarray:
    """Return typed numbers or flags as float64, with NaN for all that are not finite."""
    numbers = cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def sizes_of(lists: pa.Array) -> np.ndarray:
    return np.asarray(pc.list_value_length(lists).fill_null(0).to_numpy())


def offsets_of(lists: pa.Array) -> np.ndarray:
    """Return where each list starts and ends in `lists.flatten()`."""
    return np.concatenate([[0], np.cumsum(sizes_of(lists))])


def is_filled(cells: pa.Array) -> np.ndarray:
    return np.asarray(pc.invert(cells.is_null(nan_is_null=True)).to_numpy(zero_copy_only=False))


def is_text(cells: pa.Array) -> bool:
    return bool(pa.types.is_string(cells.type))


def is_list(cells: pa.Array) -> bool:
    return bool(pa.types.is_list(cells.type))


def is_numeric(cells: pa.Array) -> bool:
    kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
    return any(is_kind(cells.type) for is_kind in kinds)


def is_temporal(cells: pa.Array) -> bool:
    return bool(pa.types.is_date(cells.type) or pa.types.is_timestamp(cells.type))


def _is_plain(kind: pa.DataType) -> bool:
    element = kind.value_type if pa.types.is_list(kind) else kind
    return any(is_kind(element) for is_kind in _PLAIN_TYPES)


def _simplified(cells: pa.Array) -> pa.Array:
    """Undo the choices of storage: dictionaries, 64-bit offsets, views and lists of lists."""
    kind = cells.type
    if pa.types.is_dictionary(kind):
        return _simplified(cells.dictionary_decode())
    if kind in (pa.large_string(), pa.string_view(), pa.null()):
        return cells.cast(pa.string())
    if not hasattr(kind, "value_type") or pa.types.is_map(kind):
        return cells
    values = _simplified(cells.flatten())
    offsets = offsets_of(cells)
    if is_list(values):
        offsets, values = offsets_of(values)[offsets], values.flatten()
    return pa.ListArray.from_arrays(offsets.astype(np.int32), values, mask=cells.is_null())
