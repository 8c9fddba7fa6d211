import shutil
from datetime import datetime

import duckdb
import pandas as pd
import pytest

from firstlight.sql import read_sql
from firstlight.tasks.outputs.tables import FORMAT_VERSION
from firstlight.tasks.outputs.tables.database import CHECKS
from tests.shop import FORMULA_TITLE, HTML_TITLE, ITEMS, RATINGS, publish, rows

HORROR = "(select group_id from item_groups where item_id = 'h1')"

# A query, and its rows. See tests/shop.py for the input.
FIRST_RUN = {
    "user_lists": (
        "select user_id, rank, item_id, score from user_lists order by all",
        [
            ("u1", 1, "new-h", 5),
            ("u2", 1, "new-h", 4),  # (5 + 4 + 3) / 3
            ("u3", 1, "new-c", 4),
            ("u4", 1, "new-c", 3),
            ("u5", 1, "new-c", 5),
            ("u5", 2, "new-h", 1),
        ],
    ),
    "user_list": (
        "select title, because_title, contains(reason, because_title) from user_list('u5')",
        [(FORMULA_TITLE, "Jest", True), (HTML_TITLE, "Crypt", True)],
    ),
    "item_audiences": (
        "select title, rank, score from item_audiences where user_id = 'u2'",
        [(HTML_TITLE, 2, 4)],
    ),
    "item_audience": ("select user_id from item_audience('new-c')", [("u5",), ("u3",), ("u4",)]),
    "item_neighbours": (
        "select similar_title, similarity from item_neighbours where item_id = 'new-c' order by 1",
        [("Farce", 1), ("Jest", 1), ("Romp", 1)],
    ),
    "new_item_exposure": (
        "select item_id, list_count, best_rank, mean_rank, audience_size "
        "from new_item_exposure order by 1",
        [
            ("blank", 0, None, None, 0),
            ("gone", 0, None, None, 0),
            ("new-c", 3, 1, 1, 3),
            ("new-h", 3, 1, 4 / 3, 3),
        ],
    ),
    "unexposed_items": (
        "select item_id, cause from unexposed_items order by 1",
        [("blank", "no attribute in common with a known item"), ("gone", "not eligible")],
    ),
    "group_members": (
        f"select item_id, is_new from group_members where group_id = {HORROR} order by 1",
        [("gone", True), ("h1", False), ("h2", False), ("h3", False), ("new-h", True)],
    ),
    "group_attributes": (  # Five of ten items have each, so the lift is 2.
        f"select rank, attribute, share, lift from group_attributes where group_id = {HORROR} "
        "order by rank",
        [(1, "brand: Owl", 1, 2), (2, "genre: horror", 1, 2)],
    ),
    "titled_rules": (  # Three of five users like c1; two of those like c2, and nobody else does.
        "select antecedent_titles, consequent_titles, support, round(confidence, 3), round(lift, 3)"
        " from titled_rules where antecedents = ['c1'] and consequents = ['c2']",
        [(["Jest"], ["Romp"], 2 / 5, 0.667, 1.667)],
    ),
    "group_rules": (  # Three items give six rules with one antecedent, and three with two.
        "select count(*), bool_and(consequents[1] like 'h_') from group_rules "
        f"where group_id = {HORROR}",
        [(9, True)],
    ),
    "user_favourite_groups": (  # u5's one star for h1 is no like.
        f"select user_id, group_id = {HORROR}, like_count, share, is_assigned "
        "from user_favourite_groups where user_id in ('u1', 'u5') order by 1",
        [("u1", True, 3, 1, True), ("u5", False, 1, 1, True)],
    ),
    "interactions": (
        "select item_id, is_like, rating, last_at from interactions "
        "where user_id = 'u5' order by 1",
        [("c1", True, 5, datetime(2025, 1, 14)), ("h1", False, 1, datetime(2025, 1, 13))],
    ),
    "item_attributes": (
        "select column_name, value from item_attributes where item_id = 'new-c' order by 1",
        [("brand", "Lark"), ("genre", "comedy")],
    ),
    "interrelated_attributes": (  # Theorem 1 with m = 2 of l = 4: 1 + 2 * 2.
        "select count(*), count(*) filter (relation = 'both') from interrelated_attributes('h1')",
        [(5, 1)],
    ),
    "shared_interrelated_attributes": (
        "select (select count(*) from shared_interrelated_attributes('h1', 'new-h')), "
        "(select count(*) from shared_interrelated_attributes('h1', 'c1'))",
        [(5, 0)],
    ),
    "data_quality": (
        "select measure, value from data_quality where area in ('column genre', 'catalogue') "
        "or measure in ('interactions', 'seen_pairs') order by 1",
        [
            ("interactions", 14),
            ("missing_values", 1),
            ("new_items_without_evidence", 1),
            ("seen_pairs", 0),
        ],
    ),
    "contents": (
        "select name, type from contents where name in ('rules', 'user_lists', 'user_list(id)')",
        [("rules", "table"), ("user_list(id)", "macro"), ("user_lists", "view")],
    ),
    "run_info": ("select format_version, eligible from run_info", [(FORMAT_VERSION, "in_stock")]),
    "lift": ("from lift", []),  # See tests/tasks/outputs/experiment.
    "nothing earlier": (
        "select count(*) from (select 1 from changes union all select 1 from list_changes "
        "union all select 1 from item_changes union all select 1 from outcomes_by_run)",
        [(0,)],
    ),
}

