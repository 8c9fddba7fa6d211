"""Kinds, types and long tables."""

import json

import duckdb
import numpy as np
import pandas as pd
import pytest

from firstlight.tasks.core.errors import InputError

N_ITEMS, N_KNOWN = 200, 170
LOG = {"user_id": [n % 7 for n in range(N_KNOWN)], "item_id": list(range(N_KNOWN))}
WORDS = ["red", "oak", "tall", "river", "night", "stone", "quiet", "north", "glass", "winter"]


def phrase(number):
    return " ".join(WORDS[int(digit)] for digit in f"{number:03}")


def genres(number):
    return sorted({WORDS[number % 5], WORDS[5 + number % 3]})


# For each column: its kind, or a word of the reason to leave it out; and item n's cell.
COLUMNS = {
    "Product Name": ("text", phrase),
    "blurb_x": ("text", lambda n: f"A {phrase(n)}, made to last, with {phrase(n % 9)} trim."),
    "commodity_desc": ("category", lambda n: phrase(n % 12)),
    "brand_name": ("category", lambda n: phrase(n % 150)),
    "author": ("category", lambda n: f"{WORDS[n % 10]}{n % 17}, {WORDS[n % 9]}"),
    "department": ("category", lambda n: ["Food, Drink", "Toys", "Home, Garden"][n % 3]),
    "publisher": ("category", lambda n: f"{WORDS[n % 5]} &amp; {WORDS[n % 7]}"),
    "genre": ("list", lambda n: WORDS[n % 5]),
    "languages": ("number", lambda n: 1 + n % 4),
    "revenue": ("number", lambda n: f"{n * 1e6 + 0.5:,.2f}"),
    "size": ("category", lambda n: f"{n % 9} {['OZ', 'LB'][n % 2]}"),
    "brand_id": ("category", lambda n: n % 30),
    "storeCode": ("category", lambda n: n % 2),
    "shelf": ("list", lambda n: "|".join(genres(n))),
    "good for": ("list", lambda n: ", ".join(genres(n))),
    "as_json": ("list", lambda n: json.dumps(genres(n))),
    "as_python": ("list", lambda n: str(genres(n))),
    "as_records": ("list", lambda n: json.dumps([{"id": 1, "name": each} for each in genres(n)])),
    "tag_ids": ("list", lambda n: f"{n % 9},{100 + n % 4}"),
    "in_stock": ("flag", lambda n: ["Yes", "no"][n % 2]),
    "at1": ("flag", lambda n: n % 2),
    "pages": ("number", lambda n: 100 + n),
    "price": ("number", lambda n: f"${n * 10 + 0.5:,.2f}"),
    "discount": ("number", lambda n: 10 if n < 50 else 0),
    "released": ("date", lambda n: f"{n % 28 + 1}/03/2021"),
    "embedding": ("vector", lambda n: json.dumps([n / 8, -1.5, 0.25])),
    "image": ("links", lambda n: f"https://example.com/{n}.jpg"),
    "supplier_ref": ("unique", lambda n: f"X-{n:05}"),
    "ean": ("unique", lambda n: 4_000_000_000_000 + n),
    "nothing": ("no known item", lambda n: None),
    "units_sold": ("leak", lambda n: n + 2 if n < N_KNOWN else 0),
    "avg_rating": ("leak", lambda n: 3 + n / 100 if n < N_KNOWN else None),
    "is_reviewed": ("flag", lambda n: int(n < N_KNOWN)),
    "launch": ("category", lambda n: WORDS[n % 3] if n < N_KNOWN else None),
}


@pytest.fixture
def catalogue():
    columns = {name: list(map(cell, range(N_ITEMS))) for name, (_, cell) in COLUMNS.items()}
    return pd.DataFrame({"item_id": range(N_ITEMS), **columns})


