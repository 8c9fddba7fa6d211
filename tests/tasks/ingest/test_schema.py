"""A schema comes from the known rows, and reads every row alike, whenever it arrives."""

import json

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from firstlight.tasks.core import store
from firstlight.tasks.core.errors import InputError
from firstlight.tasks.ingest.schema import cells
from firstlight.tasks.ingest.schema.inference import infer_schema
from firstlight.tasks.ingest.schema.layout import Layout, Origin
from firstlight.tasks.ingest.schema.table import TableSchema
from firstlight.tasks.ingest.settings import ColumnSettings, SeparationSettings
from firstlight.tasks.ingest.stages import separate_items


def read(columns, **chosen):
    """Infer a schema from all of these rows, and read them. Their ids count from 0."""
    table = pa.table({"id": range(len(next(iter(columns.values())))), **columns})
    layout = Layout("item", "id", {name: name.split(":")[0] for name in columns})
    rows = layout.arrange(table)
    return infer_schema(rows, layout, Origin("items"), ColumnSettings(**chosen)).schema.read(table)


def by_id(table):
    return [row for _, row in sorted((int(row.pop("item_id")), row) for row in table.to_pylist())]


def values(typed, name):
    return [row[name] for row in by_id(typed.attributes.table)]


KNOWN = {
    "title": ["Heat (1995)", "Up (2009)", "Alien (1979)"],
    "price": ["1,200.50", "2,201", "$9.99"],
    "weight": ["1,5 kg", "2 kg", "0,25 kg"],
    "released": ["31/01/2020", "14/02/2021", "01/03/2022"],
    "colour": ["Red", "red", "Red"],
    "tags": ["a|b", "b", "c|A"],
    "specs": ['{"size": 3}', '{"size": 4, "fit": "slim"}', '{"size": 5}'],
    "sale": ["yes", "no", "no"],
}
SCHEMA = read(KNOWN).schema
ODD_CELLS = [
    None,
    "",
    "n/a",
    "9,99",
    "2024",
    "02/03/2024",
    "RED.",
    "x|a",
    "3 lb",
    "[1, 2]",
    "<p>é</p>",
    '{"size": "XL"}',
]
later_rows = st.fixed_dictionaries(
    {name: st.sampled_from(ODD_CELLS + own) for name, own in KNOWN.items()}
)


@settings(max_examples=15)
@given(st.lists(later_rows, min_size=2, max_size=4))
def test_a_row_reads_the_same_alone_as_among_others(rows):
    table = pa.Table.from_pylist([{"id": n, **row} for n, row in enumerate(rows)])
    together, alone = SCHEMA.read(table), SCHEMA.read(table[:1])

    assert by_id(together.attributes.table)[:1] == by_id(alone.attributes.table)
    assert by_id(together.items)[:1] == by_id(alone.items)
    assert together.attributes.table.schema == alone.attributes.table.schema


def test_a_stored_schema_reads_typed_and_partial_rows(tmp_path):
    store.save(SCHEMA, tmp_path)
    row = {
        "ID": [7.0],
        "Price": [12],
        "released": [pd.Timestamp("1970-01-03")],
        "tags": [["B", "z"]],
        "title": ["Jaws (1975)"],
        "stock": [2],
    }
    typed = store.load(TableSchema, tmp_path).read(pa.table(row))

    (found,) = typed.attributes.table.to_pylist()
    assert {name: value for name, value in found.items() if value is not None} == {
        "item_id": "7",
        "price": 12,
        "released": 2,
        "tags": ["b", "z"],
        "title": "Jaws",
        "year": 1975,
    }
    assert typed.for_sql["stock"].to_pylist() == [2]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ({"price": [1]}, "none is their id"),
        ({"id": ["a", "a"]}, "repeated"),
        ({"id": [" "]}, "empty"),
    ],
)
def test_later_rows_need_ids_of_their_own(rows, message):
    with pytest.raises(InputError, match=message):
        SCHEMA.read(pa.table(rows))


def test_a_later_row_in_another_spelling_is_missing_and_not_misread():
    row = {"id": ["n"], "price": ["9,99"], "weight": ["3 lb"], "released": ["2024"]}
    typed = SCHEMA.read(pa.table(row))

    assert typed.attributes.table.select(["price", "weight"]).to_pylist() == [
        {"price": None, "weight": None}
    ]
    assert typed.for_sql["released"].to_pylist() == [pd.Timestamp("2024-01-01")]
    assert len(typed.unread()) == 2
    iso = read({"released": ["2020-01-31"]}).schema
    later = iso.read(pa.table({"id": [0, 1], "released": ["02/03/2024", "13/03/2024"]}))
    assert [row["released"] for row in by_id(later.for_sql)] == [None, pd.Timestamp("2024-03-13")]


LOG = "user,item\n" + "".join(f"u,{n}\n" for n in range(5))
ITEMS = "item,price,released\n" + "".join(f'{n},"2,20{n}",{45_000 + n}\n' for n in range(5))


def test_a_new_row_does_not_change_how_known_cells_are_read(ingest):
    result = ingest(LOG, ITEMS + 'n,"9,99",2024\n')
    # A spreadsheet's day 25,569 is 1 January 1970.
    assert (result.values("price")["1"], result.values("released")["1"]) == (2201, 45_001 - 25_569)


