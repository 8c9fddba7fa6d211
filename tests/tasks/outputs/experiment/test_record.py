import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

BEFORE = [("ana", "old", 0, 5), ("ben", "old", 0, 5)]
MEASURES = ["window_count", "new_item_interactions", "new_item_revenue", "total_revenue"]


def clock(day):
    """An event that only moves the log's last time."""
    return [("ben", "old", day, 0)]


def totals_of(record, user="ana"):
    return record.totals().query("user_id == @user")[MEASURES].to_numpy().tolist()


def test_only_closed_windows_count_and_a_pair_counts_once(record):
    record.night([*BEFORE, ("ana", "early", -1, 7)], ["new", "early"])
    bought = [("ana", "new", 1, 10), ("ana", "new", 2, 10), ("ana", "old", 2, 3)]
    later = [("ana", "early", 3, 1), ("ana", "new", 3.5, -10)]

    record.night([*BEFORE, ("ana", "early", -1, 7), *bought, *later], ["new", "early"])
    assert totals_of(record) == [[1, 1, 20, 23]]

    record.night([("ana", "early", -1, 7), *bought, *later, *clock(4)], ["new", "early"])
    assert totals_of(record) == [[2, 1, 11, 14]]


def test_a_late_event_counts_and_a_withdrawn_one_does_not(record):
    record.night(BEFORE, ["a", "b"])
    record.night([*BEFORE, ("ana", "a", 1, 10), *clock(2)], ["a", "b"])
    record.night([*BEFORE, ("ana", "b", 1.5, 4), *clock(3)], ["a", "b"])

    assert totals_of(record) == [[1, 1, 4, 4]]


@pytest.mark.parametrize(("by", "count"), [("date_added", 0), ("untouched", 1)])
def test_an_item_stops_counting_when_it_stops_being_new_by_age(record, by, count):
    record.night(BEFORE, ["a"], by=by)
    record.night([*BEFORE, *clock(1)], [], by=by)
    record.night([*BEFORE, ("ana", "a", 2, 10)], [], by=by)

    assert totals_of(record) == [[1, count, 10 * count, 10]]


def test_a_user_counts_from_their_first_list_and_stays_after_leaving_the_log(record):
    record.night(BEFORE, ["a", "b"])
    record.night([*BEFORE, ("cy", "a", 1, 10)], ["a", "b"])
    record.night([("cy", "a", 1, 10), ("cy", "b", 3, 4)], ["a", "b"])

    assert totals_of(record, "cy") == [[1, 1, 4, 4]]
    assert totals_of(record, "ana") == [[1, 0, 0, 0]]


def test_another_share_starts_another_experiment_but_a_slip_does_not(record):
    log = [*BEFORE, ("ana", "a", 2, 10)]
    record.night(BEFORE, ["a", "b"])
    for share in 0, 0.05, 0.5:
        record.night(log, ["a", "b"], control_share=share)
    assert totals_of(record) == [[1, 1, 10, 10]]

    record.night(log, ["a", "b"], control_share=0.2)
    record.night([*log, ("ana", "b", 4, 3)], ["a", "b"], control_share=0.2)
    assert totals_of(record) == [[1, 1, 10, 10], [1, 1, 3, 3]]


@settings(max_examples=5)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["ana", "ben"]),
            st.sampled_from(["a", "b", "old"]),
            st.integers(1, 12),
            st.integers(-2, 9),
        ),
        min_size=4,
    ),
    st.sets(st.integers(1, 11)),
    st.sampled_from([4, 99]),
)
def test_neither_extra_runs_nor_a_rolling_log_change_the_totals(new_record, events, extra, span):
    events = [*BEFORE, *events, *(row for day in range(13) for row in clock(day))]
    once, often = new_record(), new_record()

    once.night(BEFORE, ["a", "b"])
    once.night(events, ["a", "b"])
    for night in sorted([0, 4, 4, 8, 12, *extra]):
        often.night([row for row in events if night - span < row[2] <= night], ["a", "b"])

    pd.testing.assert_frame_equal(once.totals(), often.totals())
