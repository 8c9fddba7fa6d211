"""Read CSV and its relatives: find the separator and the header, then let DuckDB parse."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import duckdb

from firstlight.sql import identifier, literal, read_sql
from firstlight.tasks.core.errors import InputError
from firstlight.tasks.ingest.readers.parts import MAX_LINE_BYTES, Part, Reject, path_literal
from firstlight.tasks.ingest.readers.sources import Source
from firstlight.tasks.ingest.schema.roles import listed

# Tells whether a row names the columns that the input must have.
IsHeader = Callable[[Sequence[str]], bool]

_SEPARATORS = ("::", "\t", ";", ",", "|")
_TOP_ROWS = 100
_CAUSES = {
    "MISSING COLUMNS": "the row has fewer cells than the header's {width}",
    "TOO MANY COLUMNS": "the row has more cells than the header's {width}",
    "UNQUOTED VALUE": "a quote is not closed at the end of its cell "
    "(if quotes in this file are plain text, pass --no-quotes)",
    "LINE SIZE OVER MAXIMUM": f"the row is over the limit of {MAX_LINE_BYTES:,} bytes",
}


@dataclass(kw_only=True)
class Delimited(Part):
    """A UTF-8 file with line feeds. A *record* is a row, which quotes may spread over lines."""

    path: Path
    has_quotes: bool
    skipped_records: int
    passed_over: set[int] = field(default_factory=set)

    def unparsed(self, db: duckdb.DuckDBPyConnection) -> list[Reject]:
        errors = db.sql(read_sql("ingest/unparsed_rows", errors=identifier(self.path.stem)))
        found = {record: (kind, text) for record, kind, text in errors.fetchall()}
        self.passed_over = set(found)
        found = {record: error for record, error in found.items() if re.search(r"\w", error[1])}
        rejects = []
        for record, (line, _) in enumerate(islice(self._records(), max(found, default=0)), 1):
            if record in found:
                kind, text = found[record]
                cause = _CAUSES.get(kind, kind.lower()).format(width=len(self.columns))
                rejects.append(Reject(self.name, line, cause, text))
        return rejects

    def row_lines(self) -> Iterator[int]:
        for record, (line, cells) in enumerate(self._records(), 1):
            is_row = (cells or len(self.columns) == 1) and record not in self.passed_over
            if is_row and record > self.skipped_records:
                yield line

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        with self.path.open(encoding="utf-8") as file:
            yield from _records(file, self.separator or ",", self.has_quotes)


def open_delimited(
    path: Path, name: str, source: Source, is_header: IsHeader, *, has_quotes: bool
) -> Part:
    """Only the layout comes from the top rows. Every cell is read as text."""
    with path.open(encoding="utf-8") as file:
        top = list(islice(iter(lambda: file.readline(MAX_LINE_BYTES), ""), _TOP_ROWS))
    if not any(line.strip() for line in top):
        raise InputError(f"{name} is empty. Export it again.")
    if top[0].count("\0") > 1:
        raise InputError(
            f"{name} is not {source.encoding} text: its first line holds NUL bytes. "
            "If it is text, name its encoding, as in --encoding utf-16-le."
        )
    layouts = {
        separator: [
            [cell.strip() for cell in cells] for _, cells in _records(top, separator, has_quotes)
        ]
        for separator in _SEPARATORS
    }
    separator = max(layouts, key=lambda each: _fit(layouts[each], is_header))
    rows = layouts[separator]
    if _usual_width(rows) == 1 and not any(len(row) > 1 and is_header(row) for row in rows):
        separator, rows = ",", layouts[","]
    skipped, names = _header(rows, name, source, is_header)
    names = [column or f"Unnamed: {position}" for position, column in enumerate(names)]
    if repeated := [column for column, count in Counter(names).items() if count > 1]:
        raise InputError(f"{name}: the header repeats {listed(repeated)}. Rename or remove one.")

    has_quotes = has_quotes and separator != "::"
    columns = {column: f"c{position}" for position, column in enumerate(names)}
    relation = read_sql(
        "ingest/read_delimited",
        path=path_literal(path),
        separator=literal(separator),
        quote=literal('"' if has_quotes else ""),
        skip=str(skipped),
        columns=", ".join(f"{column}: 'varchar'" for column in columns.values()),
        max_line_bytes=str(MAX_LINE_BYTES),
        errors=literal(path.stem),
        scans=literal(f"{path.stem}_scans"),
    )
    above = sum(any(row) for row in rows[: max(skipped - 1, 0)])
    notes = [f"{name}: skipped {above} rows above the header."] if above else []
    return Delimited(
        name,
        columns,
        f"({relation})",
        "line",
        separator,
        notes,
        path=path,
        has_quotes=has_quotes,
        skipped_records=skipped,
    )


def _records(
    lines: Iterable[str], separator: str, has_quotes: bool
) -> Iterator[tuple[int, list[str]]]:
    """Yield each record's first line number and its cells."""
    if separator == "::" or not has_quotes:
        for number, line in enumerate(lines, 1):
            yield number, line.rstrip("\n").split(separator) if line != "\n" else []
        return
    csv.field_size_limit(2**31 - 1)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    start = 1
    for cells in reader:
        yield start, cells
        start = reader.line_num + 1


def _usual_width(rows: list[list[str]]) -> int:
    widths = Counter(len(row) for row in rows if any(row))
    return max(widths, key=lambda width: (widths[width], width), default=1)


def _fit(rows: list[list[str]], is_header: IsHeader) -> tuple[bool, int]:
    """Rate a separator: does it give a header, and how many rows of one width?"""
    width = _usual_width(rows)
    has_header = any(len(row) > 1 and is_header(row) for row in rows[:20])
    return has_header, sum(len(row) == width > 1 for row in rows)


def _header(
    rows: list[list[str]], name: str, source: Source, is_header: IsHeader
) -> tuple[int, list[str]]:
    """Return how many records precede the data, and the columns' names."""
    width = _usual_width(rows)
    first = next((position for position, row in enumerate(rows) if any(row)), 0)
    if source.header:
        names = [column.strip() for column in source.header.split(",")]
        if len(names) != width:
            raise InputError(
                f"{name} has {width} columns, but --{source.flag}-header names {len(names)}. "
                "Name each one, joined by commas."
            )
        return (first + 1 if is_header(rows[first]) else 0), names

    # A title may be padded with separators, so a header must fill most of the usual width.
    filled = [sum(map(bool, row)) for row in rows]
    full = [position for position, count in enumerate(filled) if count > max(filled) / 2]
    full = [position for position in full if len(rows[position]) == width] + full
    named = [position for position, row in enumerate(rows) if is_header(row)]
    position = next(iter([each for each in full if each in named] + named + full), first)
    if position not in named and any(re.fullmatch(r"[-+.,\d]+", cell) for cell in rows[position]):
        raise InputError(
            f"{name} seems to have no header: it starts with {listed(rows[position], 6)}. "
            + (
                f"Name its columns with --{source.flag}-header, joined by commas."
                if source.flag
                else "Add one."
            )
        )
    return position + 1, rows[position]
