"""Open the latest results and print rows from them, for `query` and `show`."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Number
from pathlib import Path
from typing import Any

import duckdb
from duckdb import DuckDBPyConnection
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from firstlight.tasks.core.errors import InputError
from firstlight.tasks.outputs.publish.latest import find_latest
from firstlight.tasks.outputs.tables import DATABASE

# A title must not be able to move the cursor or recolour the terminal.
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


@contextmanager
def latest_results(out: Path | None) -> Iterator[DuckDBPyConnection]:
    """Connect read-only. An error in the SQL becomes one message."""
    path = find_latest(out and out.expanduser()) / DATABASE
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


def column_names(result: DuckDBPyConnection) -> list[str]:
    return [name for name, *_ in result.description or []]


def print_line(text: str, style: str = "") -> None:
    _console().print(_plain(text), style=style, soft_wrap=True)


def print_table(names: list[str], rows: list[tuple[Any, ...]]) -> None:
    """Print rows for a person to read, with floats shortened."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for position, name in enumerate(names):
        is_number = any(isinstance(row[position], Number) for row in rows)
        table.add_column(_plain(name), justify="right" if is_number else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(_cell, row))
    _console().print(table)


def _cell(value: object) -> Text:
    if isinstance(value, float):
        value = f"{value:.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return _plain("" if value is None else str(value))


def _plain(text: str) -> Text:
    return Text(_CONTROL.sub(" ", text))


def _console() -> Console:
    # A pipe has no width to wrap to.
    return Console(width=None if sys.stdout.isatty() else 10_000)
