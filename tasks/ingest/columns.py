"""Give each catalogue column its kind and its type."""

from dataclasses import dataclass, field, replace

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from firstlight.sql import literal
from firstlight.tasks.errors import InputError
from firstlight.tasks.ingest import roles
from firstlight.tasks.ingest.kinds import TITLE, Verdict, infer_kind, is_named, list_verdict
from firstlight.tasks.ingest.limits import MAX_DISTINCT_VALUES
from firstlight.tasks.ingest.records import Attributes, Items, Kind
from firstlight.tasks.ingest.settings import SeparationSettings
from firstlight.tasks.ingest.spellings import Column, as_numbers, as_times

SECONDS_A_DAY = 86_400

_YEAR_IN_TITLE = r"\s*\((?P<year>(?:1[5-9]|20)\d\d)(?:[-\x{2013}]\d{0,4})?\)$"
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
            and pc.mean(pc.utf8_length(self.for_sql[name])).as_py() <= 80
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
    items = _with_year_from_title(items, is_known)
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
        column = staged_column(db, items, name, is_known)
        known = replace(column, relation="known")
        choice = chosen.get(name)
        if choice is None or choice == "ignore":
            verdict = infer_kind(name, known, settings)
        else:
            verdict = list_verdict(known) if choice == "list" else Verdict(choice)
        _convert(typed, name, column, verdict, settings)
        if choice == "ignore" or (used and name not in used):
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


def _convert(
    typed: TypedColumns, name: str, column: Column, verdict: Verdict, settings: SeparationSettings
) -> None:
    kind = verdict.kind
    if kind is None:
        typed.for_sql[name] = column.db.sql("select cell from cells").to_arrow_table()[0]
        typed.left_out[name] = verdict.reason
        return
    is_text = column.sql_type == "VARCHAR"
    for_sql = {
        "category": "cell",
        "text": "cell",
        "date": "make_timestamp((value * 86400e6)::bigint)",
    }.get(kind, "value" if is_text or kind != "number" else "cell")
    is_filled = "len(cell) > 0" if column.is_list else f"not is_missing({column.text})"
    is_lost = "false" if kind in ("category", "text", "list") else is_filled
    found = column.db.sql(
        f"select value, {for_sql} as for_sql, "
        f"case when value is null then case when {is_lost} then left(cell::varchar, 60) end end as lost "
        f"from (select cell, {_reading(column, verdict, settings)} as value from cells)"
    ).to_arrow_table()
    values = found["value"]
    typed.kinds[name], typed.for_models[name] = kind, values
    typed.for_sql[name] = _whole_if_possible(found["for_sql"]) if is_text else found["for_sql"]

    if len(lost := pc.indices_nonzero(pc.is_valid(found["lost"]))):
        row = lost[0].as_py()
        typed.notes.append(
            f"{column.place}: {len(lost):,} cells are not a {kind} like the others and count as "
            f"missing, such as {found['lost'][row].as_py()!r} of item "
            f"{typed.for_sql['item_id'][row].as_py()!r}. Fix them, or choose another kind with "
            f"--kinds.{roles.words(name)}."
        )
    if kind in ("category", "list"):
        _check_distinct(pc.list_flatten(values) if kind == "list" else values, name, column.place)


def _reading(column: Column, verdict: Verdict, settings: SeparationSettings) -> str:
    """Return SQL for the column's values, as `Attributes` has them."""
    match verdict.kind:
        case "number":
            return as_numbers(column, settings).certain()
        case "date":
            return f"real_time({as_times(column, settings).certain()}) / {SECONDS_A_DAY}"
        case "flag":
            return f"as_flag({column.text})"
        case "list" if column.is_list:
            return "tidy_list(cell::varchar[])"
        case "list":
            return f"tidy_list(split_cell({column.text}, {literal(verdict.separator)}))"
        case "vector":
            numbers = (
                "try_cast(cell as float[])" if column.is_list else f"split_vector({column.text})"
            )
            lengths = f"select len({numbers}) as width from known where width > 0"
            widths = column.db.sql(
                f"select width from ({lengths}) group by 1 order by count(*) desc, 1"
            )
            return f"whole_vector({numbers}, {(widths.fetchone() or (0,))[0]})"
        case "text" if column.is_list:
            return "nullif(array_to_string(cell, ' '), '')"
        case "text":
            return f"nullif(regexp_replace({column.text}, {literal(_YEAR_IN_TITLE)}, ''), '')"
    return f"case when not is_missing({column.text}) then {column.text} end"


def _whole_if_possible(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    is_whole = (
        pa.types.is_floating(cells.type)
        and pc.all(pc.and_(pc.equal(pc.floor(cells), cells), pc.less(pc.abs(cells), 2**53))).as_py()
    )
    return cells.cast(pa.int64()) if is_whole else cells


def _check_distinct(values: pa.ChunkedArray, name: str, place: str) -> None:
    if (
        len(values) > MAX_DISTINCT_VALUES
        and pc.count_distinct(values).as_py() > MAX_DISTINCT_VALUES
    ):
        raise InputError(
            f"{place} is over the limit of {MAX_DISTINCT_VALUES:,} distinct values. "
            f"Leave it out with --kinds.{roles.words(name)} ignore."
        )


def _with_year_from_title(items: Items, is_known: np.ndarray) -> Items:
    """Make a column of the year in titles such as "Heat (1995)", unless there is one."""
    names = items.cells.column_names
    if any(is_named(name, "(.*_)?year(_.*)?") for name in names):
        return items
    for name in names:
        if is_named(name, TITLE) and pa.types.is_string(items.cells[name].type):
            years = pc.struct_field(pc.extract_regex(items.cells[name], _YEAR_IN_TITLE), "year")
            if pc.is_valid(years).to_numpy()[is_known].mean() >= 0.5:
                return replace(
                    items, cells=items.cells.append_column("year", years.cast(pa.int64()))
                )
    return items
