"""Copy a table or query to Parquet, so that the cache follows a database's content."""

import os
import re
import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from firstlight.sql import identifier, literal
from firstlight.tasks.core import postgresql
from firstlight.tasks.core.addresses import is_address, with_password
from firstlight.tasks.core.errors import InputError, TransientError
from firstlight.tasks.core.resources import database

Engine = Literal["duckdb", "sqlite", "postgresql"]
# Given the names of a database's tables, returns the SQL to run.
Choice = Callable[[list[str]], str]

_BATCH_ROWS = 100_000
_STANDARD_TABLES = """
    select table_schema || '.' || table_name from information_schema.tables
    where table_schema not in ('pg_catalog', 'information_schema') order by 1"""
# The standard's list of tables leaves materialized views out.
_POSTGRESQL_TABLES = f"""
    select schemaname || '.' || matviewname from pg_matviews
    union ({_STANDARD_TABLES}) order by 1"""


def engine_of(location: str) -> Engine | None:
    if location.startswith(postgresql.SCHEMES):
        return "postgresql"
    if is_address(location):
        raise InputError(
            f"{location}: only postgresql:// and object storage, such as s3://, can be read. "
            "Give the path of a file, a folder or a DuckDB or SQLite database instead."
        )
    if not (Path(location).is_file() and os.access(location, os.R_OK)):
        return None
    with Path(location).open("rb") as file:
        start = file.read(16)
    if start == b"SQLite format 3\0":
        return "sqlite"
    return "duckdb" if start[8:12] == b"DUCK" and b"\0" in start else None


def take_snapshot(
    engine: Engine, location: str, table: str | None, query: str | None, flag: str, path: Path
) -> str:
    """Write the rows to `path`, and return what messages should call them."""
    name = Path(urlsplit(location).path if engine == "postgresql" else location).name or engine
    if table and query:
        raise InputError(f"Give either --{flag}-table or --{flag}-query, not both.")

    def choose(tables: list[str]) -> str:
        if query:
            return with_password(query).strip().rstrip(";") + "\n"
        wanted = (table or "").lower()
        found = [each for each in tables if wanted in ("", each.lower(), _bare(each).lower())]
        if len(found) != 1:
            cause = f"{table!r} does not name exactly one table" if table else "no table was named"
            raise InputError(
                f"{location}: {cause}. It has: {', '.join(tables[:30]) or 'none'}. "
                + (
                    "A database given to --attributes must hold just one."
                    if flag == "attributes"
                    else f"Choose with --{flag}-table or --{flag}-query."
                )
            )
        return f"select * from {'.'.join(map(identifier, found[0].split('.', 1)))}"

    copy = {"duckdb": _copy_duckdb, "sqlite": _copy_sqlite, "postgresql": _copy_postgresql}[engine]
    path.parent.mkdir(parents=True, exist_ok=True)
    copy(location, choose, path)
    return f"{name} ({table or ('query' if query else 'its table')})"


def write_rows(rows: duckdb.DuckDBPyRelation, path: Path) -> None:
    # Parquet has no 128-bit integers, and would round such ids to doubles.
    columns = (
        f"#{position}{'::varchar' if 'HUGEINT' in str(kind) else ''} as {identifier(name)}"
        for position, (name, kind) in enumerate(zip(rows.columns, rows.types, strict=True), 1)
    )
    rows.select(", ".join(columns)).write_parquet(str(path))


def _bare(table: str) -> str:
    return table.split(".", 1)[1]


def _refusal(location: str, error: Exception, *, can_pass: bool) -> Exception:
    # What follows would repeat the query, which may quote a password.
    cause = " ".join(re.split(r"\n\n|\nLINE \d|Query was", str(error))[0].split())
    if can_pass:
        return TransientError(f"{location} is not available: {cause}. Run again once it is.")
    return InputError(f"{location} could not be read: {cause}. Check the table or the query.")


