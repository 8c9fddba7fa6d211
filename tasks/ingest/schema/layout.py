"""Where a table keeps its ids and its variants, and what its columns are called."""

from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from firstlight.tasks.core.dataset import codes_of_equal
from firstlight.tasks.core.errors import InputError
from firstlight.tasks.ingest.schema.cells import (
    Columns,
    as_ids,
    evaluate,
    is_filled,
    plain_columns,
    trimmed,
    with_texts,
)
from firstlight.tasks.ingest.schema.names import split_type
from firstlight.tasks.ingest.schema.roles import listed, same_named
from firstlight.tasks.ingest.schema.variants import find_families

Noun = Literal["item", "user"]


@dataclass(frozen=True)
class Origin:
    """Where a table came from: its name for messages, and what separated its cells."""

    label: str
    separator: str | None = None

    def place(self, name: str) -> str:
        return f"{self.label}, column {name!r}"


@dataclass(frozen=True)
class Rows:
    """One row for each id. The columns have no kinds yet.

    Attributes:
        cells: The id, then every other column. Text is trimmed.
        products: `product_id`, which variants share and others lack. None if there is no column.
    """

    cells: pa.Table
    products: pa.Table | None = None

    @property
    def ids(self) -> pa.Array:
        return self.cells[0].combine_chunks()

    def columns(self) -> Columns:
        pairs = zip(self.cells.column_names[1:], self.cells.columns[1:], strict=True)
        return {name: cells.combine_chunks() for name, cells in pairs}

    def product_codes(self) -> np.ndarray:
        """Return a number for each row, which only the variants of a product share."""
        return (
            np.arange(len(self.ids)) if self.products is None else codes_of_equal(self.products[0])
        )

    def take(self, rows: np.ndarray) -> Self:
        products = None if self.products is None else self.products.take(rows)
        return replace(self, cells=self.cells.take(rows), products=products)


@dataclass(frozen=True)
class Layout:
    """How a saved table becomes `Rows`.

    Attributes:
        noun: What a row is about.
        id_column, parent_column: Under their saved names. They may be the same.
        names: For each other column's saved name, its name from here on.
        seed: Of the hash by which rows are ordered.
    """

    noun: Noun
    id_column: str
    names: dict[str, str] = field(default_factory=dict)
    parent_column: str | None = None
    seed: int = 0

    @property
    def key(self) -> str:
        return f"{self.noun}_id"

    @property
    def kinds_flag(self) -> str:
        return "--kinds" if self.noun == "item" else "--user-kinds"

    @property
    def type_suffixes(self) -> dict[str, str]:
        """The type that was written after a column's name, as in `genre:token_seq`."""
        return {name: kind for saved, name in self.names.items() if (kind := split_type(saved)[1])}

    def arrange(self, table: pa.Table) -> Rows:
        """Lay later rows out as the saved table was. Variants inherit within these rows."""
        columns = with_texts(plain_columns(table), trimmed)
        given = list(columns)
        found = same_named(self.id_column, given) or same_named(self.key, given)
        if not found:
            raise InputError(
                f"The {self.noun}s have the columns {listed(given)}, and none is their id. "
                f"Give them the column {self.id_column!r}."
            )
        ids = as_ids(columns[found[0]])
        is_kept, products = np.ones(len(ids), bool), None
        if parents := same_named(self.parent_column or "", given):
            families = find_families(columns, found[0], parents[0])
            columns, products = (
                families.inherited(columns),
                pa.table([families.keys], ["product_id"]),
            )
            is_kept = is_filled(ids) | ~is_filled(families.keys)
        kept = ids.filter(is_kept)
        if kept.null_count or len(kept.unique()) < len(kept):
            raise InputError(
                f"The {self.noun}s' column {found[0]!r} has an empty or a repeated id. "
                "Give each row an id of its own."
            )
        del columns[found[0]]
        rows = Rows(pa.table({self.key: ids, **self.renamed(columns)}), products)
        return rows.take(np.flatnonzero(is_kept)[hash_order(kept, self.seed)])

    def renamed(self, columns: Columns) -> Columns:
        """Find each column in any case and spacing. Those that the table never had stay for SQL."""
        strangers = [name for name in columns if name not in self.names]
        names = {name: name for name in strangers if name.lower() != self.key} | self.names
        for saved in self.names.keys() - columns.keys() if strangers else ():
            for stranger in same_named(saved, strangers)[:1]:
                names[stranger] = self.names[saved]
        return {names[name]: cells for name, cells in columns.items() if name in names}


def hash_order(ids: pa.Array, seed: int) -> np.ndarray:
    """Return the order in which users and items are laid out everywhere."""
    if len(ids) < 2:
        return np.arange(len(ids))
    keyed = pa.table({"key": evaluate(ids, f"id_key(cell, {seed})"), "id": ids})
    return np.asarray(pc.sort_indices(keyed, [("key", "ascending"), ("id", "ascending")]))
