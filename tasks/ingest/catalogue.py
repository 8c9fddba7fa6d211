"""Read the catalogue, and the long tables that add lists to it."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from firstlight.sql import read_sql
from firstlight.tasks.core.errors import InputError
from firstlight.tasks.ingest.limits import MAX_CELL_BYTES, MAX_ID_BYTES
from firstlight.tasks.ingest.readers.parts import Reject
from firstlight.tasks.ingest.readers.sources import Source
from firstlight.tasks.ingest.readers.tables import Table
from firstlight.tasks.ingest.records import Items
from firstlight.tasks.ingest.schema import roles
from firstlight.tasks.ingest.schema.derived import with_vectors_joined
from firstlight.tasks.ingest.schema.spellings import Column
from firstlight.tasks.ingest.settings import CatalogueSettings
from firstlight.tasks.ingest.summaries import Summary

Opener = Callable[[Source], AbstractContextManager[Table]]

_DATE_PIECES = {"day", "month", "year"}


def is_catalogue_header(cells: Sequence[str], names: Sequence[str]) -> bool:
    """Tell whether a row has a usual name for an item id, or one of `names`."""
    named = any(roles.same_named(name, cells) for name in names)
    return named or bool(roles.CATALOGUE_ID.fitting(cells))


@dataclass
class CatalogueReader:
    """Gathers the inputs in DuckDB.

    Attributes:
        log_item: The name of the log's item column, which the catalogue's id usually shares.
        lists: For each column from a long table, the table of its `item_id` and `value`.
    """

    db: duckdb.DuckDBPyConnection
    settings: CatalogueSettings
    log_item: str
    summary: Summary
    rejects: list[Reject] = field(default_factory=list)
    lists: list[tuple[str, str]] = field(default_factory=list)

    def read(self, open_: Opener, items: Source | None, attributes: Sequence[Source]) -> Items:
        names: list[str] = []
        separator = None
        if items:
            with open_(items) as table:
                names, separator = self._read_items(table), table.parts[0].separator
        for position, source in enumerate(attributes):
            with open_(source) as table:
                self._read_long_table(table, f"long_{position}")
        if not items:
            ids = " union ".join(f"select distinct item_id from {name}" for _, name in self.lists)
            self.db.execute(f"create table items as {ids}")
        label = (items or attributes[0]).label
        cells = self._joined().rename_columns(
            _distinct_names(["item_id", *names, *(name for name, _ in self.lists)])
        )
        if not cells.num_rows:
            raise InputError(f"{label} has no rows that can be used. Export it again.")
        _check_cell_lengths(cells, label)
        self.summary.count("catalogue_rows", cells.num_rows)
        return Items(with_vectors_joined(cells), label, separator)

    def _read_items(self, table: Table) -> list[str]:
        label = table.source.label
        id_column = self._id_column(table, self.settings.id_column)
        self.summary.details["roles"] = {"item": id_column}
        self.summary.notes.append(f"{label}: the item is {id_column!r}.")
        names = [name for name in table.columns if name != id_column]
        cells = self._stage(table, "catalogue", id_column, names)
        n_rows, n_ids = self._row("select count(*), count(distinct item_id) from usable")
        if n_ids < n_rows:
            conflicts = self.db.sql(read_sql("ingest/conflicting_items", cells=cells)).fetchall()
            for item_id, positions, count in conflicts:
                raise InputError(
                    f"{' and '.join(table.places(positions))}: the item {item_id!r} has rows that "
                    f"differ, as do {count - 1:,} other items. Keep one row for each id, or pass "
                    "a table with a row for each value to --attributes."
                )
        note = f"rows of {label} repeat another exactly, and were merged."
        self.summary.count("repeated_items", n_rows - n_ids, note)
        distinct = "distinct" if n_ids < n_rows else ""
        self.db.execute(f"create table items as select {distinct} {cells} from usable")
        return names

    def _read_long_table(self, table: Table, name: str) -> None:
        if self._read_labels(table, name):
            return
        label = table.source.label
        chosen = self.settings.id_column
        id_column = self._id_column(table, chosen if chosen in table.columns else None)
        values = self._value_columns(table, id_column)
        self._stage(table, name, id_column, values)
        for position, column in enumerate(values):
            kind = str(self.db.sql(f"select c{position} from usable").types[0])
            value = Column(self.db, "usable", f"c{position}", kind, label)
            text = f"unnest({value.cell})::varchar" if value.is_list else value.text
            self.db.execute(
                f"create table {name}_{position} as "
                f"select distinct item_id, {text} as value from usable"
            )
            self.lists.append((column, f"{name}_{position}"))
        self.summary.notes.append(f"{label}: lists of {roles.listed(values)} by {id_column!r}.")

    def _read_labels(self, table: Table, name: str) -> bool:
        """Take a table such as (tagID, tagValue) as the names of an earlier long table's codes."""
        coded = dict(self.lists)
        found = roles.same_named(table.columns[0], list(coded))
        if len(table.columns) != 2 or not found:
            return False
        if self._id_candidates(table):
            return False
        self._stage(table, name, table.columns[0], table.columns[1:])
        self.db.execute(
            f"update {coded[found[0]]} set value = labels.label "
            "from (select item_id as code, min(c0::varchar) as label from usable group by code) "
            "as labels where value = labels.code and labels.label is not null"
        )
        self.summary.notes.append(f"{table.source.label}: names for the values of {found[0]!r}.")
        return True

    def _id_candidates(self, table: Table) -> list[str]:
        same = roles.same_named(self.log_item, table.columns)
        return same or roles.CATALOGUE_ID.fitting(table.columns)

    def _id_column(self, table: Table, chosen: str | None) -> str:
        columns = table.columns if chosen else self._id_candidates(table) or table.columns
        if not chosen and roles.same_named(self.log_item, columns):
            chosen = self.log_item
        return str(
            roles.find_role(roles.CATALOGUE_ID, columns, chosen, "--id-column", table.source.label)
        )

    def _value_columns(self, table: Table, id_column: str) -> list[str]:
        others = [column for column in table.columns if column != id_column]
        wanted = self.settings.value_columns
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
                f"{table.source.label}: a long table needs one column of values, and this has "
                f"{roles.listed(others) or 'none'}. Choose with --value-columns."
            )
        return others

    def _stage(self, table: Table, name: str, id_column: str, columns: list[str]) -> str:
        """Create the view `usable`, of `item_id`, `c0`, `c1`... Return those names as SQL."""
        aliases = {f"c{position}": column for position, column in enumerate(columns)}
        staged = table.stage(f"raw_{name}", {"id": id_column, **aliases})
        table.require_rows()
        cells = [f"as_id({staged['id'].text}) as item_id"] + [
            f"{_plain(alias, staged[alias].sql_type)} as {alias}" for alias in aliases
        ]
        self.db.execute(f"create table {name} as select {', '.join(cells)} from raw_{name}")
        names = ", ".join(["item_id", *aliases])
        texts = ", ".join(f"{each}::varchar" for each in ["item_id", *aliases])
        table.reject(
            read_sql("ingest/bad_items", relation=name, cells=texts, max_id_bytes=str(MAX_ID_BYTES))
        )
        self.db.execute(
            f"create or replace view usable as select rowid as position, * from {name} "
            "where item_id is not null and rowid not in (select position from offenders)"
        )
        self.rejects += table.rejects
        self.summary.notes += table.notes
        self.summary.count("rejected_catalogue_rows", len(table.rejects))
        return names

    def _joined(self) -> pa.Table:
        lists = joins = ""
        for column, name in self.lists:
            lists += f", {name}.cell"
            joins += (
                " left join (select item_id, list(distinct value order by value) as cell "
                f"from {name} where value is not null group by item_id) as {name} using (item_id)"
            )
            (n_strays,) = self._row(
                f"select count(distinct item_id) from {name} anti join items using (item_id)"
            )
            note = f"items with {column!r} values are not in the catalogue, and were left out."
            self.summary.count("attributes_without_item", n_strays, note)
        order = f"id_key(item_id, {self.settings.seed}), item_id"
        return self.db.sql(
            f"select items.*{lists} from items{joins} order by {order}"
        ).to_arrow_table()

    def _row(self, query: str) -> tuple[int, ...]:
        return self.db.sql(query).fetchall()[0]


