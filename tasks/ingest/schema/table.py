"""How a table's cells are read. It is inferred from the known rows, and applies to any row."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from firstlight.tasks.core.dataset import Attributes
from firstlight.tasks.ingest.schema.cells import (
    Columns,
    as_floats,
    as_text,
    cleaned,
    is_filled,
    is_list,
    is_text,
    present,
    with_texts,
)
from firstlight.tasks.ingest.schema.columns import SECONDS_A_DAY, ColumnSchema
from firstlight.tasks.ingest.schema.derived import Derived
from firstlight.tasks.ingest.schema.kinds import EMPTY
from firstlight.tasks.ingest.schema.labels import tidy_labels
from firstlight.tasks.ingest.schema.layout import Layout, Rows
from firstlight.tasks.ingest.schema.names import PROSE, TITLE, is_named
from firstlight.tasks.ingest.schema.roles import words
from firstlight.tasks.ingest.schema.titles import Titles
from firstlight.tasks.ingest.schema.values import read_values


@dataclass(frozen=True)
class TableSchema:
    """Everything that decides what a row's cells mean. No row's reading depends on another's.

    Attributes:
        columns: In the table's order, and then the derived ones.
        spellings: The usual spelling of each known value of a category or a list.
        added_column: The column that tells a row's age.
    """

    layout: Layout
    derived: Derived
    columns: tuple[ColumnSchema, ...]
    spellings: pa.Table
    titles: Titles
    added_column: str | None = None

    @property
    def left_out(self) -> dict[str, str]:
        """Why models do not use each of the other columns."""
        return {column.name: column.left_out for column in self.columns if column.left_out}

    def without(self, reasons: Mapping[str, str]) -> Self:
        """Keep more columns from the models."""
        columns = [
            replace(column, left_out=reasons[column.name]) if column.name in reasons else column
            for column in self.columns
        ]
        return replace(self, columns=tuple(columns))

    def read(self, rows: pa.Table) -> "TypedTable":
        """Read rows as a user has them: under the saved names, in any types. Absent is blank."""
        return self.read_rows(self.layout.arrange(rows))

    def read_rows(self, rows: Rows) -> "TypedTable":
        """Read rows that are already under the schema's names."""
        blank = pa.nulls(rows.cells.num_rows, pa.string())
        given = dict.fromkeys(self.layout.names.values(), blank) | rows.columns()
        cells = with_texts(self.derived.added_to(given), cleaned)
        typed = [column for column in self.columns if column.kind]
        values = read_values(typed, cells)
        lists = {
            each.name: values[each.name] for each in typed if each.kind in ("category", "list")
        }
        values |= tidy_labels(lists, self.spellings)
        values |= {
            each.name: pc.list_element(values[each.name], 0)
            for each in typed
            if each.kind == "category"
        }
        return TypedTable(self, rows, cells, values)


@dataclass(frozen=True)
class TypedTable:
    """Rows as a schema reads them.

    Attributes:
        cells: Every column as it was saved, and the derived ones.
        values: The columns that have a kind, as `Attributes` has them.
    """

    schema: TableSchema
    rows: Rows
    cells: Columns
    values: Columns

    @cached_property
    def attributes(self) -> Attributes:
        # In the order of their names, so that the order in the file changes nothing.
        columns = sorted(self.schema.columns, key=lambda column: column.name.lower())
        kinds = {each.name: each.kind for each in columns if each.kind and not each.left_out}
        unlearned = [
            ColumnSchema(each.name, "text")
            for each in columns
            if each.left_out == EMPTY and is_named(each.name, TITLE, PROSE)
        ]
        values = {name: self.values[name] for name in kinds} | read_values(unlearned, self.cells)
        return Attributes(self._table(values), kinds, [each.name for each in unlearned])

    @cached_property
    def for_sql(self) -> pa.Table:
        """Every column, in the type that a person would query it by."""
        typed = {each.name: self._for_sql(each) for each in self.schema.columns if each.kind}
        return self._table(self.cells | typed)

    @cached_property
    def items(self) -> pa.Table:
        """The table that `Catalogue.items` is."""
        lists = {
            each.name: self.values[each.name] for each in self.schema.columns if each.kind == "list"
        }
        table = self._table({"title": self.schema.titles.of(self.rows.ids, self.cells | lists)})
        products = self.rows.products
        return table if products is None else table.append_column("product_id", products[0])

    @cached_property
    def added_times(self) -> np.ndarray:
        """Epoch seconds, NaN for none."""
        if self.schema.added_column is None:
            return np.full(len(self.rows.ids), np.nan)
        return as_seconds(self.values[self.schema.added_column])

    def unread(self) -> list[str]:
        """Tell of the cells that hold something, but not a value of their column's kind."""
        notes = []
        layout = self.schema.layout
        for column in self.schema.columns:
            if column.kind in ("number", "date", "flag", "vector") and not column.left_out:
                cells = self.cells[column.name]
                if len(rows := unread_rows(cells, self.values[column.name])):
                    notes.append(
                        f"{column.name!r}: cells that are not a {column.kind} count as missing "
                        f"({len(rows):,} in all), such as {str(cells[rows[0]].as_py())[:60]!r} of "
                        f"{layout.noun} {self.rows.ids[rows[0]].as_py()!r}. Fix them, or choose "
                        f"another kind with {layout.kinds_flag}.{words(column.name)}."
                    )
        return notes

    def _table(self, columns: Columns) -> pa.Table:
        return pa.table({self.schema.layout.key: self.rows.ids, **columns})

    def _for_sql(self, column: ColumnSchema) -> pa.Array:
        cells, values = self.cells[column.name], self.values[column.name]
        match column.kind:
            case "number" if is_text(cells):
                return _whole_if_possible(values)
            case "date":
                seconds = pc.round(pc.multiply(values, SECONDS_A_DAY)).cast(pa.int64())
                return seconds.cast(pa.timestamp("s")).cast(pa.timestamp("us"))
            case "list" if column.is_single:
                is_several = pc.greater(pc.list_value_length(values), 1)
                return pc.if_else(is_several, as_text(cells), pc.list_element(values, 0))
            case "list" | "flag" | "vector":
                return values
        return cells


def as_seconds(days: pa.Array) -> np.ndarray:
    return np.asarray(np.round(as_floats(days) * SECONDS_A_DAY))


def unread_rows(cells: pa.Array, values: pa.Array) -> np.ndarray:
    if values.null_count == cells.null_count:
        return np.zeros(0, np.int64)
    if is_list(cells):
        cells = pc.if_else(pc.equal(pc.list_value_length(cells), 0), None, cells)
    return np.flatnonzero(
        is_filled(present(cells) if is_text(cells) else cells) & ~is_filled(values)
    )


def _whole_if_possible(numbers: pa.Array) -> pa.Array:
    filled = numbers.drop_null().to_numpy()
    is_whole = len(filled) and ((np.floor(filled) == filled) & (np.abs(filled) < 2**53)).all()
    return numbers.cast(pa.int64()) if is_whole else numbers
