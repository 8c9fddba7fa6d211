"""Attributes that a table holds without a column of their own."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from firstlight.sql import read_sql
from firstlight.tasks.ingest.limits import MAX_COLUMNS
from firstlight.tasks.ingest.schema.cells import Columns, as_floats, as_text, is_text, select
from firstlight.tasks.ingest.schema.columns import ColumnSchema
from firstlight.tasks.ingest.schema.names import TITLE, distinct_names, is_named
from firstlight.tasks.ingest.schema.values import YEAR_IN_TITLE, read_values

_SHORTEST_VECTOR = 16
# The commonest keys of an object become columns. Rarer ones would link few items.
_MOST_KEYS = 200
_OBJECT = r"""^\{\s*["'][^"']*["']\s*:|^\[\s*\{[^{}]*["'](values?|options)["']\s*:"""


@dataclass(frozen=True)
class Derived:
    """The columns to make from others.

    Attributes:
        vectors: For each vector, the columns such as `e0`, `e1`... that it takes the place of.
        objects: For each column of objects, the name of each key's column. Outer ones come first.
        year_from: The column of titles such as "Heat (1995)", which gives the column `year`.
    """

    vectors: dict[str, list[str]] = field(default_factory=dict)
    objects: dict[str, dict[str, str]] = field(default_factory=dict)
    year_from: str | None = None

    @classmethod
    def find(cls, known: Mapping[str, pa.Array]) -> Self:
        vectors = _find_vectors(known)
        columns = cls(vectors).added_to(known)
        objects: dict[str, dict[str, str]] = {}
        waiting = list(columns)
        for name in waiting:  # It grows, since a key's values may be objects too.
            if names := _find_keys(name, columns):
                objects[name] = names
                columns |= _spread(columns[name], names)
                waiting += names.values()
        return cls(vectors, objects, _find_dated_titles(columns))

    def added_to(self, given: Mapping[str, pa.Array]) -> Columns:
        columns = dict(given)
        for name, members in self.vectors.items():
            numbers = np.column_stack([_floats(columns.pop(member)) for member in members])
            vectors = pa.ListArray.from_arrays(
                np.arange(len(numbers) + 1) * len(members),
                numbers.ravel(),
                mask=pa.array(np.isnan(numbers).all(axis=1)),
            )
            columns.setdefault(name, vectors)
        for name, names in self.objects.items():
            columns |= _spread(columns[name], names)
        if self.year_from:
            columns["year"] = _years(as_text(columns[self.year_from]))
        return columns


def pivot(
    rows: np.ndarray, keys: pa.Array, values: pa.Array, wanted: Sequence[str], n_rows: int
) -> list[pa.Array]:
    """Lay (row, key, value) entries out as a column for each wanted key."""
    owners = pc.index_in(keys, pa.array(wanted, keys.type)).fill_null(-1).to_numpy()
    order = np.argsort(owners, kind="stable")
    bounds = np.searchsorted(owners[order], np.arange(len(wanted) + 1))
    columns = []
    for start, end in pairwise(bounds):
        places = np.full(n_rows, -1)
        places[rows[order[start:end]]] = order[start:end]
        columns.append(values.take(pa.array(places, mask=places < 0)))
    return columns


def _entries(cells: pa.Array) -> pa.Table:
    numbered = pa.table({"position": np.arange(len(cells)), "cell": as_text(cells)})
    return select(read_sql("ingest/object_entries"), numbered)


def _spread(cells: pa.Array, names: Mapping[str, str]) -> Columns:
    rows, keys, values = (each.combine_chunks() for each in _entries(cells).columns)
    columns = pivot(rows.to_numpy(), keys, values, list(names), len(cells))
    return dict(zip(names.values(), columns, strict=True))


def _find_keys(name: str, columns: Columns) -> dict[str, str]:
    cells = columns[name]
    if not is_text(cells):
        return {}
    n_objects = pc.match_substring_regex(cells, _OBJECT).true_count
    # Empty objects say nothing either way.
    if (
        not n_objects
        or n_objects <= pc.greater(pc.binary_length(cells), len("null")).true_count / 2
    ):
        return {}
    counts = _entries(cells).group_by("key").aggregate([([], "count_all")])
    commonest = counts.sort_by([("count_all", "descending"), ("key", "ascending")])["key"]
    keys = sorted(commonest[: max(min(_MOST_KEYS, MAX_COLUMNS - len(columns)), 0)].to_pylist())
    taken = {each.lower() for each in columns}
    wished = [f"{name}_{key}" if key.lower() in taken or _is_vague(key) else key for key in keys]
    return dict(zip(keys, distinct_names([*columns, *wished])[len(columns) :], strict=True))


def _is_vague(key: str) -> bool:
    """Tell a key that means little alone: a brand's `name` is not the item's."""
    return is_named(key, "id|code|name|title|value|amount|type|item_id|user_id")


def _find_dated_titles(known: Columns) -> str | None:
    if any(is_named(name, "(.*_)?year(_.*)?") for name in known):
        return None
    for name, cells in known.items():
        if is_named(name, TITLE) and is_text(cells) and _years(cells).null_count <= len(cells) / 2:
            return name
    return None


def _years(titles: pa.Array) -> pa.Array:
    return pc.struct_field(pc.extract_regex(titles, YEAR_IN_TITLE), "year").cast(pa.int64())


def _find_vectors(known: Mapping[str, pa.Array]) -> dict[str, list[str]]:
    families: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for name in known:
        if match := re.fullmatch(r"(.*?)[_ ]?(\d{1,5})", name):
            families[match[1] or "vector"].append((int(match[2]), name))
    taken, vectors = {name.lower() for name in known}, {}
    for stem, members in families.items():
        if len(members) < _SHORTEST_VECTOR or stem.lower() in taken:
            continue
        names = [name for _, name in sorted(members)]
        try:
            numbers = np.column_stack([as_floats(known[name]).astype(np.float32) for name in names])
        except pa.ArrowException:
            continue
        # Whole numbers are flags or codes, each with a meaning of its own.
        if (np.floor(numbers) < numbers).any():
            vectors[stem] = names
    return vectors


def _floats(cells: pa.Array) -> np.ndarray:
    try:
        return as_floats(cells).astype(np.float32)
    except pa.ArrowException:
        return _floats(read_values([ColumnSchema("", "number")], {"": cells})[""])
