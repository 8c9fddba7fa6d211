import json
import subprocess
import sys

import duckdb
import pandas as pd
import pytest

from firstlight.data import SAMPLE
from firstlight.tasks.core.errors import InputError

FITTING = {
    "mine_rules",
    "partition_items",
    "fit_groups",
    "fit_features",
    "find_known_neighbours",
    "fit_model",
}


@pytest.fixture(scope="module")
def shop():
    """A part of the sample: its log, and its catalogue."""
    log, items = (pd.read_csv(SAMPLE / f"{name}.csv") for name in ("interactions", "items"))
    return log[log.user_id.isin(log.user_id.drop_duplicates()[:200])], items


def manifest(run):
    return json.loads((run / "manifest.json").read_text())


def computed(run):
    return {stage["name"] for stage in manifest(run)["stages"] if not stage["cached"]}


def rows(run, table):
    return pd.read_parquet(run / f"{table}.parquet").drop(columns="run_id", errors="ignore")


def test_reruns_compute_only_what_a_change_reaches(run_pipeline, shop):
    first = run_pipeline(*shop)
    assert computed(first) >= FITTING
    assert computed(run_pipeline(*shop)) == set()

    shorter = computed(run_pipeline(*shop, top=3))
    assert "rank_users" in shorter
    assert shorter <= {
        "rank_users",
        "rank_default",
        "describe_model",
        "number_groups",
        "export_results",
        "write_report",
    }
    # With an earlier run to compare with, too, and whatever the limits.
    assert computed(run_pipeline(*shop, top=3, threads=1, memory_gb=1)) == set()


def test_new_catalogue_rows_reuse_the_model_and_match_a_fresh_run(run_pipeline, shop, tmp_path):
    log, items = shop
    arrivals = items[~items.item_id.isin(log.item_id)].item_id[:5]
    yesterday = run_pipeline(log, items[~items.item_id.isin(arrivals)])

    today = run_pipeline(log, items)
    fresh = run_pipeline(log, items, out=tmp_path / "fresh")

    assert not computed(today) & FITTING
    for table in "recommendations", "audiences", "similar_items", "rules":
        pd.testing.assert_frame_equal(rows(today, table), rows(fresh, table))
    for table in "audiences", "similar_items":
        assert set(arrivals) <= set(rows(today, table).item_id)
    both = rows(yesterday, "item_groups").merge(rows(today, "item_groups"), on="item_id")
    assert (both.group_id_x == both.group_id_y)[~both.is_new_x].all()


def test_groups_keep_their_ids_when_they_are_fitted_again(run_pipeline, shop, tmp_path):
    def share_unchanged(before, after):
        both = rows(before, "item_groups").merge(rows(after, "item_groups"), on="item_id")
        return (both.group_id_x == both.group_id_y).mean()

    # Another seed lays the items out in another order, and so numbers the groups differently.
    first = run_pipeline(*shop, method="random")
    second = run_pipeline(*shop, method="random", seed=1)
    alone = run_pipeline(*shop, method="random", seed=1, out=tmp_path / "alone")

    assert share_unchanged(first, second) > 0.6 > share_unchanged(first, alone)


def test_a_truncated_export_keeps_the_last_results_unless_forced(run_pipeline, shop, tmp_path):
    log, items = shop
    whole = run_pipeline(log, items, method="random")

    with pytest.raises(InputError, match=r"interactions fell from .* --force"):
        run_pipeline(log[: len(log) // 2], items, method="random")
    assert (tmp_path / "out/latest").resolve() == whole

    forced = run_pipeline(log[: len(log) // 2], items, method="random", force=True)
    assert (tmp_path / "out/latest").resolve() == forced
    assert any("--force" in note for note in manifest(forced)["notes"])

    with pytest.raises(InputError, match="the sample never replaces"):
        run_pipeline()


def test_output_that_fails_its_checks_is_not_published(run_pipeline, shop, tmp_path, monkeypatch):
    from firstlight.flows import screening

    def with_a_failed_check(folder, read=screening.read_summary):
        return read(folder) | {"checks": {"repeated_items": 2}}

    monkeypatch.setattr(screening, "read_summary", with_a_failed_check)

    with pytest.raises(InputError, match="repeated_items found 2"):
        run_pipeline(*shop, method="random")
    assert not (tmp_path / "out/latest").exists()


def test_an_open_reader_and_damaged_files_block_nothing(run_pipeline, shop, tmp_path):
    first = run_pipeline(*shop, method="random", top=2)
    expected = rows(first, "rules")
    for path in (tmp_path / "out/.firstlight").rglob("rules.parquet"):
        path.write_text("damaged")
    pd.testing.assert_frame_equal(rows(first, "rules"), expected)
    (first / "recommendations.parquet").write_text("damaged")
    database = tmp_path / "out/latest/firstlight.duckdb"
    hold = "import duckdb, sys; db = duckdb.connect(sys.argv[1]); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}

    with subprocess.Popen([sys.executable, "-c", hold, database], **pipes) as reader:
        reader.stdout.readline()
        second = run_pipeline(*shop, method="random", top=3)
        with duckdb.connect(database, read_only=True) as connection:
            assert connection.sql("select max(rank) from recommendations").fetchall() == [(3,)]
        reader.communicate(b"\n")

    assert "mine_rules" in computed(second)
    pd.testing.assert_frame_equal(rows(second, "rules"), expected)
