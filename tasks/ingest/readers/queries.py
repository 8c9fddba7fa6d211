"""Run a user's SQL on files, each of which is read as any other input is."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import duckdb

from firstlight.sql import identifier, literal
from firstlight.tasks.core.errors import InputError
from firstlight.tasks.ingest.readers.databases import write_rows
from firstlight.tasks.ingest.readers.objects import is_part
from firstlight.tasks.ingest.readers.sources import Source
from firstlight.tasks.ingest.readers.tables import Table, open_table, reading_database
from firstlight.tasks.ingest.schema import roles
from firstlight.tasks.ingest.settings import FileSettings

# Text becomes one of these types only if every cell is written plainly enough to lose nothing.
_PLAIN_TYPES = {
    "bigint": r"0|-?[1-9]\d{0,17}",
    "double": r"-?(0|[1-9]\d{0,8})(\.\d{1,9})?",
    "boolean": "(?i)true|false",
    "timestamp": r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?Z?)?",
}


def query_files(
    query: str,
    flag: str,
    location: Path,
    source_at: Callable[[Path], Source],
    settings: FileSettings,
    snapshot: Path,
) -> Source:
    """Write the query's rows to `snapshot`.

    Its tables are the input itself, under the name of its flag, and the files in the input's
    folder, by their names with or without suffixes.
    """
    folder = location if location.is_dir() else next(filter(Path.is_dir, location.parents))
    beside = sorted(path for path in folder.iterdir() if is_part(Path(path.name)))
    stems = {path.name.split(".")[0].lower(): path for path in beside}
    stems |= {location.name.split(".")[0].lower(): location} if location.is_file() else {}
    stems = {flag: location} | stems if location.is_dir() else stems | {flag: location}
    snapshot.parent.mkdir(parents=True, exist_ok=True)
    notes: list[str] = []
    separator = None
    with reading_database(snapshot.parent) as db:
        try:
            for position, steps in enumerate(_table_names(db, query)):
                name = ".".join(steps)
                path = stems.get(name.lower(), folder / name)
                if not (path == location or path.exists() or "*" in name):
                    continue
                source = source_at(path)
                if path != location:
                    source = replace(source, flag=None, header=None, sheet=None)
                with open_table(db, source, _is_header, settings, snapshot.parent) as table:
                    view = _typed(table, f"staged_{position}")
                if len(steps) > 1:
                    db.execute(f"create schema if not exists {identifier(steps[0])}")
                db.execute(f"create or replace view {'.'.join(map(identifier, steps))} as {view}")
                notes, separator = notes + table.notes, separator or table.parts[0].separator
            db.execute(f"set file_search_path = {literal(folder)}")
            write_rows(db.sql(query), snapshot)
        except duckdb.Error as error:
            cause = " ".join(str(error).split("\n\n")[0].split()).rstrip(".")
            raise InputError(
                f"--{flag}-query failed: {cause}. It can select from {roles.listed(list(stems))}, "
                "or from a path in quotes."
            ) from None
    label = f"{location.name} (query)"
    source = Source(flag, label, (snapshot,), (label,), ("parquet",))
    return replace(source, separator=separator, notes=tuple(notes))


def _table_names(db: duckdb.DuckDBPyConnection, query: str) -> list[tuple[str, ...]]:
    """Ask DuckDB's parser, which takes an unquoted `orders.csv` for a schema and a table."""
    tables: set[tuple[str, ...]] = set()
    own: set[tuple[str, ...]] = set()

    def note(node: dict[str, object]) -> dict[str, object]:
        if node.get("type") == "BASE_TABLE":
            tables.add(tuple(str(node[key]) for key in ("schema_name", "table_name") if node[key]))
        elif node.keys() == {"key", "value"}:  # A name that the query's `with` gives.
            own.add((str(node["key"]),))
        return node

    ((tree,),) = db.execute("select json_serialize_sql(?)", [query]).fetchall()
    parsed = json.loads(tree, object_hook=note)
    if parsed["error"] or len(parsed["statements"]) != 1:
        raise duckdb.ParserException(parsed.get("error_message", "give one select statement"))
    return sorted(tables - own)


def _is_header(cells: Sequence[str]) -> bool:
    return any(role.fitting(cells) for role in (roles.USER, roles.CATALOGUE_ID, roles.ORDER))


def _typed(table: Table, name: str) -> str:
    """Stage a table, and return SQL for it with numbers and times that compare as such."""
    names = table.columns
    staged = table.stage(name, {f"c{position}": each for position, each in enumerate(names)})
    cells = {each: column.cell for each, column in zip(names, staged.values(), strict=True)}
    texts = [each for each in names if staged[cells[each].strip('"')].sql_type == "VARCHAR"]
    ids = {*roles.USER.all_fitting(texts), *roles.CATALOGUE_ID.all_fitting(texts)}
    ids |= {each for each in texts if roles.words(each).endswith("_id")}
    # Between semicolons, 1.234 may be a thousand.
    kinds = [kind for kind in _PLAIN_TYPES if (kind, table.parts[0].separator) != ("double", ";")]

    def plain_type(cell: str) -> str:
        tests = (
            f"when bool_and(regexp_full_match({cell}, {literal(_PLAIN_TYPES[kind])}) "
            f"and try_cast({cell} as {kind}) is not null) filter ({cell} is not null) then '{kind}'"
            for kind in kinds
        )
        return f"case {' '.join(tests)} else 'varchar' end"

    if others := [each for each in texts if each not in ids]:
        tests = ", ".join(plain_type(cells[each]) for each in others)
        found = table.db.sql(f"select {tests} from {name}").fetchall()[0]
        cells |= {each: f"{cells[each]}::{kind}" for each, kind in zip(others, found, strict=True)}
    cells |= {each: f"as_id({cells[each]})" for each in ids}
    selected = ", ".join(f"{cell} as {identifier(each)}" for each, cell in cells.items())
    return f"select {selected} from {name}"
