"""Tell what kind of attribute each column is, from its name and its known rows' cells."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from firstlight.tasks.core.dataset import Kind
from firstlight.tasks.core.errors import InputError
from firstlight.tasks.ingest.schema import cells as typed
from firstlight.tasks.ingest.schema.columns import ARROWS, ColumnSchema
from firstlight.tasks.ingest.schema.evidence import Evidence, Profile, Trial
from firstlight.tasks.ingest.schema.layout import Origin
from firstlight.tasks.ingest.schema.names import (
    CATEGORY,
    DATE,
    LIST,
    PATH,
    PROSE,
    ROW_NUMBER,
    TITLE,
    holds_codes,
    is_code,
    is_named,
)
from firstlight.tasks.ingest.schema.values import read_values
from firstlight.tasks.ingest.settings import SpellingSettings

# A column is of a kind if this share of its cells are. The others are reported.
_NEARLY_ALL = 0.9
# With fewer items, every column looks unique.
_ENOUGH_TO_TELL = 20
# A list whose values are longer than this on average holds sentences.
_LONGEST_LABEL_BYTES = 50

EMPTY = "no known item has a value"
MIXED = "it mixes numbers with words, or several units"


@dataclass(frozen=True)
class Verdict:
    """A column's schema, any remark that the user should hear, and any doubt that stops a run."""

    schema: ColumnSchema
    remark: str = ""
    doubt: InputError | None = None