# Since then u1 has liked new-h and u5 has disliked it, 'blank' has left, and 'next' has arrived.
SECOND_RUN = {
    "outcomes_by_rank": (
        "select rank, recommendation_count, hit_count, like_count, observed_hit_rate "
        "from outcomes_by_rank order by rank",
        [(1, 5, 1, 1, 1 / 5), (2, 1, 1, 0, 1)],
    ),
    "outcomes_by_run": (
        "select observed_hit_rate, observed_like_rate from outcomes_by_run",
        [(2 / 6, 1 / 6)],
    ),
    "audience_outcomes": (
        "select place_count, hit_count, observed_like_rate from audience_outcomes",
        [(6, 2, 1 / 6)],
    ),
    "list_changes": (
        "select item_id, change, previous_rank, rank from list_changes where user_id = 'u5' "
        "order by 1",
        [("new-h", "dropped", 2, None), ("next", "added", None, 2)],
    ),
    "item_changes": (
        "select item_id, change from item_changes order by 1",
        [("blank", "removed"), ("new-h", "no longer new"), ("next", "added")],
    ),
    "changes": (
        "select change, row_count from changes order by 1",
        [
            ("items added", 1),
            ("items no longer new", 1),
            ("items removed", 1),
            ("recommendations added", 3),
            ("recommendations dropped", 3),
            ("recommendations moved", 0),
            ("recommendations unchanged", 3),
        ],
    ),
}

# For each check, a change to a sound database that it must notice.
DAMAGE = {
    "repeated_pairs": "update recommendations set item_id = 'new-c' where user_id = 'u5'",
    "broken_ranks": "update recommendations set rank = 3 where rank = 2",
    "invalid_values": "update audiences set score = 'nan' where user_id = 'u1'",
    "ineligible_items": "update recommendations set item_id = 'gone' where user_id = 'u1'",
    "seen_pairs": "update items set is_eligible = true; "
    "update recommendations set item_id = 'h1' where user_id = 'u1'",
    "repeated_products": "update items set product_key = 'p' where item_id in ('h1', 'new-h')",
    "never_shown_pairs": "insert into never_show values ('u1', 'new-h')",
    "exceeded_caps": "insert into internal.caps select item_code, 1, 0, 1 from items",
    "unreleased_items": "update items set is_released = false where item_id = 'new-h'",
    "ineligible_users": "update users set is_eligible = false where user_id = 'u1'",
    "overmailed_users": "update run_info set max_audiences = 1",
    "mixed_arms": "update users set arm = 'control' where user_id = 'u1'",
    "underexposed_items": "update run_info set min_exposure = 1",
    "ungrouped_items": "delete from item_groups where item_id = 'h1'",
}


@pytest.fixture(scope="module")
def databases(tmp_path_factory):
    """Two runs' databases, each copied away alone, with everything else deleted."""
    work, first, second = (tmp_path_factory.mktemp("it's a=[b]") for _ in range(3))
    shutil.copy(publish(work) / "firstlight.duckdb", first)
    ratings = RATINGS | {"u1": RATINGS["u1"] | {"new-h": 5}, "u5": RATINGS["u5"] | {"new-h": 1}}
    arrival = pd.DataFrame([("next", "Tomb", "horror", "Owl", True)], columns=ITEMS.columns)
    items = pd.concat([ITEMS[ITEMS.item_id != "blank"], arrival], ignore_index=True)
    shutil.copy(publish(work, ratings, items) / "firstlight.duckdb", second)
    shutil.rmtree(work)
    return first, second


@pytest.mark.parametrize("view", [*FIRST_RUN, *SECOND_RUN])
def test_view_gives_the_known_answer(databases, view):
    sql, expected = (FIRST_RUN | SECOND_RUN)[view]

    assert rows(databases[view in SECOND_RUN], sql) == expected


def test_an_interaction_is_credited_only_to_the_last_run_that_offered_it(tmp_path):
    # The second run drops new-h from u5's list and u2 from its audience, and keeps it for u1.
    first, second = publish(tmp_path), publish(tmp_path, top=1, audience_size=1)
    bought = {user: RATINGS[user] | {"new-h": 5} for user in ("u1", "u2", "u5")}

    folder = publish(tmp_path, RATINGS | bought)

    for view, hits in {"outcomes_by_run": (1, 2), "audience_outcomes": (2, 1)}.items():
        found = rows(folder, f"select run_id, hit_count from {view} order by 1")
        assert found == list(zip((first.name, second.name), hits, strict=True))


def test_every_view_and_macro_has_a_known_answer(databases):
    names = rows(databases[0], "select name.split_part('(', 1) from contents where type != 'table'")

    assert {name for (name,) in names} <= {*FIRST_RUN, *SECOND_RUN}


@pytest.mark.parametrize("objects", ["tables", "views", "columns", "functions"])
def test_everything_is_commented(databases, objects):
    comments = rows(databases[0], f"select comment from duckdb_{objects}() where not internal")

    assert comments
    assert all(comment for (comment,) in comments)


@pytest.mark.parametrize("check", CHECKS)
def test_check_notices_damage(databases, check, tmp_path):
    with duckdb.connect(shutil.copy(databases[0] / "firstlight.duckdb", tmp_path)) as connection:
        assert not connection.execute(read_sql(f"checks/{check}")).fetchall()
        connection.execute(DAMAGE[check])
        assert connection.execute(read_sql(f"checks/{check}")).fetchall()
