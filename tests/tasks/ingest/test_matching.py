"""Joining the log to the catalogue, what "today" is, and columns that leak."""

import numpy as np
import pandas as pd
import pytest

from firstlight.tasks.cache.fingerprint import file_digests
from firstlight.tasks.core.errors import InputError


def log_of(ids, column="item_id"):
    return {"user_id": ["u"] * len(ids), column: list(ids)}


@pytest.mark.parametrize(
    ("items", "expected"),
    [
        ({"album_id": [2, *range(900, 909)], "id": range(10)}, "id"),
        ({"id": range(10), "album_id": range(9, -1, -1)}, "album_id"),
        # A few of the log's albums are gone, and the rows' numbers happen to cover them.
        (
            {"album_id": [*range(7), 50, 51, 52], "Unnamed: 0": range(10), "stock": range(10)},
            "album_id",
        ),
    ],
)
def test_the_id_is_the_column_that_the_log_matches(ingest, items, expected):
    result = ingest(
        log_of(range(10), "album_id"), {name: list(each) for name, each in items.items()}
    )
    assert result.split.schema.layout.id_column == expected


def test_a_column_of_slugs_is_the_id_whatever_its_name(ingest):
    result = ingest(log_of(["oak", "elm"]), "id,page\n1,oak\n2,elm\n3,ash\n")
    assert result.new == {"ash"}


def test_two_columns_that_match_fairly_well_stop_the_run(ingest):
    with pytest.raises(
        InputError, match=r"'id' holds 100%, and 'item_id' holds 70%.*--id-column"
    ) as error:
        ingest(log_of(range(10)), {"item_id": list(range(3, 13)), "id": list(range(10))})
    assert error.value.tries[0] == {"id_column": "id"}


def test_a_log_that_mostly_misses_the_catalogue_stops_with_examples(ingest):
    log, items = log_of(["a", "P-b", "P-c"]), "item_id\na\nb\nc\n"
    with pytest.raises(InputError, match=r"67% .*'P-[bc]'.*has '[bc]'.*--max-unmatched-share"):
        ingest(log, items)
    assert ingest(log, items, max_unmatched_share=0.7).known == {"a"}


def test_a_few_ids_in_another_spelling_stop_the_run(ingest):
    with pytest.raises(InputError, match=r"write some item ids differently.*'7'.*'007'"):
        ingest(log_of([*"abcdefghi", "7"]), {"item_id": [*"abcdefghi", "007"]})


def test_without_times_no_single_date_added_is_today(ingest):
    dates = [*pd.date_range("2023-01-01", periods=10, freq="MS").astype(str), "2023-10-05"]
    items = {"item_id": list(range(11)), "added_at": dates}
    assert ingest(log_of(range(10)), items).new == {"8", "9", "10"}

    strays = {"item_id": list(range(13)), "added_at": [*dates, "2099-01-01", "2098-01-01"]}
    assert ingest(log_of([*range(10), 11]), strays).new == {"8", "9", "10", "11", "12"}


def test_a_creation_timestamp_is_the_date_added(ingest):
    log = "user,item,timestamp\nu,a,1700000000\nv,a,1710000000\n"
    items = "ITEM_ID,CREATION_TIMESTAMP\na,1600000000\nold,1600000000\nn,1709990000\n"
    assert ingest(log, items).new == {"n"}


def test_new_by_first_sale_leaves_out_what_never_sold(ingest):
    log = "user,item,date\nu,old,2024-01-01\nv,old,2024-03-31\nu,fresh,2024-03-10\n"
    items = {"item_id": ["old", "fresh", *map(str, range(60))]}

    assert any(
        "60 items, 97%" in note and "--first-sale-days" in note for note in ingest(log, items).notes
    )
    result = ingest(log, items, first_sale_days=28)
    assert (result.known, result.new) == ({"old"}, {"fresh"})
    with pytest.raises(InputError, match="needs a log with times"):
        ingest(log_of(["old"]), items, first_sale_days=28)


@pytest.mark.slow
def test_an_item_that_was_unsold_last_night_is_new_by_its_first_sale(run_pipeline):
    log = pd.DataFrame(
        {"user": list("uvu"), "item": "old", "date": ["2024-01-01", "2024-03-30", "2024-03-31"]}
    )
    items, chosen = (
        pd.DataFrame({"item": ["old", "late"]}),
        {"method": "random", "first_sale_days": 28},
    )
    run_pipeline(log, items, **chosen)
    log.loc[3] = ["v", "late", "2024-04-01"]

    lists = pd.read_parquet(run_pipeline(log, items, **chosen) / "recommendations.parquet")
    assert lists[["user_id", "item_id"]].to_numpy().tolist() == [["u", "late"]]


@pytest.fixture(scope="module")
def shop():
    """Sixty items that sold, with columns that follow the log and columns that are honest."""
    random = np.random.default_rng(0)
    sales, quality = random.integers(2, 40, 60), random.uniform(1.5, 4.5, 60)
    item_ids = np.repeat(np.arange(60), sales)
    log = {
        "user_id": np.concatenate([np.arange(count) for count in sales]),
        "item_id": item_ids,
        "rating": np.clip(np.round(random.normal(quality[item_ids], 0.7)), 1, 5),
    }
    items = pd.DataFrame(
        {
            "item_id": np.arange(60).astype(str),
            "verkauft": np.round(sales * 10 * random.lognormal(0, 0.2, 60)),
            "platz": np.argsort(np.argsort(-sales)) + 1.0,
            "note": quality.round(1),
            "review_count": random.integers(1, 9, 60).astype(float),
            "price": 100.0 - 2 * sales,
            "made": 1980.0 + sales,
            "pages": random.integers(90, 900, 60) + 5.0 * sales,
        }
    )
    return log, items


def test_leaks_are_found_from_known_items_whatever_is_new(ingest, shop):
    log, items = shop
    results = [
        ingest(log, dict(pd.concat([items, pd.DataFrame(new)]).items()))
        for new in (
            {"item_id": ["n"], "price": [5.0]},
            {"item_id": [f"n{n}" for n in range(100)]},
            {"item_id": [f"n{n}" for n in range(100)], "price": 0.0, "pages": 0.0},
        )
    ]

    assert set(results[0].kinds) == {"price", "made", "pages"}
    assert "popularity" in results[0].left_out["platz"]
    assert "ratings" in results[0].left_out["note"]
    for result in results[1:]:
        assert file_digests(result.folder / "known") == file_digests(results[0].folder / "known")
