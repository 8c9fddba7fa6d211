"""Choose, from the bulk of a column's cells, the SQL that reads it as ids, numbers or times."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import duckdb

from firstlight.sql import read_sql
from firstlight.tasks.core.errors import InputError
from firstlight.tasks.ingest.schema.conventions import (
    LEAST_EPOCH_SECONDS,
    TIME_UNITS,
    MarkVotes,
    OrderVotes,
)
from firstlight.tasks.ingest.settings import SpellingSettings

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
        is_plausible: False for numbers in mixed units, or for times that are plain numbers.
    """

    sql: str
    doubt: InputError | None = None
    is_plausible: bool = True

    def certain(self) -> str:
        if self.doubt:
            raise self.doubt
        return self.sql


def as_numbers(column: Column, settings: SpellingSettings) -> Reading:
    if column.is_numeric or column.sql_type == "BOOLEAN":
        return Reading(f"finite({column.cell}::double)")
    *votes, n_units, are_plain = column.evidence("number_spelling")
    mark, doubt = MarkVotes(*votes).decide(column.place, column.separator, settings)
    macro = "plain" if are_plain and mark == "point" else mark
    return Reading(f"{macro}_number({column.text})", doubt, n_units <= 1)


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
    votes = OrderVotes(n_day_first, n_month_first, n_ordered, example)
    order, doubt = votes.decide(column.place, settings)
    readings = [f"iso_time({column.text})", f"written_time({column.text}, {order == 'day-first'})"]
    if n_numbers:
        seconds, is_plausible = _from_number(f"try_cast({column.text} as double)", unit_counts)
        if not n_others:
            return Reading(seconds, is_plausible=is_plausible)
        # A bare year may stand among dates. Other small numbers are strays there.
        readings = [seconds, *readings] if is_plausible else readings
    return Reading(f"coalesce({', '.join(readings)})", doubt)


def _unit_counts(number: str) -> str:
    """Return SQL that counts the numbers but for 0, the large ones, and those in each unit."""
    conditions = [f"{number} <> 0", f"{number} >= {LEAST_EPOCH_SECONDS}"]
    conditions += [f"{number} between {low:.0f} and {high - 1:.0f}" for low, high in TIME_UNITS]
    return ", ".join(f"count(*) filter ({condition})" for condition in conditions)


def _from_number(number: str, counts: Sequence[int]) -> tuple[str, bool]:
    """Tell the unit from the bulk of a column. Return its SQL, and whether it holds real dates."""
    total, n_large, *by_unit = counts
    for seconds, count in zip(TIME_UNITS.values(), by_unit, strict=True):
        if count and count >= _BULK_SHARE * total:
            return seconds.format(number), True
    return f"epoch_seconds({number})", n_large > total / 10
