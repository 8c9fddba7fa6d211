"""Catalogues as shops export them: variants, translations, and tables of keys and values."""

import pandas as pd
import pyarrow.parquet as pq
import pytest

from firstlight.tasks.core import store
from firstlight.tasks.core.errors import InputError
from firstlight.tasks.ingest.records import Items
from firstlight.tasks.ingest.settings import HoldOutSettings
from firstlight.tasks.ingest.stages import hold_out

LOG = "user,sku\nann,lamp-s\nbo,rug-s\n"
# In each, the lamp and the rug have sold in one size, and the vase is a launch in two.
VARIANTS = {
    "handle": """Handle,Title,Vendor,Variant SKU,Variant Price,Image Src
lamp,Desk Lamp,Lux,lamp-s,10,a.jpg
lamp,,,lamp-l,12,
lamp,,,,,b.jpg
rug,Wool Rug,Weft,rug-s,30,c.jpg
vase,Tall Vase,Lux,vase-s,8,d.jpg
vase,,,vase-l,9,
""",
    "key on the first row": """Product ID,Title,Vendor,SKU,Price
1,Desk Lamp,Lux,lamp-s,10
,,,lamp-l,12
2,Wool Rug,Weft,rug-s,30
3,Tall Vase,Lux,vase-s,8
,,,vase-l,9
""",
    "parent rows": """ID,SKU,Name,Vendor,Parent
1,lamp,Desk Lamp,Lux,
2,rug-s,Wool Rug,Weft,
3,vase-s,Tall Vase,Lux,
4,lamp-s,Desk Lamp - Small,,lamp
5,lamp-l,Desk Lamp - Large,,lamp
6,vase-l,Tall Vase - Large,,id:3
""",
    "whole rows": """id,title,Vendor,item_group_id
lamp-s,Small Desk Lamp,Lux,7
lamp-l,Large Desk Lamp,Lux,7
rug-s,Wool Rug,Weft,
vase-s,Small Vase,Lux,8
vase-l,Large Vase,Lux,8
""",
}


@pytest.mark.parametrize("layout", VARIANTS)
def test_variants_inherit_and_a_new_size_is_no_launch(ingest, layout):
    result = ingest(LOG, VARIANTS[layout])

    assert (result.known, result.new) == ({"lamp-s", "rug-s"}, {"vase-s", "vase-l"})
    assert {result.values("Vendor")[each] for each in ("lamp-s", "lamp-l", "vase-l")} == {"Lux"}
    catalogue = result.split.catalogue
    products = dict(zip(catalogue.items["item_id"].to_pylist(), catalogue.products, strict=True))
    assert products["lamp-s"] == products["lamp-l"] != products["vase-s"] == products["vase-l"]


def test_the_order_of_variants_rows_changes_nothing(ingest):
    header, *rows = VARIANTS["handle"].splitlines(keepends=True)
    tables = [
        ingest(LOG, header + "".join(each)).split.attributes.table for each in (rows, rows[::-1])
    ]
    assert tables[0] == tables[1]


def test_a_product_is_as_old_as_its_oldest_variant(ingest):
    log = "user,sku,date\nu,rug,2024-01-01\nu,rug,2024-06-01\n"
    items = (
        "sku,parent_sku,added_at\nrug,,2020-01-01\n"
        "s,lamp,2020-01-01\nl,lamp,2024-06-01\nn,vase,2024-06-01\n"
    )
    assert ingest(log, items).new == {"n"}
    assert ingest(log, items, parent_column="none").new == {"n", "l"}


def test_a_parent_that_joins_unlike_items_is_an_attribute_unless_it_is_named(ingest):
    items = "sku,title,parent_id\nlamp-s,Desk Lamp,40\nrug-s,Wool Rug,40\nvase,Tall Vase,40\n"
    assert ingest(LOG, items).new == {"vase"}
    assert ingest(LOG, items, parent_column="parent_id").new == set()


