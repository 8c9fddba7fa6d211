"""After a good night, a broken one gives lists as good or stops, and an ordinary one publishes."""

import json
import time
from datetime import UTC, datetime
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from firstlight.tasks.core.errors import InputError
from firstlight.tasks.ranking import eligibility
from tests.flows.nights import N_NEW, N_OLD, Nights, make_shop, overlap, with_cell

pytestmark = pytest.mark.slow

LOG, ITEMS = make_shop()
UNDATED = ITEMS.drop(columns="added_at")
BANS = "user_id,item_id\n" + "".join(f"{1000 + n},{100 + N_OLD + n}\n" for n in range(8))


@pytest.fixture(scope="module")
def good_night(tmp_path_factory):
    folder = tmp_path_factory.mktemp("good")
    (folder / "bans.csv").write_text(BANS)
    rules = {"method": "im-ibcf", "never_show": folder / "bans.csv", "eligible": "in_stock"}
    nights = Nights(folder, LOG, ITEMS, rules)
    nights.run()
    return nights


@pytest.fixture
def nights(good_night, tmp_path):
    return good_night.copied_to(tmp_path)


def with_row(table, *values):
    return pd.concat([table, pd.DataFrame([values], columns=table.columns)], ignore_index=True)


def prefixed(table, column, rows=slice(None)):
    return with_cell(table, rows, column, "X" + table[column].astype(str).loc[rows])