class KindFinder:
    """Judges the columns of a table's known rows.

    Args:
        chosen: The kinds that are given, whose spelling is still to be found.
    """

    def __init__(
        self,
        known: Mapping[str, pa.Array],
        chosen: Mapping[str, Kind],
        origin: Origin,
        settings: SpellingSettings,
    ) -> None:
        self.known, self.chosen = known, chosen

        def may_be_date(name: str) -> bool:
            return chosen[name] == "date" if name in chosen else is_named(name, DATE)

        spelled = {
            name: cells
            for name, cells in known.items()
            if typed.is_text(cells) or (typed.is_numeric(cells) and may_be_date(name))
        }
        evidence = Evidence(spelled, origin, settings)
        self.profiles = evidence.profiles
        scalars = [
            name
            for name, profile in self.profiles.items()
            if chosen.get(name) in ("number", "date")
            or (profile.digit_share > 0.5 and profile.mean_words <= 6)
        ]
        self.numbers = evidence.as_numbers(scalars)
        self.dates = evidence.as_dates(
            [name for name in scalars if may_be_date(name) or not self._is_number(name)]
        )
        self.pieces = {separator: evidence.pieces(separator) for separator in "|;,"}

    def judge(self, name: str) -> Verdict:
        cells = self.known[name]
        if name in self.chosen:
            return self._as_kind(name, self.chosen[name])
        if is_named(name, ROW_NUMBER):
            return _left_out(name, "it has no name")
        if typed.is_list(cells):
            return self._kind_of_lists(name, cells)
        if not typed.is_text(cells):
            return self._kind_of_typed(name, cells)
        if not (profile := self.profiles.get(name)):
            return _left_out(name, EMPTY)
        if profile.link_share >= _NEARLY_ALL:
            return _left_out(name, "it holds links")
        if is_named(name, TITLE) or profile.markup_share > 0.3:
            return self._as_kind(name, "text")
        return (
            self._vector_kind(name, profile)
            or self._scalar_kind(name, profile)
            or self._list_kind(name, profile)
            or self._worded_kind(name, profile)
        )

    def _as_kind(self, name: str, kind: Kind) -> Verdict:
        """Find the spelling of a column whose kind is settled."""
        schema, profile = ColumnSchema(name, kind), self.profiles.get(name)
        trials: dict[Kind, dict[str, Trial]] = {"number": self.numbers, "date": self.dates}
        if trial := trials.get(kind, {}).get(name):
            return Verdict(trial.schema, doubt=trial.doubt)
        if kind == "vector":
            return Verdict(replace(schema, width=_usual_width(self.known[name])))
        if kind == "list" and profile:
            return self._as_list(name, profile, next(iter(profile.separators), None))
        return Verdict(schema)

    def _as_list(self, name: str, profile: Profile, separator: str | None) -> Verdict:
        schema = ColumnSchema(name, "list")
        if levels := _levels(name, profile):
            # A level's own name may hold a comma, unless commas are seen to part two paths.
            is_parted = separator != "," or profile.two_path_share or is_named(name, LIST)
            schema = replace(schema, levels=levels, separator="[|;]")
            separator = separator if is_parted else None
        return Verdict(replace(schema, separator=re.escape(separator)) if separator else schema)

    def _kind_of_typed(self, name: str, cells: pa.Array) -> Verdict:
        numbers = None if typed.is_temporal(cells) else typed.as_floats(cells)
        filled = cells.drop_null() if numbers is None else numbers[~np.isnan(numbers)]
        if not len(filled):
            return _left_out(name, EMPTY)
        if numbers is None:
            return self._as_kind(name, "date")
        if is_code(name):
            return _code_kind(name, pc.count_distinct(cells).as_py(), len(filled))
        if ((filled == 0) | (filled == 1)).all():
            return self._as_kind(name, "flag")
        is_date = name in self.dates and self.dates[name].is_plausible
        return self._as_kind(name, "date") if is_date else Verdict(ColumnSchema(name, "number"))

    def _kind_of_lists(self, name: str, cells: pa.Array) -> Verdict:
        sizes, values = pc.list_value_length(cells).drop_null().to_numpy(), cells.flatten()
        if not sizes.any():
            return _left_out(name, EMPTY)
        if typed.is_numeric(values) and not is_named(name, LIST):
            is_whole = pa.types.is_integer(values.type)
            if not is_whole or sizes[sizes > 0].min() == sizes.max() >= 8:
                return self._as_kind(name, "vector")
        if typed.is_text(values):
            firsts = pc.list_slice(cells, 0, 1).flatten()
            n_bytes = pc.mean(pc.binary_length(firsts)).as_py() or 0
            are_paths = pc.any(pc.match_substring_regex(firsts, ARROWS)).as_py()
            if is_named(name, PROSE) or (n_bytes > _LONGEST_LABEL_BYTES and not are_paths):
                return self._as_kind(name, "text")
        return self._as_kind(name, "list")

    def _vector_kind(self, name: str, profile: Profile) -> Verdict | None:
        if profile.vector_share < _NEARLY_ALL or is_named(name, LIST):
            return None
        # 1,200.50 also looks like two numbers.
        n_numbers = self.numbers[name].n_read if name in self.numbers else 0
        return self._as_kind(name, "vector") if n_numbers < profile.n_filled / 2 else None

    def _n_needed(self, name: str) -> float:
        """One stray cell, or a tenth, does not change the kind."""
        n_filled = self.profiles[name].n_filled
        return n_filled - max(n_filled * (1 - _NEARLY_ALL), n_filled > 2) - 1e-6

    def _is_number(self, name: str) -> bool:
        trial = self.numbers.get(name)
        return bool(trial and trial.is_plausible and trial.n_read >= self._n_needed(name))

    def _scalar_kind(self, name: str, profile: Profile) -> Verdict | None:
        if holds_codes(name) or (is_named(name, LIST) and profile.separators):
            return None
        if profile.flag_share > 1 - 1e-9:
            return self._as_kind(name, "flag")
        dates = self.dates.get(name)
        if dates and dates.is_plausible and dates.n_read >= self._n_needed(name):
            return self._as_kind(name, "date")
        if self._is_number(name):
            return self._as_kind(name, "number")
        n_numbers = self.numbers[name].n_read if name in self.numbers else 0
        is_mixed = n_numbers > profile.n_filled / 2 or (
            n_numbers and not self.numbers[name].is_plausible
        )
        if is_mixed and not self._list_separator(name, profile):
            return Verdict(ColumnSchema(name, "category"), MIXED)
        return None

    def _list_kind(self, name: str, profile: Profile) -> Verdict | None:
        if is_named(name, PROSE):
            return None
        if profile.bracket_share >= _NEARLY_ALL:
            return Verdict(ColumnSchema(name, "list"))
        if _levels(name, profile):
            return self._as_kind(name, "list")
        if is_named(name, LIST):
            is_loose_words = profile.mean_words >= 3 and profile.distinct_share > 0.5
            return self._as_kind(
                name, "text" if is_loose_words and not profile.separators else "list"
            )
        separator = self._list_separator(name, profile)
        return self._as_list(name, profile, separator) if separator else None

    def _worded_kind(self, name: str, profile: Profile) -> Verdict:
        """Tell wording, whose words matter, from labels, which matter whole."""
        if profile.mean_words >= 8:
            return self._as_kind(name, "text")
        if is_named(name, PROSE):
            # A few hundred "descriptions" shared by thousands of products are really categories.
            return self._as_kind(name, "text" if profile.distinct_share > 0.1 else "category")
        if is_code(name) or (profile.mean_words < 1.1 and profile.digit_share >= _NEARLY_ALL):
            return _code_kind(name, profile.n_distinct, profile.n_filled)
        is_worded = profile.mean_words >= (2 if profile.n_filled >= _ENOUGH_TO_TELL else 4)
        is_text = is_worded and profile.distinct_share > 0.7 and not is_named(name, CATEGORY)
        return self._as_kind(name, "text" if is_text else "category")

    def _list_separator(self, name: str, profile: Profile) -> str | None:
        """Find a separator whose pieces are short, and recur in other combinations."""
        for separator, share in profile.separators.items():
            pieces = self.pieces[separator][name]
            if share < (0.05 if separator == "," else 0.01):
                continue
            if pieces.mean_words > (2.5 if separator == "," else 4):
                continue
            if separator != ",":
                return separator
            # "Woolf, Virginia" is one author.
            is_inverted_name = is_named(name, CATEGORY) and min(pieces.pair_share, share) > 0.8
            if pieces.shared_share >= 0.5 and not is_inverted_name:
                return separator
        return None


