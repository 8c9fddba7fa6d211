"""Find a rating, a click or a type of event by its values, where its name does not give it away.

Passing one over would make a like of every row. A column is taken if its name supports its values.
If only the values speak, the run stops and asks.
"""

import re
from collections.abc import Callable, Collection, Mapping

import pyarrow as pa
import pyarrow.compute as pc

from firstlight.sql import read_sql
from firstlight.tasks.core.errors import InputError
from firstlight.tasks.ingest.log.weights import usual_weight
from firstlight.tasks.ingest.readers.tables import Table
from firstlight.tasks.ingest.schema.roles import Role, listed, looks_like_id, words
from firstlight.tasks.ingest.settings import LogSettings

# Found by its values, so it has no names of its own.
CLICK = Role("click", ())
_YES = ("1", "1.0", "true", "t", "yes", "y", "up", "positive", "recommended")
_NO = ("0", "0.0", "-1", "-1.0", "false", "f", "no", "n", "down", "negative", "not recommended")
FLAG_VALUES = dict.fromkeys(_YES, 1) | dict.fromkeys(_NO, 0)

_SURE_RATING = re.compile(r"(.*_)?(ratings?|stars|feedback)(_.*)?")
# These may also be a tax rate, the grade of a fruit or a count of votes.
_LIKELY_RATING = re.compile(r"(.*_)?(vote|grade|note|rate|marks?|opinion|preference|review|score)")
_CLICK_NAMES = Role(
    "click",
    (
        "(is_|was_|has_)?(click(ed)?|clk|non_skip)",
        "(is_|was_|has_)?(liked?|recommend(ed)?|voted_up|thumbs?_up|positive|feedback|relevant)",
        "(is_|was_|has_)?(purchased?|bought|buy|converted|conversion|watched|viewed|opened)",
        "label|target|response|reward|outcome|y",
    ),
)
# Small numbers and flags that are plainly something else.
_EXPLAINED = re.compile(
    r"(.*_)?(avg|average|mean|helpful|useful|tax|discount|exchange|price|cost|total|value|size|"
    r"position|pos|rank|order|index|line|page|slot|seq|step|hour|day|dow|weekday|week|month|"
    r"quarter|year|age|gender|sex|store|shop|till|region|zone|channel|device|platform|category|"
    r"type|group|segment|level|tier|version|season|episode|duration|length|count|num|number|"
    r"verified|reordered|promo|sale|gift|new|mobile|member|unnamed|fold|split|test|train)(_.*)?"
)
_TOP_ROWS = 2_000
_MOST_VALUES = 200
_FEWEST_ROWS = 20

Tally = Mapping[str, int]


def find_lookalikes(
    table: Table, unused: list[str], found: Collection[str], settings: LogSettings
) -> dict[str, str]:
    """Return columns for the roles that names left open and that the user did not switch off."""

    def is_open(role: str) -> bool:
        return role not in found and getattr(settings, f"{role}_column") is None

    unused = [name for name in unused if not looks_like_id(name)]
    if not unused:
        return {}
    rows = table.top_rows(unused, _TOP_ROWS)
    tops = {name: _tally_of(cells) for name, cells in zip(unused, rows.columns, strict=True)}

    def confirmed(names: list[str], fits: Callable[[str], bool]) -> dict[str, Tally]:
        """Tally the columns that the top rows do not rule out. Keep those whose bulk fits."""
        likely = [
            name
            for name in names
            if name in suggestive
            or (len(tops[name]) <= _MOST_VALUES and _share(tops[name], fits) >= 0.5)
        ]
        tallies = _tallies(table, likely)
        return {name: tally for name, tally in tallies.items() if _share(tally, fits) >= 0.9}

    unexplained = [name for name in unused if not _EXPLAINED.fullmatch(words(name))]
    sure = [name for name in unexplained if _SURE_RATING.fullmatch(words(name))]
    click_names = _CLICK_NAMES.all_fitting(unused)
    suggestive = {*sure, *click_names}
    has_no_signal = not {"rating", "count", "event", "click"} & set(found)
    chosen: dict[str, str] = {}

    if is_open("event") and "rating" not in found:
        tallies = confirmed(unused, _is_event)
        varied = [name for name, tally in tallies.items() if sum(map(_is_event, tally)) > 1]
        chosen |= _only("event", varied, table)
    if is_open("click") and not chosen and not {"rating", "event"} & set(found):
        tallies = confirmed(click_names, FLAG_VALUES.__contains__)
        varied = [name for name, tally in tallies.items() if _has_both_flags(tally)]
        chosen |= _only("click", _CLICK_NAMES.fitting(varied), table)
    if is_open("rating") and not chosen and "click" not in found:
        tallies = confirmed(sure, _is_up_to_100)
        chosen |= _only("rating", [name for name in tallies if len(tallies[name]) > 1], table)
    if chosen or not has_no_signal:
        return chosen

    if is_open("rating"):
        tallies = confirmed(unexplained, _is_rating)
        scaled = [name for name, tally in tallies.items() if _fills_a_scale(tally)]
        if named := [name for name in scaled if _LIKELY_RATING.fullmatch(words(name))]:
            return _only("rating", named, table)
        _ask("rating", scaled, table)
        likely = [name for name in tallies if _LIKELY_RATING.fullmatch(words(name))]
        _ask("rating", [name for name in likely if len(tallies[name]) > 1], table)
    if is_open("click") and len(unused) == 1:
        for name, tally in confirmed(unexplained, FLAG_VALUES.__contains__).items():
            if _has_both_flags(tally) and sum(tally.values()) >= _FEWEST_ROWS:
                _ask("click", [name], table)
    return {}


