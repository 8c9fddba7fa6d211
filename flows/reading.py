"""Open the latest results and print rows from them, for `query` and `show`."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection, DuckDBPyRelation
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from firstlight.tasks.errors import InputError
from firstlight.tasks.export import DATABASE
from firstlight.tasks.publish.runs import find_latest

MAX_TABLE_ROWS = 200
_FLOATS = ("float", "double")
_NUMBER = re.compile(r"u?(tiny|small|big|huge)int|u?integer|decimal|float|double")
# A title must not be able to move the cursor or recolour the terminal.
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


@contextmanager
def latest_results(out: Path | None) -> Iterator[DuckDBPyConnection]:
    """Connect read-only. An error in the SQL becomes one message."""
    path = find_latest(out) / DATABASE
    config: dict[str, str | bool | int | float | list[str]] = {
        "autoinstall_known_extensions": False,
        "python_enable_replacements": False,
    }
    try:
        with duckdb.connect(path, read_only=True, config=config) as connection:
            connection.execute("set enable_progress_bar = false")
            yield connection
    except duckdb.Error as error:
        raise InputError(
            f"{error}\n`firstlight query 'from contents'` lists the tables and views of {path}."
        ) from None


def is_float(relation: DuckDBPyRelation) -> list[bool]:
    return [kind.id in _FLOATS for kind in relation.types]


def is_number(relation: DuckDBPyRelation) -> list[bool]:
    return [bool(_NUMBER.fullmatch(kind.id)) for kind in relation.types]


def as_text(relation: DuckDBPyRelation) -> DuckDBPyRelation:
    """Let DuckDB spell each value. Columns go by position, because names may repeat."""
    positions = range(1, len(relation.columns) + 1)
    return relation.select(", ".join(f"#{position}::varchar" for position in positions))


def print_line(text: str, style: str = "") -> None:
    _console().print(_plain(text), style=style, soft_wrap=True)


def print_table(relation: DuckDBPyRelation) -> None:
    """Print the first rows for a person to read, with floats shortened."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name, right in zip(relation.columns, is_number(relation), strict=True):
        table.add_column(_plain(name), justify="right" if right else "left", overflow="fold")
    floats = is_float(relation)
    rows = as_text(relation).fetchmany(MAX_TABLE_ROWS + 1)
    for row in rows[:MAX_TABLE_ROWS]:
        table.add_row(*map(_cell, row, floats))
    _console().print(table)
    if len(rows) > MAX_TABLE_ROWS:
        print_line(f"These are the first {MAX_TABLE_ROWS} rows. --format csv prints them all.")


def _cell(value: str | None, shorten: bool) -> Text:
    if value and shorten:
        number = float(value)
        value = f"{number:.0f}" if abs(number) >= 1000 else f"{number:.4g}"
    return _plain(value or "")


def _plain(text: str) -> Text:
    return Text(_CONTROL.sub(" ", text))


def _console() -> Console:
    # A pipe has no width to wrap to.
    return Console(width=None if sys.stdout.isatty() else 10_000)
