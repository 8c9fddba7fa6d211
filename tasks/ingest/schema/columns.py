"""Give each catalogue column its kind and its type."""

from dataclasses import dataclass, field, replace

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from firstlight.sql import literal, read_sql
from firstlight.tasks.core.dataset import Attributes, Kind
from firstlight.tasks.core.errors import InputError
from firstlight.tasks.ingest.limits import MAX_DISTINCT_VALUES
from firstlight.tasks.ingest.records import Items
from firstlight.tasks.ingest.schema import roles
from firstlight.tasks.ingest.schema.derived import YEAR_IN_TITLE, with_year_from_title
from firstlight.tasks.ingest.schema.kinds import (
    TITLE,
    Verdict,
    holds_codes,
    infer_kind,
    is_named,
    list_verdict,
)
from firstlight.tasks.ingest.schema.labels import tidy_labels
from firstlight.tasks.ingest.schema.spellings import Column, as_numbers, as_times
from firstlight.tasks.ingest.settings import SeparationSettings

SECONDS_A_DAY = 86_400

_NEW_ITEMS_TO_TELL = 10


@dataclass
class TypedColumns:
    """The catalogue by catalogue row.

    Attributes:
        for_sql: Every column, in the type that a person would query it by.
        for_models: The columns of `kinds`, as `Attributes` has them.
        left_out: Why each other column is not for models.
        chosen: The columns whose kind the user gave.
    """

    for_sql: dict[str, pa.ChunkedArray]
    for_models: dict[str, pa.ChunkedArray]
    kinds: dict[str, Kind] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    chosen: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)

    def leave_out(self, name: str, reason: str) -> None:
        self.left_out[name] = reason
        self.kinds.pop(name, None)
        self.for_models.pop(name, None)

    def attributes(self) -> Attributes:
        # In the order of their names, so that the order in the file changes nothing.
        kinds = dict(sorted(self.kinds.items(), key=lambda pair: pair[0].lower()))
        return Attributes(
            pa.table({name: self.for_models[name] for name in ["item_id", *kinds]}), kinds
        )

    def titles(self) -> pa.ChunkedArray:
        ids = self.for_sql["item_id"]
        texts = [name for name, cells in self.for_sql.items() if pa.types.is_string(cells.type)]
        named = sorted(
            (name for name in texts if is_named(name, TITLE)),
            key=lambda name: "title" not in name.lower(),
        )
        short = [
            name
            for name in texts
            if self.kinds.get(name) == "text"
            and 0 < (pc.mean(pc.utf8_length(self.for_sql[name])).as_py() or 0) <= 80
        ]
        return pc.coalesce(*(self.for_sql[name] for name in (named + short)[:1]), ids)


def staged_column(
    db: duckdb.DuckDBPyConnection, items: Items, name: str, is_known: np.ndarray
) -> Column:
    """Put one column in the table `cells`, with the known items' rows in the view `known`."""
    db.register("one_column", pa.table({"cell": items.cells[name], "is_known": is_known}))
    db.execute(
        "create or replace table cells as from one_column;"
        "create or replace view known as select cell from cells where is_known"
    )
    sql_type = str(db.sql("from known").types[0])
    return Column(db, "cells", "cell", sql_type, f"{items.label}, column {name!r}", items.separator)


def type_columns(
    db: duckdb.DuckDBPyConnection, items: Items, is_known: np.ndarray, settings: SeparationSettings
) -> TypedColumns:
    """Kinds come from known items alone, so that adding new items changes none."""
    items = replace(items, cells=with_year_from_title(items.cells, is_known))
    ids, names = items.cells["item_id"], items.cells.column_names[1:]
    chosen = {
        roles.named_column(name, names, "--kinds", items.label): kind
        for name, kind in settings.kinds.items()
    }
    used = {
        roles.named_column(name, names, "--use-columns", items.label)
        for name in settings.use_columns
    }
    typed = TypedColumns({"item_id": ids}, {"item_id": ids})
    for name in names:
        choice = chosen.get(name)
        is_ignored = choice == "ignore" or bool(used and name not in used)
        typed.for_sql[name] = items.cells[name]
        column = staged_column(db, items, name, is_known)
        try:
            _add_column(
                typed, name, column, None if choice == "ignore" else choice, is_known, settings
            )
        except InputError:
            # A column that no model reads may stay as it was saved.
            if not is_ignored:
                raise
        if is_ignored:
            typed.leave_out(name, "the settings say so")
        elif choice:
            typed.chosen.add(name)
    return typed


def find_leaking(typed: TypedColumns, is_known: np.ndarray, is_new: np.ndarray) -> list[str]:
    """Find the numbers that only exist once an item has sold, such as its average rating."""
    if is_new.sum() < _NEW_ITEMS_TO_TELL:
        return []
    leaking = []
    for name, kind in typed.kinds.items():
        if kind == "number" and name not in typed.chosen:
            is_blank = pc.fill_null(typed.for_models[name], 0).to_numpy() == 0
            if is_blank[is_new].mean() >= 0.9 and is_blank[is_known].mean() <= 1 / 3:
                leaking.append(name)
    return leaking


