import shutil
from xml.etree import ElementTree

import duckdb
import pandas as pd
import pytest
from playwright.sync_api import expect

from firstlight.tasks.core.summary import write_summary
from firstlight.tasks.outputs.report.charts import bar_chart, line_chart
from firstlight.tasks.outputs.report.stages import write_report
from tests.shop import HTML_TITLE, ITEMS, publish

pytestmark = pytest.mark.slow


def test_the_report_searches_offline_and_keeps_titles_as_text(tmp_path, browser_page):
    markup = "<i>kind</i>"
    items = ITEMS.rename(columns={"genre": markup}).replace({"brand": {"Owl": "<u>Owl</u>"}})
    folder = publish(tmp_path, items=items, use_columns=[markup, "brand"])

    page, faults = browser_page(folder / "report.html")

    titles, search = page.locator("#matches td:first-child"), page.get_by_role("searchbox")
    expect(titles).to_have_count(4)
    expect(page.locator("img, b, i, u")).to_have_count(0)
    expect(page.locator("svg")).to_have_count(2)
    exposure = page.get_by_role("img", name="New items")
    expect(exposure.locator(".bars text")).to_have_text(["1", "2"])  # in no list, and in 1 to 4
    search.fill("GHOST")
    expect(titles).to_have_count(1)
    expect(titles).to_contain_text([HTML_TITLE])
    expect(page.locator("#matches")).to_contain_text("<b>Howl</b>")
    search.fill("seance")
    expect(page.locator("#matches")).to_contain_text("In no list: not eligible.")
    search.fill("nothing like it")
    expect(page.get_by_role("status")).to_have_text("No new item matches.")
    assert faults == []


@pytest.fixture(scope="module")
def shop_run(tmp_path_factory):
    """A run of the shop, and the summaries that its report was made from."""
    folder = tmp_path_factory.mktemp("report")
    long_title = "Unbroken" * 12
    run = publish(
        folder, items=ITEMS.replace({"title": {"Crypt": long_title, "Untitled": long_title}})
    )
    paths = folder.glob("out/.firstlight/cache/*/summary.json")
    return run, {path.parent.name.partition("-")[0]: path for path in paths}


@pytest.fixture
def open_report(shop_run, stages, tmp_path, browser_page):
    """Open the shop's report, as if its model had this hold-out and its database these changes."""

    def open_(holdout, sql="select 1"):
        run, summaries = shop_run
        exported = shutil.copytree(run, tmp_path / "exported")
        with duckdb.connect(exported / "firstlight.duckdb") as connection:
            connection.execute(sql)
        trial = {"items": 40, "users": 30, "how": "by time", "random_ndcg": 0.05, **holdout}
        write_summary(tmp_path, {}, holdout=trial, column_worth={"genre": 1})
        folder = write_report(
            exported, summaries | {"fit_model": tmp_path / "summary.json"}, {"a": 1}
        )
        return browser_page(folder / "report.html")

    return open_


@pytest.mark.parametrize(
    ("holdout", "headline"),
    [
        ({"ndcg": 0.3, "trending_ndcg": 0.2}, "against trending+50%"),
        ({"ndcg": 0.15, "trending_ndcg": 0.2}, "against trending-25%"),
        ({"ndcg": 0.3}, "random order's score6.0\N{MULTIPLICATION SIGN}"),
    ],
)
def test_the_headline_is_the_gain_over_trending_where_there_is_one(open_report, holdout, headline):
    page, _ = open_report(holdout)

    expect(page.locator("#headline")).to_have_text(headline)
    expect(page.get_by_text("with random order only")).to_have_count(int(len(holdout) == 1))
    expect(page.locator("#lift")).to_contain_text("--control-share")


@pytest.mark.parametrize("width", [1200, 360])
def test_the_lift_is_shown_and_nothing_overflows(open_report, width):
    # The treatment has twice the interactions, the same revenue in all, and none from new items.
    experiment = """
        insert into internal.experiments values (1, 0.5, 7, 0, 7 * 86400, true, true);
        insert into experiment_users
        select 1, n, arm, null, 1, n % 2 * if(arm = 'control', 1, 2), 0, n % 2
        from range(200) as users (n), unnest(['treatment', 'control']) as arms (arm)"""

    page, faults = open_report({"ndcg": 0.3, "trending_ndcg": 0.2}, experiment)
    page.set_viewport_size({"width": width, "height": 700})

    expect(page.locator("#lift .figure")).to_have_text(["+100.0%", "No figure yet", "+0.0%"])
    expect(page.locator("#lift .better")).to_contain_text("raised interactions with new items")
    marks = page.locator("#lift .interval line")
    zero, clear, also_zero, unclear = (mark.bounding_box() for mark in marks.all())
    assert zero["x"] < clear["x"]
    assert unclear["x"] < also_zero["x"] < unclear["x"] + unclear["width"]
    too_wide = "nodes => nodes.filter(node => node.scrollWidth > node.clientWidth).length"
    assert page.locator("html, section").evaluate_all(too_wide) == 0
    assert faults == []


def test_the_report_stays_small_whatever_the_titles(tmp_path):
    # Each of these characters takes twelve bytes in JSON.
    many = ITEMS.sample(6000, replace=True, random_state=0)
    many = many.assign(item_id=[f"n{number}" for number in range(len(many))])
    items = pd.concat([ITEMS, many], ignore_index=True).assign(title="🎬" * 400)

    report = publish(tmp_path, items=items) / "report.html"

    assert report.stat().st_size < 5_000_000
    assert "most shown of 6,004" in report.read_text(encoding="utf-8")


@pytest.mark.parametrize("values", [[3, 1], [0, 0], [-0.2, 0.5], [1e-9, 0], [2, 2]])
def test_bars_are_in_proportion_in_order_and_carry_their_own_figures(values):
    chart = ElementTree.fromstring(bar_chart(dict(zip("<&", values, strict=True)), "Axis"))

    bars = sorted(
        chart.findall(".//g[@class='series bars']/rect"), key=lambda bar: float(bar.get("y"))
    )
    first, second = (float(bar.get("width")) for bar in bars)
    assert first * abs(values[1]) == pytest.approx(second * abs(values[0]))
    figures = chart.findall(".//g[@class='series bars']/text")
    figures.sort(key=lambda figure: float(figure.get("y")))
    assert [float(figure.text) for figure in figures] == values


@pytest.mark.parametrize("points", [[(1, 2), (2, 5)], [(1, 2), (2, 2)], [(1, 0)]])
def test_each_series_is_a_line_with_its_name(points):
    chart = ElementTree.fromstring(line_chart({"<a>": points, "b": points}, "x", "y"))

    assert len(chart.findall(".//path")) == 2
    assert "<a>" in chart.itertext()
