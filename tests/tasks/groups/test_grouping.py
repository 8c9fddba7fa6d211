"""The groups that a whole run publishes."""

import numpy as np
import pandas as pd
import pytest

from firstlight.tasks.groups.catalogue import early_associates
from tests.tasks.groups.mining.baskets import likes_of

WORDS = {"Horror": "ghost crypt scream", "Comedy": "joke wedding prank"}


def shop(n_each=6, **new_items):
    """Two tastes: four users like every horror film, and four every comedy."""
    known = {f"{genre}{n}": genre for genre in WORDS for n in range(n_each)}
    log = [(f"{genre} fan {user}", item, 5) for item, genre in known.items() for user in range(4)]
    items = pd.DataFrame((known | new_items).items(), columns=["item_id", "genre"])
    return pd.DataFrame(log, columns=["user_id", "item_id", "rating"]), items


@pytest.fixture
def grouped(run_pipeline):
    def run(log, items, **chosen):
        folder = run_pipeline(log, items, method="cgaim", **chosen)
        groups = pd.read_parquet(folder / "groups.parquet")
        members = pd.read_parquet(folder / "item_groups.parquet").merge(groups, on="group_id")
        assert groups["size"].sum() == len(members) == len(items)
        return members.set_index("item_id"), folder

    return run


@pytest.mark.parametrize("grouping", ["cgaim", "kmeans", "average-link", "rock"])
def test_a_new_item_joins_its_genre_and_reaches_its_fans(grouped, grouping):
    members, folder = grouped(*shop(scary="Horror", funny="Comedy"), grouping=grouping)
    assert members.loc[["scary", "Horror0", "funny"], "label"].tolist() == [
        "Horror",
        "Horror",
        "Comedy",
    ]
    assert members[["size", "fitness", "similarity"]].drop_duplicates().values.tolist() == [
        [7, 1, 1]
    ]
    lists = pd.read_parquet(folder / "recommendations.parquet").groupby("user_id")["item_id"]
    assert lists.agg(list)["Horror fan 0"] == ["scary"]


def test_an_item_with_no_attributes_matches_nothing(grouped):
    members, _ = grouped(*shop(blank=None, unseen="Western"))
    others = members.loc[["blank", "unseen"]]
    assert others["label"].tolist() == ["Other items"] * 2
    assert others["similarity"].tolist() == [0, 0]
    assert others["fitness"].isna().all()


def test_new_items_that_reach_no_group_form_their_own(grouped):
    log, items = shop(first="Horror|Comedy", second="Horror|Comedy")
    items["genre"] = items["genre"].str.split("|")
    members, _ = grouped(log, items, group_threshold=0.8)
    assert members.loc["first", "group_id"] == members.loc["second", "group_id"]
    assert members.loc["first", "size"] == 2


def test_a_flag_that_every_item_has_links_nothing(grouped):
    log, items = shop(scary="Horror")
    log["user_id"] = range(len(log))
    members, _ = grouped(log, items.assign(in_stock=True))
    assert set(members["label"]) == {"Horror", "Comedy"}


@pytest.mark.parametrize(
    "describe",
    [
        lambda genre, n: f"a long story about a {WORDS[genre]} and more, number {n}",
        lambda genre, n: n / 100 + (genre == "Horror") * 90,
        lambda genre, n: [0.5 - (genre == "Horror"), n / 1000, 0.25, 0.125],
    ],
    ids=["text", "number", "vector"],
)
def test_a_catalogue_without_classes_is_grouped_by_topic(grouped, describe):
    log, items = shop(n_each=25, scary="Horror", funny="Comedy")
    items["about"] = [describe(genre, n % 25) for n, genre in enumerate(items["genre"])]
    members, _ = grouped(log, items.drop(columns="genre"), n_topics=2)
    genres = items.set_index("item_id")["genre"]
    assert genres.groupby(members["group_id"]).nunique().tolist() == [1, 1]


def test_groups_with_the_same_classes_are_told_apart_by_an_example(grouped):
    log, items = shop(n_each=25)
    log.loc[len(log)] = "one more", "Comedy7", 5
    members, _ = grouped(log, items.assign(genre="Film"))
    assert members.loc["Comedy0", "label"] == "Film (like Film (Comedy7))"
    assert members.loc["Horror0", "label"].startswith("Film (like Film (Horror")


def test_early_likes_move_a_new_item_to_the_group_of_its_likers(grouped):
    log, items = shop(spoof="Horror", scary="Horror")
    for fan in ("Comedy fan 0", "Comedy fan 1"):
        log.loc[len(log)] = fan, "spoof", 5
    members, _ = grouped(log, items, new_until=3)
    assert members.loc["spoof", "is_new"]
    assert members.loc["spoof", "group_id"] == members.loc["Comedy0", "group_id"]
    assert members.loc["scary", "group_id"] == members.loc["Horror0", "group_id"]


def test_early_associates_are_the_ten_best_by_lift_that_two_likers_share():
    likes = likes_of([range(13), range(12)])
    like_counts = np.array([9, 9, *[2] * 10, 1])
    found = early_associates(likes_of([[0], [0]]), likes, like_counts)
    assert np.flatnonzero(found.toarray()).tolist() == list(range(2, 12))


def test_nothing_frequent_still_gives_groups_and_a_typed_rules_table(grouped):
    log, items = shop(scary="Horror")
    log = log.drop_duplicates("item_id").assign(user_id=range(12))
    members, folder = grouped(log, items)
    assert members.loc["scary", "label"] == "Horror"
    rules = pd.read_parquet(folder / "rules.parquet", dtype_backend="pyarrow")
    assert len(rules) == 0
    assert "string" in str(rules["antecedents"].dtype)


def test_an_id_with_a_comma_and_quotes_survives_in_a_rule(grouped):
    odd = "a, \"b\" 'c'"
    log, items = (table.replace("Horror0", odd) for table in shop(n_each=2))
    rules = pd.read_parquet(grouped(log, items)[1] / "rules.parquet")
    sides = rules[["antecedents", "consequents"]].map(list).values.tolist()
    assert [[odd], ["Horror1"]] in sides