def _add_column(
    typed: TypedColumns,
    name: str,
    column: Column,
    kind: Kind | None,
    is_known: np.ndarray,
    settings: SeparationSettings,
) -> None:
    known = replace(column, relation="known")
    if kind is None:
        verdict = infer_kind(name, known, settings)
    else:
        verdict = list_verdict(known) if kind == "list" else Verdict(kind)
    if verdict.kind is None:
        typed.left_out[name] = verdict.reason
        return
    typed.kinds[name] = verdict.kind
    if verdict.reason:
        typed.notes.append(f"{column.place} is read as a {verdict.kind}: {verdict.reason}.")
    values = f"(select cell, {_reading(column, verdict, settings)} as value from cells)"
    if verdict.kind in ("category", "list"):
        _add_labels(typed, name, column, values, is_known)
    else:
        _add_values(typed, name, column, values)


def _add_labels(
    typed: TypedColumns, name: str, column: Column, values: str, is_known: np.ndarray
) -> None:
    found = column.db.sql(f"from {values}").to_arrow_table()
    lists, n_labels = tidy_labels(column.db, found["value"], is_known, are_codes=holds_codes(name))
    if n_labels > MAX_DISTINCT_VALUES:
        raise InputError(
            f"{column.place} has {n_labels:,} distinct values, over the limit of "
            f"{MAX_DISTINCT_VALUES:,}. Leave it out with --kinds.{roles.words(name)} ignore."
        )
    if typed.kinds[name] == "list":
        typed.for_models[name] = typed.for_sql[name] = pa.chunked_array([lists])
        if not column.is_list and pc.max(pc.list_value_length(lists)).as_py() == 1:
            # A `genre` that never holds two values is queried as the text that it is.
            typed.for_sql[name] = pa.chunked_array([pc.list_element(lists, 0)])
    else:
        typed.for_models[name] = pa.chunked_array([pc.list_element(lists, 0)])
        typed.for_sql[name] = found["cell"]


def _add_values(typed: TypedColumns, name: str, column: Column, values: str) -> None:
    kind, is_text = typed.kinds[name], column.sql_type == "VARCHAR"
    for_sql = "cell" if kind == "text" or (kind == "number" and not is_text) else "value"
    if kind == "date":
        for_sql = f"epoch_ms(round(value * {SECONDS_A_DAY})::bigint * 1000)"
    is_filled = "len(cell) > 0" if column.is_list else f"not is_missing({column.text})"
    query = read_sql("ingest/typed_cells", values=values, for_sql=for_sql, is_filled=is_filled)
    found = column.db.sql(query).to_arrow_table()
    typed.for_models[name] = found["value"]
    typed.for_sql[name] = _whole_if_possible(found["for_sql"]) if is_text else found["for_sql"]
    if len(unread := pc.indices_nonzero(pc.is_valid(found["unread"]))):
        row = unread[0].as_py()
        typed.notes.append(
            f"{column.place}: cells that are not a {kind} count as missing "
            f"({len(unread):,} in all), such as {found['unread'][row].as_py()!r} of item "
            f"{typed.for_sql['item_id'][row].as_py()!r}. Fix them, or choose another kind with "
            f"--kinds.{roles.words(name)}."
        )


def _reading(column: Column, verdict: Verdict, settings: SeparationSettings) -> str:
    """Return SQL for the column's values, as `Attributes` has them. A category is a list of one."""
    match verdict.kind:
        case "number":
            return as_numbers(column, settings).certain()
        case "date":
            return f"real_time({as_times(column, settings).certain()}) / {SECONDS_A_DAY}"
        case "flag":
            return f"as_flag({column.text})"
        case "list" if column.is_list:
            return "cell::varchar[]"
        case "list":
            return f"split_cell({column.text}, {literal(verdict.separator)})"
        case "vector":
            numbers = (
                "try_cast(cell as float[])" if column.is_list else f"split_vector({column.text})"
            )
            # The median is a width that occurs, and the usual one if most vectors share it.
            known = replace(column, relation="known")
            (width,) = known.aggregate(f"quantile_disc(nullif(len({numbers}), 0), 0.5)")
            return f"whole_vector({numbers}, {width or 0})"
        case "text" if column.is_list:
            return "nullif(array_to_string(cell, ' '), '')"
        case "text":
            return f"prose({column.text}, {literal(YEAR_IN_TITLE)})"
    return f"[{column.text}]"


def _whole_if_possible(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    is_whole = (
        pa.types.is_floating(cells.type)
        and pc.all(pc.and_(pc.equal(pc.floor(cells), cells), pc.less(pc.abs(cells), 2**53))).as_py()
    )
    return cells.cast(pa.int64()) if is_whole else cells
