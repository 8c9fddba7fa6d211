"""Choose, from all of a column's cells, the SQL that reads it as ids, numbers or times."""

import re
from dataclasses import dataclass
from typing import Any

import duckdb

from firstlight.sql import read_sql
from firstlight.tasks.core.errors import InputError
from firstlight.tasks.ingest.settings import SpellingSettings

_SPREADSHEET_DAY_OF_1970 = 25_569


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

    def evidence(self, name: str) -> tuple[Any, ...]:
        query = read_sql(f"ingest/{name}", cell=self.text, relation=self.relation)
        return self.db.sql(query).fetchall()[0]


@dataclass(frozen=True)
class Reading:
    """SQL for a column's values, null where a cell cannot be read.

    Attributes:
        doubt: Why the column has two readings, and the setting that chooses. Raised only once
            the column is known to be of this kind.
        is_plausible: False for numbers in mixed units, or for times that are plain numbers.
    """

    sql: str
    doubt: str | None = None
    is_plausible: bool = True

    def certain(self) -> str:
        if self.doubt:
            raise InputError(self.doubt)
        return self.sql


def as_numbers(column: Column, settings: SpellingSettings) -> Reading:
    if column.is_numeric or column.sql_type == "BOOLEAN":
        return Reading(f"finite({column.cell}::double)")
    points, commas, either_point, either_comma, n_units, are_plain = column.evidence(
        "number_spelling"
    )
    mark = settings.decimal_mark or ("comma" if commas > points else "point")
    doubt = None
    if not (settings.decimal_mark or points or commas):
        # Semicolons are the mark of a locale with decimal commas, and commas of one without.
        example = either_comma if column.separator not in (",", None) else None
        if example := example or (either_point if column.separator == ";" else None):
            doubt = (
                f"{column.place}: in {example!r} the mark could set off decimals or thousands. "
                "Say which is the decimal mark with --decimal-mark point or --decimal-mark comma."
            )
    macro = "plain" if are_plain and mark == "point" else mark
    return Reading(f"{macro}_number({column.text})", doubt, is_plausible=n_units <= 1)


def as_times(column: Column, settings: SpellingSettings) -> Reading:
    """Read a column as epoch seconds. A time without a zone is in UTC."""
    if column.is_temporal:
        return Reading(f"epoch({column.cell})")
    if column.is_numeric:
        number = f"finite({column.cell}::double)"
        extent = column.aggregate(f"min(nullif({number}, 0)), max({number})")
        seconds, is_plausible = _from_number(number, *extent)
        return Reading(seconds, is_plausible=is_plausible)

    lowest, highest, day_first, month_first, ambiguous, n_others = column.evidence("time_spelling")
    doubt = None
    if ambiguous and not settings.date_order and day_first == month_first:
        doubt = (
            f"{column.place}: dates such as {ambiguous!r} could have the day or the month first. "
            "Say which with --date-order day-first or --date-order month-first."
        )
    is_day_first = settings.date_order == "day-first" if settings.date_order else bool(day_first)
    readings = [f"iso_time({column.text})", f"written_time({column.text}, {is_day_first})"]
    is_plausible = True
    if highest is not None:
        seconds, is_plausible = _from_number(f"try_cast({column.text} as double)", lowest, highest)
        if not n_others:
            return Reading(seconds, is_plausible=is_plausible)
        # A bare year may stand among dates. Other small numbers are strays there.
        readings = [seconds, *readings] if is_plausible else readings
        is_plausible = True
    return Reading(f"coalesce({', '.join(readings)})", doubt, is_plausible)


def _from_number(number: str, lowest: float | None, highest: float | None) -> tuple[str, bool]:
    """Tell the unit from a column's range. Return its SQL, and whether it holds real dates."""
    lowest, highest = lowest or 0, highest or 0
    for digits, pattern in ((8, "%Y%m%d"), (14, "%Y%m%d%H%M%S")):
        if 18 * 10 ** (digits - 2) <= lowest and highest < 22 * 10 ** (digits - 2):
            return f"epoch(try_strptime(try_cast({number} as bigint)::varchar, '{pattern}'))", True
    if lowest >= 10_000 and highest < 80_000:
        return f"round((nullif({number}, 0) - {_SPREADSHEET_DAY_OF_1970}) * 86400)", True
    return f"epoch_seconds({number})", highest >= 1e8
