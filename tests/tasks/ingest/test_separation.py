"""Ids, likes, repeats and the rules for new items."""

from collections import defaultdict
from statistics import mean

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from firstlight.data import SAMPLE
from firstlight.tasks.cache.fingerprint import file_digests
from firstlight.tasks.core.dataset import NewRule, RatingScale
from firstlight.tasks.core.errors import InputError
from firstlight.tasks.core.settings import ResourceSettings
from firstlight.tasks.ingest import merging
from firstlight.tasks.ingest.ordering import sort_events
from firstlight.tasks.ingest.records import Log
from firstlight.tasks.ingest.settings import SeparationSettings
from firstlight.tasks.ingest.stages import separate_items

ITEMS = "item_id\na\nb\nc\nn\n"


def test_ids_are_text_whatever_their_type(ingest):
    long = "1234567890123456789"
    result = ingest(
        {"user_id": [900, 5], "item_id": [7, 42]}, f"item_id\n7\n007\n42\n{long}0\n{long}1\n"
    )

    assert set(result.history("is_like")) == {("900", "7"), ("5", "42")}
    assert result.new == {"007", f"{long}0", f"{long}1"}


def test_no_id_in_common_shows_examples_from_both(ingest):
    with pytest.raises(InputError, match=r"no item id in common.*'SK-7'.*'7'"):
        ingest("user,item\nu,SK-7\n", "item\n7\n")


def test_the_latest_rating_wins_and_ties_take_their_mean(ingest):
    log = (
        "user,item,rating,date\nu,a,1,2024-02-01\nu,a,5,2024-01-01\n"
        "u,b,2,2024-01-01\nu,b,5,2024-01-01\nu,gone,5,2024-01-01\n"
    )
    result = ingest(log, ITEMS)

    assert result.history("ratings") == {("u", "a"): 1, ("u", "b"): 3.5}
    assert result.history("is_like") == {("u", "a"): False, ("u", "b"): True}
    assert (result.counts["merged_repeats"], result.counts["interactions_without_item"]) == (2, 1)


def test_purchases_add_up_and_a_returned_one_is_no_like(ingest):
    result = ingest("user,item,quantity\nu,a,2\nu,a,1\nu,b,1\nu,b,-1\n", ITEMS)
    assert result.history("counts") == {("u", "a"): 3, ("u", "b"): 0}
    assert result.history("is_like") == {("u", "a"): True, ("u", "b"): False}


@pytest.mark.parametrize(
    ("ratings", "likes"),
    [
        ([4, 5, 4], "abc"),
        ([2.5, 3, 1], "b"),
        ([4, 5, 9], "bc"),
        ([0, 1, -1], "b"),
        ([49, 50, 11], "b"),
    ],
)
def test_a_like_is_the_middle_of_the_smallest_usual_scale(ingest, ratings, likes):
    result = ingest({"user": ["u"] * 3, "item": list("abc"), "rating": ratings}, ITEMS)
    assert {item for (_, item), liked in result.history("is_like").items() if liked} == set(likes)


def test_a_log_without_likes_names_the_setting(ingest):
    with pytest.raises(InputError, match="--like-from"):
        ingest("user,item,rating\nu,a,2.5\n", ITEMS)
    assert ingest("user,item,rating\nu,a,2.5\n", ITEMS, like_from=2).counts["likes"] == 1


DATED_LOG = "user,item,date\nu,old,2024-01-01\nv,old,2024-01-02\nu,launched,2024-03-31\n"
DATED_ITEMS = (
    "item,added_at\nold,2023-01-01\nunsold,2024-02-29\nlaunched,2024-03-01\n"
    "coming,2024-06-01\nundated,\n"
)


def test_an_item_is_new_by_its_date_added_despite_its_first_click(ingest):
    result = ingest(DATED_LOG, DATED_ITEMS)

    # 30 days before 31 March is 1 March.
    assert (result.known, result.new) == ({"old"}, {"launched", "coming", "undated"})
    assert result.early("is_like") == {("u", "launched"): True}
    assert "'added_at' is 2024-03-01 or later" in result.new_rule
    assert (result.kinds, result.counts["unsold_old_items"]) == ({}, 1)
    catalogue = result.split.catalogue
    assert catalogue.new_rule == NewRule("date_added", days=30)
    assert catalogue.now == pd.Timestamp("2024-03-31").timestamp()
    assert np.nanmax(catalogue.added_times) == pd.Timestamp("2024-06-01").timestamp()


