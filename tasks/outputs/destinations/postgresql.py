"""Publish to a PostgreSQL schema.

Each result is a view over two tables, its sides, and the one row of `latest_run` says which side
is current. One transaction fills the other side and changes that row. Renaming tables instead
would make readers wait, and would lose the grants and views that users put on them.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from firstlight.sql import identifier, literal, read_sql
from firstlight.tasks.core import postgresql
from firstlight.tasks.core.addresses import with_password
from firstlight.tasks.core.errors import FirstlightError, InputError, TransientError
from firstlight.tasks.outputs.publish.destination import Destination, require_replaceable
from firstlight.tasks.outputs.publish.manifest import Manifest

INDEXED_COLUMNS = ("user_id", "item_id", "group_id")

_POINTER = "latest_run"
_OUR_COMMENT = "Written by Firstlight, which knows its own tables by this comment."
_SCHEMA_OPTION = re.compile(r"(?<=[?&])schema=([^&]*)&?")
_LONGEST_NAME_BYTES = 63
_LOCK_NOT_AVAILABLE = "55P03"
# SQLSTATE classes: not supported, bad data, read-only, missing rights, and past a limit.
_LASTING_FAULTS = ("0A", "22", "25", "42", "54")
_TYPES = {
    "string": "text",
    "bool": "boolean",
    "int32": "integer",
    "int64": "bigint",
    "float": "real",
    "double": "double precision",
    "list<element: string>": "text[]",
}


def schema_of(url: str) -> str:
    """Return the schema that an address names.

    >>> schema_of("postgresql://db/shop?sslmode=require&schema=new%20items")
    'new items'
    """
    option = _SCHEMA_OPTION.search(url)
    schema = unquote(option[1]) if option else "firstlight"
    if not 0 < len(schema.encode()) <= _LONGEST_NAME_BYTES:
        raise InputError(f"{url}: give the schema a name of 1 to {_LONGEST_NAME_BYTES} bytes.")
    return schema


@contextmanager
def open_schema(url: str) -> Iterator["PostgreSQL"]:
    address = _SCHEMA_OPTION.sub("", with_password(url)).rstrip("?&")
    try:
        with postgresql.connect(url, address) as connection, connection.cursor() as cursor:
            yield PostgreSQL(url, schema_of(url), cursor)
    except postgresql.driver(url).Error as error:
        raise _refusal(url, error) from None


@dataclass(frozen=True)
class PostgreSQL(Destination):
    url: str
    schema: str
    cursor: Any

    def current_manifest(self) -> Manifest | None:
        saved = self._pointer("manifest::text")
        return Manifest.model_validate_json(saved) if saved else None

    def write(self, files: Mapping[str, Path], manifest: Manifest) -> Manifest:
        tables = {
            name.removesuffix(".parquet"): path
            for name, path in files.items()
            if name.endswith(".parquet") and "/" not in name
        }
        require_replaceable(self.url, self.current_manifest(), manifest)
        self._own_relations(*tables, *(side for name in tables for side in _sides(name)))
        for name in tables:
            self._try_to_truncate(name)
        self._begin()
        # Again, since another job may have published before this one had its turn.
        require_replaceable(self.url, self.current_manifest(), manifest)
        self._create_pointer()
        for name, path in tables.items():
            with pq.ParquetFile(path) as file:
                self._load(name, file)
        return manifest

    def commit(self, manifest: Manifest) -> None:
        row = [manifest.run_id, self._spare_side(), manifest.as_json().decode()]
        self.cursor.execute(f"delete from {self._in_schema(_POINTER)}")
        self.cursor.execute(
            f"insert into {self._in_schema(_POINTER)} values ($1, now(), $2, $3::text::json)", row
        )
        self.cursor.connection.commit()

    def prune(self, spared: set[str]) -> None:
        """There is nothing to remove: the run has taken the place of the last but one."""

    def _begin(self) -> None:
        self.cursor.connection.rollback()
        # Whatever the role's default, each statement must see what the last delivery committed.
        self.cursor.execute("set transaction isolation level read committed")
        self._rows(read_sql("postgresql/begin"), self.schema)

    def _try_to_truncate(self, name: str) -> None:
        """Empty the spare side and drop its indexes, which makes loading several times as quick.

        This needs a lock, which readers would queue behind. If one has a long transaction open,
        give way at once, and leave the rows for `_load` to delete.
        """
        self._begin()
        table = _side(name, self._spare_side())
        if not self._own_relations(table):
            return
        try:
            self.cursor.execute("set local lock_timeout = '200ms'")
            self.cursor.execute(f"truncate {self._in_schema(table)}")
            for column in INDEXED_COLUMNS:
                self.cursor.execute(f"drop index if exists {self._in_schema(f'{table}_{column}')}")
            self.cursor.connection.commit()
        except postgresql.driver(self.url).Error as error:
            if error.sqlstate != _LOCK_NOT_AVAILABLE:
                raise

    def _load(self, name: str, file: pq.ParquetFile) -> None:
        schema = pa.schema(field for field in file.schema_arrow if field.name != "run_id")
        self._create_view(name, schema)
        table = _side(name, self._spare_side())
        self.cursor.execute(f"delete from {self._in_schema(table)}")
        batches = map(_without_nul, file.iter_batches(columns=schema.names))
        rows = pa.RecordBatchReader.from_batches(schema, batches)
        self.cursor.adbc_ingest(table, rows, mode="append", db_schema_name=self.schema)
        indexed = [column for column in INDEXED_COLUMNS if column in schema.names]
        for column in indexed:
            self.cursor.execute(
                f"create index if not exists {table}_{column} "
                f"on {self._in_schema(table)} ({column})"
            )
        self.cursor.execute(f"analyze {self._in_schema(table)}")

    def _create_pointer(self) -> None:
        # "If not exists" would ask for the right to create schemas even when this one exists.
        if not self._rows("select 1 from pg_namespace where nspname = $1", self.schema):
            self.cursor.execute(f"create schema {identifier(self.schema)}")
        if not self._own_relations(_POINTER):
            self._create_table(
                _POINTER, "run_id text, delivered_at timestamptz, side text, manifest json"
            )
            # Rows of a table with no key cannot be deleted while the database is replicated.
            self.cursor.execute(f"alter table {self._in_schema(_POINTER)} add primary key (run_id)")

    def _create_view(self, name: str, schema: pa.Schema) -> None:
        """Create the view and its sides, or add the columns that a later release has brought."""
        sides = _sides(name)
        existing = self._own_relations(name, *sides)
        if all(
            each in existing and {*schema.names} <= {*existing[each]} for each in (name, *sides)
        ):
            return
        additions = ", ".join(
            f"add column if not exists {identifier(field.name)} {_TYPES[str(field.type)]}"
            for field in schema
        )
        for table in sides:
            if table not in existing:
                self._create_table(table, "")
            self.cursor.execute(f"alter table {self._in_schema(table)} {additions}")
        columns = dict.fromkeys([*existing.get(name, [])[1:], *schema.names])
        names = {"view": name, "pointer": _POINTER, "side_a": sides[0], "side_b": sides[1]}
        self.cursor.execute(
            read_sql(
                "postgresql/view",
                columns=", ".join(map(identifier, columns)),
                **{key: self._in_schema(each) for key, each in names.items()},
            )
        )
        self.cursor.execute(f"comment on view {self._in_schema(name)} is {literal(_OUR_COMMENT)}")

    def _create_table(self, name: str, columns: str) -> None:
        self.cursor.execute(f"create table {self._in_schema(name)} ({columns})")
        self.cursor.execute(f"comment on table {self._in_schema(name)} is {literal(_OUR_COMMENT)}")

    def _own_relations(self, *names: str) -> dict[str, list[str]]:
        """Return the columns of those that exist. Refuse to go on if one is somebody else's."""
        found = self._rows(read_sql("postgresql/relations"), self.schema, ",".join(names))
        if foreign := sorted(name for name, comment, _ in found if comment != _OUR_COMMENT):
            raise InputError(
                f"{self.url}: the schema {self.schema} holds {', '.join(foreign)}, which "
                "Firstlight did not write. Choose another schema, as in ?schema=new_items."
            )
        return {name: columns for name, _, columns in found}

    def _pointer(self, column: str) -> str | None:
        if not self._own_relations(_POINTER):
            return None
        rows = self._rows(f"select {column} from {self._in_schema(_POINTER)}")
        return str(rows[0][0]) if rows else None

    def _spare_side(self) -> str:
        return "b" if self._pointer("side") == "a" else "a"

    def _in_schema(self, name: str) -> str:
        return f"{identifier(self.schema)}.{identifier(name)}"

    def _rows(self, query: str, *parameters: str) -> list[tuple[Any, ...]]:
        return list(self.cursor.execute(query, parameters or None).fetchall())


def _side(name: str, side: str) -> str:
    return f"firstlight_{name}_{side}"


def _sides(name: str) -> list[str]:
    return [_side(name, side) for side in "ab"]


def _without_nul(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Replace the one character that PostgreSQL's text cannot hold, as a title can."""
    for position, column in enumerate(batch.columns):
        if pa.types.is_string(column.type) and b"\0" in bytes(column.buffers()[2] or b""):
            cleaned = pc.replace_substring(column, "\0", "\ufffd")
            batch = batch.set_column(position, batch.field(position), cleaned)
    return batch


def _refusal(url: str, error: Any) -> FirstlightError:
    cause = " ".join(str(error).partition("Query was")[0].split()).rstrip(".")
    if (error.sqlstate or "").startswith(_LASTING_FAULTS):
        return InputError(
            f"{url} refused the results: {cause}. Check that the role may create tables in the "
            "schema, and owns those of earlier deliveries."
        )
    return TransientError(f"{url} did not take the results: {cause}.")
