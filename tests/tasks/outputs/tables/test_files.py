import pandas as pd
import pyarrow.parquet as pq

from firstlight.tasks.outputs.publish.manifest import read_manifest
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
    monkeypatch.setattr("firstlight.tasks.outputs.tables.rows._ROW_GROUP", 4)
    odd = {"h1": 'a,"b"', "h2": "007", "h3": "{item}", "new-h": "12345678901234567891"}
    ratings = {
        user: {odd.get(item, item): stars for item, stars in rated.items()}
        for user, rated in RATINGS.items()
    }

    folder = publish(tmp_path, ratings, ITEMS.replace({"item_id": odd}))

    for name, columns in CONTRACT.items():
        table = pq.read_table(folder / f"{name}.parquet")
        assert table.column_names[: len(columns.split())] == columns.split()
        table = table.select([column for column in table.column_names if column != "run_id"])
        assert [tuple(row.values()) for row in table.to_pylist()] == rows(folder, f"from {name}")
    assert rows(folder, "select item_id, because_item_id, rank from user_list('u5')") == [
        ("new-c", "c1", 1),
        (odd["new-h"], odd["h1"], 2),
    ]
    assert ([odd["h1"]], ["007"]) in rows(folder, "select antecedents, consequents from rules")


def test_rows_carry_their_own_run_s_id_even_when_the_export_is_reused(tmp_path, monkeypatch):
    monkeypatch.setattr("firstlight.tasks.outputs.tables.rows._ROW_GROUP", 4)
    lookalike = "00000000T000000.000Z"

    for folder in [publish(tmp_path, RATINGS | {lookalike: RATINGS["u1"]}) for _ in range(2)]:
        assert rows(folder, "select run_id from run_info") == [(folder.name,)]
        for path in folder / "recommendations.parquet", folder / "audiences.parquet":
            table = pq.read_table(path, filters=[("run_id", "=", folder.name)])
            assert table.num_rows == pq.read_metadata(path).num_rows > 4
            assert lookalike in table["user_id"].to_pylist()
    assert all(stage.cached for stage in read_manifest(folder).stages)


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
