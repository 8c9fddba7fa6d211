import numpy as np
import pandas as pd
import pytest

from firstlight.flows import dag
from firstlight.flows.backtests import evaluate_methods
from firstlight.flows.runtime.workspace import locked_workspace
from firstlight.flows.settings import BacktestSettings
from firstlight.tasks.core.errors import InputError
from firstlight.tasks.evaluation.settings import BASELINES
from firstlight.tasks.models.registry import METHODS
from tests.tasks.evaluation.test_nights import shop
from tests.tasks.models.test_contract import planted, save_inputs

pytestmark = pytest.mark.slow


@pytest.fixture
def backtest(tmp_path):
    """Backtest two frames without Prefect. Returns the findings, and the stages that ran."""

    def run(log, items, **chosen):
        chosen = {"methods": ["im-ibcf"], "folds": 1, "top": 3, "audience_size": 10} | chosen
        settings = BacktestSettings(**save_inputs(tmp_path, log, items), **chosen)
        with locked_workspace(settings, "evaluate") as workspace:
            return evaluate_methods(*dag.ingest(workspace), settings), workspace.cache.runs

    return run


def values_of(folder):
    return pd.read_parquet(folder / "metrics.parquet").set_index(["method", "metric"])["value"]


def hidden_truth(runs):
    return pd.read_parquet(next(r.folder for r in runs if r.name == "hold_out") / "truth.parquet")


def with_times(log):
    """Release the items one after another, a day apart."""
    days = log["item_id"].str.split().str[1].astype(int)
    seconds = np.random.default_rng(0).integers(3 * 86_400, size=len(log))
    return log.assign(timestamp=1_700_000_000 + days * 86_400 + seconds)


def test_every_method_is_measured_beside_random(backtest):
    folder, _ = backtest(*planted(150, 50), methods=sorted(set(METHODS) - {"random"}), folds=2)

    metrics = pd.read_parquet(folder / "metrics.parquet")
    of_lists = {"ndcg", "precision", "recall", "rank_score", "mp", "mn", "coverage"}
    for method in METHODS:
        found = set(metrics.query("method == @method")["metric"])
        assert found >= of_lists | {"audience_precision"}
        assert ("mae" in found) == (method not in BASELINES)
    assert (metrics["low"] <= metrics["value"]).all() and (
        metrics["value"] <= metrics["high"]
    ).all()
    values = values_of(folder)
    assert values["blend", "mae"] < values["blend", "mae_of_mean"]
    assert values["blend", "audience_precision"] > 2 * values["random", "audience_precision"]

    tests = pd.read_parquet(folder / "t_tests.parquet").query("metric == 'ndcg'")
    assert len(tests) == len(METHODS) * (len(METHODS) - 1) // 2
    for row in tests.query("other_method == 'random' and method != 'trending'").itertuples():
        assert row.difference == pytest.approx(
            values[row.method, "ndcg"] - values["random", "ndcg"]
        )
        assert row.difference > 0 and row.p_value < 0.001

    worth = pd.read_parquet(folder / "worth.parquet")
    assert worth.query("kind == 'column'")["name"].iloc[0] == "genres"
    assert (worth["kind"] == "signal").sum() > 1
    assert "has the highest NDCG" in (folder / "summary.txt").read_text()


@pytest.mark.parametrize("hide_by", ["random", "time"])
def test_no_stage_sees_a_hidden_items_interactions(backtest, hide_by):
    log, items = planted(90, 20)
    log = with_times(log)
    chosen = {"methods": list(METHODS), "hide_by": hide_by}
    folder, runs = backtest(log, items, **chosen)
    before = values_of(folder)

    # Give the hidden items' interactions other users, and the opposite ratings.
    is_hidden = log["item_id"].isin(hidden_truth(runs)["item_id"])
    users = sorted(set(log["user_id"]))
    others = dict(zip(users, np.roll(users, 40), strict=True))
    log.loc[is_hidden, "user_id"] = log["user_id"].map(others)
    log.loc[is_hidden, "rating"] = 6 - log["rating"]
    folder, runs = backtest(log, items, **chosen)

    # A stage comes from the cache only if every byte that it is given is the same.
    computed = {run.name for run in runs if not run.cached}
    assert computed == {"ingest_interactions", "hold_out", "measure_method", "compare_methods"}
    assert values_of(folder)["im-ibcf", "ndcg"] != before["im-ibcf", "ndcg"]


