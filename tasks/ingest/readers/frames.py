"""Take tables that are already in memory: pandas, Polars, Arrow, or plain rows."""

from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pandas.api.types import is_scalar

from firstlight.tasks.core.errors import InputError
from firstlight.tasks.ingest.readers.sources import Source

# A table in memory, or anything that the flag of the same name takes.
TableLike: TypeAlias = Any


def is_location(table: TableLike) -> bool:
    return isinstance(table, str | PathLike)


def as_arrow(table: TableLike, argument: str) -> pa.Table:
    """Convert a frame, a dict of columns, a list of rows as dicts, or one row.

    >>> as_arrow([{"item_id": 7, "size": 1}, {"item_id": 8, "size": "XL"}], "items").to_pydict()
    {'item_id': [7, 8], 'size': ['1', 'XL']}
    >>> as_arrow({"item_id": "ab", "tags": ["x", "y"]}, "items").to_pydict()
    {'item_id': ['ab'], 'tags': [['x', 'y']]}
    """
    if isinstance(table, pd.Series) or (
        isinstance(table, dict) and any(map(is_scalar, table.values()))
    ):
        table = [dict(table)]
    try:
        if isinstance(table, list) and all(isinstance(row, dict) for row in table):
            names = dict.fromkeys(name for row in table for name in row)
            table = {name: [row.get(name) for row in table] for name in names}
        if isinstance(table, pd.DataFrame):
            # A named index, such as item_id, is a column. Row numbers are not.
            named = [name for name in table.index.names if name is not None and name not in table]
            table = _of_columns(list((table.reset_index(named) if named else table).items()))
        elif isinstance(table, dict):
            table = _of_columns(list(table.items()))
        elif hasattr(table, "collect") and not hasattr(table, "__arrow_c_stream__"):
            table = table.collect()
        converted = pa.table(table)
    except (TypeError, ValueError, pa.ArrowException) as error:
        raise InputError(
            f"{argument} ({type(table).__name__}) is no table: {error}. Pass a pandas, "
            "Polars or Arrow table, a list of dicts, or a path."
        ) from None
    if len(set(names := converted.column_names)) < len(names):
        repeated = next(name for name in names if names.count(name) > 1)
        raise InputError(f"{argument} has two columns called {repeated!r}. Rename or drop one.")
    return converted.cast(pa.schema(map(_plain, converted.schema)))


def frame_source(table: TableLike, argument: str, path: Path) -> Source:
    """Write a table to a Parquet file, so that it is read exactly as that file would be."""
    converted = as_arrow(table, argument)
    if not converted.num_columns:
        raise InputError(f"{argument} has no columns. Pass a table with rows in it.")
    pq.write_table(converted, path, compression="lz4")
    return Source(argument, argument, (path,), (argument,), ("parquet",))


def _of_columns(columns: list[tuple[Any, Any]]) -> pa.Table:
    names = [str(name) for name, _ in columns]
    return pa.Table.from_arrays([_column(cells) for _, cells in columns], names)


def _column(cells: Any) -> pa.Array:
    """Convert cells. Those of mixed types become text, which is how a file would hold them."""
    try:
        return pa.array(cells, from_pandas=True)
    except (pa.ArrowInvalid, pa.ArrowTypeError, OverflowError):
        texts = (None if pd.isna(cell) is True else str(cell) for cell in cells)
        return pa.array(texts, pa.string())


def _plain(field: pa.Field) -> pa.Field:
    """Undo the layouts that only save memory: categoricals, and Polars' views of strings."""
    kind = field.type.value_type if pa.types.is_dictionary(field.type) else field.type
    return pa.field(field.name, pa.large_string() if pa.types.is_string_view(kind) else kind)
