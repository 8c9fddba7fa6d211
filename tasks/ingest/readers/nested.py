"""Open up events that hold their user in an object, or their items in an array."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, repeat
from typing import Any

import duckdb

from firstlight.sql import literal
from firstlight.tasks.ingest.readers.parts import Part, Reject, json_pointer

# Tells whether one of these names is that of the item's id.
HasItem = Callable[[Sequence[str]], object]
Keys = tuple[str, ...]

_ELEMENT = '"element of the array"'


@dataclass(kw_only=True)
class Unnested(Part):
    """A part with a row for each element of an array, or one row where the array is empty.

    Attributes:
        lengths: Yields how many rows each of the inner part's rows became.
    """

    inner: Part
    lengths: Callable[[], Iterator[int]]

    def unparsed(self, db: duckdb.DuckDBPyConnection) -> list[Reject]:
        return self.inner.unparsed(db)

    def row_lines(self) -> Iterator[int]:
        return chain.from_iterable(map(repeat, self.inner.row_lines(), self.lengths()))


def opened_up(db: duckdb.DuckDBPyConnection, part: Part, has_item: HasItem) -> Part:
    """Make columns such as `customer.id` of objects, and rows of the array that holds the items."""
    documents = _documents(db, part)
    shapes = ", ".join(f"json_group_structure({sql})" for sql in documents.values())
    found = db.sql(f"select {shapes} from {part.relation}").fetchall()[0] if documents else ()
    columns, arrays = dict(part.columns), {}
    for (name, document), shape in zip(documents.items(), found, strict=True):
        for keys, leaf in _leaves(json.loads(shape or "null")):
            path, pointer = ".".join((name, *keys)), literal(json_pointer(keys))
            if isinstance(leaf, list):
                elements = f"""from_json(json_extract({document}, {pointer}), '["JSON"]')"""
                arrays[path] = (elements, _fields(path, leaf[0], has_item))
            elif keys:
                columns.pop(name, None)
                columns[path] = f"json_extract_string({document}, {pointer})"

    holding = [path for path, (_, fields) in sorted(arrays.items()) if has_item(list(fields))]
    if not holding and columns == part.columns:
        return part
    if not holding:
        return replace(part, columns=columns, is_sparse=True)
    path = holding[0]
    elements, fields = arrays[path]
    columns.pop(path, None)
    for name, keys in fields.items():
        cell = f"json_extract_string({_ELEMENT}, {literal(json_pointer(keys))})"
        # A view has one product where an order has a list of them, under the same keys.
        single = (
            columns.pop(".".join((*path.split(".")[:-1], *keys)), None) if "." in path else None
        )
        columns[name] = f"if({_ELEMENT} is null, {single}, {cell})" if single else cell
    rows = f"if(len({elements}) > 0, {elements}, [null])"

    def lengths() -> Iterator[int]:
        return (size for (size,) in db.sql(f"select len({rows}) from {part.relation}").fetchall())

    return Unnested(
        part.name,
        columns,
        f"(select *, unnest({rows}) as {_ELEMENT} from {part.relation})",
        part.unit,
        part.separator,
        [*part.notes, f"{part.name}: each element of {path!r} is read as a row."],
        is_sparse=True,
        inner=part,
        lengths=lengths,
    )


def _documents(db: duckdb.DuckDBPyConnection, part: Part) -> dict[str, str]:
    """Return SQL for each column as JSON, null where a cell is neither an object nor an array."""
    types = db.sql(f"select {', '.join(part.columns.values())} from {part.relation}").types
    documents = {}
    for (name, cell), kind in zip(part.columns.items(), map(str, types), strict=True):
        if kind.endswith(("]", ")")) and not kind.startswith(("DECIMAL", "ENUM")):
            documents[name] = f"to_json({cell})"
        elif kind in ("VARCHAR", "JSON"):
            documents[name] = f"if(left({cell}, 1) in ('[', '{{'), try_cast({cell} as json), null)"
    return documents


def _leaves(shape: Any, keys: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    """Yield the keys that lead through objects to each value or array."""
    if isinstance(shape, dict):
        for key in sorted(shape):
            yield from _leaves(shape[key], (*keys, key))
    else:
        yield keys, shape


def _fields(path: str, element: Any, has_item: HasItem) -> dict[str, Keys]:
    """Name the columns that an array would give."""
    if isinstance(element, dict):
        return {".".join((path, *keys)): keys for keys, _ in _leaves(element)}
    return {path if has_item([path]) else f"{path}.id": ()}
