"""Turn cells into values. What a cell gives depends on its column's schema alone."""

import html
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from firstlight.tasks.ingest.schema.cells import (
    Columns,
    as_floats,
    as_text,
    completed,
    evaluate,
    is_list,
    is_numeric,
    is_temporal,
    narrowed,
    offsets_of,
    present,
    sizes_of,
    stacked,
    trimmed,
    unstacked,
)
from firstlight.tasks.ingest.schema.columns import SECONDS_A_DAY, ColumnSchema
from firstlight.tasks.ingest.schema.conventions import seconds_sql

YEAR_IN_TITLE = r"\s*\((?P<year>(?:1[5-9]|20)\d\d)(?:[-\x{2013}]\d{0,4})?\)$"
# A lone <word> may be wording, so it takes a closing tag or a tag that has none.
MARKUP = r"(?i)</[a-z][a-z0-9]*>|<(br|hr|img|p|li|div|meta)\b[^<>]*>"

_TAGS = r"(?is)<!--.*?-->|<script\b.*?</script>|<style\b.*?</style>|</?[a-z][^<>]*>"
_BARE_YEAR = r"^(1[5-9]|20)\d\d$"
_PLAIN_FLAGS = pa.array(["0", "1", "false", "true", "False", "True"])
_PLAIN_DATE = r"^[12]\d{3}-\d\d-\d\d([ T]\d\d:\d\d:\d\d)?$"
_STRINGS = pa.list_(pa.string())


def read_values(schemas: Sequence[ColumnSchema], columns: Mapping[str, pa.Array]) -> Columns:
    """Return each column's values as `Attributes` has them, null where a cell gives none.

    Categories and lists both come as lists, which are not yet tidy. Columns that are spelled
    alike are read together.
    """
    values: Columns = {}
    alike: dict[ColumnSchema, list[str]] = defaultdict(list)
    for schema in schemas:
        typed = _from_typed(schema, columns[schema.name])
        if typed is None:
            alike[replace(schema, name="", left_out="", is_single=False)].append(schema.name)
        else:
            values[schema.name] = typed
    for schema, names in alike.items():
        texts = present(stacked([as_text(columns[name]) for name in names]))
        found = unstacked(_from_text(schema, texts), names)
        values |= {k: narrowed(v) for k, v in found.items()} if schema.kind == "text" else found
    return values


def without_markup(texts: pa.Array) -> pa.Array:
    has_markup = pc.match_substring_regex(texts, MARKUP).fill_null(False)
    if not has_markup.true_count:
        return texts
    bare = pc.replace_substring_regex(texts.filter(has_markup), _TAGS, " ")
    return pc.replace_with_mask(texts, has_markup, pc.replace_substring_regex(bare, r"\s+", " "))


def unescaped(texts: pa.Array) -> pa.Array:
    """Turn HTML's entities, such as &amp;, into their characters."""
    has_entity = pc.match_substring_regex(texts, r"&#?\w+;").fill_null(False)
    mended = [html.unescape(text) for text in texts.filter(has_entity).to_pylist()]
    return pc.replace_with_mask(texts, has_entity, pa.array(mended, texts.type))


def _from_typed(schema: ColumnSchema, cells: pa.Array) -> pa.Array | None:
    """Read a column whose type already suits its kind. Others go by their text."""
    match schema.kind:
        case "number" if is_numeric(cells) or pa.types.is_boolean(cells.type):
            return pa.array(as_floats(cells), from_pandas=True)
        case "flag" if pa.types.is_boolean(cells.type):
            return cells
        case "date" if is_temporal(cells):
            zone = getattr(cells.type, "tz", None)
            seconds = cells.cast(pa.timestamp("s", zone), safe=False).cast(pa.int64())
            is_real = pc.and_(pc.greater(seconds, -62135596801), pc.less(seconds, 253402300800))
            return pc.divide(pc.if_else(is_real, seconds, None), float(SECONDS_A_DAY))
        case "list" if is_list(cells):
            return _with_levels(_relisted(cells, as_text(cells.flatten())), schema.levels)
        case "vector" if is_list(cells) and is_numeric(cells.values):
            return _whole_vectors(cells.cast(pa.list_(pa.float32()), safe=False), schema.width)
    return None