@pytest.mark.parametrize("chosen", [{}, {"new_until": 2}])
def test_an_item_that_an_earlier_run_knew_is_not_new_again(ingest, open_split, saved, chosen):
    inputs = ingest("user,item\nu,a\nv,a\n", ITEMS).inputs
    earlier = saved({"item_id": ["a", "b", "gone"]}, "earlier")
    result = open_split(separate_items(*inputs, SeparationSettings(**chosen), earlier))

    assert (result.known, result.new) == ({"a"}, {"c", "n"})


def test_settings_choose_another_rule(ingest):
    untouched = {"unsold", "coming", "undated"}
    assert ingest(DATED_LOG, DATED_ITEMS, added_column="none").new == untouched
    assert ingest(DATED_LOG, DATED_ITEMS, new_days=7).new == {"coming", "undated"}
    assert ingest(DATED_LOG, DATED_ITEMS, new_until=2).new == untouched | {"launched"}
    with pytest.raises(InputError, match=r"nothing to learn from.*--new-until"):
        ingest(DATED_LOG, DATED_ITEMS, new_until=3)


def test_a_date_added_that_is_no_date_stops_the_run(ingest):
    with pytest.raises(InputError, match="'soon' of item 'coming' is not a date"):
        ingest(DATED_LOG, DATED_ITEMS.replace("2024-06-01", "soon"))


def test_row_order_threads_and_new_rows_leave_the_known_items_files_alone(ingest, stages):
    log, items = (pd.read_csv(SAMPLE / f"{name}.csv") for name in ("interactions", "items"))
    log = pd.concat([log, log[:500].assign(rating=2)])
    before = ingest(log.to_csv(index=False), items.to_csv(index=False))

    stages.limits = ResourceSettings(threads=1)
    launch = items[:150].assign(
        item_id=lambda rows: "N" + rows.item_id, price="TBD", colour="WHITE"
    )
    more = pd.concat([items, launch]).sample(frac=1, random_state=0)[items.columns[::-1]]
    after = ingest(log.sample(frac=1, random_state=0).to_csv(index=False), more.to_csv(index=False))

    assert len(after.new) == len(before.new) + 150
    assert after.inputs[0] != before.inputs[0]
    assert file_digests(after.inputs[0]) == file_digests(before.inputs[0])
    assert file_digests(after.folder / "history") == file_digests(before.folder / "history")
    assert after.kinds | {"price": "number"} == before.kinds


def test_new_rows_leave_the_known_attributes_alone(ingest):
    log = "user,item\nu,a\nu,b\nu,c\n"
    items = "item,size,colour,genres\na,36,red,War\nb,38,Red,Drama\nc,40,red,\n"
    launch = "".join(f"n{n},XL,RED,War|Noir\n" for n in range(5))
    before, after = ingest(log, items), ingest(log, items + launch)

    assert file_digests(after.folder / "known") == file_digests(before.folder / "known")
    assert (after.values("colour")["n0"], after.values("genres")["n0"]) == ("red", ["Noir", "War"])


events = st.lists(
    st.tuples(st.integers(0, 600), st.integers(0, 2), st.integers(1, 5), st.integers(0, 2))
    | st.tuples(st.just(3), st.integers(0, 2), st.integers(1, 5), st.integers(0, 2)),
    min_size=1,
    max_size=40,
)


@given(events, st.integers(1, 9))
def test_sorting_and_merging_agree_with_a_plain_loop(rows, size):
    types = {"user": np.int32, "item": np.int32, "rating": np.float32, "time": np.int64}
    chunks = [
        {name: column.astype(types[name]) for name, column in zip(types, chunk.T, strict=True)}
        for chunk in np.array_split(np.array(rows), size)
    ]
    ordered = sort_events(chunks, 601)
    users, starts = np.unique(ordered["user"], return_index=True)
    log = Log(
        pa.table({"key": users}),
        pa.table({"item_id": list("abc")}),
        np.append(starts, len(rows)),
        ordered["item"],
        ordered["rating"],
        times=ordered["time"],
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(merging, "_BLOCK_EVENTS", size)
        merged = merging.merge_events(log, np.array([0, -1, 1]), 2, RatingScale(1, 5, 3))

    by_pair = defaultdict(list)
    for user, item, rating, time in rows:
        if item != 1:
            by_pair[user, item // 2].append((time, rating))
    expected = [
        (*pair, min(seen)[0], max(seen)[0], mean(r for time, r in seen if time == max(seen)[0]))
        for pair, seen in sorted(by_pair.items())
    ]
    found = (
        users[merged.user_rows()],
        merged.item_rows,
        merged.first_times,
        merged.last_times,
        merged.ratings,
    )
    np.testing.assert_allclose(np.column_stack(found), np.reshape(expected, (-1, 5)), rtol=1e-6)
