"""Exports as other systems write them: nested, escaped, spread over files, or in other formats."""

import bz2
import gzip
import json
import sqlite3
from contextlib import closing

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from firstlight.tasks.core.errors import InputError

LOG = "user,item\nu,1\nu,2\nv,3\n"
ORDERS = [
    {"customer": {"id": 7}, "line_items": [{"id": 90, "sku": "a", "quantity": 2}, {"sku": "b"}]},
    {"customer": {"id": 8}, "line_items": []},
    {"customer": {"id": 8}, "line_items": [{"id": 92, "sku": "a", "quantity": 1}]},
]


def json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.mark.parametrize("form", ["lines", "array", "parquet"])
def test_an_array_of_items_becomes_rows_whatever_the_suffix(read_log, tmp_path, form):
    path = tmp_path / "part-00000"
    if form == "parquet":
        pq.write_table(pa.Table.from_pylist(ORDERS), path)
    else:
        text = json_lines(ORDERS) if form == "lines" else json.dumps(ORDERS, indent=1)
        path.write_bytes(gzip.compress(text.encode()))
    assert read_log(path).events == [("7", "a", 2), ("7", "b", 1), ("8", "a", 1)]


def test_a_fault_in_an_array_is_reported_at_its_event_s_line(read_log, tmp_path):
    bad = {"customer": {"id": 9}, "line_items": [{"sku": "a", "quantity": "two"}]}
    (tmp_path / "log.jsonl").write_text(json_lines([*ORDERS, bad]))
    with pytest.raises(InputError, match="line 4: the count is not a number"):
        read_log(tmp_path / "log.jsonl")


def test_events_may_hold_one_product_or_a_list_of_them(read_log, tmp_path):
    events = [
        {"userId": "u", "event": "Product Viewed", "properties": {"product_id": "a"}},
        {"userId": "u", "event": "Signed In", "properties": {}},
        {"userId": "u", "event": "purchase", "properties": {"products": [{"product_id": "b"}]}},
    ]
    (tmp_path / "log.jsonl").write_text(json_lines(events))
    assert read_log(tmp_path / "log.jsonl").events == [("u", "a", 1), ("u", "b", 5)]
    assert read_log({"user": ["u"], "item_ids": [[4, 5]]}).events == [("u", "4"), ("u", "5")]


@pytest.mark.parametrize(
    "text",
    [
        "code\tname\tkind\n1\tA\tTV\n2\tB\tMovie\n3\tC\tTV\n",
        "sku\tname\tkind\n1\tA\tTV\t\n2\tB\tMovie\t\n3\tC\tTV\t\n",
        "sku\tname\tkind\t\n1\tA\tTV\n2\tB\tMovie\n3\tC\tTV\n",
        'sku,name,kind\n1,"60\\" wide, boxed",TV\n2,"5\\"",Movie\n3,"C",TV\n',
        'sku,name,kind\n1,"C:\\",TV\n2,"a ""b""",Movie\n3,"C",TV\n',
    ],
    ids=["word_in_data", "trailing_rows", "trailing_header", "backslashes", "plain_backslash"],
)
def test_the_header_and_the_cells_are_where_the_exporter_put_them(ingest, text):
    assert ingest(LOG, text).values("kind") == {"1": "TV", "2": "Movie", "3": "TV"}


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (b'<?xml version="1.0"?>\n<rss><item>a;b</item></rss>', "XML"),
        (b"<!DOCTYPE html>\n<title>Sign in</title>", "a web page"),
        (b"Obj\x01\x04\x14avro.codec", "Avro"),
        (bz2.compress(LOG.encode()), "compressed with bzip2"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_format_that_is_not_read_is_named(read_log, tmp_path, content, name):
    (tmp_path / "log.csv").write_bytes(content)
    with pytest.raises(InputError, match=f"log.csv is {name}, which Firstlight does not read"):
        read_log(tmp_path / "log.csv")


def test_hive_s_folders_are_decoded(ingest, tmp_path):
    items = pd.DataFrame({"item": [1, 2, 3], "brand": ["A & B", "C/D", None]})
    items.to_parquet(tmp_path / "items", partition_cols=["brand"])
    assert ingest(LOG, tmp_path / "items").values("brand") == {"1": "A & B", "2": "C/D", "3": None}


def test_a_merged_cell_stands_for_each_of_its_rows(ingest, tmp_path):
    book = openpyxl.Workbook()
    for row in (["Stock"], ["item", "brand"], [1, "Acme"], [2], [3]):
        book.active.append(row)
    book.active.merge_cells("A1:B1")
    book.active.merge_cells("B3:B4")
    book.save(tmp_path / "items.xlsx")
    brands = ingest(LOG, tmp_path / "items.xlsx").values("brand")
    assert brands == {"1": "Acme", "2": "Acme", "3": None}


def test_sqlite_s_real_ids_and_julian_days(read_log, tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as db, db:
        db.execute("create table log (user real, item real, date real)")
        db.execute(
            "insert into log values (1, 145, julianday('2024-01-01')), "
            "(1, 1e15, julianday('2024-01-02 12:00'))"
        )
    start = 19_723 * 86_400
    assert read_log(tmp_path / "shop.db").events == [
        ("1", str(10**15), start + 36 * 3_600),
        ("1", "145", start),
    ]


@pytest.fixture
def two_files(tmp_path):
    (tmp_path / "lines.csv").write_text("order_id,sku,qty\n01,007,2\n01,7,10\n1,7,1\n")
    (tmp_path / "orders.csv").write_text("Orders\n\norder_id;user_id\n01;ann\n1;bo\n")
    return tmp_path / "lines.csv"


@pytest.mark.parametrize(
    "tables", ["lines join orders", "interactions join 'orders.csv'", "lines.csv join orders.csv"]
)
def test_a_query_joins_and_filters_files_without_harm_to_their_ids(read_log, two_files, tables):
    query = f"select * from {tables} using (order_id) where qty > 1;"
    events = read_log(two_files, interactions_query=query).events
    assert events == [("ann", "007", 2), ("ann", "7", 10)]


def test_a_query_can_select_the_catalogue_and_names_the_tables_when_it_fails(
    ingest, read_log, two_files
):
    query = "select * from items where price < 10"
    result = ingest(LOG, "item,price\n1,1.5\n2,2\n3,3\n4,9\n5,10\n", items_query=query)
    assert result.new == {"4"}
    for query in ("select * from sales", "drop table lines"):
        with pytest.raises(InputError, match=r"--interactions-query failed.*'lines'.*'orders'"):
            read_log(two_files, interactions_query=query)


def test_order_lines_with_product_columns_need_no_catalogue(ingest):
    # Users 0 to 5 buy items 0 to 3 in January, and item 4 is first sold in June.
    pairs = [(user, item) for user in range(6) for item in range(5)]
    lines = {
        "CustomerID": [user for user, _ in pairs],
        "StockCode": [item for _, item in pairs],
        "InvoiceDate": [f"2024-0{6 if item == 4 else 1}-1{user}" for user, item in pairs],
        "Lineitem brand": ["AB"[item % 2] if user else "typo" for user, item in pairs],
        "UnitPrice": [1.5 + item for _, item in pairs],
        "Country": ["PT" if user else "ES" for user, _ in pairs],
    }
    result = ingest(lines)

    assert (result.kinds, result.new) == ({"brand": "category", "UnitPrice": "number"}, {"4"})
    assert result.values("brand") == dict(zip("01234", "ABABA", strict=True))
    with pytest.raises(InputError, match=r"catalogue is missing.*--items"):
        ingest(LOG)