@pytest.mark.parametrize("is_text", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_a_real_catalogue_gets_its_kinds_values_and_types(ingest, catalogue, is_text):
    result = ingest(LOG, catalogue.to_csv(index=False) if is_text else dict(catalogue.items()))

    found = result.kinds | result.left_out
    assert {
        name: found[name] for name, (kind, _) in COLUMNS.items() if kind not in found[name]
    } == {}
    for name in ("shelf", "good for", "as_json", "as_python", "as_records"):
        assert result.values(name)["4"] == ["night", "quiet"]
    assert result.values("price")["150"] == 1500.5
    assert result.values("released")["0"] == (pd.Timestamp("2021-03-01") - pd.Timestamp(0)).days
    assert result.values("embedding")["4"] == [0.5, -1.5, 0.25]

    typed = duckdb.read_parquet(str(result.folder / "catalogue.parquet"))
    assert typed.columns == list(catalogue)
    eligible = (
        "in_stock and price > 20 and brand_id = 4 and units_sold = 6 and 'night' in shelf "
        "and released = date '2021-03-05' and genre = 'night' and image like '%4.jpg'"
    )
    assert typed.filter(eligible).select("item_id", '"Product Name"').fetchall() == [
        ("4", phrase(4))
    ]
    titles = result.split.catalogue.items.to_pylist()
    assert {"item_id": "4", "title": phrase(4)} in titles


def test_settings_override_kinds_and_keep_a_leaking_column(ingest, catalogue):
    items = catalogue[["item_id", "pages", "brand_id", "units_sold", "price", "at1"]]
    kinds = {"PAGES": "category", "brand_id": "number", "units_sold": "number", "price": "ignore"}
    used = ["pages", "brand_id", "units_sold", "price"]
    result = ingest(LOG, dict(items.items()), kinds=kinds, use_columns=used)

    assert result.kinds == {"pages": "category", "brand_id": "number", "units_sold": "number"}
    with pytest.raises(InputError, match=r"--kinds names 'colour'.*'pages'"):
        ingest(LOG, dict(items.items()), kinds={"colour": "text"})


def test_an_unclear_column_stops_the_run_unless_it_is_ignored(ingest):
    text = "item,released\na,01/02/2020\nb,03/04/2020\n"
    with pytest.raises(InputError, match=r"column 'released'.*--date-order"):
        ingest(THREE, text)
    assert list(ingest(THREE, text, kinds={"released": "ignore"}).left_out) == ["released"]


THREE = "user,item\nu,a\nu,b\nu,c\n"


def test_lists_in_a_cell_equal_a_parquet_list(ingest):
    items = {
        "item_id": ["a", "b", "c", "d"],
        "genres": ["War|Drama", "Drama| War", "(no genres listed)", "war.|Drama|Drama"],
        "typed": [["War", "Drama"], ["Drama", " War", None], [], ["Drama", "War"]],
    }
    result = ingest(THREE, items)

    expected = dict.fromkeys("abd", ["Drama", "War"]) | {"c": None}  # noqa: RUF024
    assert result.values("genres") == result.values("typed") == expected


def test_a_year_comes_out_of_the_title_and_a_stray_cell_is_reported(ingest):
    text = (
        "id,title,price\na,Heat (1995),3\nb,1984 (1984),about 5\nc,Babylon 5,4.5\nd,Up (2009),n/a\n"
    )
    result = ingest(THREE, text)

    assert result.values("year") == {"a": 1995, "b": 1984, "c": None, "d": 2009}
    assert result.values("title")["b"] == "1984"
    assert result.values("price") == {"a": 3, "b": None, "c": 4.5, "d": None}
    assert any("1 in all" in note and "'about 5' of item 'b'" in note for note in result.notes)


def test_an_embedding_in_many_columns_is_one_vector(ingest):
    numbers = np.arange(60, dtype=np.float32).reshape(3, 20) / 4
    items = {"item_id": ["a", "b", "c"]} | {f"emb_{n}": numbers[:, n] for n in reversed(range(20))}
    result = ingest(THREE, items)

    assert result.kinds == {"emb": "vector"}
    assert result.values("emb")["b"] == numbers[1].tolist()


def test_equal_rows_merge_and_conflicting_ones_stop(ingest):
    assert ingest(THREE, "item,brand\na,x\n a,x\nb,y\n").known == {"a", "b"}
    with pytest.raises(InputError, match=r"items\.csv, line 2 and items\.csv, line 5: .*'a'"):
        ingest(THREE, "item,brand\na,x\nb,y\n\na,z\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("item,price\na,1\nb,2\nTotal,3\n", "line 4: the row is a total"),
        ("item,price\n,$\na,1\n", "line 2: the item id is empty"),
        ("sku,isbn\na,1\n", "--id-column"),
        (f"item,text\na,{'x' * 1_000_001}\n", "item 'a'.*limit of 1,000,000 bytes"),
    ],
    ids=["total", "units", "two ids", "long cell"],
)
def test_an_unusable_catalogue_is_refused(ingest, text, message):
    with pytest.raises(InputError, match=message):
        ingest(THREE, text)


def test_too_many_distinct_values_are_refused(ingest, monkeypatch):
    monkeypatch.setattr("firstlight.tasks.ingest.schema.inference.MAX_DISTINCT_VALUES", 2)
    with pytest.raises(InputError, match="'tags' has 3 distinct values, over the limit of 2"):
        ingest(THREE, "item,tags\na,x|y\nb,z\n")


def test_long_tables_add_lists_or_serve_as_the_catalogue(ingest, saved):
    tags = saved("userId,item,tagID,timestamp\n1,a,2,9\n2,a,1,9\n3,a,1,9\n1,n,1,9\n", "tags")
    names = saved("tagID,tagValue\n1,folk\n2,live\n", "names")

    alone = ingest(THREE, attributes=[tags, names])
    assert alone.values("tagID") == {"a": ["folk", "live"], "n": ["folk"]}
    assert (alone.new, alone.counts["interactions_without_item"]) == ({"n"}, 2)
    assert ingest(THREE, "item\na\nb\n", attributes=[tags]).values("tagID") == {
        "a": ["1", "2"],
        "b": None,
    }


def test_a_long_table_with_two_value_columns_names_the_setting(ingest, saved):
    scores = saved("item,tag,relevance\na,folk,0.5\n", "scores")
    with pytest.raises(InputError, match=r"'tag', 'relevance'.*--value-columns"):
        ingest(THREE, attributes=[scores])
    assert ingest(THREE, attributes=[scores], value_columns=["tag"]).kinds == {"tag": "list"}