def _copy_duckdb(location: str, choose: Choice, path: Path) -> None:
    try:
        with database(path.parent) as db:
            db.execute(f"attach {literal(location)} as source (read_only); use source")
            rows = db.sql(choose([name for (name,) in db.sql(_STANDARD_TABLES).fetchall()]))
            write_rows(rows, path)
    except duckdb.Error as error:
        raise _refusal(location, error, can_pass=isinstance(error, duckdb.IOException)) from None


def _copy_sqlite(location: str, choose: Choice, path: Path) -> None:
    tables = """
        select 'main.' || name from sqlite_master
        where type in ('table', 'view') and name not like 'sqlite_%' order by name"""
    try:
        with closing(
            sqlite3.connect(f"{Path(location).absolute().as_uri()}?mode=ro", uri=True)
        ) as db:
            query = choose([name for (name,) in db.execute(tables)])
            names = [
                column[0] for column in db.execute(f"select * from ({query}) limit 0").description
            ]
            # A SQLite column may hold any mix of types, so all of them travel as text.
            cells = ", ".join(
                f"case when typeof({name}) = 'blob' then hex({name}) "
                # As text, a long whole REAL would be written as 1.0e+15.
                f"when typeof({name}) = 'real' and {name} = cast({name} as integer) "
                f"then cast(cast({name} as integer) as text) else cast({name} as text) end"
                for name in map(identifier, names)
            )
            cursor = db.execute(f"select {cells} from ({query})")
            schema = pa.schema([(name, pa.string()) for name in names])
            with pq.ParquetWriter(path, schema) as writer:
                while rows := cursor.fetchmany(_BATCH_ROWS):
                    writer.write(pa.table(list(map(list, zip(*rows, strict=True))), schema=schema))
    except sqlite3.Error as error:
        raise _refusal(location, error, can_pass="locked" in str(error)) from None


def _copy_postgresql(location: str, choose: Choice, path: Path) -> None:
    def readable(column: pa.Field, declared: str) -> str:
        if declared.startswith("money"):  # The driver would hand over cents.
            brackets = declared.removeprefix("money")
            return f"{identifier(column.name)}::numeric{brackets}"
        # The driver hands over uuid, vector and other such types as raw bytes.
        is_list = pa.types.is_list(column.type)
        kind = column.type.value_type if is_list else column.type
        is_opaque = isinstance(kind, pa.BaseExtensionType) or pa.types.is_binary(kind)
        cast = "::text" + "[]" * is_list if is_opaque or pa.types.is_interval(kind) else ""
        return f"{identifier(column.name)}{cast}"

    dbapi = postgresql.driver(location)
    connection = postgresql.connect(location, with_password(location))
    try:
        with connection, connection.cursor() as cursor:
            cursor.execute("set transaction read only")
            query = choose([name for (name,) in cursor.execute(_POSTGRESQL_TABLES).fetchall()])
            schema = (
                cursor.execute(f"select * from ({query}) as q limit 0").fetch_arrow_table().schema
            )
            types = ", ".join(f"pg_typeof(q.{identifier(name)})::text" for name in schema.names)
            no_rows = f"(select * from ({query}) as q limit 0) as q"
            ((declared,),) = cursor.execute(
                f"select array[{types}] from (select) as one left join {no_rows} on true"
            ).fetchall()
            cursor.execute(
                f"select {', '.join(map(readable, schema, declared))} from ({query}) as q"
            )
            batches = cursor.fetch_record_batch()
            with pq.ParquetWriter(path, batches.schema) as writer:
                for batch in batches:
                    writer.write(batch)
    except (dbapi.Error, pa.ArrowException, OSError) as error:
        # Arrow reports the server's errors in mid-stream as OSError. Only the disk's have a number.
        if isinstance(error, OSError) and error.errno:
            raise
        raise _refusal(location, error, can_pass="connection" in str(error)) from None
