"""Stage an input of any format in DuckDB, and account for every row that does not fit."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from firstlight.sql import identifier, read_sql
from firstlight.tasks.core.errors import InputError
from firstlight.tasks.core.resources import database, memory_bytes
from firstlight.tasks.ingest.limits import MAX_COLUMNS
from firstlight.tasks.ingest.readers.delimited import IsHeader, open_delimited
from firstlight.tasks.ingest.readers.formats import Format, layout_of_text
from firstlight.tasks.ingest.readers.parts import (
    Part,
    Reject,
    copy_array_as_lines,
    copy_as_utf8,
    first_line,
    open_json_lines,
    open_parquet,
    partitions_of,
    require_sound_parquet,
)
from firstlight.tasks.ingest.readers.sources import Source
from firstlight.tasks.ingest.readers.workbooks import copy_sheet
from firstlight.tasks.ingest.schema.roles import same_named
from firstlight.tasks.ingest.schema.spellings import Column
from firstlight.tasks.ingest.settings import FileSettings

_REJECTS = pa.schema(
    [("file", pa.string()), ("line", pa.int64()), ("cause", pa.string()), ("text", pa.string())]
)


@dataclass
class Table:
    """An open input. `stage` makes its rows available to SQL."""

    db: duckdb.DuckDBPyConnection
    source: Source
    parts: list[Part]
    max_reject_share: float
    part_rows: list[int] = field(default_factory=list)
    rejects: list[Reject] = field(default_factory=list)
    n_rows: int = 0

    @property
    def columns(self) -> list[str]:
        names = list(self.parts[0].columns)
        for part in self.parts[1:]:
            names += [name for name in part.columns if not same_named(name, names)]
        return names

    @property
    def is_parquet(self) -> bool:
        return set(self.source.formats) == {"parquet"}

    @property
    def notes(self) -> list[str]:
        notes = [note for part in self.parts for note in part.notes][:3] + list(self.source.notes)
        if self.rejects:
            notes.append(
                f"{self.source.label}: set {len(self.rejects):,} malformed rows aside in the "
                f"rejects table. The first is {self._described(self.rejects[0])}."
            )
        return notes

    def stage(self, name: str, columns: Mapping[str, str]) -> dict[str, Column]:
        """Create the relation `name`, in the files' row order, and return its columns.

        Args:
            columns: Maps each of its columns to one of the input's.
        """
        self.part_rows = self._load(name, columns)
        self.rejects = [reject for part in self.parts for reject in part.unparsed(self.db)]
        self.n_rows = sum(self.part_rows) + len(self.rejects)
        self._check_rejects(len(self.rejects))
        return self._columns_of(name, columns)

    def peek(self, columns: Sequence[str]) -> dict[str, Column]:
        """Return these columns of every row, by name, to judge them before they are chosen."""
        name = f"peek_{uuid4().hex}"
        aliases = {f"c{position}": column for position, column in enumerate(columns)}
        self._load(name, aliases)
        return dict(zip(columns, self._columns_of(name, aliases).values(), strict=True))

    def top_rows(self, columns: Sequence[str], count: int) -> pa.Table:
        """Return the first rows as text. They may rule a reading out, but never settle one."""
        aliases = {f"c{position}": column for position, column in enumerate(columns)}
        scan = self.scan(self.parts[0], aliases)
        rows = self.db.sql(f"select columns(*)::varchar from ({scan} limit {count})")
        return rows.to_arrow_table().rename_columns(list(columns))

    def _load(self, name: str, columns: Mapping[str, str]) -> list[int]:
        """Create the relation, and return how many rows each part gave."""
        scans = [self.scan(part, columns) for part in self.parts]
        if self.is_parquet:
            self.db.execute(f"create view {name} as {_union(scans)}")
            return [self._count(f"({scan})") for scan in scans]
        if "parquet" in self.source.formats:
            scans = [f"select columns(*)::varchar from ({scan})" for scan in scans]
        self.db.execute(f"create table {name} as {scans[0]}")
        first = self._count(name)
        return [first, *(self._value(f"insert into {name} {scan}") for scan in scans[1:])]

    def _columns_of(self, name: str, columns: Mapping[str, str]) -> dict[str, Column]:
        types = self.db.sql(f"from {name}").types
        label, separator = self.source.label, self.parts[0].separator
        return {
            alias: Column(
                self.db,
                name,
                identifier(alias),
                str(kind),
                f"{label}, column {column!r}",
                separator,
            )
            for (alias, column), kind in zip(columns.items(), types, strict=True)
        }

    def require_rows(self) -> None:
        if not self.n_rows:
            raise InputError(f"{self.source.label} has a header but no rows. Export it again.")

    def reject(self, offenders: str) -> None:
        """Set rows aside, or stop. The SQL selects their `position`, `cause` and `text`."""
        self.db.execute(f"create or replace table offenders as {offenders}")
        count = len(self.rejects) + self._count("offenders")
        # A run that is about to stop shows one row, so it need not find the others' lines.
        limit = "limit 1" if self._is_too_many(count) else ""
        rows = self.db.sql(f"select position, cause, text from offenders order by 1 {limit}")
        found = {position: (cause, text) for position, cause, text in rows.fetchall()}
        for position, (part, line) in self._places(list(found)).items():
            self.rejects.append(Reject(part.name, line, *found[position]))
        self.rejects.sort(key=lambda reject: (reject.file, reject.line))
        self._check_rejects(count)

    def places(self, positions: list[int]) -> list[str]:
        """Say where rows of the staged relation are in the files."""
        found = self._places(positions).values()
        return [f"{part.name}, {part.unit} {line}" for part, line in found]

    def _places(self, positions: list[int]) -> dict[int, tuple[Part, int]]:
        places: dict[int, tuple[Part, int]] = {}
        start = 0
        for part, count in zip(self.parts, self.part_rows, strict=True):
            if rows := {each - start for each in positions if start <= each < start + count}:
                places |= {start + row: (part, line) for row, line in part.lines_of(rows).items()}
            start += count
        return places

    def scan(self, part: Part, columns: Mapping[str, str]) -> str:
        """Return SQL that reads these columns from one part."""

        def cell(column: str) -> str:
            if found := same_named(column, list(part.columns)):
                return part.columns[found[0]]
            if part.is_sparse:
                return "null::varchar"
            raise InputError(
                f"{part.name} has no column {column!r}, which another part has. "
                f"Give --{self.source.flag} a folder or glob whose files have the same columns."
            )

        cells = (f"{cell(column)} as {identifier(name)}" for name, column in columns.items())
        return f"select {', '.join(cells)} from {part.relation}"

    def _is_too_many(self, count: int) -> bool:
        return count > 0 and count / self.n_rows > self.max_reject_share

    def _check_rejects(self, count: int) -> None:
        if self._is_too_many(count):
            raise InputError(
                f"{self._described(self.rejects[0])}. {count:,} of {self.n_rows:,} rows "
                f"{'is' if count == 1 else 'are'} malformed. Fix the input, or allow a share of "
                f"rejects with --max-reject-share (now {self.max_reject_share:g}).",
                tries=self._tries(count / self.n_rows),
            )

    def _tries(self, share: float) -> list[dict[str, object]]:
        tries: list[dict[str, object]] = [{"quotes": False}] * ("quote" in self.rejects[0].cause)
        enough = next((each for each in (0.001, 0.01, 0.05, 0.1) if share <= each), None)
        return tries + [{"max_reject_share": enough}] * bool(enough)

    def _described(self, reject: Reject) -> str:
        unit = next(part.unit for part in self.parts if part.name == reject.file)
        return f"{reject.file}, {unit} {reject.line}: {reject.cause}, in {reject.text[:120]!r}"

    def _count(self, relation: str) -> int:
        return self._value(f"select count(*) from {relation}")

    def _value(self, query: str) -> int:
        return int(self.db.execute(query).fetchall()[0][0])


@contextmanager
def reading_database(scratch: Path) -> Iterator[duckdb.DuckDBPyConnection]:
    """Open DuckDB with the macros that read cells. Half of the memory is left for arrays."""
    with database(scratch) as db:
        db.execute(f"set memory_limit = '{memory_bytes() // 2}B'")
        # It would lift the macros' costly fallbacks out of the branches that guard them.
        db.execute("set disabled_optimizers = 'common_subexpressions'")
        db.execute(read_sql("ingest/cell_macros"))
        yield db


@contextmanager
def open_table(
    db: duckdb.DuckDBPyConnection,
    source: Source,
    is_header: IsHeader,
    settings: FileSettings,
    scratch: Path,
) -> Iterator[Table]:
    with TemporaryDirectory(dir=scratch) as folder:

        def open_part(position: int, path: Path, name: str, kind: Format) -> Part:
            copy = Path(folder, f"{Path(folder).name}_{position}.txt")
            if kind == "parquet":
                part = replace(open_parquet(db, path, name), separator=source.separator)
            elif kind == "workbook":
                copy_sheet(path, name, source, is_header, copy)
                sheet = open_delimited(db, copy, name, source, is_header, has_quotes=True)
                part = replace(sheet, unit="row")
            else:
                copy_as_utf8(path, name, source.encoding, copy)
                layout = layout_of_text(copy, name)
                if layout == "array":
                    copy_array_as_lines(db, copy)
                    part = replace(open_json_lines(db, copy, name), unit="object")
                elif kind == "json" or layout == "objects":
                    part = open_json_lines(db, copy, name)
                else:
                    part = open_delimited(
                        db, copy, name, source, is_header, has_quotes=settings.quotes
                    )
            return replace(part, columns=partitions_of(name) | part.columns)

        try:
            files = zip(source.files, source.names, source.formats, strict=True)
            # Parallel exporters leave empty parts.
            filled = [file for file in files if file[0].stat().st_size]
            if not filled:
                raise InputError(f"{source.label} is empty. Export it again.")
            parts = [open_part(position, *file) for position, file in enumerate(filled)]
            if (width := max(len(part.columns) for part in parts)) > MAX_COLUMNS:
                raise InputError(
                    f"{source.label} has {width:,} columns, over the limit of {MAX_COLUMNS:,}. "
                    "Export fewer."
                )
            yield Table(db, source, parts, settings.max_reject_share)
        except (duckdb.Error, OSError, pa.ArrowException) as error:
            require_sound_parquet(source)
            if not isinstance(error, duckdb.InvalidInputException | duckdb.ConversionException):
                raise
            raise InputError(
                f"{source.label} could not be read: {first_line(error)}. Export it again."
            ) from None


def write_rejects(rejects: list[Reject], folder: Path) -> None:
    rows = [asdict(reject) for reject in rejects]
    pq.write_table(pa.Table.from_pylist(rows, _REJECTS), folder / "rejects.parquet")


def _union(scans: list[str]) -> str:
    """Nest as a balanced tree, since a chain of thousands would be too deep for the parser."""
    if len(scans) == 1:
        return scans[0]
    half = len(scans) // 2
    return f"({_union(scans[:half])}) union all ({_union(scans[half:])})"