def test_nights_are_replayed_by_default_beside_what_a_shop_would_otherwise_do(backtest):
    folder, _ = backtest(*shop(), folds=2)

    values, summary = values_of(folder), (folder / "summary.txt").read_text()
    assert set(values.index.unique("method")) == {"im-ibcf", "trending", "content", "random"}
    assert values["content", "ndcg"] > 1.5 * values["random", "ndcg"]
    assert values["trending", "ndcg_touched"] > values["random", "ndcg_touched"]
    assert values["trending", "ndcg_untouched"] == values["trending", "coverage_untouched"] == 0
    assert values["random", "ndcg_untouched"] > 0
    # Days 93 and 86 of 2024. Two launches a day are new for 31 days, and 7 days' are to come.
    assert "2 past nights" in summary
    assert "2024-04-03" in summary and "2024-03-27" in summary
    assert "over trending" in summary
    assert list(pd.read_parquet(folder / "nights.parquet")["candidates"]) == [2 * (31 + 7)] * 2


def test_the_whole_catalogue_is_ranked_on_nights_alone(backtest):
    folder, _ = backtest(*shop(), candidates="all")
    assert list(pd.read_parquet(folder / "nights.parquet")["candidates"]) == [200]

    folder, _ = backtest(*shop(), candidates="all", hidden_share=0.3)
    summary = (folder / "summary.txt").read_text()
    assert "hidden by time" in summary and "--candidates all needs nights" in summary
    assert "ndcg_untouched" not in summary


def test_the_backtest_measures_the_lists_that_a_run_publishes(backtest, run_pipeline):
    log, items = planted()
    folder, runs = backtest(log, items)
    values, truth = values_of(folder), hidden_truth(runs)

    left = log[~log["item_id"].isin(truth["item_id"])]
    published = run_pipeline(left, items, method="im-ibcf", top=3, audience_size=10)
    liked = truth[truth["is_like"]]
    hits = pd.read_parquet(published / "recommendations.parquet").merge(liked)
    reached = pd.read_parquet(published / "audiences.parquet").merge(liked)
    n_users, n_items = liked["user_id"].nunique(), liked["item_id"].nunique()
    assert values["im-ibcf", "precision"] == pytest.approx(len(hits) / (3 * n_users))
    assert values["im-ibcf", "audience_precision"] == pytest.approx(len(reached) / (10 * n_items))


@pytest.mark.parametrize("timed", [False, True])
def test_doubling_every_row_changes_no_figure(backtest, timed):
    log, items = planted(60, 20)
    log = with_times(log) if timed else log
    once = values_of(backtest(log, items)[0])
    twice = values_of(backtest(pd.concat([log, log]), items)[0])
    pd.testing.assert_series_equal(once, twice)


def test_ties_do_not_favour_low_ids(backtest):
    # Items are all alike and users rate them all alike, so im-ibcf's scores are constant. Users
    # like only the lowest tenth of the ids, which an order by id would list first.
    items = pd.DataFrame({"item_id": [f"{n:03}" for n in range(500)], "genres": [["a", "b"]] * 500})
    items.at[499, "genres"] = ["c"]
    log = pd.DataFrame({"user_id": ["a", "b", "c"]}).merge(items[["item_id"]], how="cross")
    log["rating"] = np.where(log["item_id"] < "050", 5, 1)
    folder, _ = backtest(log, items, top=10, folds=2)
    assert 0.02 < values_of(folder)["im-ibcf", "recall"] < 0.25


def test_a_log_of_clicks_has_no_rating_errors(backtest):
    log, items = planted()
    values = values_of(backtest(log.query("rating > 2").drop(columns="rating"), items)[0])
    assert values["im-ibcf", "ndcg"] > 1.5 * values["random", "ndcg"]
    assert "mae" not in values["im-ibcf"]


def test_a_backtest_with_nothing_to_judge_says_what_to_change(backtest):
    items = planted()[1]
    log = items[["item_id"]].assign(user_id=items["item_id"] + " buyer")
    with pytest.raises(InputError, match=r"nothing to judge.*--hidden-share"):
        backtest(log, items)
