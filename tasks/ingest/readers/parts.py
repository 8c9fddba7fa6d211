"""One file of an input, and the formats that need no guessing: Parquet and JSON Lines."""

import glob
import gzip
import zlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

import duckdb

from firstlight.sql import identifier, literal
from firstlight.tasks.core.errors import InputError
from firstlight.tasks.ingest.limits import MAX_CELL_BYTES
from firstlight.tasks.ingest.readers.sources import Source

MAX_LINE_BYTES = 4 * MAX_CELL_BYTES
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class Reject:
    """A malformed row. In a format that has no lines, `line` counts rows."""

    file: str
    line: int
    cause: str
    text: str


@dataclass
class Part:
    """A file that DuckDB can select from.

    Attributes:
        columns: The SQL for each column, by its name as saved.
        relation: What to select those from.
        unit: What a place in the file is called.
        is_sparse: Whether it may lack a column that other parts have, as JSON leaves out a key.
    """

    name: str
    columns: dict[str, str]
    relation: str
    unit: str = "row"
    separator: str | None = None
    notes: list[str] = field(default_factory=list)
    is_sparse: bool = False

    def unparsed(self, db: duckdb.DuckDBPyConnection) -> list[Reject]:
        """Return the rows that the scan passed over."""
        return []

    def row_lines(self) -> Iterator[int]:
        """Yield the line of each row that the scan gave."""
        return iter(range(1, 2**63))

    def lines_of(self, rows: Collection[int]) -> dict[int, int]:
        numbered = zip(range(max(rows) + 1), self.row_lines(), strict=False)
        return {row: line for row, line in numbered if row in rows}


def path_literal(path: Path) -> str:
    """Quote a path so that DuckDB does not expand it as a glob."""
    return literal(glob.escape(str(path)))


def json_pointer(keys: Sequence[str]) -> str:
    return "".join("/" + key.replace("~", "~0").replace("/", "~1") for key in keys)


def first_line(error: Exception) -> str:
    return str(error).splitlines()[0].rstrip(".")


def copy_as_utf8(path: Path, name: str, encoding: str, copy: Path) -> None:
    """Unzip and decode a text file, and end each line with a line feed."""
    with path.open("rb") as file:
        opener = gzip.open if file.read(2) == b"\x1f\x8b" else open
    try:
        with (
            opener(path, "rt", encoding=encoding) as text,
            copy.open("w", encoding="utf-8", newline="\n") as out,
        ):
            out.write(text.read(1).removeprefix("\ufeff"))
            # Each block ends with its line, so an endless one is met before it is unpacked.
            while block := text.read(2**18):
                rest = text.readline(MAX_LINE_BYTES)
                if len(rest) == MAX_LINE_BYTES:
                    raise InputError(
                        f"{name} has a line that is over the limit of {MAX_LINE_BYTES:,} bytes. "
                        "Export it with one row on each line, and without very long cells."
                    )
                out.writelines((block, rest))
    except LookupError:
        raise InputError(f"--encoding {encoding!r} is unknown. Try cp1252 or utf-16.") from None
    except UnicodeError as error:
        raise InputError(
            f"{name} is not {encoding} text ({getattr(error, 'reason', error)}). "
            "Name its encoding, as in --encoding cp1252 or --encoding utf-16.",
            tries=[{"encoding": each} for each in ("utf-16", "cp1252", "latin-1")],
        ) from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{name} is not a whole gzip file: {error}. Export it again.") from None


def open_parquet(db: duckdb.DuckDBPyConnection, path: Path, name: str) -> Part:
    relation = f"read_parquet({path_literal(path)}, hive_partitioning = false)"
    columns = {column: identifier(column) for column in db.sql(f"from {relation}").columns}
    return Part(name, columns, relation)


def partitions_of(name: str) -> dict[str, str]:
    """Return SQL for the columns that Hive's folders hold, such as day=2024-01-31."""
    folders = (folder.split("=", 1) for folder in name.split("/")[:-1] if "=" in folder)
    return {
        unquote(key): "null::varchar" if value == _NO_PARTITION else literal(unquote(value))
        for key, value in folders
    }


def require_sound_parquet(source: Source) -> None:
    """After a failed read, look for a damaged page: DuckDB's errors for one are of many kinds."""
    for path, name, kind in zip(source.files, source.names, source.formats, strict=True):
        if kind == "parquet" and path.stat().st_size:
            try:
                with duckdb.connect() as db:
                    db.sql(
                        f"select max(hash(columns(*))) from read_parquet({path_literal(path)})"
                    ).fetchall()
            except (duckdb.Error, UnicodeError) as error:
                raise InputError(
                    f"{name} could not be read: {first_line(error)}. It is damaged, or is not "
                    "Parquet. Export it again."
                ) from None


@dataclass(kw_only=True)
class JsonLines(Part):
    path: Path
    malformed: list[int]

    def unparsed(self, db: duckdb.DuckDBPyConnection) -> list[Reject]:
        bad = set(self.malformed)
        if not bad:
            return []
        cause = "the line is not one JSON object"
        lines = enumerate(self._lines())
        return [Reject(self.name, line, cause, text) for row, (line, text) in lines if row in bad]

    def row_lines(self) -> Iterator[int]:
        bad = set(self.malformed)
        return (line for row, (line, _) in enumerate(self._lines()) if row not in bad)

    def _lines(self) -> Iterator[tuple[int, str]]:
        with self.path.open(encoding="utf-8") as file:
            yield from ((line, text.strip()) for line, text in enumerate(file, 1) if text.strip())


def copy_array_as_lines(db: duckdb.DuckDBPyConnection, path: Path) -> None:
    """Rewrite a JSON array of objects with one on each line."""
    lines = path.with_suffix(".lines")
    objects = f"read_json_objects({path_literal(path)}, format = 'array')"
    db.execute(
        f"copy (select json(json)::varchar from {objects}) to {literal(lines)} "
        "(format csv, header false, quote '', escape '', delimiter '\x01')"
    )
    lines.replace(path)


def open_json_lines(db: duckdb.DuckDBPyConnection, path: Path, name: str) -> Part:
    """Every line's keys become columns of text, so no type rests on a sample."""
    objects = f"read_ndjson_objects({path_literal(path)}, ignore_errors = true)"
    is_object = "coalesce(starts_with(json, '{'), false)"
    shapes = db.sql(f"select distinct if({is_object}, json_keys(json), null) from {objects}")
    key_lists = [keys for (keys,) in shapes.fetchall()]
    keys = sorted({key for keys in key_lists for key in keys or []})
    if not keys:
        raise InputError(f"{name} has no line that is a JSON object. Export one object a line.")
    malformed = []
    if None in key_lists:
        numbered = f"select json, row_number() over () - 1 as position from {objects}"
        found = db.sql(f"select position from ({numbered}) where not {is_object}").fetchall()
        malformed = [position for (position,) in found]
    pointers = ", ".join(literal(json_pointer([key])) for key in keys)
    relation = (
        f"(select json_extract_string(json, [{pointers}]) as cells from {objects} "
        f"where {is_object})"
    )
    columns = {key: f"cells[{position}]" for position, key in enumerate(keys, 1)}
    return JsonLines(
        name, columns, relation, "line", is_sparse=True, path=path, malformed=malformed
    )