def _levels(name: str, profile: Profile) -> str | None:
    """Return the pattern between the levels of a column of category paths."""
    if profile.arrow_share >= (0.01 if is_named(name, PATH, LIST, CATEGORY) else 0.5):
        return ARROWS
    if is_named(name, PATH) and profile.slash_share > 0.5:
        return "/|>|::"
    return r"\." if is_named(name, PATH) and profile.dotted_share > 0.5 else None


def _usual_width(cells: pa.Array) -> int:
    if not typed.is_list(cells):
        cells = typed.evaluate(typed.as_text(cells), "split_vector(cell)")
    sizes = pc.list_value_length(cells).drop_null().to_numpy()
    return int(np.bincount(sizes[sizes > 0], minlength=1).argmax())


def _code_kind(name: str, n_distinct: int, n_filled: int) -> Verdict:
    if n_filled >= _ENOUGH_TO_TELL and n_distinct > 0.98 * n_filled:
        return _left_out(name, "it holds a unique code for each item")
    return Verdict(ColumnSchema(name, "category"))


def _left_out(name: str, reason: str) -> Verdict:
    return Verdict(ColumnSchema(name, left_out=reason))


def read_dates(
    name: str, cells: pa.Array, origin: Origin, settings: SpellingSettings
) -> tuple[ColumnSchema, pa.Array]:
    """Read one column as epoch days, in the spelling that these cells show."""
    verdict = KindFinder({name: cells}, {name: "date"}, origin, settings).judge(name)
    if verdict.doubt:
        raise verdict.doubt
    return verdict.schema, read_values([verdict.schema], {name: cells})[name]
