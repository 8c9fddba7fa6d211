"""Choose, from the bulk of a column's cells, the SQL that reads it as ids, numbers or times."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import duckdb

from firstlight.sql import read_sql
from firstlight.tasks.core.errors import InputError
from firstlight.tasks.ingest.settings import SpellingSettings

# The ranges in which numbers are dates of some kind, and the SQL that makes seconds of those.
_COMPACT = "epoch(try_strptime(try_cast({{}} as bigint)::varchar, '{}'))"
_UNITS = {
    (18e6, 22e6): _COMPACT.format("%Y%m%d"),
    (18e12, 22e12): _COMPACT.format("%Y%m%d%H%M%S"),
    (10_000, 80_000): "round((nullif({}, 0) - 25569) * 86400)",  # A spreadsheet's days.
    (2_400_000, 2_500_000): "round((nullif({}, 0) - 2440587.5) * 86400)",  # Julian days.
}
_BULK_SHARE = 0.9


@dataclass(frozen=True)
class Column:
    """A column in DuckDB.

    Attributes:
        cell: Its quoted name.
        place: The file and the column, for messages.
        separator: What separated the cells in its file.
    """

    db: duckdb.DuckDBPyConnection
    relation: str
    cell: str
    sql_type: str
    place: str
    separator: str | None = None

    @property
    def is_numeric(self) -> bool:
        return bool(
            re.fullmatch(r"U?[A-Z]*INT(EGER)?|FLOAT|DOUBLE|DECIMAL\([\d,]*\)", self.sql_type)
        )

    @property
    def is_temporal(self) -> bool:
        return self.sql_type.startswith(("DATE", "TIMESTAMP")) and not self.is_list

    @property
    def is_list(self) -> bool:
        return self.sql_type.endswith("]")

    @property
    def text(self) -> str:
        """SQL for the cell as text, with the id 7.0 of a typed column as 7."""
        if self.sql_type in ("FLOAT", "DOUBLE"):
            return f"float_as_id({self.cell})"
        if self.sql_type.startswith("DECIMAL") and not self.is_list:
            return rf"regexp_replace({self.cell}::varchar, '\.0+$', '')"
        return f"{self.cell}::varchar"

    def aggregate(self, sql: str) -> tuple[Any, ...]:
        return self.db.sql(f"select {sql} from {self.relation}").fetchall()[0]

    def evidence(self, name: str, **fragments: str) -> tuple[Any, ...]:
        query = read_sql(f"ingest/{name}", cell=self.text, relation=self.relation, **fragments)
        return self.db.sql(query).fetchall()[0]


@dataclass(frozen=True)
class Reading:
    """SQL for a column's values, null where a cell cannot be read.

    Attributes:
        doubt: Why the column has two readings, and the setting that chooses. Raised only once
            the column is known to be of this kind.
        tries: The values of that setting.
        is_plausible: False for numbers in mixed units, or for times that are plain numbers.
    """

    sql: str
    doubt: str | None = None
    is_plausible: bool = True
    tries: tuple[dict[str, str], ...] = ()

    def certain(self) -> str:
        if self.doubt:
            raise InputError(self.doubt, self.tries)
        return self.sql


def as_numbers(column: Column, settings: SpellingSettings) -> Reading:
    if column.is_numeric or column.sql_type == "BOOLEAN":
        return Reading(f"finite({column.cell}::double)")
    points, commas, n_either, either_point, either_comma, n_units, are_plain = column.evidence(
        "number_spelling"
    )
    mark = settings.decimal_mark or ("comma" if commas > points else "point")
    doubt = None
    # A stray cell or two must not decide how many others are read.
    if not settings.decimal_mark and max(points, commas) <= n_either / 20:
        # Semicolons are the mark of a locale with decimal commas, and commas of one without.
        is_unusual = mark == "comma" or column.separator == ";"
        example = either_comma if is_unusual or column.separator not in (",", None) else None
        if example := example or (either_point if is_unusual else None):
            doubt = (
                f"{column.place}: in {example!r} the mark could set off decimals or thousands. "
                "Say which is the decimal mark with --decimal-mark point or --decimal-mark comma."
            )
    macro = "plain" if are_plain and mark == "point" else mark
    tries = ({"decimal_mark": "point"}, {"decimal_mark": "comma"})
    return Reading(f"{macro}_number({column.text})", doubt, n_units <= 1, tries)


def as_times(column: Column, settings: SpellingSettings) -> Reading:
    """Read a column as epoch seconds. A time without a zone is in UTC."""
    if column.is_temporal:
        return Reading(f"epoch({column.cell})")
    if column.is_numeric:
        number = f"finite({column.cell}::double)"
        seconds, is_plausible = _from_number(number, column.aggregate(_unit_counts(column.cell)))
        return Reading(seconds, is_plausible=is_plausible)

    n_day_first, n_month_first, n_ordered, example, n_others, n_numbers, *unit_counts = (
        column.evidence("time_spelling", unit_counts=_unit_counts("number"))
    )
    fewer, more = sorted((n_day_first, n_month_first))
    doubt = None
    is_shown = more > 10 * fewer and (more > 1 or n_ordered < 20)
    if example and not settings.date_order and not is_shown:
        doubt = (
            f"{column.place}: dates such as {example!r} could have the day or the month first. "
            "Say which with --date-order day-first or --date-order month-first."
        )
    order = settings.date_order or ("day-first" if n_day_first > n_month_first else "month-first")
    readings = [f"iso_time({column.text})", f"written_time({column.text}, {order == 'day-first'})"]
    if n_numbers:
        seconds, is_plausible = _from_number(f"try_cast({column.text} as double)", unit_counts)
        if not n_others:
            return Reading(seconds, is_plausible=is_plausible)
        # A bare year may stand among dates. Other small numbers are strays there.
        readings = [seconds, *readings] if is_plausible else readings
    tries = ({"date_order": "day-first"}, {"date_order": "month-first"})
    return Reading(f"coalesce({', '.join(readings)})", doubt, tries=tries)


def seconds_of_number(number: str, low: float, high: float) -> tuple[str, bool]:
    """As `_from_number`, for a column whose usual values are known to lie from `low` to `high`."""
    by_unit = [start <= low and high < end for start, end in _UNITS]
    return _from_number(number, [1, high >= 1e8, *by_unit])


def _unit_counts(number: str) -> str:
    """Return SQL that counts the numbers but for 0, the large ones, and those in each unit."""
    conditions = [f"{number} <> 0", f"{number} >= 1e8"]
    conditions += [f"{number} between {low:.0f} and {high - 1:.0f}" for low, high in _UNITS]
    return ", ".join(f"count(*) filter ({condition})" for condition in conditions)


def _from_number(number: str, counts: Sequence[int]) -> tuple[str, bool]:
    """Tell the unit from the bulk of a column. Return its SQL, and whether it holds real dates."""
    total, n_large, *by_unit = counts
    for seconds, count in zip(_UNITS.values(), by_unit, strict=True):
        if count and count >= _BULK_SHARE * total:
            return seconds.format(number), True
    return f"epoch_seconds({number})", n_large > total / 10
