"""Charts as inline SVG. Leather draws them, since it imports in a tenth of Matplotlib's time."""

from collections.abc import Collection, Mapping, Sequence
from decimal import Decimal
from itertools import cycle
from xml.etree import ElementTree

import leather
from markupsafe import Markup

_WIDTH, _HEIGHT = 520, 340
_LABEL_LENGTH = 26
_MUTED = "#aab4c2"
# Okabe and Ito's colours, which stay distinct for colour-blind readers.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#333333")

leather.theme.margin = 0.035
leather.theme.background_color = "none"
leather.theme.axis_title_gap = 18
# Leather wraps a legend at the width of the whole chart, though it starts after the axis.
leather.theme.legend_font_char_width = 9
leather.theme.tick_font_char_width = 7


def clipped(text: object, length: int) -> str:
    whole = str(text)
    return whole if len(whole) <= length else whole[: length - 1] + "…"


def bar_chart(
    values: Mapping[str, float], axis_title: str, highlight: Collection[str] = ()
) -> Markup:
    """Draw one bar for each label, top to bottom. With `highlight`, the other bars are grey."""
    chart = leather.Chart()
    numbers = [0.0, *map(float, values.values())]
    # The headroom is for the longest bar's figure.
    chart.add_x_scale(min(numbers), 1.12 * max(numbers) if any(numbers) else 1)
    chart.add_x_axis(name=axis_title, tick_formatter=_tick)
    chart.add_y_axis(tick_formatter=lambda label, *_: clipped(label, _LABEL_LENGTH))
    chart.add_bars(
        [(float(value), label) for label, value in values.items()],
        fill_color=lambda bar: _COLOURS[0] if bar.y in highlight or not highlight else _MUTED,
    )
    height = 93 + max(25 * len(values), 130)
    drawing = chart.to_svg_group(_WIDTH, height)
    bars = drawing.find(".//g[@class='series bars']")
    from_top = sorted(bars, key=lambda bar: float(bar.get("y")))
    for bar, value in zip(from_top, values.values(), strict=True):
        x, y, width, depth = (float(bar.get(side)) for side in ("x", "y", "width", "height"))
        place = {"x": f"{x + width + 5:.0f}", "y": f"{y + depth / 2:.0f}", "dy": "0.35em"}
        ElementTree.SubElement(bars, "text", place).text = rounded(value)
    return _svg(drawing, height, "bar-chart", axis_title)


def line_chart(
    series: Mapping[str, Sequence[tuple[float, float]]], x_title: str, y_title: str
) -> Markup:
    """Draw one line for each name, with a legend if there are several."""
    chart = leather.Chart()
    chart.add_x_axis(name=x_title, tick_formatter=_tick)
    chart.add_y_axis(name=y_title, tick_formatter=_tick)
    for (name, points), colour in zip(series.items(), cycle(_COLOURS), strict=False):
        chart.add_line([(float(x), float(y)) for x, y in points], name=name, stroke_color=colour)
    return _svg(
        chart.to_svg_group(_WIDTH, _HEIGHT), _HEIGHT, "line-chart", f"{y_title} by {x_title}"
    )


def rounded(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 or value == int(value) else f"{value:.3g}"


def _tick(value: Decimal, *_position: int) -> str:
    return f"{float(value):,g}"


def _svg(drawing: ElementTree.Element, height: int, kind: str, description: str) -> Markup:
    """Wrap the drawing so that it scales with the page. ElementTree escapes every label."""
    attributes = {"class": kind, "role": "img", "aria-label": description}
    svg = ElementTree.Element("svg", attributes, viewBox=f"0 0 {_WIDTH} {height}")
    svg.append(drawing)
    return Markup(ElementTree.tostring(svg, encoding="unicode"))
