"""The rating scale comes from the bulk of the known items' ratings."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from firstlight.tasks.core.errors import InputError
from firstlight.tasks.ingest.merging import merge_events
from firstlight.tasks.ingest.records import Log
from firstlight.tasks.ingest.scales import fit_scale
from firstlight.tasks.ingest.settings import RatingSettings

STARS = [1, 2, 3, 3, 4, 4, 4, 5, 5, 5] * 3


def liked(ratings, n_new=0, **chosen):
    """Give each rating an item of its own, the last `n_new` new. Return the liked ratings."""
    rows = np.arange(len(ratings), dtype=np.int32)
    users, items = pa.table({"key": [0]}), pa.table({"item_id": rows})
    log = Log(users, items, np.array([0, len(rows)]), rows, np.array(ratings, np.float32))
    scale = fit_scale(log, rows < len(rows) - n_new, RatingSettings(**chosen))
    return set(np.array(ratings)[merge_events(log, rows, len(rows), scale).is_like].tolist())


@given(st.floats(5.5, 1e9) | st.floats(-1e9, -0.5))
def test_one_rating_off_the_scale_is_no_like_and_moves_no_other(stray):
    assert liked([*STARS, stray]) == {3, 4, 5}


def test_new_items_do_not_decide_the_scale():
    assert liked(STARS + [9, 10] * 50 + [4.5], n_new=101) == {3, 4, 4.5, 5}


@pytest.mark.parametrize(
    ("ratings", "likes"),
    [
        ([0] * 300 + [2, 6, 8, 9] * 5, {0, 6, 8, 9}),
        ([0] * 4 + [1] + [4, 5] * 20, {0, 4, 5}),
        ([-1] * 10 + [2, 6, 8, 9] * 5, {-1, 6, 8, 9}),
        ([0, 0, 1, 1, 2, 3, 7, 8, 9, 10] * 5, {7, 8, 9, 10}),
        ([0, 1] * 10, {1}),
        ([-1, -0.2, 0, 0.1, 0.7] * 5, {0.1, 0.7}),
        ([-10, -1, 0, 0, 0, 2, 9] * 5, {2, 9}),
    ],
    ids=["mostly_unrated", "some_unrated", "minus_one", "real_zeros", "thumbs", "signed", "wide"],
)
def test_marks_for_unrated_and_signed_scales(ratings, likes):
    assert liked(ratings) == likes


def test_the_user_can_say_what_zero_means():
    assert liked([0] * 30 + [6, 8], zero_rating="lowest") == {6, 8}
    assert liked([0, *STARS], zero_rating="unrated") == {0, 3, 4, 5}


@pytest.mark.parametrize("strays", [[7, 8], [99] * 20])
def test_ratings_that_fit_two_scales_stop_until_the_top_is_given(strays):
    with pytest.raises(InputError, match=r"up to 5.*--top-rating"):
        liked(STARS + strays)
    assert liked(STARS + strays, top_rating=5) == {3, 4, 5}


def test_counts_named_as_ratings_are_refused():
    with pytest.raises(InputError, match="--count-column"):
        liked([4000, 250, 3])


def test_the_summary_counts_what_was_set_aside(ingest):
    ratings = [*STARS, 99, *[0] * 15]
    log = {"user": list(range(len(ratings))), "item": ["a", "b"] * 23, "rating": ratings}
    log["user"][1] = 0
    counts = ingest(log, "item\na\nb\nc\n").counts
    assert (counts["outlying_ratings"], counts["unrated_rows"], counts["likes"]) == (1, 15, 39)


def test_whole_ids_that_passed_through_floats_match(ingest):
    result = ingest(
        "user,item\n1.0,11.0\n1,11\n1,190.00\n1,1.10\n", "item\n11\n190\n1.10\n1.1\n5.0\n"
    )
    assert result.history("counts") == {("1", "11"): 2, ("1", "190"): 1, ("1", "1.10"): 1}
    assert result.new == {"1.1", "5"}
