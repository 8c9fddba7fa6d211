from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_rel

from firstlight.flows.settings import ReproduceSettings
from firstlight.tasks.core.dataset import Interactions, RatingScale
from firstlight.tasks.evaluation import papers
from firstlight.tasks.evaluation.papers.second import run_second_paper
from firstlight.tasks.evaluation.papers.second_measures import f_measure, measure_users, over_users
from firstlight.tasks.evaluation.papers.second_page import second_context
from firstlight.tasks.ingest.readers.locating import locate_inputs
from firstlight.tasks.ingest.stages import ingest_inputs
from firstlight.tasks.outputs.report.page import render_page


def test_f_measure_weighs_each_classs_best_group_by_its_size():
    classes = np.array([[1, 0], [1, 0], [1, 1], [0, 1]], bool)
    # The first class has 2 of its 3 in a group of 2: F1 = 4/5. The second is a whole group.
    assert f_measure(classes, np.array([0, 0, 1, 1])) == pytest.approx((3 * 4 / 5 + 2 * 1) / 5)


def test_an_unpredicted_item_ranks_last_and_adds_no_error():
    truth = Interactions(
        n_items=3,
        user_keys=np.zeros(1, np.uint64),
        indptr=np.array([0, 3]),
        item_rows=np.arange(3, dtype=np.int32),
        is_like=np.array([True, False, False]),
        ratings=np.array([5, 1, 2], np.float32),
        scale=RatingScale(1, 5, 3),
    )
    history = replace(truth, n_items=9)
    (user,) = measure_users({"x": np.array([np.nan, 1, 4])}, history, truth, 0).itertuples()
    # The only item above the middle is third, where utility is 2 ** (-2 / 4).
    assert user.rank_score == user.band_rank_score == pytest.approx(100 * 2**-0.5)
    assert (user.mae, user.predicted_share) == pytest.approx((1, 2 / 3))


def test_users_are_pooled_over_repeats_and_banded_within_each():
    errors = np.random.default_rng(0).random((2, 2, 6))  # repeat, method, user

    def repeat(number, n_ratings):
        return pd.concat(
            pd.DataFrame({"method": method, "user_key": range(6), "n_ratings": n_ratings}).assign(
                mae=values, rank_score=values, band_rank_score=values, predicted_share=1.0
            )
            for method, values in zip(["cgaim", "rock"], errors[number], strict=True)
        )

    found = over_users([repeat(0, [4] * 6), repeat(1, [4, 4, 4, 5, 9, 9])]).query("metric == 'mae'")
    (test,) = found.query("experiment == 't_test'").itertuples()
    assert (test.t, test.p_value) == pytest.approx(tuple(ttest_rel(*errors.mean(axis=0))))
    band = found.query("user_ratings_from == 5 and method == 'rock'")
    assert band["value"].item() == pytest.approx(errors[1, 1, 3:].mean())


@pytest.mark.parametrize("n_items", [pytest.param(40, marks=pytest.mark.slow), 80])
def test_the_experiments_find_planted_tastes_and_fill_the_page(stages, tmp_path, n_items):
    """Each user gives 5 to one of four genres and 1 to the others, so groups predict exactly."""
    seen = np.argwhere(np.random.default_rng(0).random((60, n_items)) < 0.7)
    log = pd.DataFrame(seen, columns=["user_id", "item_id"])
    log["rating"] = np.where(log["user_id"] % 4 == log["item_id"] % 4, 5, 1)
    log.to_parquet(tmp_path / "log.parquet")
    genres = [f"genre{item % 4}" for item in range(n_items)]
    pd.DataFrame({"item_id": range(n_items), "genre": genres}).to_parquet(
        tmp_path / "items.parquet"
    )
    settings = ReproduceSettings(
        interactions=tmp_path / "log.parquet", items=tmp_path / "items.parquet", grouping_repeats=1
    )

    folder = run_second_paper(*ingest_inputs(locate_inputs(settings, tmp_path), settings), settings)
    metrics = pd.read_parquet(folder / "metrics.parquet")
    template = Path(papers.__file__).with_name("second.html.jinja")
    page = render_page(template, second=second_context(metrics))

    assert len(metrics.query("metric == 'f_measure' and value > 0.8")) == 3 + 4
    assert "overlap" in page
    assert ("average-link" in page) == (n_items > 50)
    if n_items > 50:
        assert set(metrics["training_items"].dropna()) == {50}
        sizes = metrics.query("experiment == 'training_items' and metric == 'mae'")
        errors = sizes.set_index("method")["value"]
        assert errors[["cgaim", "kmeans", "average-link", "rock"]].tolist() == [0] * 4
        assert errors["user's mean"] > 1
