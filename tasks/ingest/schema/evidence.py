"""Measure the known cells of all columns at once, and try them as numbers and as dates."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from firstlight.sql import literal, read_sql
from firstlight.tasks.core.errors import InputError
from firstlight.tasks.ingest.schema.cells import as_text, present, select, stacked
from firstlight.tasks.ingest.schema.columns import ARROWS, ColumnSchema
from firstlight.tasks.ingest.schema.conventions import MarkVotes, OrderVotes, seconds_sql
from firstlight.tasks.ingest.schema.layout import Origin
from firstlight.tasks.ingest.schema.values import MARKUP, read_values
from firstlight.tasks.ingest.settings import SpellingSettings

# A trial, before any cell is read.
_Guess = tuple[ColumnSchema, bool, InputError | None]


@dataclass(frozen=True)
class Profile:
    """A row of text_profile.sql. Shares are of the filled cells."""

    n_filled: int
    n_distinct: int
    mean_words: float
    flag_share: float
    digit_share: float
    bracket_share: float
    link_share: float
    vector_share: float
    markup_share: float
    bar_share: float
    semicolon_share: float
    comma_share: float
    arrow_share: float
    two_path_share: float
    slash_share: float
    dotted_share: float

    @property
    def distinct_share(self) -> float:
        return self.n_distinct / self.n_filled

    @property
    def separators(self) -> dict[str, float]:
        """The separators that occur, surest first, and the share of cells that have each."""
        shares = (self.bar_share, self.semicolon_share, self.comma_share)
        return {mark: share for mark, share in zip("|;,", shares, strict=True) if share}


@dataclass(frozen=True)
class Pieces:
    """A row of piece_profile.sql."""

    mean_words: float
    shared_share: float
    pair_share: float


@dataclass(frozen=True)
class Trial:
    """A column read as numbers, or as dates.

    Attributes:
        n_read: How many known cells gave a value.
        is_plausible: False for numbers in mixed units, or for times that are plain numbers.
        doubt: Why there are two readings. Raised only once the column is known to be of this kind.
    """

    schema: ColumnSchema
    n_read: int
    is_plausible: bool
    doubt: InputError | None


class Evidence:
    """The distinct spellings of some columns' known cells, and how often each occurs."""

    def __init__(
        self, known: Mapping[str, pa.Array], origin: Origin, settings: SpellingSettings
    ) -> None:
        self.known, self.origin, self.settings = known, origin, settings
        self.names = list(known)
        cells = present(stacked([as_text(cells) for cells in known.values()]))
        positions = np.repeat(np.arange(len(known)), [len(cells) for cells in known.values()])
        rows = pa.table({"position": positions, "cell": cells}).drop_null()
        counted = rows.group_by(["position", "cell"], use_threads=False).aggregate(
            [([], "count_all")]
        )
        self.spellings = counted.rename_columns({"count_all": "weight"})
        query = read_sql("ingest/text_profile", markup=literal(MARKUP), arrows=literal(ARROWS))
        self.profiles = {name: Profile(**row) for name, row in self._rows(query, known).items()}

    def pieces(self, separator: str) -> dict[str, Pieces]:
        names = [name for name, each in self.profiles.items() if separator in each.separators]
        query = read_sql("ingest/piece_profile", separator=literal(separator))
        return {name: Pieces(**row) for name, row in self._rows(query, names).items()}

    def as_numbers(self, names: Collection[str]) -> dict[str, Trial]:
        found = self._rows(read_sql("ingest/number_profile"), names)
        return self._tried([self._number_spelling(name, **row) for name, row in found.items()])

    def as_dates(self, names: Collection[str]) -> dict[str, Trial]:
        found = self._rows(read_sql("ingest/date_profile"), names)
        return self._tried([self._date_spelling(name, **row) for name, row in found.items()])

    def _rows(self, query: str, names: Collection[str]) -> dict[str, dict[str, Any]]:
        if not names:
            return {}
        wanted = set(names)
        is_wanted = np.array([name in wanted for name in self.names])
        cells = self.spellings.filter(is_wanted[self.spellings["position"].to_numpy()])
        return {self.names[row.pop("position")]: row for row in select(query, cells).to_pylist()}

    def _tried(self, guesses: list[_Guess]) -> dict[str, Trial]:
        values = read_values([schema for schema, *_ in guesses], self.known)
        return {
            schema.name: Trial(schema, pc.count(values[schema.name]).as_py(), is_plausible, doubt)
            for schema, is_plausible, doubt in guesses
        }

    def _number_spelling(
        self, name: str, usual_unit: str, n_other_units: int, **votes: Any
    ) -> _Guess:
        place, n_filled = self.origin.place(name), self.profiles[name].n_filled
        mark, doubt = MarkVotes(**votes).decide(place, self.origin.separator, self.settings)
        schema = ColumnSchema(name, "number", decimal_mark=mark, unit=usual_unit)
        return schema, n_other_units <= max(n_filled >= 10, n_filled // 100), doubt

    def _date_spelling(
        self, name: str, middle: float | None, are_numbers: bool, **votes: Any
    ) -> _Guess:
        order, doubt = OrderVotes(**votes).decide(self.origin.place(name), self.settings)
        usual = middle if middle and seconds_sql("cell", middle) else None
        schema = ColumnSchema(name, "date", date_order=order, usual_time=usual)
        return schema, bool(usual) or not are_numbers, doubt
