"""`firstlight query`: SQL against the latest results, without Prefect."""

import csv
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from duckdb import DuckDBPyRelation

from firstlight.flows.reading import as_text, is_float, is_number, latest_results, print_table
from firstlight.sql import identifier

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
        relation: DuckDBPyRelation | None = connection.sql(sql)
        if relation is not None:
            {"table": print_table, "csv": _print_csv, "json": _print_json}[format](relation)


def _print_csv(relation: DuckDBPyRelation) -> None:
    writer = csv.writer(sys.stdout)
    numbers, rows = is_number(relation), _rows(as_text(relation))
    writer.writerow(map(_defused, relation.columns))
    for row in rows:
        writer.writerow(
            value if number else _defused(value) for value, number in zip(row, numbers, strict=True)
        )


def _defused(text: str | None) -> str | None:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if text and text.lstrip().startswith(_FORMULA_STARTS) else text


def _print_json(relation: DuckDBPyRelation) -> None:
    # JSON has no NaN, and a float that goes through text keeps its short spelling.
    values = [
        f"if(isfinite(#{position}), #{position}::varchar::double, null)" if real else f"#{position}"
        for position, real in enumerate(is_float(relation), 1)
    ]
    named = [
        f"{value} as {identifier(name)}"
        for value, name in zip(values, relation.columns, strict=True)
    ]
    objects = relation.select(", ".join(named)).select("to_json(struct_pack(*columns(*)))")
    rows = _rows(objects)
    sys.stdout.write("[")
    for position, (text,) in enumerate(rows):
        sys.stdout.write(f",\n{text}" if position else f"\n{text}")
    sys.stdout.write("\n]\n")


def _rows(relation: DuckDBPyRelation) -> Iterator[tuple[Any, ...]]:
    while rows := relation.fetchmany(10_000):
        yield from rows
