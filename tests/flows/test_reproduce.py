import numpy as np
import pandas as pd
import pytest

from firstlight.flows import dag
from firstlight.flows.backtests import repeat_experiments
from firstlight.flows.runtime.workspace import locked_workspace
from firstlight.flows.settings import ReproduceSettings
from firstlight.tasks.evaluation.papers.published import published_values
from tests.tasks.models.test_contract import (
    assert_gives_the_papers_answer,
    papers_example,
    planted,
)


def write_movielens(folder):
    """Save planted tastes in the layout of ml-latest-small."""
    log, items = planted(60, 25)
    number_of = {item_id: number for number, item_id in enumerate(items["item_id"], start=1)}
    folder.mkdir()
    pd.DataFrame(
        {
            "userId": log["user_id"].factorize()[0] + 1,
            "movieId": log["item_id"].map(number_of),
            "rating": log["rating"],
            "timestamp": 10**9 + np.arange(len(log)),
        }
    ).to_csv(folder / "ratings.csv", index=False)
    pd.DataFrame(
        {
            "movieId": number_of.values(),
            "title": items["item_id"] + " (1999)",
            "genres": items["genres"].str.join("|"),
        }
    ).to_csv(folder / "movies.csv", index=False)
    return folder


def reproduce(movielens, out, **chosen):
    settings = ReproduceSettings(movielens=movielens, out=out, grouping_repeats=1, **chosen)
    with locked_workspace(settings, "reproduce") as workspace:
        return repeat_experiments(*dag.ingest(workspace), workspace.settings)


@pytest.fixture(scope="module")
def findings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("papers")
    return reproduce(write_movielens(folder / "films"), folder / "out", repeats=2)


def test_the_whole_grid_is_measured_under_both_readings(findings):
    metrics = pd.read_parquet(findings / "metrics.parquet")
    assert set(metrics["paper"]) == {"im-ibcf", "cgaim"}
    assert metrics["published"].isna().all()

    precision = metrics.query("experiment == 'grid' and metric == 'precision'")
    # Two readings and four list lengths, by nine neighbourhood sizes where a method has them.
    sizes = precision["method"].value_counts().to_dict()
    assert sizes == {"im-ibcf": 72, "ibcf": 72, "random": 8, "blend": 8}
    at_2 = precision.query("top == 2").groupby(["ranked", "method"])["value"].mean()
    assert at_2["all", "im-ibcf"] > 1.5 * at_2["all", "random"]
    assert at_2["rated", "random"] > 2 * at_2["all", "random"]


def test_a_t_test_is_of_the_difference_in_its_own_cell(findings):
    metrics = pd.read_parquet(findings / "metrics.parquet").query("paper == 'im-ibcf'")
    cells = metrics.query("metric == 'recall'").pivot_table(
        "value", ["ranked", "top", "neighbours"], ["experiment", "method"]
    )
    wanted = cells["grid", "im-ibcf"] - cells["grid", "ibcf"]
    np.testing.assert_allclose(cells["t_test", "im-ibcf"], wanted, atol=1e-12)


def test_the_published_tables_hold_the_best_values_that_the_papers_text_names():
    def best(data_set, metric):
        values = {cell: x for cell, x in published_values(data_set).items() if cell[1] == metric}
        return max(values, key=values.get)

    assert published_values("100k")["im-ibcf", "precision", 60, 2] == 0.5
    assert best("100k", "recall") == ("im-ibcf", "recall", 45, 8)
    assert best("1m", "precision") == ("im-ibcf", "precision", 35, 2)
    assert best("1m", "recall") == ("im-ibcf", "recall", 40, 8)


@pytest.mark.slow
def test_the_page_shows_its_tables_and_plots_and_loads_nothing(findings, browser_page):
    page, faults = browser_page(findings / "report.html")
    assert page.locator("#precision table").count() == 4
    assert page.locator("#diversity svg").count() == 4
    assert "nan" not in page.inner_text("body").lower().split()
    assert not faults


@pytest.mark.slow
def test_the_command_publishes_the_papers_folder(firstlight, tmp_path):
    write_movielens(tmp_path / "films")
    result = firstlight(
        "reproduce", "--movielens", "films", "--repeats", 1, "--grouping-repeats", 1
    )
    assert result.returncode == 0, result.stderr
    assert "im-ibcf, L=20" in result.stdout
    published = {path.name for path in (tmp_path / "firstlight-out/papers").iterdir()}
    assert published >= {"metrics.parquet", "report.html"}


@pytest.mark.slow
def test_the_command_asks_for_movielens(firstlight):
    result = firstlight("reproduce")
    assert result.returncode == 1
    assert "--movielens" in result.stderr and "Traceback" not in result.stderr


@pytest.mark.slow
def test_the_worked_example_runs_from_the_command_line(firstlight, tmp_path):
    for name, table in zip(("log.csv", "items.csv"), papers_example(), strict=True):
        table.to_csv(tmp_path / name, index=False)
    inputs = "--interactions", "log.csv", "--items", "items.csv"
    result = firstlight("run", *inputs, "--method", "im-ibcf", "--neighbours", 3)
    assert result.returncode == 0, result.stderr
    assert_gives_the_papers_answer(tmp_path / "firstlight-out/latest")