def test_a_log_of_products_makes_one_item_of_their_variants(ingest):
    result = ingest("user,product\nann,lamp\nbo,rug\n", VARIANTS["handle"])
    assert result.values("Variant Price") == {"lamp": 10, "rug": 30, "vase": 8}


@pytest.mark.parametrize(
    "text",
    [
        "sku,store_view_code,name,brand\nlamp-s,de,Lampe,Lux\nlamp-s,,Lamp,\nrug-s,,Rug,Weft\n",
        "sku,locale,name,brand\nlamp-s,de,Lampe,Lux\nlamp-s,fr,Lamp,\nrug-s,fr,Rug,Weft\n",
        "sku,name,brand,price,image\nlamp-s,Lamp,Lux,3,a.jpg\n,,,,b.jpg\nrug-s,Rug,Weft,4,c.jpg\n",
    ],
    ids=["default language", "commonest language", "continued"],
)
def test_translations_and_continuations_are_one_item(ingest, text):
    result = ingest(LOG, text)
    assert (result.values("name")["lamp-s"], result.values("brand")["lamp-s"]) == ("Lamp", "Lux")


def test_a_list_holds_a_product_once_and_nothing_that_the_user_has(run_pipeline, saved):
    chosen = {"method": "random", "candidates": "all"}
    folder = run_pipeline(saved(LOG, "log"), saved(VARIANTS["parent rows"], "items"), **chosen)

    def products(name):
        rows = pd.read_parquet(folder / f"{name}.parquet")
        return rows.item_id.str[:3].groupby(rows.user_id).agg(sorted).to_dict()

    assert products("recommendations") == {"ann": ["rug", "vas"], "bo": ["lam", "vas"]}
    assert "lam" not in products("audiences")["ann"]


def test_a_backtest_hides_whole_products(ingest):
    ids = [f"{product}-{size}" for product in range(10) for size in "sml"]
    inputs = ingest(
        {"user": ["u"] * 30, "sku": ids},
        {"sku": ids, "parent_sku": [each[0] + "p" for each in ids]},
    ).inputs
    folder = hold_out(*inputs, HoldOutSettings(), 0)

    hidden = pq.read_table(folder / "truth.parquet")["item_id"].to_pylist()
    assert (len(hidden), len({each[0] for each in hidden})) == (6, 2)
    assert store.load(Items, folder / "items").rows.products.num_rows == 30


PROPERTIES = """changed_at,sku,attribute,value
2024-02-01,lamp-s,price,12
2024-01-01,lamp-s,price,10
2024-01-01,lamp-s,colours,red
2024-01-01,lamp-s,colours,tan
2024-01-01,rug-s,price,30
2024-01-01,vase,colours,red
"""


@pytest.mark.parametrize("is_alone", [True, False])
def test_keys_and_values_become_columns_with_the_latest_value(ingest, saved, is_alone):
    if is_alone:
        result = ingest(LOG, PROPERTIES)
    else:
        result = ingest(LOG, "sku\nlamp-s\nrug-s\nvase\n", attributes=[saved(PROPERTIES, "more")])

    assert result.values("price") == {"lamp-s": 12, "rug-s": 30, "vase": None}
    assert result.values("colours") == {"lamp-s": ["red", "tan"], "rug-s": None, "vase": ["red"]}


def test_a_catalogue_with_a_name_and_a_value_stays_as_it_is(ingest):
    assert set(ingest(LOG, "sku,name,value\nlamp-s,Lamp,3\nrug-s,Rug,4\n").kinds) == {
        "name",
        "value",
    }


def test_too_many_keys_are_refused(ingest, monkeypatch):
    monkeypatch.setattr("firstlight.tasks.ingest.long_tables.MAX_COLUMNS", 1)
    with pytest.raises(InputError, match="'attribute' has 2 keys for 3 ids"):
        ingest(LOG, PROPERTIES)