def _plain(cell: str, sql_type: str) -> str:
    """Keep numbers, dates, flags and lists of them typed, and make trimmed text of the rest."""
    if sql_type.startswith(("STRUCT", "MAP")):
        return f"to_json({cell})::varchar"
    if sql_type.endswith("[][]"):
        return f"flatten({cell})"
    if sql_type in ("VARCHAR", "UUID", "JSON", "BLOB", "INTERVAL", "TIME", '"NULL"'):
        return f"trimmed(nfc_normalize(replace({cell}::varchar, chr(160), ' ')))"
    return cell


def _distinct_names(names: list[str]) -> list[str]:
    """Number the names that SQL, which ignores case, could not tell apart."""
    taken: dict[str, str] = {}
    for name in names:
        free, number = name.strip() or "Unnamed: 0", 1
        while free.lower() in taken:
            number += 1
            free = f"{name.strip()}_{number}"
        taken[free.lower()] = free
    return list(taken.values())


def _check_cell_lengths(cells: pa.Table, label: str) -> None:
    for name, column in zip(cells.column_names, cells.columns, strict=True):
        if pa.types.is_string(column.type):
            too_long = cells["item_id"].filter(pc.greater(pc.binary_length(column), MAX_CELL_BYTES))
            if len(too_long):
                raise InputError(
                    f"{label}, item {too_long[0].as_py()!r}: the cell in {name!r} is over the "
                    f"limit of {MAX_CELL_BYTES:,} bytes. Shorten it, or export without the column."
                )
