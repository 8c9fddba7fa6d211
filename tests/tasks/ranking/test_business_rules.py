import pyarrow as pa
import pytest

from firstlight.tasks.core.errors import InputError
from firstlight.tasks.ingest.readers.sources import file_source
from firstlight.tasks.ranking.arms import is_control
from firstlight.tasks.ranking.caps import cap_column, cap_keys
from firstlight.tasks.ranking.eligibility import ids_meeting
from firstlight.tasks.ranking.never_show import read_never_show
from tests.shop import ITEMS, RATINGS, publish, rows


def list_of(folder, user):
    return rows(folder, f"select rank, item_id from user_list('{user}')")


@pytest.fixture
def catalogue():
    columns = {"item_id": ["a", "b", "c"], "unit price": [5, None, 0], "tags": [["x"], [], ["y"]]}
    return pa.table(columns)


@pytest.mark.parametrize(("top", "length"), [(1, 1), (10, 2)])
def test_an_ineligible_favourite_gives_way_to_the_runner_up(tmp_path, top, length):
    # u5 scores the new comedy 5, and both new horror items 1.
    folder = publish(tmp_path, eligible="genre = 'horror'", top=top)

    ranks, items = zip(*list_of(folder, "u5"), strict=True)
    assert ranks == (1, 2)[:length]
    assert set(items) <= {"new-h", "gone"}
    assert rows(folder, "from item_audience('new-c')") == []


def test_items_that_a_user_has_never_come_back_whether_liked_or_not(tmp_path):
    ratings = RATINGS | {"u5": {"h1": 0, "c1": 5, "new-c": 4}}

    folder = publish(tmp_path, ratings, candidates="all", new_until=2)

    assert {item for _, item in list_of(folder, "u5")} == {"h2", "h3", "c2", "c3", "new-h"}
    audiences = rows(folder, "select item_id from audiences where user_id = 'u5'")
    assert {item for (item,) in audiences} == {"h2", "h3", "c2", "c3", "new-h"}


def test_a_never_shown_pair_leaves_the_list_and_the_audience_before_the_cut(tmp_path):
    (tmp_path / "no.csv").write_text("Customer ID;sku\n u5 ;new-c\nstranger;new-c\n")

    folder = publish(tmp_path, never_show=tmp_path / "no.csv", top=1, audience_size=1)

    assert list_of(folder, "u5") == [(1, "new-h")]
    assert rows(folder, "select rank, user_id from item_audience('new-c')") == [(1, "u3")]


@pytest.mark.parametrize("cap_by", ["brand", "group"])
def test_a_cap_makes_room_for_the_next_best(tmp_path, cap_by):
    # Uncapped, the two new horror items would fill the list.
    ratings = RATINGS | {"u5": {"h1": 5, "c1": 3}}

    folder = publish(tmp_path, ratings, eligible=None, cap_by=cap_by, cap=1, top=2)

    assert list_of(folder, "u5")[1] == (2, "new-c")


def test_every_one_of_several_caps_holds(tmp_path):
    # The new horror items differ in stock, and the comedy shares its stock with one of them.
    ratings = RATINGS | {"u5": {"h1": 3, "c1": 5}}

    folder = publish(tmp_path, ratings, eligible=None, cap_by=["brand", "in_stock"], cap=1)

    assert list_of(folder, "u5") == [(1, "new-c"), (2, "gone")]
    assert rows(folder, "select cap_by from run_info") == [("brand, in_stock",)]


def test_a_row_with_one_id_bans_it_everywhere(tmp_path):
    (tmp_path / "no.csv").write_text("user_id,item_id\nu1,\n,new-c\n,h1\n,\n")

    folder = publish(tmp_path, never_show=tmp_path / "no.csv")

    for table in "recommendations", "audiences":
        shown = f"select user_id, item_id, because_item_id from {table} where user_id != 'u2'"
        assert rows(folder, shown) == [("u5", "new-h", None)]
        assert not rows(folder, f"from {table} where reason like '%Crypt%'")
    assert rows(folder, "select item_id from default_list order by 1") == [("blank",), ("new-h",)]
    assert not rows(folder, "from similar_items where similar_item_id = 'h1'")