BROKEN = {
    "only ids": ({"items": ITEMS[["item_id", "in_stock", "added_at"]]}, "usable columns fell"),
    "cut log": ({"log": LOG[: len(LOG) // 2]}, "interactions fell from 1,120 to 560"),
    "cut catalogue": ({"items": ITEMS[: N_OLD + 2]}, "new items have left the catalogue"),
    "item ids": ({"log": prefixed(LOG, "item_id", LOG.item_id % 5 > 0)}, "catalogue"),
    "user ids": ({"log": prefixed(LOG, "user_id")}, "as if ids had changed"),
    "some user ids": ({"log": prefixed(LOG, "user_id", slice(1100, None))}, "user ids are digits"),
    "split users": ({"log": with_cell(LOG, range(60), "user_id", range(60))}, "had two ids"),
    "reversed ratings": ({"log": LOG.assign(rating=6 - LOG.rating)}, "likes into dislikes"),
    "fewer likes": ({"log": LOG.assign(rating=LOG.rating.replace({3: 2, 4: 2}))}, "likes fell"),
    "dates reset": ({"items": with_cell(ITEMS, range(20), "added_at", "2024-06-29")}, "not new in"),
    "dates lost": ({"items": UNDATED}, "items with a date added fell"),
    "stock lost": ({"items": ITEMS.assign(in_stock=False)}, "items that meet --eligible fell"),
    "later ids": (
        {"log": pd.concat([LOG, prefixed(LOG[-60:], "item_id")])},
        "60 more interactions name an item that the catalogue lacks",
    ),
}


@pytest.mark.parametrize("night", BROKEN)
def test_a_broken_night_is_named_by_run_and_by_check_and_replaces_nothing(nights, night):
    inputs, cause = BROKEN[night]
    before = nights.latest

    for command in nights.run, nights.check:
        with pytest.raises(InputError, match=cause):
            command(**inputs)
    assert nights.latest == before


@pytest.mark.parametrize(
    ("bans", "cause"),
    [("user_id,item_id\n", "fell from 8 to 0"), (BANS.replace("\n1", "\nU1"), "ids are known")],
)
def test_bans_are_not_lifted_by_accident(nights, tmp_path, bans, cause):
    (tmp_path / "tonight.csv").write_text(bans)

    with pytest.raises(InputError, match=f"--never-show.*{cause}"):
        nights.run(never_show=tmp_path / "tonight.csv")
    assert "can be used" in nights.check(never_show=None)


@pytest.mark.parametrize(
    "inputs",
    [
        {"log": with_row(LOG, 1000, 101, 4, "2099-01-01 00:00:00")},
        {"log": with_cell(LOG, 7, "rating", 6)},
        {"items": with_row(ITEMS, 999, "opera", "Maker A", "9,99", False, "2024-06-26")},
    ],
    ids=["year 2099", "six stars", "another decimal mark"],
)
def test_one_odd_row_changes_next_to_nothing(nights, inputs):
    before = nights.lists()

    assert overlap(before, nights.run(**inputs)) > 0.95


def test_one_rating_of_99_leaves_a_ten_point_scale_alone(tmp_path):
    nights = Nights(tmp_path, *make_shop(stars=10), {})
    before, likes = nights.run(), nights.manifest()["counts"]["likes"]

    assert overlap(before, nights.run(with_cell(nights.log, 7, "rating", 99))) > 0.8
    assert nights.manifest()["counts"]["likes"] >= likes - 1


def test_a_lost_column_stops_the_run_only_if_the_lists_change(nights):
    shuffled = ITEMS.assign(genre=np.random.default_rng(0).permutation(ITEMS.genre))

    assert "'genre' went missing, or changed" in nights.check(items=shuffled)
    with pytest.raises(InputError, match=r"'genre'.* of the lists' top picks changed"):
        nights.run(items=shuffled)
    nights.run(items=ITEMS.drop(columns="price"))
    assert any("although the catalogue's 'price'" in note for note in nights.manifest()["notes"])


@pytest.mark.parametrize(
    "inputs",
    [
        {"log": pd.concat([LOG, LOG[:99].assign(timestamp=LOG.timestamp.max()[:5] + "07-30")])},
        {"items": ITEMS[:N_OLD]},
    ],
    ids=["aged", "withdrawn"],
)
def test_a_night_with_nothing_new_publishes_and_so_does_the_next(nights, inputs):
    assert not nights.run(**inputs)
    assert nights.table("default_list").empty

    arrivals = ITEMS[N_OLD:].assign(item_id=range(500, 500 + N_NEW), added_at="2024-07-29")
    assert nights.run(inputs.get("log"), pd.concat([ITEMS[:N_OLD], arrivals]))


@pytest.mark.parametrize(
    "chosen",
    [{"like_from": 5}, {"use_columns": ["brand"]}, {"new_days": 1}, {"eligible": "price < 20"}],
)
def test_a_deliberate_change_of_settings_is_no_alarm(nights, chosen):
    assert "can be used" in nights.check(**chosen)


def test_lists_that_lose_their_length_are_refused(tmp_path):
    nights = Nights(tmp_path, LOG, ITEMS.assign(shelf=ITEMS.item_id))
    rules = {"cap_by": "shelf", "cap": 1, "use_columns": ["genre"]}
    nights.run(**rules)

    with pytest.raises(InputError, match="the lists are 25% full, against 100%"):
        nights.run(items=ITEMS.assign(shelf=1), **rules)


def test_a_first_run_with_nothing_personal_is_refused(tmp_path):
    strange = with_cell(ITEMS[["item_id", "genre"]], range(N_OLD, len(ITEMS)), "genre", "?!")
    nights = Nights(tmp_path, LOG, strange)

    with pytest.raises(InputError, match=r"only 0\.00% of the .* are personal"):
        nights.run()
    nights.run(force=True)
    # Once the owner has accepted such lists, later nights need no --force.
    nights.run(LOG[1:])


def test_a_last_run_without_a_profile_is_judged_by_its_manifest_and_database(nights, tmp_path):
    manifest = nights.manifest()
    manifest["files"] = {k: v for k, v in manifest["files"].items() if not k.startswith("guard/")}
    del manifest["counts"]["bans"], manifest["counts"]["matched_bans"]
    (nights.latest / "manifest.json").write_text(json.dumps(manifest))
    (tmp_path / "none.csv").write_text("user_id,item_id\n")

    with pytest.raises(InputError, match=r"usable columns fell.*--never-show fell from 8 to 0"):
        nights.check(items=BROKEN["only ids"][0]["items"], never_show=tmp_path / "none.csv")
    assert "can be used" in nights.check()


def test_a_rolling_window_never_makes_a_known_item_new(tmp_path):
    nights = Nights(tmp_path, LOG, UNDATED, {"method": "random", "keep_runs": 1})
    nights.run()
    forgotten = LOG[LOG.item_id > 105]

    # The items even leave the catalogue for longer than runs are kept.
    for night, items in enumerate([UNDATED, UNDATED[6:], UNDATED[6:], UNDATED]):
        lists = nights.run(forgotten[night:], items)
        assert min(int(item_id) for _, item_id in lists) == 100 + N_OLD


def test_a_condition_on_the_time_is_evaluated_at_every_run(nights):
    # The deadline must leave time for the first run, so a slow machine gets a later one.
    for seconds in 3, 30, 300:
        deadline = time.time() + seconds
        condition = f"genre = 'opera' or now() < to_timestamp({deadline})"
        if len({int(item_id) % 4 for _, item_id in nights.run(eligible=condition)}) > 1:
            break
    assert nights.manifest()["counts"]["candidates"] == N_NEW

    time.sleep(max(deadline - time.time(), 0))

    assert {int(item_id) % 4 for _, item_id in nights.run(eligible=condition)} == {3}


def test_an_item_to_come_has_an_audience_and_joins_the_lists_on_its_day(nights, monkeypatch):
    launch = datetime.fromtimestamp(time.time() + 400 * 86_400, UTC)
    items = with_cell(ITEMS, N_OLD, "added_at", f"{launch:%Y-%m-%d}")
    item_id, rules = str(100 + N_OLD), {"min_exposure": 1, "top": N_NEW}

    assert item_id not in {item for _, item in nights.run(items=items, **rules)}
    assert item_id in set(nights.table("audiences").item_id)
    assert item_id not in set(nights.table("default_list").item_id)

    monkeypatch.setattr(eligibility, "time", SimpleNamespace(time=launch.timestamp))
    assert item_id in {item for _, item in nights.run(items=items, **rules)}
