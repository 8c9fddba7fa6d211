"""Read a table of items or of users, and the long tables that add to it, as one row for each id."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from uuid import uuid4

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from firstlight.tasks.core.errors import InputError
from firstlight.tasks.core.summary import Summary
from firstlight.tasks.ingest.long_tables import KeysAndValues, gathered, value_columns, with_names
from firstlight.tasks.ingest.matching import LogIds, find_id_column
from firstlight.tasks.ingest.readers.parts import Reject
from firstlight.tasks.ingest.readers.sources import Source
from firstlight.tasks.ingest.readers.tables import (
    Table,
    open_table,
    reading_database,
    write_rejects,
)
from firstlight.tasks.ingest.records import Items
from firstlight.tasks.ingest.repeats import continued_ids, locale_column, merge_repeats
from firstlight.tasks.ingest.schema import roles
from firstlight.tasks.ingest.schema.cells import (
    Columns,
    as_ids,
    is_filled,
    is_list,
    plain_columns,
    trimmed,
    with_texts,
)
from firstlight.tasks.ingest.schema.layout import Layout, Origin, Rows, hash_order
from firstlight.tasks.ingest.schema.names import distinct_names, split_type
from firstlight.tasks.ingest.schema.variants import (
    find_families,
    find_parent_column,
    is_product_key,
    may_name_products,
)
from firstlight.tasks.ingest.settings import CatalogueSettings
from firstlight.tasks.ingest.usable import check_cell_lengths, rows_with_ids

Opener = Callable[[Source], AbstractContextManager[Table]]


def read_rows(
    main: Source | None,
    long: Sequence[Source],
    log: LogIds,
    settings: CatalogueSettings,
    summary: Summary,
    out: Path,
) -> Items:
    """Read the inputs as one table, and write the rows that were set aside under `out`."""

    def is_header(cells: Sequence[str]) -> bool:
        is_chosen = settings.id_column and roles.same_named(settings.id_column, cells)
        return bool(is_chosen or log.named(list(cells)) or any(map(may_name_products, cells)))

    reader = _Reader(settings, log, summary)
    with reading_database(out) as db:
        open_ = partial(open_table, db, is_header=is_header, settings=settings, scratch=out)
        items = reader.read(open_, main, long)
    write_rejects(reader.rejects, out)
    return items


@dataclass
class _Part:
    """One input, with a row for each of its ids."""

    id_column: str
    ids: pa.Array
    columns: Columns
    parent_column: str | None = None
    products: pa.Array | None = None


@dataclass
class _Reader:
    """Gathers the inputs.

    Attributes:
        log: The log's ids, by which the id column is found.
    """

    settings: CatalogueSettings
    log: LogIds
    summary: Summary
    rejects: list[Reject] = field(default_factory=list)

    def read(self, open_: Opener, main: Source | None, long: Sequence[Source]) -> Items:
        parts: list[_Part] = []
        separator = None
        if main:
            with open_(main) as table:
                parts, separator = [self._read_main(table)], table.parts[0].separator
        for source in long:
            with open_(source) as table:
                parts += self._read_long(table, parts[bool(main) :])
        label, first = (main or long[0]).label, parts[0]
        ids = first.ids if main else pa.concat_arrays([part.ids for part in parts]).unique()
        if not len(ids):
            raise InputError(f"{label} has no rows that can be used. Export it again.")
        ids = ids.take(hash_order(ids, self.settings.seed))

        key = f"{self.log.noun}_id"
        saved = [name for part in parts for name in part.columns]
        names = distinct_names([key, *(split_type(name)[0] for name in saved)])
        columns = [cells for part in parts for cells in self._joined(part, ids)]
        cells = pa.table([ids, *columns], names)
        check_cell_lengths(cells, label, self.log.noun)
        products = None
        if first.products is not None:
            products = pa.table([first.products.take(pc.index_in(ids, first.ids))], ["product_id"])
        # Two inputs may save one name. Later rows give the second under its numbered name.
        renames: dict[str, str] = {}
        for old, new in zip(saved, names[1:], strict=True):
            renames[new if old in renames else old] = new
        layout = Layout(
            self.log.noun, first.id_column, renames, first.parent_column, self.settings.seed
        )
        self.summary.count("catalogue_rows" if self.log.noun == "item" else "user_rows", len(ids))
        return Items(
            Rows(cells, products),
            layout,
            Origin(label, separator),
            is_whole=bool(main),
            is_from_log=bool(main and main.flag == "interactions"),
        )

    def _read_main(self, table: Table) -> _Part:
        label, columns = table.source.label, read_columns(table)
        id_column = self._id_column(columns, self.settings.id_column, label)
        self.summary.details["roles"] = {self.log.noun: id_column}
        self.summary.notes.append(f"{label}: the {self.log.noun} is {id_column!r}.")
        ids = as_ids(columns[id_column])
        others = [name for name in columns if name != id_column]
        if (pairs := KeysAndValues.find(others)) and len(ids.unique()) < len(ids):
            return self._read_pairs(table, id_column, columns, pairs)

        parent, products = self._parent_column(columns, id_column, ids, label), None
        is_extra = np.zeros(len(ids), bool)
        if parent:
            families = find_families(columns, id_column, parent)
            columns, products = families.inherited(columns), families.keys
            is_extra = is_filled(products) & ~is_filled(ids)
            note = (
                f"rows of {label} belong to a product but have no {id_column!r}, "
                "such as its images, and were passed over."
            )
            self.summary.count("rows_without_id", is_extra.sum(), note)
        # Where the id is the product's, its variants are rows that differ.
        is_product = id_column == parent or is_product_key(id_column, others)
        may_differ = ~is_filled(ids) | is_product
        if self.log.noun == "item" and not is_extra.any():
            ids = continued_ids(ids, columns)
        rows = self._usable_rows(table, ids, columns, is_extra)
        part = _Part(
            id_column, ids.take(rows), {name: columns[name].take(rows) for name in others}, parent
        )
        if len(part.ids.unique()) < len(rows):
            rows = self._merge(table, part, rows, may_differ[rows])
        if products is not None:
            part.products = products.take(rows)
            n_variants = pc.count(part.products).as_py() - pc.count_distinct(part.products).as_py()
            self.summary.count(
                "variants", n_variants, f"items are further variants of a product, by {parent!r}."
            )
        return part

    def _id_column(self, columns: Columns, chosen: str | None, label: str) -> str:
        if chosen:
            return roles.named_column(chosen, list(columns), self.log.flag, label)
        return find_id_column(columns, self.log, label)

    def _parent_column(
        self, columns: Columns, id_column: str, ids: pa.Array, label: str
    ) -> str | None:
        chosen = self.settings.parent_column
        if chosen == roles.NO_COLUMN:
            return None
        if chosen:
            return roles.named_column(chosen, list(columns), "--parent-column", label)
        return find_parent_column(columns, id_column, pc.is_in(ids, self.log.ids).to_numpy(False))

    def _merge(
        self, table: Table, part: _Part, rows: np.ndarray, may_differ: np.ndarray
    ) -> np.ndarray:
        """Leave `part` with one row for each id, and return where those are in the table."""
        # A user's language is an attribute, and rows that differ may differ in their consent.
        locale = locale_column(part.ids, part.columns) if self.log.noun == "item" else None
        kept, part.columns, conflicts = merge_repeats(
            part.ids, part.columns, may_differ | bool(locale), locale
        )
        if len(conflicts):
            differing, noun = part.ids.take(conflicts[:, 0]).unique(), self.log.noun
            advice = (
                ", or pass a table with a row for each value to --attributes"
                if noun == "item"
                else ""
            )
            raise InputError(
                f"{' and '.join(table.places(rows[conflicts[0]].tolist()))}: the {noun} "
                f"{differing[0].as_py()!r} has rows that differ, as do {len(differing) - 1:,} "
                f"other {noun}s. Keep one row for each id{advice}."
            )
        what = f"translate another, by {locale!r}" if locale else "repeat or continue another"
        note = f"rows of {table.source.label} {what}, and were merged with it."
        self.summary.count(f"repeated_{self.log.noun}s", len(rows) - len(kept), note)
        part.ids = part.ids.take(kept)
        return np.asarray(rows[kept])

    def _read_long(self, table: Table, earlier: list[_Part]) -> list[_Part]:
        label, columns = table.source.label, read_columns(table)
        if self._read_names(table, columns, earlier):
            return []
        chosen = self.settings.id_column
        id_column = self._id_column(columns, chosen if chosen in columns else None, label)
        others = [name for name in columns if name != id_column]
        wanted = self.settings.value_columns
        is_wanted = any(roles.same_named(name, others) for name in wanted)
        if not is_wanted and (pairs := KeysAndValues.find(others)):
            return [self._read_pairs(table, id_column, columns, pairs)]
        names, ids = value_columns(others, wanted, label), as_ids(columns[id_column])
        rows = self._usable_rows(table, ids, {name: columns[name] for name in names})
        self.summary.notes.append(f"{label}: lists of {roles.listed(names)} by {id_column!r}.")
        found = {name: gathered(ids.take(rows), columns[name].take(rows)) for name in names}
        return [_Part(id_column, own, {name: lists}) for name, (own, lists) in found.items()]

    def _read_pairs(
        self, table: Table, id_column: str, columns: Columns, pairs: KeysAndValues
    ) -> _Part:
        ids, origin = as_ids(columns[id_column]), Origin(table.source.label)
        rows = self._usable_rows(table, ids, columns)
        usable = {name: cells.take(rows) for name, cells in columns.items()}
        part = _Part(id_column, *pairs.spread(ids.take(rows), usable, origin, self.settings))
        latest = f", the latest by {pairs.time!r}" if pairs.time else ""
        self.summary.notes.append(
            f"{origin.label}: a column for each {pairs.key!r}, with its {pairs.value!r}{latest}."
        )
        return part

    def _read_names(self, table: Table, columns: Columns, earlier: list[_Part]) -> bool:
        """Take a table such as (tagID, tagValue) as the names of an earlier long table's codes."""
        if len(columns) != 2 or self.log.named(list(columns)):
            return False
        (code, codes), (_, names) = columns.items()
        for part in earlier:
            lists = [name for name, cells in part.columns.items() if is_list(cells)]
            for found in roles.same_named(code, lists)[:1]:
                rows = self._usable_rows(table, as_ids(codes), columns)
                part.columns[found] = with_names(
                    part.columns[found], as_ids(codes).take(rows), names.take(rows)
                )
                self.summary.notes.append(
                    f"{table.source.label}: names for the values of {found!r}."
                )
                return True
        return False

    def _usable_rows(
        self, table: Table, ids: pa.Array, columns: Columns, is_extra: np.ndarray | bool = False
    ) -> np.ndarray:
        rows = rows_with_ids(table, ids, columns, self.log.noun, is_extra)
        self.rejects += table.rejects
        self.summary.notes += table.notes
        what = "catalogue" if self.log.noun == "item" else "user"
        self.summary.count(f"rejected_{what}_rows", len(table.rejects))
        return rows

    def _joined(self, part: _Part, ids: pa.Array) -> list[pa.Array]:
        rows = pc.index_in(ids, part.ids)
        if n_strays := len(part.ids) - pc.count(rows).as_py():
            names = roles.listed(list(part.columns), 3)
            note = f"items with {names} values are not in the catalogue, and were left out."
            self.summary.count("attributes_without_item", n_strays, note)
        return [cells.take(rows) for cells in part.columns.values()]


def read_columns(table: Table) -> Columns:
    names = table.columns
    relation = f"raw_{uuid4().hex}"
    table.stage(relation, {f"c{position}": name for position, name in enumerate(names)})
    table.require_rows()
    cells = table.db.sql(f"from {relation}").to_arrow_table().rename_columns(names)
    return with_texts(plain_columns(cells), trimmed)