@pytest.mark.parametrize(
    ("text", "ban"), [("sku\nh1\n", (None, "h1")), ("Customer ID\nu1\n", ("u1", None))]
)
def test_a_table_of_bans_may_have_one_column(tmp_path, text, ban):
    (tmp_path / "no.csv").write_text(text)

    assert read_never_show(file_source(None, tmp_path / "no.csv"), tmp_path).to_pylist() == [
        dict(zip(("user_id", "item_id"), ban, strict=True))
    ]


def test_the_control_gets_the_trending_list_under_the_rules_and_no_mail(tmp_path):
    ratings = RATINGS | {"u3": RATINGS["u3"] | {"new-c": 5}}
    arms = dict(zip(RATINGS, is_control(pa.array(RATINGS), 0.5, seed=0), strict=True))
    assert len(set(arms.values())) == 2

    folder = publish(tmp_path, ratings, new_until=2, control_share=0.5, max_audiences=1, top=1)

    firsts = "select user_id, item_id, reason from recommendations where arm = 'control'"
    assert {user for user, *_ in rows(folder, firsts)} == {user for user in arms if arms[user]}
    for user, *first in rows(folder, firsts):
        assert (first == ["new-c", "Trending now"]) == (user != "u3")
    members = [user for (user,) in rows(folder, "select user_id from audiences")]
    assert members
    assert len(members) == len(set(members))
    assert not any(arms[user] for user in members)


def test_only_eligible_users_are_mailed_and_everyone_keeps_a_list(tmp_path):
    # u5 is missing from the table, and nothing is known of u4's consent.
    (tmp_path / "users.csv").write_text("user_id,consent\nu1,no\nu2,yes\nu3,yes\nu4,\n")

    with pytest.raises(InputError, match="Name that with --users"):
        publish(tmp_path, eligible_users="consent")
    folder = publish(tmp_path, users=tmp_path / "users.csv", eligible_users="consent")

    assert rows(folder, "select user_id from audiences order by 1") == [("u2",), ("u3",)]
    assert rows(folder, "select count(distinct user_id) from recommendations") == [(5,)]


def test_a_minimum_exposure_reaches_the_published_lists(tmp_path):
    items = ITEMS[ITEMS.item_id != "blank"]

    folder = publish(tmp_path, items=items, top=1, min_exposure=1, eligible=None)

    # u1 and u2 tie between the two new horror items, so one of them gives way at no cost.
    exposure = "select min(list_count), sum(promoted_count) from new_item_exposure"
    assert rows(folder, exposure) == [(1, 1)]
    assert rows(folder, "select sum(score) from recommendations") == [(5 + 4 + 4 + 3 + 5,)]


def test_a_condition_that_is_null_counts_as_false(catalogue, tmp_path):
    kept = ids_meeting(catalogue, "item_id", """"unit price" > 0 or 'y' in tags""", tmp_path)

    assert kept.to_pylist() == ["a", "c"]


@pytest.mark.parametrize(
    "condition",
    [
        "price > 0",
        "item_id =",
        "item_id",
        "true; drop table items",
        "count(*) > 0",
        "unnest(tags) = 'x'",
        "*",
    ],
)
def test_a_bad_condition_is_refused_with_the_columns(catalogue, tmp_path, condition):
    with pytest.raises(InputError, match=r"(?s)--eligible.*item_id, unit price, tags"):
        ids_meeting(catalogue, "item_id", condition, tmp_path)


def test_a_condition_cannot_read_files(catalogue, tmp_path):
    (tmp_path / "ids.csv").write_text("item_id\na\n")

    with pytest.raises(InputError, match="disabled"):
        ids_meeting(catalogue, "item_id", f"item_id in (from '{tmp_path}/ids.csv')", tmp_path)


@pytest.mark.parametrize("column", ["maker", "tags"])
def test_a_cap_needs_a_column_with_one_value(catalogue, column):
    with pytest.raises(InputError, match="Use group, or one of: item_id, unit price"):
        cap_column(catalogue.schema, column)


def test_missing_values_share_no_cap():
    assert cap_keys(pa.chunked_array([["a", None, "a", None]])).tolist() == [0, 1, 0, 3]


@pytest.mark.parametrize("header", ["who,what", "who,item_id"])
def test_a_never_show_table_without_its_columns_is_refused(tmp_path, header):
    (tmp_path / "no.csv").write_text(f"{header}\nu1,h1\n")

    with pytest.raises(InputError, match=r"no\.csv.*user_id,item_id"):
        read_never_show(file_source(None, tmp_path / "no.csv"), tmp_path)
