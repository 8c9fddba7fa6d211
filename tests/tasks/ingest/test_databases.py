import sqlite3
from contextlib import closing

import duckdb
import pytest

from firstlight.tasks.core.errors import InputError, TransientError
from tests.servers import PASSWORD, execute_in, free_ports


@pytest.mark.parametrize("connect", [duckdb.connect, sqlite3.connect], ids=["duckdb", "sqlite"])
def test_the_cache_follows_a_database_s_content(read_log, tmp_path, connect):
    path = tmp_path / "shop's.db"

    def execute(*statements):
        with closing(connect(str(path))) as db:
            for statement in statements:
                db.execute(statement)
            db.commit()

    execute(
        'create table "my orders" (user_id integer, sku text, rating double)',
        "insert into \"my orders\" values (1, '007', 4.5)",
        "create table other (x integer)",
    )
    first = read_log(path, interactions_table="my orders")
    execute("insert into other values (1)")
    assert read_log(path, interactions_table="my orders").folder == first.folder
    assert first.events == [("1", "007", 4.5)]

    execute('update "my orders" set rating = 2')
    query = 'select user_id, sku, rating * 2 as rating from "my orders";'
    assert read_log(path, interactions_query=query).events == [("1", "007", 4)]
    with pytest.raises(InputError, match=r"my orders.*other.*--interactions-table"):
        read_log(path)
    with pytest.raises(InputError, match=r"could not be read.*missing"):
        read_log(path, interactions_query="select * from missing")


def test_duckdb_s_widest_ids_are_not_rounded(read_log, tmp_path):
    with duckdb.connect(tmp_path / "shop.duckdb") as db:
        db.execute(f"create table log as select 1 as user_id, {10**20 + 1}::hugeint as item_id")
    assert read_log(tmp_path / "shop.duckdb").events == [("1", str(10**20 + 1))]


@pytest.mark.slow
def test_postgresql_tables_keep_their_values(ingest, postgres, tmp_path):
    user = "6f1c2d3e-0000-4000-8000-00000000000a"
    execute_in(
        postgres,
        "create type fit as enum ('slim', 'loose')",
        'create table "Orders" (user_id uuid, sku numeric(22), rating numeric, ts timestamptz)',
        f"""insert into "Orders" values ('{user}', {10**20 + 1}, 4.5, '2024-01-01 02:00+02'),
            ('{user}', 2, 3, '2024-01-02 00:00Z')""",
        "create schema shop",
        "create table shop.products "
        "(sku numeric(22), tags text[], fit fit, price numeric, extra jsonb)",
        f"""insert into shop.products values ({10**20 + 1}, '{{b,a}}', 'slim', 9.5, '["x"]'),
            (2, null, 'loose', 3, '["y"]'), (3, '{{}}', 'loose', null, null)""",
    )
    chosen = {"interactions_table": "orders", "items_table": "shop.products"}
    result = ingest(postgres, postgres, **chosen)

    big = str(10**20 + 1)
    assert result.history("ratings") == {(user, big): 4.5, (user, "2"): 3}
    assert result.history("last_times")[user, big] == 1_704_067_200
    assert result.kinds == {"extra": "list", "fit": "category", "price": "number", "tags": "list"}
    assert (result.values("tags")[big], result.values("fit")[big]) == (["a", "b"], "slim")
    assert ingest(postgres, postgres, **chosen).folder == result.folder

    execute_in(postgres, "insert into shop.products (sku) values (4)")
    assert ingest(postgres, postgres, **chosen).new == {"3", "4"}
    written = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert not any(PASSWORD.encode() in content for content in written)


@pytest.mark.slow
def test_postgresql_s_money_decimal_ids_and_materialized_views(ingest, postgres):
    execute_in(
        postgres,
        "create materialized view stock as "
        "select n::numeric(10, 2) as sku, (n + 0.5)::money as price from generate_series(1, 3) n",
    )
    result = ingest("user,sku\nu,1\nu,2\n", postgres, items_table="stock")
    assert result.values("price") == {"1": 1.5, "2": 2.5, "3": 3.5}


@pytest.mark.slow
def test_postgresql_faults_are_told_apart_without_the_password(read_log, postgres, monkeypatch):
    query = "select 'u' as user_id, 'a' as item_id"
    closed = f"postgresql://ana:{PASSWORD}@127.0.0.1:{free_ports(1)[0]}/postgres"
    fails_late = f"{query}, 1 / (9e5::int - n) from generate_series(1, 1e6::int) as n"
    execute_in(postgres, "create sequence counter")
    for address, sql, kind, message in [
        (postgres.replace(PASSWORD, f"{PASSWORD}!"), query, InputError, "PGPASSWORD"),
        (postgres.replace(PASSWORD, f"a@{PASSWORD}/%zz?"), query, InputError, "PGPASSWORD"),
        (
            postgres,
            fails_late,
            InputError,
            "zero",
        ),
        (postgres, f"select * from dblink('password={PASSWORD}', '')", InputError, "dblink"),
        (postgres, "select * from missing", InputError, "missing"),
        (postgres, f"{query}, nextval('counter')", InputError, "read-only"),
        (closed, query, TransientError, "not available"),
    ]:
        with pytest.raises(kind, match=message) as caught:
            read_log(address, interactions_query=sql)
        assert PASSWORD not in str(caught.value)

    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    address = postgres.replace(f":{PASSWORD}", "") + "?sslmode=disable"
    assert read_log(address, interactions_query=query).events == [("u", "a")]


@pytest.mark.slow
def test_a_run_publishes_no_password(firstlight, postgres, tmp_path):
    log = "select n % 5 as user_id, n % 7 as item_id from generate_series(1, 20) as n"
    items = "select n as item_id, 'b' || n % 2 as brand from generate_series(0, 9) as n"
    done = firstlight(
        *("run", "--interactions", postgres, "--interactions-query", log),
        *("--items", postgres, "--items-query", items, "--method", "random"),
    )

    assert done.returncode == 0, done.stderr
    assert PASSWORD not in done.stdout + done.stderr
    manifest = (tmp_path / "firstlight-out/latest/manifest.json").read_text()
    assert "postgresql://ana@127.0.0.1" in manifest
    assert PASSWORD not in manifest
