"""Read CSV and its relatives: find the separator and the header, then let DuckDB parse."""

import csv
import mmap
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
_NUMBER = re.compile(r"[-+.,\d]*\d")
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
    escape: str | None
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
            yield from _records(file, self.separator or ",", self.has_quotes, self.escape)


def open_delimited(
    db: duckdb.DuckDBPyConnection,
    path: Path,
    name: str,
    source: Source,
    is_header: IsHeader,
    *,
    has_quotes: bool,
) -> Part:
    """Only the layout comes from the top rows. Every cell is read as text."""
    with path.open(encoding="utf-8") as file:
        top = list(islice(iter(lambda: file.readline(MAX_LINE_BYTES), ""), _TOP_ROWS))
    if not any(line.strip() for line in top):
        raise InputError(f"{name} is empty. Export it again.")
    if top[0].count("\0") > 1:
        raise InputError(
            f"{name} is not {source.encoding} text: its first line holds NUL bytes. "
            "If it is text, name its encoding, as in --encoding utf-16-le.",
            tries=[{"encoding": each} for each in ("utf-16-le", "utf-16-be")],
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
    skipped, names = _header(_without_trailing_cells(rows), name, source, is_header)
    names = [column or f"Unnamed: {position}" for position, column in enumerate(names)]
    if repeated := [column for column, count in Counter(names).items() if count > 1]:
        raise InputError(f"{name}: the header repeats {listed(repeated)}. Rename or remove one.")

    has_quotes = has_quotes and separator != "::"
    columns = {column: f"c{position}" for position, column in enumerate(names)}

    def relation(escape: str | None, on_errors: str) -> str:
        quote = '"' if has_quotes else ""
        query = read_sql(
            "ingest/read_delimited",
            path=path_literal(path),
            separator=literal(separator),
            quote=literal(quote),
            escape=literal(escape or quote),
            skip=str(skipped),
            columns=", ".join(f"{column}: 'varchar'" for column in columns.values()),
            max_line_bytes=str(MAX_LINE_BYTES),
            on_errors=on_errors,
        )
        return f"({query})"

    def count_rows(escape: str | None) -> int:
        rows = relation(escape, "ignore_errors = true")
        return int(db.sql(f"select count(coalesce(*columns(*))) from {rows}").fetchall()[0][0])

    # Some exporters write a quote inside a cell as \" and not as "".
    escape = (
        max((None, "\\"), key=count_rows) if has_quotes and _holds_escaped_quote(path) else None
    )
    rejects = (
        f"store_rejects = true, rejects_table = {literal(path.stem)}, "
        f"rejects_scan = {literal(f'{path.stem}_scans')}"
    )
    above = sum(any(row) for row in rows[: max(skipped - 1, 0)])
    notes = [f"{name}: skipped {above} rows above the header."] if above else []
    return Delimited(
        name,
        columns,
        relation(escape, rejects),
        "line",
        separator,
        notes,
        path=path,
        has_quotes=has_quotes,
        escape=escape,
        skipped_records=skipped,
    )


def _records(
    lines: Iterable[str], separator: str, has_quotes: bool, escape: str | None = None
) -> Iterator[tuple[int, list[str]]]:
    """Yield each record's first line number and its cells."""
    if separator == "::" or not has_quotes:
        for number, line in enumerate(lines, 1):
            yield number, line.rstrip("\n").split(separator) if line != "\n" else []
        return
    csv.field_size_limit(2**31 - 1)
    reader = csv.reader(lines, delimiter=separator, escapechar=escape, skipinitialspace=True)
    start = 1
    for cells in reader:
        yield start, cells
        start = reader.line_num + 1


def _holds_escaped_quote(path: Path) -> bool:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
        # One byte is found far faster than two.
        return (first := text.find(b"\\")) >= 0 and text.find(b'\\"', first) >= 0


def _without_trailing_cells(rows: list[list[str]]) -> list[list[str]]:
    """Where only the header or only the rows end in a separator, drop it, as DuckDB will."""
    shortest = Counter(len(row) for row in rows if any(row) and row[-1])
    width = _usual_width(rows)
    filled = [row for row in rows if len(row) == width and any(row)]
    if shortest[width - 1] and not any(row[-1] for row in filled):
        width -= 1
    return [row if any(row[width:]) else row[:width] for row in rows]


def _is_data(rows: list[list[str]], position: int) -> bool:
    """Tell whether a row is like others: a number or a word recurs in one of its columns."""
    row = rows[position]
    others = [other for other in rows if len(other) == len(row) and other != row]
    return any(
        cell and (cell == other[at] or (_NUMBER.fullmatch(cell) and _NUMBER.fullmatch(other[at])))
        for other in others
        for at, cell in enumerate(row)
    )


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
    # Below a row that could be the header, a cell that says "Movie" or "Item" is just a value.
    named = [
        position
        for position, row in enumerate(rows)
        if is_header(row) and (position <= min(full, default=0) or not _is_data(rows, position))
    ]
    position = next(iter([each for each in full if each in named] + named + full), first)
    if position not in named and any(map(_NUMBER.fullmatch, rows[position])):
        raise InputError(
            f"{name} seems to have no header: it starts with {listed(rows[position], 6)}. "
            + (
                f"Name its columns with --{source.flag}-header, joined by commas."
                if source.flag
                else "Add one."
            ),
            tries=[{f"{source.flag}_header": _usual_header(source.flag, rows[position])}],
        )
    return position + 1, rows[position]


def _usual_header(flag: str | None, row: list[str]) -> str:
    """Guess names for a row of data, as advice. Most logs run user, item, rating, time."""
    if flag != "interactions":
        return ",".join(["item_id", *(f"column_{n}" for n in range(2, len(row) + 1))])
    names = ["user_id", "item_id"]
    for position, cell in enumerate(row[2:], 3):
        is_time = re.match(r"\d{9}|\d+[-/]\d+[-/]\d", cell)
        name = "timestamp" if is_time else "rating" if re.fullmatch(r"\d\d?(\.\d+)?", cell) else ""
        names.append(name if name and name not in names else f"column_{position}")
    return ",".join(names)
