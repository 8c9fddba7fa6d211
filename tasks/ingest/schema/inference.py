"""Infer a table's schema from its known rows, so that adding other rows changes nothing in it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import pyarrow.compute as pc

from firstlight.tasks.core.dataset import Kind
from firstlight.tasks.core.errors import InputError
from firstlight.tasks.ingest.limits import MAX_DISTINCT_VALUES
from firstlight.tasks.ingest.schema import roles
from firstlight.tasks.ingest.schema.cells import Columns, cleaned, is_list, sizes_of, with_texts
from firstlight.tasks.ingest.schema.columns import ColumnSchema
from firstlight.tasks.ingest.schema.derived import Derived
from firstlight.tasks.ingest.schema.kinds import KindFinder
from firstlight.tasks.ingest.schema.labels import usual_spellings
from firstlight.tasks.ingest.schema.layout import Layout, Origin, Rows
from firstlight.tasks.ingest.schema.names import DATE, PROSE, TITLE, is_named
from firstlight.tasks.ingest.schema.table import TableSchema
from firstlight.tasks.ingest.schema.titles import Titles
from firstlight.tasks.ingest.schema.values import read_values
from firstlight.tasks.ingest.settings import ColumnSettings

_KIND_OF_TYPE: dict[str, Kind] = {
    "token": "category",
    "token_seq": "list",
    "float": "number",
    "float_seq": "vector",
}


@dataclass(frozen=True)
class Inferred:
    """A schema, the columns whose kind the user gave, and what the user should hear."""

    schema: TableSchema
    chosen: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)


def infer_schema(
    known: Rows,
    layout: Layout,
    origin: Origin,
    settings: ColumnSettings,
    added: ColumnSchema | None = None,
    left_out: Mapping[str, str] | None = None,
) -> Inferred:
    """Judge the known rows.

    Args:
        added: How the date added is read. That is settled first, since it decides what is known.
        left_out: Columns to keep from the models unless their kind is given, and why.
    """
    derived = Derived.find(known.columns())
    cells = with_texts(derived.added_to(known.columns()), cleaned)

    def named(names: Collection[str], flag: str) -> list[str]:
        return [roles.named_column(name, list(cells), flag, origin.label) for name in names]

    choices = dict(
        zip(named(settings.kinds, layout.kinds_flag), settings.kinds.values(), strict=True)
    )
    chosen: dict[str, Kind] = {name: kind for name, kind in choices.items() if kind != "ignore"}
    used = set(named(settings.use_columns, "--use-columns")) or cells.keys()
    reasons = dict.fromkeys(derived.objects, "its keys became columns") | dict(left_out or {})
    if layout.parent_column in layout.names:
        reasons[layout.names[layout.parent_column]] = "it ties variants to their product"
    if added:
        reasons[added.name] = "it is an item's age, and not a taste"
    reasons = {name: reason for name, reason in reasons.items() if name not in chosen}
    ignored = (name for name in cells if name not in used or choices.get(name) == "ignore")
    reasons |= dict.fromkeys(ignored, "the settings say so")

    suffixed = _suffixed_kinds(layout.type_suffixes)
    finder = KindFinder(cells, suffixed | chosen, origin, settings)
    columns, notes = [], []
    for name in cells:
        verdict = finder.judge(name)
        column = verdict.schema
        if added and name == added.name:
            column = added
        elif name in derived.objects and name not in chosen:
            column = ColumnSchema(name)
        elif verdict.doubt:
            if name not in reasons:
                raise verdict.doubt
            column = ColumnSchema(name)  # A column that no model reads may stay as it was saved.
        elif suffixed.get(name) == "list":
            column = replace(column, separator=r"\s+")
        if name in reasons and column.kind in ("category", "text"):
            column = ColumnSchema(name)  # SQL sees such cells as they were saved.
        if verdict.remark and name not in reasons:
            notes.append(f"{origin.place(name)} is read as a {column.kind}: {verdict.remark}.")
        columns.append(replace(column, left_out=reasons.get(name, column.left_out)))

    lists = read_values([each for each in columns if each.kind in ("category", "list")], cells)
    spellings = usual_spellings(lists)
    if spellings.num_rows > MAX_DISTINCT_VALUES:
        _check_value_counts({name: lists[name] for name in lists.keys() - reasons.keys()}, origin)
    columns = [replace(each, is_single=_is_single(each, cells, lists)) for each in columns]
    titles = Titles(named(settings.label_column, "--label-column"))
    if not titles.columns and layout.noun == "item":
        titles = Titles.find(columns, finder.profiles, known.cells.num_rows)
    schema = TableSchema(
        layout, derived, tuple(columns), spellings, titles, added.name if added else None
    )
    return Inferred(schema, set(chosen), notes)


def _suffixed_kinds(suffixes: Mapping[str, str]) -> dict[str, Kind]:
    """Those types have none for wording or for dates, so names still tell these."""
    return {
        name: "text"
        if suffix == "token_seq" and is_named(name, TITLE, PROSE)
        else _KIND_OF_TYPE[suffix]
        for name, suffix in suffixes.items()
        if suffix.endswith("_seq") or not is_named(name, DATE, TITLE)
    }


def _is_single(column: ColumnSchema, cells: Columns, lists: Columns) -> bool:
    if column.kind != "list" or is_list(cells[column.name]):
        return False
    return bool(sizes_of(lists[column.name]).max(initial=0) <= 1)


def _check_value_counts(lists: Columns, origin: Origin) -> None:
    for name, values in sorted(lists.items()):
        if (count := pc.count_distinct(values.flatten()).as_py()) > MAX_DISTINCT_VALUES:
            raise InputError(
                f"{origin.place(name)} has {count:,} distinct values, over the limit of "
                f"{MAX_DISTINCT_VALUES:,}. Leave it out with --kinds.{roles.words(name)} ignore."
            )
