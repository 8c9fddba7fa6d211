"""What a log's columns and rows mean: who the users are, what is a like, and what was paid."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from firstlight.tasks.core import store
from firstlight.tasks.core.errors import InputError
from firstlight.tasks.core.summary import Summary
from firstlight.tasks.ingest.log.times import settle_times
from firstlight.tasks.ingest.log.weights import usual_weight
from firstlight.tasks.ingest.records import Log

DAY = 86_400
START = 19_723 * DAY  # 1 January 2024


def table(header, row, count=40):
    return "\n".join([header, *(",".join(map(str, row(n))) for n in range(count)), ""])


def amounts(log):
    return sorted(store.load(Log, log.folder).amounts.tolist())


def test_an_id_that_stands_for_one_order_gives_way_to_the_person_s(read_log):
    text = table(
        "customer_id,email,sku,date",
        lambda n: (n // 2, f"p{n % 8 // 2}@example.com", n, START + n // 2 * DAY),
    )
    assert read_log(text).roles["user"] == "email"
    assert read_log(text, user_column="customer_id").roles["user"] == "customer_id"


def test_one_row_for_each_user_stops_only_if_another_column_could_be_the_user(read_log):
    with pytest.raises(InputError, match=r"one row for each value.*--user-column 'card_no'"):
        read_log(table("user_id,card_no,item", lambda n: (n, n % 5, n)))
    assert len(read_log(table("user_id,item", lambda n: (n, n))).events) == 40


def test_a_blank_user_column_gives_way_but_a_half_blank_one_asks(read_log):
    header = "user_id,anonymous_id,item"
    assert read_log(table(header, lambda n: ("", n % 5, n))).roles["user"] == "anonymous_id"
    with pytest.raises(InputError, match=r"blank in most rows.*--user-column"):
        read_log(table(header, lambda n: ("ann" * (n < 5), n % 5, n)))


def test_guests_are_counted_and_left_out(read_log):
    text = "user,item\nann,a\n,a\nNULL,b\nGuest,c\n0,a\n"
    log = read_log(text)
    assert (log.events, log.counts["guest_rows"]) == ([("0", "a"), ("ann", "a")], 3)
    assert {user for user, _ in read_log(text, guest_ids=["0"]).events} == {"ann", "NULL", "Guest"}


@pytest.mark.parametrize(
    ("heavy", "is_crowd"),
    [
        ({"till": 70}, True),
        ({"till": 80, "web": 70}, True),
        ({"0": 30}, True),
        ({"wholesaler": 30}, False),
        ({"big": 90, "large": 45, "heavy": 22}, False),
    ],
    ids=str,
)
def test_a_crowd_stands_clear_of_the_heaviest_real_customers(read_log, heavy, is_crowd):
    rows = [(f"u{user}", 7 * user + n) for user in range(15) for n in range(10)]
    rows += [(user, n) for user, count in heavy.items() for n in range(count)]
    log = read_log(table("user,item", rows.__getitem__, len(rows)))
    assert len(log.events) == (150 if is_crowd else len(rows))


@pytest.mark.parametrize(
    ("name", "values", "role"),
    [
        ("Vote", [1, 4, 7, 10], "rating"),
        ("Feedback", [15, 60, 100], "rating"),
        ("tax_rate", [0.05, 0.2], None),
        ("recommend", ["Recommended", "Not Recommended"], "click"),
        ("is_clicked", ["true", "false"], "click"),
        ("kind", ["Viewed Product", "Placed Order"], "event"),
        ("position", [1, 2, 3, 5], None),
        ("verified", [0, 1], None),
        ("review", ["good", "bad"], None),
    ],
)
def test_an_unused_column_is_known_by_its_values(read_log, name, values, role):
    log = read_log(table(f"user,item,{name}", lambda n: (n % 5, n, values[n % len(values)])))
    assert set(log.roles) - {"user", "item"} == {role} - {None}


@pytest.mark.parametrize(("values", "role"), [([1, 3, 4, 5], "rating"), ([0, 1], "click")])
def test_values_alone_make_the_run_ask(read_log, values, role):
    text = table("user,item,urteil", lambda n: (n % 5, n, values[n % len(values)]))
    with pytest.raises(InputError, match=f"--{role}-column 'urteil'"):
        read_log(text)
    assert len(read_log(text, **{f"{role}_column": "none"}).events[0]) == 2


def test_a_row_without_its_click_is_seen_but_not_liked(ingest):
    result = ingest("user,ad_id,click,view\nu,a,1,1\nu,a,0,1\nu,b,0,1\n", "ad_id\na\nb\nc\n")
    assert result.history("is_like") == {("u", "a"): True, ("u", "b"): False}


def test_columns_that_agree_are_no_conflict(read_log):
    def row(n, shift=0):
        return n % 5, n % 5, "", n, f"2024-01-{n + 1:02}", START + (n + shift) * DAY + 60

    header = "user_id,customer_id,sku,product_id,order_date,order_time"
    log = read_log(table(header, row, 9))
    assert (log.roles["item"], log.roles["time"]) == ("product_id", "order_time")
    with pytest.raises(InputError, match="could each be the time column"):
        read_log(table(header, lambda n: row(n, shift=5), 9))


ORDERS = """Name,Email,Financial Status,Created at,Lineitem quantity,\
Lineitem price,Lineitem sku,Cancelled at
#1,ann@example.com,paid,2024-01-01 07:00:00 -0500,2,$10.50,a,
#1,,,,1,$4.00,b,
#2,bo@example.com,refunded,2024-01-02 07:00:00 -0500,1,$1.00,,
#2,bo@example.com,,2024-01-02 07:00:00 -0500,1,$10.50,a,
#3,cy@example.com,paid,2024-01-03 07:00:00 -0500,1,$10.50,a,2024-01-04
#3,cy@example.com,,2024-01-03 07:00:00 -0500,1,$4.00,b,
#4,di@example.com,partially_refunded,2024-01-04 07:00:00 -0500,1,$4.00,b,
#5,,paid,2024-01-05 07:00:00 -0500,1,$4.00,b,
"""


def test_an_order_s_lines_share_its_customer_time_and_fate(read_log):
    log = read_log(ORDERS)
    noon = START + DAY // 2

    assert [(user[:2], item, count, time - noon) for user, item, count, time in log.events] == [
        ("an", "a", 2, 0),
        ("an", "b", 1, 0),
        ("bo", "a", 0, DAY),
        ("cy", "a", 0, 2 * DAY),
        ("cy", "b", 0, 2 * DAY),
        ("di", "b", 1, 3 * DAY),
    ]
    assert amounts(log) == [0, 0, 0, 4, 4, 21]
    assert (log.counts["guest_rows"], log.counts["rows_without_item"]) == (1, 1)


def test_one_returned_line_leaves_the_rest_of_its_order_alone(read_log):
    log = read_log("order_id,user,item,is_returned\n1,u,a,no\n1,u,b,yes\n1,u,c,\n")
    assert log.events == [("u", "a", 1), ("u", "b", 0), ("u", "c", 1)]


def test_a_refund_in_a_row_of_its_own_undoes_its_line(read_log):
    rows = "1,u,a,2,paid\n1,u,b,2,paid\n1,u,c,1,paid\n1,u,a,2,refunded\n1,u,b,-1,refunded\n"
    events = read_log("order_id,user,item,qty,status\n" + rows).events
    assert [each[1:] for each in events] == [("a", 0), ("a", 0), ("b", -1), ("b", 2), ("c", 1)]


def test_a_library_s_returned_loans_are_likes(read_log):
    assert read_log("reader,isbn,status\nu,a,returned\n").events == [("u", "a")]


def test_an_order_number_that_customers_share_fills_nothing_in(read_log):
    log = read_log("order_number,user,item\n1,u,a\n1,v,b\n1,,c\n2,v,d\n2,,e\n")
    assert log.events == [("u", "a"), ("v", "b"), ("v", "d"), ("v", "e")]


def test_only_sales_and_refunds_have_an_amount(read_log):
    events = ["view", "purchase", "purchase", "refund"]
    rows = {"user": ["u"] * 4, "item": list("aabb"), "event": events, "qty": [1, 3, 1, -1]}
    assert amounts(read_log(rows | {"price": [2.5, 2.5, 4, 4]})) == [-4, 0, 4, 7.5]
    assert amounts(read_log(rows | {"line_total": [2.5, 2.5, 4, 4]})) == [-4, 0, 2.5, 4]


def test_a_refund_outweighs_what_led_to_the_purchase(ingest):
    steps = ["ProductViewed", "add_to_cart", "Checkout Started", "OrderCompleted", "Order Refunded"]
    log = {"user": ["u"] * 6, "item": list("aaaaab"), "FeedbackType": [*steps, "read"]}
    assert [usual_weight(step) for step in steps] == [1, 3, 3, 5, -100]
    assert ingest(log, "item\na\nb\n").history("is_like") == {("u", "a"): False, ("u", "b"): True}


@given(st.integers(40, 30_000), st.integers(6 * 365, 19_000), st.integers(0, 99))
def test_a_time_far_from_the_rest_moves_neither_end_of_the_log(days_late, days_early, seed):
    bulk = np.random.default_rng(seed).integers(START, START + 90 * DAY, 200)
    times = np.append(bulk, [bulk.max() + days_late * DAY, bulk.min() - days_early * DAY])
    summary = Summary()

    assert settle_times(times, summary).tolist() == [*bulk, bulk.max(), bulk.min()]
    assert summary.counts["outlying_times"] == 2


def test_a_row_dated_decades_ahead_leaves_the_new_items_new(ingest):
    log = table("user,item,date", lambda n: (n % 5, "ab"[n % 2], f"2024-03-{n % 28 + 1:02}"))
    items = "item,added_at\na,2023-01-01\nb,2023-01-01\nlaunch,2024-03-20\n"
    assert ingest(log + "1,a,2099-01-01\n", items).new == {"launch"}


def test_the_last_of_many_monthly_totals_is_no_outlier():
    times = START + np.append(np.repeat(np.arange(12), 100), 12) * 31 * DAY
    assert settle_times(times.copy(), Summary()).max() == times.max()
