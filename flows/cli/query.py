"""`firstlight query`: SQL against the latest results, without Prefect."""

import csv
import sys
from collections.abc import Iterator
from decimal import Decimal
from itertools import chain, islice
from pathlib import Path
from typing import Any, Literal

from duckdb import DuckDBPyConnection
from pydantic_core import to_json

from firstlight.flows.cli.reading import column_names, latest_results, print_line, print_table
from firstlight.tasks.core.errors import InputError
from firstlight.tasks.core.terminal import printable_lines

Rows = Iterator[tuple[Any, ...]]

_MAX_TABLE_ROWS = 200
_FORMULA_STARTS = ("=", "+", "-", "@")


def query(
    sql: str, /, *, out: Path | None = None, format: Literal["table", "csv", "json"] = "table"
) -> None:
    """Run SQL against the latest results.

    Args:
        sql: DuckDB SQL. 'from contents' lists the tables and views.
        out: The folder of results. Default: firstlight-out, or else firstlight-sample.
        format: A table of the first rows, or every row as CSV or as a JSON array.
    """
    with latest_results(out) as connection:
        result = connection.execute(sql)
        if result is None:
            raise InputError("The query is empty. Try: firstlight query 'from contents'")
        printer = {"table": _print_first_rows, "csv": _print_csv, "json": _print_json}[format]
        printer(column_names(result), _rows(result))


def _rows(result: DuckDBPyConnection) -> Rows:
    is_single = [str(kind) == "FLOAT" for _, kind, *_ in result.description or []]
    while is_single and (rows := result.fetchmany(2048)):
        for row in rows:
            yield tuple(map(_tidied, row, is_single))


def _tidied(value: Any, is_single: bool) -> Any:
    """Keep a 32-bit float to its seven digits, so that 0.3 is not 0.30000001192."""
    if is_single and value is not None:
        return float(f"{value:.7g}")
    return float(value) if isinstance(value, Decimal) else value


def _print_first_rows(names: list[str], rows: Rows) -> None:
    print_table(names, list(islice(rows, _MAX_TABLE_ROWS)))
    if next(rows, None):
        print_line(f"These are the first {_MAX_TABLE_ROWS} rows. --format csv prints them all.")


def _print_csv(names: list[str], rows: Rows) -> None:
    csv.writer(sys.stdout).writerows(map(_csv_cell, row) for row in chain([names], rows))


def _csv_cell(value: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if isinstance(value, str) and sys.stdout.isatty():
        value = printable_lines(value)
    if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS):
        return f"'{value}"
    return _json(value) if isinstance(value, list | dict) else value


def _print_json(names: list[str], rows: Rows) -> None:
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"Two columns are called {repeated[0]!r}. For JSON, rename one with AS.")
    sys.stdout.write("[")
    for position, row in enumerate(rows):
        sys.stdout.write((",\n" if position else "\n") + _json(dict(zip(names, row, strict=True))))
    sys.stdout.write("\n]\n")


def _json(value: object) -> str:
    return to_json(value, inf_nan_mode="null", bytes_mode="hex", fallback=str).decode()
