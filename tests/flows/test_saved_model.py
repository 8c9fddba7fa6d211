"""Runs that publish a model, and runs that score with one."""

import json
import shutil

import pandas as pd
import pytest

from firstlight.tasks.core.errors import InputError
from tests import shop
from tests.flows.test_results import FITTING, manifest, rows
from tests.tasks.models.test_contract import NEW, planted

TABLES = ("recommendations", "audiences", "similar_items", "item_groups", "groups", "rules")


def inputs():
    log, items = planted()
    new = pd.DataFrame([(item_id, item_id.split()[1:]) for item_id in NEW], columns=items.columns)
    return log, pd.concat([items, new])


def best_items(run):
    return rows(run, "recommendations").query("rank == 1").set_index("user_id")["item_id"]


def test_unchanged_inputs_give_the_fitting_runs_rows_and_nothing_is_fitted(run_pipeline, tmp_path):
    fitting = run_pipeline(*inputs(), top=2, like_from=4, eligible="item_id != 'new war'")
    shutil.copytree(fitting / "model", tmp_path / "copied")

    scoring = run_pipeline(*inputs(), model=tmp_path / "copied", out=tmp_path / "elsewhere")

    assert not FITTING & {stage["name"] for stage in manifest(scoring)["stages"]}
    for table in TABLES:
        pd.testing.assert_frame_equal(rows(scoring, table), rows(fitting, table))
    assert any("top = 2" in note for note in manifest(scoring)["notes"])


@pytest.mark.parametrize(
    "method", ["blend", *(pytest.param(name, marks=pytest.mark.slow) for name in ("ibcf", "cgaim"))]
)
def test_new_users_items_and_interactions_count_and_known_items_may_leave(
    run_pipeline, tmp_path, method
):
    log, items = inputs()
    run_pipeline(log, items[items.item_id != "new horror"], method=method)
    horror = [f"horror {n}" for n in range(8)]
    later = pd.DataFrame({"user_id": "newcomer", "item_id": [*horror, "new war"], "rating": 5})
    arrivals = pd.DataFrame({"item_id": ["late war"], "genres": [["war"]]})
    today = pd.concat([items[~items.item_id.str.startswith("comedy")], arrivals])

    run = run_pipeline(
        pd.concat([log, later]), today, model=tmp_path / "out/latest/model", force=True
    )

    best = best_items(run)
    assert best["newcomer"] == "new horror"
    assert (best[best.index.str.startswith("war")] == "late war").mean() > 0.9
    assert not any(manifest(run)["checks"].values())
    named = (
        rows(run, "recommendations").because_item_id.dropna(),
        rows(run, "similar_items").similar_item_id,
    )
    assert set(pd.concat(named)) <= set(today.item_id)
    assert set(rows(run, "groups").group_id) == set(rows(run, "item_groups").group_id)


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    return shop.publish(tmp_path_factory.mktemp("shop"))


def test_the_model_is_plain_files_that_name_their_run(published):
    files = [path for path in (published / "model").rglob("*") if path.is_file()]

    assert {path.suffix for path in files} == {".json", ".npy", ".parquet"}
    assert json.loads((published / "model/model.json").read_text())["run_id"] == published.name


def test_a_chosen_setting_wins_unless_the_model_was_fitted_with_another(published, tmp_path):
    run = shop.publish(tmp_path, model=published / "model", eligible="true")
    assert "gone" in set(rows(run, "recommendations").item_id)

    with pytest.raises(InputError, match="--method is 'ibcf', but the model was fitted with"):
        shop.publish(tmp_path, model=published / "model", method="ibcf")


def test_a_log_of_another_kind_is_refused(published, tmp_path):
    with pytest.raises(InputError, match="ratings up to 5 and times, but this log has no ratings"):
        shop.publish(tmp_path, model=published / "model", rating_column="none")


def test_a_model_of_other_items_is_refused(published, tmp_path):
    ratings = {user: {f"x{k}": v for k, v in rated.items()} for user, rated in shop.RATINGS.items()}
    items = shop.ITEMS.assign(item_id="x" + shop.ITEMS.item_id)

    with pytest.raises(InputError, match="knows the items of only 0% of the interactions"):
        shop.publish(tmp_path, ratings, items, model=published / "model")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda model: shutil.rmtree(model), "holds no saved model"),
        (lambda model: (model / "known/items.parquet").unlink(), "items.parquet is missing"),
        (lambda model: (model / "history/indptr.npy").write_bytes(b"\0"), "has changed"),
        (lambda model: (model / "model.json").write_text("[]"), "model.json is damaged"),
        (
            lambda model: (model / "model.json").write_text(
                '{"format_version": 99, "firstlight_version": "9.0"}'
            ),
            "saved by Firstlight 9.0 in model format 99",
        ),
    ],
)
def test_a_damaged_or_later_model_is_refused(published, tmp_path, damage, message):
    damage(shutil.copytree(published / "model", tmp_path / "model"))

    with pytest.raises(InputError, match=message):
        shop.publish(tmp_path, model=tmp_path / "model")
