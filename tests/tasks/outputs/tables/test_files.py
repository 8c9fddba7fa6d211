import pandas as pd
import pyarrow.parquet as pq

from firstlight.tasks.outputs.tables import files
from tests.shop import ITEMS, RATINGS, log_of, publish, rows

CONTRACT = {
    "recommendations": "user_id rank item_id score predicted_rating because_item_id reason",
    "audiences": "item_id rank user_id score",
    "similar_items": "item_id rank similar_item_id similarity",
    "item_groups": "item_id group_id similarity is_new",
    "groups": "group_id label size fitness",
    "rules": "antecedents consequents support confidence lift",
}


def test_odd_ids_reach_the_files_and_the_database_unchanged(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_ROW_GROUP", 4)
    odd = {"h1": 'a,"b"', "h2": "007", "h3": "{item}", "new-h": "12345678901234567891"}
    ratings = {
        user: {odd.get(item, item): stars for item, stars in rated.items()}
        for user, rated in RATINGS.items()
    }

    folder = publish(tmp_path, ratings, ITEMS.replace({"item_id": odd}))

    for name, columns in CONTRACT.items():
        table = pq.read_table(folder / f"{name}.parquet")
        assert table.column_names[: len(columns.split())] == columns.split()
        assert [tuple(row.values()) for row in table.to_pylist()] == rows(folder, f"from {name}")
    assert rows(folder, "select item_id, because_item_id, rank from user_list('u5')") == [
        ("new-c", "c1", 1),
        (odd["new-h"], odd["h1"], 2),
    ]
    assert ([odd["h1"]], ["007"]) in rows(folder, "select antecedents, consequents from rules")


def test_without_ratings_no_rating_is_predicted(run_pipeline):
    folder = run_pipeline(log_of(RATINGS)[["user_id", "item_id"]], ITEMS, method="im-ibcf")

    ratings = pq.read_table(folder / "recommendations.parquet")["predicted_rating"]
    assert ratings.null_count == len(ratings) > 0


def test_without_new_items_the_lists_are_empty_and_the_run_says_why(tmp_path):
    folder = publish(tmp_path, items=ITEMS[:6])

    lists = pd.read_parquet(folder / "recommendations.parquet")
    assert lists.empty
    assert list(lists)[:7] == CONTRACT["recommendations"].split()
    assert rows(folder, "select count(*) from similar_items") == [(12,)]
    assert "the catalogue has no new items" in (folder / "manifest.json").read_text()
