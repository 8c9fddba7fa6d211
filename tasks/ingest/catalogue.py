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

from firstlight.sql import read_sql
from firstlight.tasks.core.errors import InputError
from firstlight.tasks.core.summary import Summary
from firstlight.tasks.ingest.limits import MAX_CELL_BYTES, MAX_ID_BYTES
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
    as_text,
    is_filled,
    is_list,
    is_text,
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
        _check_cell_lengths(cells, label, self.log.noun)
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
        ids = ids if is_extra.any() else continued_ids(ids, columns)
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
        locale = locale_column(part.ids, part.columns)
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
        """Set the rows without a usable id aside, or stop. Return the others."""
        has_id = is_filled(ids)
        is_last = np.arange(len(ids)) == np.flatnonzero(has_id).max(initial=-1)
        is_long = pc.binary_length(ids).fill_null(0).to_numpy() > MAX_ID_BYTES
        rows = np.flatnonzero((~has_id & np.logical_not(is_extra)) | is_last | is_long)
        shown = (as_text(cells.take(rows)) for cells in columns.values())
        # Arrow drops a row whose parts are all null, so an empty part leads.
        text = pc.binary_join_element_wise("", *shown, ", ", null_handling="skip")
        suspects = {
            "position": rows,
            "id": ids.take(rows),
            "is_last": is_last[rows],
            "text": pc.utf8_slice_codeunits(text, 2),
        }
        table.db.register("suspects", pa.table(suspects))
        table.reject(read_sql("ingest/bad_ids", noun=self.log.noun, max_id_bytes=str(MAX_ID_BYTES)))
        has_id[table.db.sql("select position from offenders").fetchnumpy()["position"]] = False
        self.rejects += table.rejects
        self.summary.notes += table.notes
        what = "catalogue" if self.log.noun == "item" else "user"
        self.summary.count(f"rejected_{what}_rows", len(table.rejects))
        return np.flatnonzero(has_id)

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


def _check_cell_lengths(cells: pa.Table, label: str, noun: str) -> None:
    for name, column in zip(cells.column_names, cells.columns, strict=True):
        if is_text(column) and column.nbytes > MAX_CELL_BYTES:
            too_long = cells[0].filter(pc.greater(pc.binary_length(column), MAX_CELL_BYTES))
            if len(too_long):
                raise InputError(
                    f"{label}, {noun} {too_long[0].as_py()!r}: the cell in {name!r} is over the "
                    f"limit of {MAX_CELL_BYTES:,} bytes. Shorten it, or export without the column."
                )
