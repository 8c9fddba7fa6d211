"""Tell from the bulk of a column how it writes numbers and dates. No single cell decides."""

from dataclasses import dataclass

from firstlight.tasks.core.errors import InputError
from firstlight.tasks.ingest.settings import DateOrder, DecimalMark, SpellingSettings

# The ranges in which numbers are dates of some kind, and the SQL that makes seconds of those.
_COMPACT = "epoch(try_strptime(try_cast({{}} as bigint)::varchar, '{}'))"
TIME_UNITS = {
    (18e6, 22e6): _COMPACT.format("%Y%m%d"),
    (18e12, 22e12): _COMPACT.format("%Y%m%d%H%M%S"),
    (10_000, 80_000): "round((nullif({}, 0) - 25569) * 86400)",  # A spreadsheet's days.
    (2_400_000, 2_500_000): "round((nullif({}, 0) - 2440587.5) * 86400)",  # Julian days.
}
LEAST_EPOCH_SECONDS = 1e8


@dataclass(frozen=True)
class MarkVotes:
    """How many cells show each decimal mark, and how many, such as 1,234, could have either."""

    n_points: int
    n_commas: int
    n_ambiguous: int
    ambiguous_point: str | None
    ambiguous_comma: str | None

    def decide(
        self, place: str, separator: str | None, settings: SpellingSettings
    ) -> tuple[DecimalMark, InputError | None]:
        """Return the likelier mark, and the error to raise if it is not sure."""
        mark = settings.decimal_mark or ("comma" if self.n_commas > self.n_points else "point")
        n_strays = max(self.n_ambiguous >= 3, self.n_ambiguous / 20)
        if settings.decimal_mark or max(self.n_points, self.n_commas) > n_strays:
            return mark, None
        # Semicolons are the mark of a locale with decimal commas, and commas of one without.
        is_unusual = mark == "comma" or separator == ";"
        example = self.ambiguous_comma if is_unusual or separator not in (",", None) else None
        example = example or (self.ambiguous_point if is_unusual else None)
        if not example:
            return mark, None
        return mark, InputError(
            f"{place}: in {example!r} the mark could set off decimals or thousands. "
            "Say which is the decimal mark with --decimal-mark point or --decimal-mark comma.",
            tries=[{"decimal_mark": "point"}, {"decimal_mark": "comma"}],
        )


@dataclass(frozen=True)
class OrderVotes:
    """How many dates show the day or the month first, of those in which the two differ."""

    n_day_first: int
    n_month_first: int
    n_ordered: int
    example: str | None

    def decide(
        self, place: str, settings: SpellingSettings
    ) -> tuple[DateOrder | None, InputError | None]:
        """Return the likelier order, if any date has one, and the error if it is not sure."""
        if settings.date_order or not self.example:
            return settings.date_order, None
        order: DateOrder = "day-first" if self.n_day_first > self.n_month_first else "month-first"
        fewer, more = sorted((self.n_day_first, self.n_month_first))
        # Most days of a month show the order, so a lone one among many dates is a stray.
        if more > 10 * fewer and (more > 1 or self.n_ordered < 20):
            return order, None
        return order, InputError(
            f"{place}: dates such as {self.example!r} could have the day or the month first. "
            "Say which with --date-order day-first or --date-order month-first.",
            tries=[{"date_order": "day-first"}, {"date_order": "month-first"}],
        )


def seconds_sql(number: str, usual: float) -> str | None:
    """Return SQL for epoch seconds, given a usual value of `number`. None if that is no time."""
    for (low, high), seconds in TIME_UNITS.items():
        if low <= usual < high:
            return seconds.format(number)
    return f"epoch_seconds({number})" if abs(usual) >= LEAST_EPOCH_SECONDS else None
