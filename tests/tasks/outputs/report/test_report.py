from xml.etree import ElementTree

import pandas as pd
import pytest
from playwright.sync_api import expect

from firstlight.tasks.outputs.report.charts import bar_chart, line_chart
from tests.shop import HTML_TITLE, ITEMS, publish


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


@pytest.mark.slow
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