def _from_text(schema: ColumnSchema, texts: pa.Array) -> pa.Array:
    match schema.kind:
        case "number":
            return _numbers(schema, texts)
        case "date":
            return _days(schema, texts)
        case "flag":
            plain = pc.if_else(pc.is_in(texts, _PLAIN_FLAGS), texts, None).cast(pa.bool_())
            return completed(plain, texts, "as_flag(cell)")
        case "text":
            return _prose(texts)
        case "list":
            return _with_levels(_lists(texts, schema.separator), schema.levels)
        case "vector":
            return _whole_vectors(evaluate(texts, "split_vector(cell)"), schema.width)
    return pa.ListArray.from_arrays(np.arange(len(texts) + 1), texts.cast(pa.string()))


def _numbers(schema: ColumnSchema, texts: pa.Array) -> pa.Array:
    pattern = r"^-?\d{1,18}(\.\d+)?$" if schema.decimal_mark == "point" else r"^-?\d{1,18}$"
    is_plain = pc.match_substring_regex(texts, pattern)
    plain = pc.if_else(is_plain, texts, None).cast(pa.float64())
    if schema.unit and not pc.all(is_plain).as_py():
        units = evaluate(texts, "unit_of(cell)")
        texts = pc.if_else(pc.is_in(units, pa.array(["", schema.unit])), texts, None)
    return completed(plain, texts, f"{schema.decimal_mark}_number(cell)")


def _days(schema: ColumnSchema, texts: pa.Array) -> pa.Array:
    if schema.date_order:
        written = f"written_time(cell, {schema.date_order == 'day-first'})"
    else:
        written = "unambiguous(written_time(cell, true), written_time(cell, false))"
    readings = ["iso_time(cell)", written]
    if usual := schema.usual_time:
        seconds = seconds_sql("nullif(plain_number(cell), 0)", usual)
        readings.insert(0, f"case when not regexp_matches(cell, '{_BARE_YEAR}') then {seconds} end")
    days = pa.nulls(len(texts), pa.float64())
    with suppress(pa.ArrowInvalid):
        plain = pc.if_else(pc.match_substring_regex(texts, _PLAIN_DATE), texts, None)
        days = pc.divide(plain.cast(pa.timestamp("s")).cast(pa.int64()), float(SECONDS_A_DAY))
    for reading in readings:
        days = completed(days, texts, f"real_time({reading}) / {SECONDS_A_DAY}")
    return days


def _prose(texts: pa.Array) -> pa.Array:
    texts = without_markup(texts)
    may_have_year = pc.ends_with(texts, ")").fill_null(False)
    yearless = pc.replace_substring_regex(texts.filter(may_have_year), YEAR_IN_TITLE, "")
    return trimmed(unescaped(pc.replace_with_mask(texts, may_have_year, yearless)))


def _lists(texts: pa.Array, separator: str) -> pa.Array:
    is_bracketed = pc.match_substring_regex(texts, r"(?s)^(\[.*\]|\{[^:]*\})$")
    plain = pc.split_pattern_regex(pc.if_else(is_bracketed, None, texts), separator)
    return completed(plain.cast(_STRINGS), texts, "bracketed_values(cell)")


def _with_levels(lists: pa.Array, levels: str) -> pa.Array:
    """Make each level of a path a value of its own."""
    pieces = pc.split_pattern_regex(lists.flatten(), levels)
    ends = offsets_of(pieces)
    return pa.ListArray.from_arrays(ends[offsets_of(lists)], pieces.flatten())


def _relisted(lists: pa.Array, values: pa.Array) -> pa.Array:
    return pa.ListArray.from_arrays(offsets_of(lists), values)


def _whole_vectors(vectors: pa.Array, width: int) -> pa.Array:
    is_bad = ~np.isfinite(vectors.flatten().to_numpy(zero_copy_only=False))
    bad_counts = np.diff(np.searchsorted(np.flatnonzero(is_bad), offsets_of(vectors)))
    is_whole = (sizes_of(vectors) == width) & (bad_counts == 0) & (width > 0)
    return vectors.take(pa.array(np.arange(len(vectors)), mask=~is_whole))