def _tally_of(cells: pa.ChunkedArray) -> Tally:
    values, counts = pc.value_counts(pc.utf8_lower(pc.utf8_trim_whitespace(cells))).flatten()
    return {cell: n for cell, n in zip(values.to_pylist(), counts.to_pylist(), strict=True) if cell}


def _tallies(table: Table, names: list[str]) -> dict[str, Tally]:
    """Count each column's commonest filled cells, over all rows."""
    if not names:
        return {}
    columns = list(table.peek(names).values())
    cells = ", ".join(f"{column.text} as {column.cell}" for column in columns)
    fragments = {"cells": cells, "relation": columns[0].relation, "most": str(_MOST_VALUES)}
    counted = table.db.sql(read_sql("ingest/commonest_cells", **fragments))
    tallies: dict[str, dict[str, int]] = {name: {} for name in names}
    for alias, value, count in counted.fetchall():
        tallies[names[int(alias[1:])]][value] = count
    return dict(tallies)


def _share(tally: Tally, fits: Callable[[str], bool]) -> float:
    return sum(n for cell, n in tally.items() if fits(cell)) / max(sum(tally.values()), 1)


def _is_event(cell: str) -> bool:
    return cell[:1].isalpha() and usual_weight(cell) is not None


def _is_rating(cell: str) -> bool:
    return bool(re.fullmatch(r"-?(\d([.,]\d{1,2})?|10([.,]0+)?)", cell))


def _is_up_to_100(cell: str) -> bool:
    return bool(re.fullmatch(r"-?(\d\d?([.,]\d+)?|100([.,]0+)?)", cell))


def _has_both_flags(tally: Tally) -> bool:
    return {FLAG_VALUES.get(cell) for cell in tally} >= {0, 1}


def _fills_a_scale(tally: Tally) -> bool:
    """Tell whether whole or half steps run up to exactly 5 or 10."""
    values = {float(cell.replace(",", ".")) for cell in tally if _is_rating(cell)}
    is_stepped = all((2 * value).is_integer() and value >= 0 for value in values)
    is_long = sum(tally.values()) >= _FEWEST_ROWS
    return is_stepped and is_long and len(values) >= 4 and max(values) in (5, 10)


def _only(role: str, names: list[str], table: Table) -> dict[str, str]:
    if len(names) > 1:
        _ask(role, names, table)
    return {role: names[0]} if names else {}


def _ask(role: str, names: list[str], table: Table) -> None:
    if names:
        setting = f"{role}_column"
        raise InputError(
            f"{table.source.label}: the values of {listed(names)} look like {role}s, and without "
            f"those every row would count as a like. Choose with --{role}-column {names[0]!r}, or "
            f"pass {'it' if len(names) == 1 else 'them'} over with --{role}-column none.",
            tries=[{setting: name} for name in [*names, "none"]],
        )
