"""Tables with many rows for an id: a row for each value, or for each key and its value."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from firstlight.sql import read_sql
from firstlight.tasks.core.errors import InputError
from firstlight.tasks.ingest.limits import MAX_COLUMNS, MAX_SPREAD_CELLS
from firstlight.tasks.ingest.schema import roles
from firstlight.tasks.ingest.schema.cells import Columns, as_floats, as_text, is_list, select
from firstlight.tasks.ingest.schema.derived import pivot
from firstlight.tasks.ingest.schema.kinds import read_dates
from firstlight.tasks.ingest.schema.layout import Origin
from firstlight.tasks.ingest.schema.names import DATE, is_code, is_named
from firstlight.tasks.ingest.settings import SpellingSettings

_KEYED = (
    "(property|prop|attribute|attr|field|feature|meta|metafield|spec|specification|option|relation"
    "|parameter|characteristic|trait)"
)
_KEY = f"{_KEYED}(_?(name|key|code|id))?|key|name|variable"
_VALUE = f"({_KEYED}_?)?(values?|val)|tail(_id)?"
_ASIDE = "(.*_)?(type|unit|namespace|source|position)"
_WHEN = "(.*_)?(time|time_?stamp|ts|updated|modified|valid_from)"
_DATE_PIECES = {"day", "month", "year"}


@dataclass(frozen=True)
class KeysAndValues:
    """The columns of a table such as (item, property, value, timestamp)."""

    key: str
    value: str
    time: str | None

    @classmethod
    def find(cls, names: list[str]) -> Self | None:
        """Look among the columns other than the id. No other attribute may be left."""
        keys = sorted((name for name in names if is_named(name, _KEY)), key=is_code)
        values = [name for name in names if is_named(name, _VALUE)]
        times = [name for name in names if is_named(name, _WHEN, DATE)]
        rest = set(names) - {*keys, *values, *times}
        if (
            not keys
            or len(values) != 1
            or not all(is_code(name) or is_named(name, _ASIDE) for name in rest)
        ):
            return None
        updates = [name for name in times if is_named(name, ".*(updated|modified).*")]
        return cls(keys[0], values[0], next(iter(updates or times), None))

    def spread(
        self, ids: pa.Array, columns: Columns, origin: Origin, settings: SpellingSettings
    ) -> tuple[pa.Array, Columns]:
        """Return the distinct ids, and a column for each key. Values that tie are joined by |."""
        times = np.zeros(len(ids))
        if self.time:
            times = as_floats(read_dates(self.time, columns[self.time], origin, settings)[1])
        distinct = ids.unique()
        entries = {
            "row": pc.index_in(ids, distinct),
            "key": as_text(columns[self.key]),
            "value": as_text(columns[self.value]),
            "time": np.nan_to_num(times, nan=-np.inf),
        }
        latest = select(read_sql("ingest/latest_values"), pa.table(entries))
        rows, keys, values = (each.combine_chunks() for each in latest.columns)
        names = keys.unique().sort().to_pylist()
        if len(names) > MAX_COLUMNS or len(names) * len(distinct) > MAX_SPREAD_CELLS:
            raise InputError(
                f"{origin.place(self.key)} has {len(names):,} keys for {len(distinct):,} ids, over "
                f"the limit of {MAX_COLUMNS:,} columns or {MAX_SPREAD_CELLS:,} cells. "
                "Export only the keys that matter."
            )
        spread = pivot(rows.to_numpy(), keys, values, names, len(distinct))
        return distinct, dict(zip(names, spread, strict=True))


def value_columns(others: list[str], wanted: list[str], label: str) -> list[str]:
    """Choose, among a long table's columns other than the id, those to make lists of."""
    if chosen := [column for name in wanted for column in roles.same_named(name, others)]:
        return chosen
    if len(others) > 1:
        # Who tagged an item, and when, says nothing about the item.
        aside = {*roles.USER.fitting(others), *roles.TIME.fitting(others)}
        if set(map(roles.words, others)) >= _DATE_PIECES:
            aside |= {column for column in others if roles.words(column) in _DATE_PIECES}
        others = [column for column in others if column not in aside]
    if len(others) != 1:
        raise InputError(
            f"{label}: a long table needs one column of values, and this has "
            f"{roles.listed(others) or 'none'}. Choose with --value-columns.",
            tries=[{"value_columns": [name]} for name in others[:3]],
        )
    return others


def gathered(ids: pa.Array, cells: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Return the distinct ids, and each one's sorted, distinct values."""
    distinct = ids.unique()
    rows = pc.index_in(ids, distinct)
    if is_list(cells):
        rows, cells = rows.take(pc.list_parent_indices(cells)), cells.flatten()
    pairs = pa.table({"row": rows, "value": as_text(cells)}).drop_null()
    pairs = pairs.group_by(["row", "value"]).aggregate([])
    pairs = pairs.sort_by([("row", "ascending"), ("value", "ascending")])
    offsets = np.searchsorted(pairs["row"].to_numpy(), np.arange(len(distinct) + 1))
    values = pairs["value"].combine_chunks()
    return distinct, pa.ListArray.from_arrays(offsets, values, mask=pa.array(np.diff(offsets) == 0))


def with_names(lists: pa.Array, codes: pa.Array, names: pa.Array) -> pa.Array:
    """Put names in place of the codes in lists. A code without one stays."""
    table = pa.table({"code": codes, "name": as_text(names)}).drop_null().sort_by("name")
    found = table["name"].take(pc.index_in(lists.values, table["code"].combine_chunks()))
    values = pc.coalesce(found.combine_chunks(), lists.values)
    return pa.ListArray.from_arrays(lists.offsets, values, mask=lists.is_null())