def test_one_known_cell_does_not_decide_for_the_others():
    with pytest.raises(InputError, match="--decimal-mark"):
        read({"price": ["2,201", "3,450", "1,100", "9,99"]})
    assert read({"mass": [f"{n} kg" for n in range(20)] + ["3 lb"]}).attributes.kinds == {
        "mass": "number"
    }


def test_a_saved_schema_reads_a_later_catalogue_and_misses_a_lost_column(ingest, open_split):
    schema = ingest(LOG, ITEMS).folder / "schema"

    def later(items):
        inputs = ingest(LOG, items, kinds={"price": "ignore"}).inputs
        return open_split(separate_items(*inputs, SeparationSettings(), schema=schema))

    wordy = ITEMS.replace('"2,202"', "ask").replace('"2,203"', "ask").replace('"2,204"', "ask")
    assert later(wordy).kinds == {"price": "number", "released": "date"}
    with pytest.raises(InputError, match="lacks 'released'"):
        later("item,price\n" + "".join(f"{n},1\n" for n in range(5)))


def test_the_number_of_queries_does_not_grow_with_the_columns(monkeypatch):
    database, counts = cells._macro_database(), []
    for width in (1, 20):
        calls = []
        monkeypatch.setattr(
            cells, "_macro_database", lambda calls=calls: calls.append(1) or database
        )
        read(
            {
                f"{name} {chr(97 + n)}": own
                for name, own in KNOWN.items()
                if name != "specs"
                for n in range(width)
            }
        )
        counts.append(len(calls))
    assert 0 < counts[0] == counts[1]


@pytest.mark.parametrize(
    ("name", "cell", "expected"),
    [
        ("Categories", "Home > Lamps, Sale > Under 20", ["Home", "Lamps", "Sale", "Under 20"]),
        ("product_category", "Food, Drink > Tea", ["Food, Drink", "Tea"]),
        ("categories", "Shop/Men/Tops,Shop/Sale", ["Men", "Sale", "Shop", "Tops"]),
        ("category_code", "garden.tools.spade", ["garden", "spade", "tools"]),
        ("aisles", ["Home > Lamps", "Sale"], ["Home", "Lamps", "Sale"]),
    ],
)
def test_category_paths_keep_their_levels(name, cell, expected):
    assert values(read({name: [cell, cell]}), name)[0] == expected


def test_html_is_read_as_its_text_and_stays_as_saved_for_sql():
    page = "<style>p {color: red}</style><p class='a'>Warm&nbsp;wool &amp; silk</p><br>for winter"
    typed = read({"Body (HTML)": [page, "Fits <5 kg and >2 kg"]})

    assert [text.split() for text in values(typed, "Body (HTML)")] == [
        ["Warm", "wool", "&", "silk", "for", "winter"],
        ["Fits", "<5", "kg", "and", ">2", "kg"],
    ]
    assert by_id(typed.for_sql)[0]["Body (HTML)"] == page


OBJECTS = [
    {"brand": {"name": "Oak", "country": "NO"}, "colours": ["red", "tan"], "price": 5},
    {"brand": {"name": "Elm", "country": "SE"}, "colours": ["red"], "price": 7},
]


@pytest.mark.parametrize(
    "saved",
    [OBJECTS, list(map(json.dumps, OBJECTS)), list(map(str, OBJECTS))],
    ids=["typed", "json", "python"],
)
def test_objects_in_a_cell_become_columns(saved):
    typed = read({"price": [2, 3], "details": saved})

    assert by_id(typed.attributes.table)[0] == {
        "brand_name": "Oak",
        "colours": ["red", "tan"],
        "country": "NO",
        "details_price": 5,
        "price": 2,
    }


def test_an_array_of_names_and_values_becomes_columns():
    options = [[{"name": "Fit", "value": fit}] for fit in ("slim", "wide")]
    assert by_id(read({"options": options}).attributes.table) == [{"Fit": "slim"}, {"Fit": "wide"}]


def test_a_type_suffix_tells_the_kind(ingest):
    text = (
        "item_id:token\tfilm_title:token_seq\tclass:token_seq\tshelf:token\tlength:float\tv:float_seq\n"
        "0\tThe Long Walk\tWar Drama\t12\t1\t1 2\n1\tUp\tDrama\t14\t0\t3 4\n"
    )
    result = ingest("user,item\nu,0\nu,1\n", text)

    assert result.kinds == {
        "class": "list",
        "film_title": "text",
        "length": "number",
        "shelf": "category",
        "v": "vector",
    }
    assert result.values("class")["0"] == ["Drama", "War"]


GROCERIES = {
    "maker_id": [1, 2, 3, 4],
    "department": ["Fruit", "Fruit", "Dairy", "Dairy"],
    "kind": ["Apples", "Pears", "Milk", "Milk"],
    "package_size": ["3 LB", "2 CT", "1 GAL", None],
}


@pytest.mark.parametrize(
    ("chosen", "expected"),
    [
        ({}, ["Apples, Fruit, 3 LB (0)", "Milk, Dairy (3)"]),
        ({"label_column": ["kind", "maker_id"]}, ["Apples, 1", "Milk, 4"]),
    ],
)
def test_without_a_title_the_telling_columns_make_a_label(chosen, expected):
    assert [row["title"] for row in by_id(read(GROCERIES, **chosen).items)][::3] == expected
