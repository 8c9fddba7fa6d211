from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pyarrow as pa
import pytest
from adbc_driver_postgresql import dbapi

from firstlight.tasks.core.errors import InputError
from tests.places import Schema
from tests.servers import PASSWORD, execute_in

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("isolation", ["repeatable read", "read committed"])
def test_an_open_transaction_neither_blocks_deliveries_nor_sees_a_mix(schema, send, isolation):
    send(schema, 1)
    first = send(schema, 2)

    with dbapi.connect(schema.address) as reader, reader.cursor() as cursor:
        cursor.execute(f"set transaction isolation level {isolation}")
        assert cursor.execute(schema.reading).fetchall() == first
        for number in 3, 4:
            latest = send(schema, number)
            assert schema.read() == latest
            expected = first if isolation == "repeatable read" else latest
            assert cursor.execute(schema.reading).fetchall() == expected


def test_deliveries_at_the_same_time_take_turns(schema, send):
    def offer(number):
        with suppress(InputError):  # It came after a later one.
            return send(schema, number, 20_000)

    with ThreadPoolExecutor() as pool:
        *_, latest = pool.map(offer, [1, 2, 3])

    assert schema.read() == latest


@pytest.mark.parametrize("lookup", ["user_id = 'u7'", "item_id = 'i7'"])
def test_a_lookup_uses_an_index_and_reads_one_side(schema, send, lookup):
    for number in 1, 2, 3:
        send(schema, number, 20_000)

    for table in "recommendations", "audiences":
        query = f"explain analyze select * from {table} where {lookup}"
        with dbapi.connect(schema.address) as reader, reader.cursor() as cursor:
            cursor.execute(f"set search_path = {schema.name}")
            cursor.adbc_statement.set_options(**{"adbc.postgresql.use_copy": "false"})
            plan = [line for (line,) in cursor.execute(query).fetchall() if "firstlight_" in line]
        assert not any("Seq Scan" in line for line in plan)
        assert {"never executed" in line for line in plan if f"{table}_a" in line} == {False}
        assert {"never executed" in line for line in plan if f"{table}_b" in line} == {True}


def test_grants_views_and_other_tables_outlive_deliveries_and_new_columns(schema, send):
    send(schema, 1)
    site = f"site_{schema.name}"
    schema.execute(
        f"create role {site}",
        f"grant usage on schema {schema.name} to {site}",
        f"grant select on recommendations to {site}",
        "create view best as select max(score) from recommendations",
        "create table orders as select 7 as total",
    )

    send(schema, 2, reason=["a", "b"])
    assert schema.execute(f"set role {site}", "select min(reason) from recommendations") == [("a",)]
    send(schema, 3)
    assert schema.execute("select * from best, orders") == [(3, 7)]


@pytest.mark.parametrize("name", ["audiences", "latest_run", "firstlight_audiences_b"])
def test_somebody_else_s_table_is_never_touched(schema, send, name):
    schema.execute(f"create schema {schema.name}", f"create table {name} as select 7 as total")

    with pytest.raises(InputError, match=f"holds {name}, which Firstlight did not write"):
        send(schema, 1)
    tables = f"select tablename::text from pg_tables where schemaname = '{schema.name}'"
    assert schema.execute(tables) == [(name,)]
    assert schema.execute(f"select * from {name}") == [(7,)]


def test_odd_names_and_values_arrive_as_they_are(postgres, send):
    texts = ['it\'s; "x"\n\\N', "é🎬", None, "a\0b"]
    lists = pa.array([["a,b", "{}"], [], None, ["c"]])

    send(Schema(postgres, "My%20%22shop%22;"), 4, reason=texts, antecedents=lists)

    query = 'select reason, antecedents from "My ""shop"";".recommendations order by user_id'
    expected = zip([*texts[:3], "a\ufffdb"], lists.to_pylist(), strict=True)
    assert execute_in(postgres, query) == list(expected)


def test_an_empty_run_empties_the_tables(schema, send):
    send(schema, 1)
    send(schema, 2, n_rows=0)

    assert schema.read() == []


def test_a_role_needs_no_right_beyond_its_schema(schema, send):
    role = f"loader_{schema.name}"
    schema.execute(f"create role {role} login password '{PASSWORD}'")
    place = Schema(schema.address.replace("//ana", f"//{role}"), schema.name)

    with pytest.raises(InputError, match="permission denied") as caught:
        send(place, 1)
    assert PASSWORD not in str(caught.value)

    schema.execute(f"create schema {schema.name} authorization {role}")
    assert send(place, 1) == schema.read()
