"""`firstlight show`: one user, item or group of the latest results, without Prefect."""

from pathlib import Path
from typing import Literal

from duckdb import DuckDBPyConnection, Statement

from firstlight.flows.cli.lift import show_lift
from firstlight.flows.cli.reading import column_names, latest_results, print_line, print_table
from firstlight.sql import literal, read_sql
from firstlight.tasks.core.errors import InputError

Subject = Literal["user", "item", "group"]

# The statements of sql/show/<subject>.sql give a heading, and then one table for each of these.
_SECTIONS: dict[Subject, tuple[str, ...]] = {
    "user": ("Recommended", "Likes", "Favourite groups"),
    "item": ("Catalogue", "Audience", "Most similar known items", "Example reasons"),
    "group": ("Top attributes", "Members", "Rules"),
}


def show(
    kind: Literal[Subject, "lift"], id: str | None = None, /, *, out: Path | None = None
) -> None:
    """Show one user, item or group of the latest results, or the lift against the control.

    Args:
        kind: What the id names, or lift, which takes none.
        id: The user's, item's or group's id. For a part of a title, the error lists the ids.
        out: The folder of results. Default: firstlight-out, or else firstlight-sample.
    """
    if (kind == "lift") != (id is None):
        raise InputError(f"Write `firstlight show {kind}{'' if kind == 'lift' else ' ID'}`.")
    with latest_results(out) as connection:
        if kind == "lift":
            show_lift(connection)
        else:
            _show_one(connection, kind, str(id))


def _show_one(connection: DuckDBPyConnection, kind: Subject, id: str) -> None:
    wanted = literal(id.strip())
    heading, *tables = connection.extract_statements(read_sql(f"show/{kind}", id=wanted))
    found = connection.execute(heading).fetchone()
    if found is None:
        missing = f"The latest results have no {kind} {id!r}. {_hint(connection, kind, wanted)}"
        if kind != "user" or not _has_default_list(connection):
            raise InputError(missing)
        print_line(missing)
        _show_section(connection, "Default list", read_sql("show/visitor", id=wanted))
        return
    print_line(found[0], "bold")
    for title, statement in zip(_SECTIONS[kind], tables, strict=True):
        _show_section(connection, title, statement)


def _show_section(connection: DuckDBPyConnection, title: str, statement: Statement | str) -> None:
    rows = connection.execute(statement).fetchall()
    print()
    print_line(title if rows else f"{title}: none", "bold")
    if rows:
        print_table(column_names(connection), rows)


def _has_default_list(connection: DuckDBPyConnection) -> bool:
    """Version 0.1.0 published none."""
    return bool(connection.sql("from duckdb_tables() where table_name = 'default_list'").fetchall())


def _hint(connection: DuckDBPyConnection, kind: Subject, wanted: str) -> str:
    nearest = connection.sql(read_sql("show/nearest", kind=literal(kind), id=wanted)).fetchall()
    names = [repr(key) + (f" ({name[:60]!r})" if name != key else "") for key, name in nearest]
    return (
        f"The nearest ids are {', '.join(names)}. `firstlight query 'from {kind}s'` lists them all."
    )
