import datetime as dt

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from firstlight.tasks.core.errors import InputError
from firstlight.tasks.ingest.readers.tables import reading_database
from firstlight.tasks.ingest.schema import roles
from firstlight.tasks.ingest.schema.spellings import Column, as_numbers, as_times
from firstlight.tasks.ingest.settings import SpellingSettings


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    with reading_database(tmp_path_factory.mktemp("spill")) as db:

        def read_cells(reader, cells, separator=",", **chosen):
            db.register("cells", pa.table({"cell": cells}))
            column = Column(db, "cells", "cell", str(db.sql("from cells").types[0]), "x", separator)
            sql = reader(column, SpellingSettings(**chosen)).certain()
            return [value for (value,) in db.sql(f"select {sql} from cells").fetchall()]

        yield read_cells


@pytest.mark.parametrize(
    "cells",
    [
        ["1200.5", "-3"],
        ["1.2005e3", "-3.0"],
        ["1,200.50", "-3"],
        ["1.200,5", "-3"],
        ["1\u00a0200,5", "\u22123"],
        ["1'200.5", "-3"],
        ["$1,200.50", "-$3"],
        ["1200,5 €", "-3 €"],
        ["1200.5 kg", "-3kg"],
    ],
)
def test_numbers_are_read_in_their_column_s_convention(read, cells):
    assert read(as_numbers, cells) == [1200.5, -3]


def test_what_is_no_number_is_not_read_as_one(read):
    cells = ["about 5", "inf", "#DIV/0!", "1,2,3", "2024-01-31", "3D", "12 34", "2.5"]
    assert read(as_numbers, cells) == [None] * 7 + [2.5]


def test_a_mark_that_could_be_either_stops_unless_something_decides(read):
    with pytest.raises(InputError, match=r"'1\.234'.*--decimal-mark"):
        read(as_numbers, ["1.234", "5"], ";")
    assert read(as_numbers, ["1.234", "5"], ";", decimal_mark="comma") == [1234, 5]
    assert read(as_numbers, ["1.234", "0,5"], ";") == [1234, 0.5]
    assert read(as_numbers, ["1,234", "5"], ",") == [1234, 5]


def seconds(*parts):
    return dt.datetime(*parts, tzinfo=dt.UTC).timestamp()


@pytest.mark.parametrize(
    "cell",
    [
        "2024-01-31T14:30:00Z",
        "2024-01-31 16:30:00+02:00",
        "2024-01-31T15:30+01",
        "2024-01-31 09:30:00 -0500",
        "2024-01-31 20:00 +05:30",
        "2024-01-31 14:30:00 +0000 UTC",
        "2024-01-31 15:30:00 BST",
        "2024-01-31T15:30:00+01:00[Europe/Paris]",
        "2024-01-31 2:30 PM",
        "1/31/2024 7:30 AM PDT",
        "31.01.2024 15:30 +01",
        "Wed, 31 Jan 2024 14:30:00 GMT",
        "Wed Jan 31 2024 15:30:00 GMT+0100 (Central European Standard Time)",
        "31/Jan/2024:09:30:00 -0500",
        "2460341.1041666665",
        2460341.1041666665,
        "2024/01/31 14:30",
        "31/01/2024 14:30",
        "31.01.24 14:30:00",
        "1/31/2024 2:30 PM",
        "31-Jan-2024 14:30",
        "January 31, 2024 2:30:00 PM",
        "1706711400",
        "1706711400000",
        "20240131143000",
        "45322.6041666667",
        1_706_711_400_000_000_000,
        dt.datetime(2024, 1, 31, 14, 30),
    ],
)
def test_every_spelling_gives_the_same_moment(read, cell):
    assert read(as_times, [cell]) == [seconds(2024, 1, 31, 14, 30)]


def test_day_and_month_are_told_from_the_whole_column_or_by_the_user(read):
    february = seconds(2024, 2, 1)
    assert read(as_times, ["01/02/2024"] * 5_000 + ["13/02/2024"] * 2)[0] == february
    assert read(as_times, ["02/01/2024", "02/13/2024"])[0] == february
    assert read(as_times, ["01/02/2024"], date_order="day-first") == [february]
    assert read(as_times, ["13/02/2024"] * 20 + ["02/13/2024"])[-1] is None
    one_stray = ["01/02/2024"] * 50 + ["13/02/2024"]
    for cells in (["01/02/2024"], ["13/02/2024", "02/13/2024"], one_stray):
        with pytest.raises(InputError, match="--date-order"):
            read(as_times, cells)


@pytest.mark.parametrize("stray", [7, 1_706_711_400])
@pytest.mark.parametrize("cell", [20240131, 45322, "20240131"])
def test_one_stray_does_not_change_the_unit_of_times(read, cell, stray):
    assert read(as_times, [cell] * 20 + [type(cell)(stray)])[0] == seconds(2024, 1, 31)


def test_one_stray_does_not_change_the_decimal_mark(read):
    with pytest.raises(InputError, match=r"'2,201'.*--decimal-mark"):
        read(as_numbers, ["2,201"] * 30 + ["9,99"])
    assert read(as_numbers, ["2.5"] * 30 + ["9,99", "1,5"])[0] == 2.5


def test_small_whole_times_keep_their_order(read):
    assert read(as_times, [3, 1, 20_000]) == [3, 1, 20_000]


@given(st.lists(st.integers(-(10**11), 10**11), min_size=1, max_size=5), st.booleans())
def test_any_amount_survives_either_convention(read, cents, is_german):
    cells = [f"{each / 100:,.2f}" for each in cents]
    cells = [cell.translate(str.maketrans(",.", ".,")) for cell in cells] if is_german else cells
    assert read(as_numbers, cells, ";") == [each / 100 for each in cents]


@pytest.mark.parametrize(
    ("role", "names"),
    [
        (
            roles.USER,
            [
                "user_id:token",
                "user_pseudo_id",
                "Billing Email",
                "properties.user_id",
                "userId",
                "Customer ID",
                "household_id",
                "USER-ID",
                "household_key",
                "reviewerID",
            ],
        ),
        (
            roles.ITEM,
            [
                "Lineitem sku",
                "items.item_id",
                "Variant SKU",
                "sku",
                "product_id",
                "movieId",
                "ISBN",
                "StockCode",
                "article_id",
                "artistID",
            ],
        ),
        (roles.ADDED, ["CREATION_TIMESTAMP", "Date First Available", "launch_date"]),
        (roles.RATING, ["rating", "Book-Rating", "Stars", "overall"]),
        (roles.COUNT, ["Lineitem quantity", "Quantity", "play_count", "weight"]),
        (roles.TIME, ["timestamp", "transaction_timestamp", "InvoiceDate", "event_time", "t_dat"]),
    ],
)
def test_roles_are_found_under_their_usual_names(role, names):
    others = ["store_id", "sales_value", "discount", "week", "order_item_id", "item_weight"]
    for name in names:
        assert role.fitting([*others, name]) == [name]


def test_a_sure_name_wins_over_a_possible_one():
    assert roles.ITEM.fitting(["artist_id", "track_id"]) == ["track_id"]
    assert roles.USER.fitting(["session_id", "user_id"]) == ["user_id"]
