"""Decide which items are new."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from firstlight.tasks.core.dataset import NewRule
from firstlight.tasks.core.errors import InputError
from firstlight.tasks.ingest.matching import check_match
from firstlight.tasks.ingest.merging import count_users
from firstlight.tasks.ingest.records import Items, Log
from firstlight.tasks.ingest.schema import roles
from firstlight.tasks.ingest.schema.cells import is_filled, is_text, present
from firstlight.tasks.ingest.schema.columns import SECONDS_A_DAY, ColumnSchema
from firstlight.tasks.ingest.schema.kinds import read_dates
from firstlight.tasks.ingest.schema.table import TableSchema, as_seconds, unread_rows
from firstlight.tasks.ingest.schema.values import read_values
from firstlight.tasks.ingest.settings import SeparationSettings

# Long tables that stand in for a catalogue, such as tags, need not cover every item.
_MOST_UNTAGGED_SHARE = 0.9
# How far the latest date added may lie beyond nearly all the others, and still be today.
_LATE_DAYS = 90


@dataclass(frozen=True)
class Novelty:
    """Where each item stands.

    Attributes:
        catalogue_rows: For each of the log's items, its catalogue row, or -1 if it has none.
        user_counts: For each of the log's items, how many users it has.
        is_touched, is_new: (n_items,) booleans, by catalogue row.
        added: How the date added is read.
        sentence: The rule that applied, in words.
    """

    catalogue_rows: np.ndarray
    user_counts: np.ndarray
    is_touched: np.ndarray
    is_new: np.ndarray
    added: ColumnSchema | None
    now: int | None
    rule: NewRule
    sentence: str

    @property
    def is_known(self) -> np.ndarray:
        return np.asarray(self.is_touched & ~self.is_new)

    def for_log(self, by_catalogue_row: np.ndarray) -> np.ndarray:
        """Look row numbers up for the log's items, with -1 for those not in the catalogue."""
        return np.asarray(np.append(by_catalogue_row, -1)[self.catalogue_rows], np.int32)


@dataclass(frozen=True)
class _Facts:
    """What the rules go by, by catalogue row. A variant has its whole product's.

    Attributes:
        is_unheard_of: Whether no earlier run knew it. A rolling window forgets an item's sales.
        added_times: Epoch seconds, NaN for none.
    """

    products: np.ndarray
    user_counts: np.ndarray
    is_unheard_of: np.ndarray
    added_times: np.ndarray

    @property
    def is_untouched(self) -> np.ndarray:
        return np.asarray((self.user_counts == 0) & self.is_unheard_of)


def find_new_items(
    log: Log,
    items: Items,
    settings: SeparationSettings,
    known_before: pa.Array | None = None,
    schema: TableSchema | None = None,
) -> Novelty:
    """Apply the rule that the settings and the catalogue call for.

    Args:
        known_before: The ids that earlier runs knew.
        schema: A saved model's, which says how to read the date added.
    """
    ids, log_ids = items.rows.ids, log.items["item_id"].combine_chunks()
    rows = pc.index_in(log_ids, ids).fill_null(-1).to_numpy()
    user_counts = count_users(log)
    most_share = max(settings.max_unmatched_share, 0 if items.is_whole else _MOST_UNTAGGED_SHARE)
    check_match(log_ids, user_counts, ids, rows, items.origin.label, most_share)
    counts = np.zeros(len(ids), np.int64)
    counts[rows[rows >= 0]] = user_counts[rows >= 0]

    products = items.rows.product_codes()
    was_known = np.zeros(len(ids)) if known_before is None else pc.is_in(ids, known_before)
    added, added_times = _dates_added(items, counts > 0, settings, schema)
    facts = _Facts(
        products,
        np.bincount(products, counts)[products],
        np.bincount(products, np.asarray(was_known))[products] == 0,
        earliest_by_owner(added_times, products, len(ids))[products],
    )

    now = None if log.times is None else int(log.times.max())
    is_new, rule = facts.is_untouched, NewRule()
    sentence, fix = "An item is new if it has no interactions.", ""
    has_dates = added and not np.isnan(added_times).all()
    first_sale_days = settings.first_sale_days
    if first_sale_days is None and items.is_from_log and now is not None and not has_dates:
        # Only its first sale can tell a launch, and only in a log that began well before.
        is_recent, _ = _by_first_sale(log, rows, facts, settings.new_days)
        first_sale_days = settings.new_days if is_recent.mean() < 0.5 else None
    if items.was_new is not None:
        is_new, rule = items.was_new, items.new_rule
        sentence = "An item is new if it was on the replayed night, or was about to be launched."
    elif items.is_backtest:
        pass
    elif settings.new_until is not None:
        is_new = (facts.user_counts < settings.new_until) & facts.is_unheard_of
        rule = NewRule("users", users=settings.new_until)
        sentence = f"An item is new until {settings.new_until:,} users have interacted with it."
        fix = "Lower --new-until."
    elif first_sale_days is not None:
        is_new, since = _by_first_sale(log, rows, facts, first_sale_days)
        rule = NewRule("first_sale", days=first_sale_days)
        sentence = f"An item is new if it was first sold on {_day(since)} or later."
        fix = "Lower --first-sale-days, or give a longer log."
    elif added and has_dates:
        is_new, since = _by_date_added(facts, now, settings.new_days)
        rule = NewRule("date_added", days=settings.new_days)
        sentence = f"An item is new if its {added.name!r} is {_day(since)} or later."
        fix = "Lower --new-days, or go by interactions alone with --added-column none."

    novelty = Novelty(rows, user_counts, counts > 0, is_new, added, now, rule, sentence)
    if not novelty.is_known.any():
        raise InputError(
            f"{items.origin.label}: every item with interactions is new, which leaves nothing to "
            f"learn from. {sentence} {fix}",
            tries=[{"added_column": roles.NO_COLUMN}] if rule.by == "date_added" else [],
        )
    return novelty


def _by_first_sale(
    log: Log, rows: np.ndarray, facts: _Facts, days: float
) -> tuple[np.ndarray, int]:
    if log.times is None:
        raise InputError(
            "--first-sale-days needs a log with times. Name them with --time-column, "
            "or go by the number of users with --new-until."
        )
    firsts = np.full(len(rows), np.iinfo(np.int64).max)
    np.minimum.at(firsts, log.item_codes, log.times)
    owners = facts.products[rows[rows >= 0]]
    firsts = earliest_by_owner(firsts[rows >= 0], owners, len(facts.products))[facts.products]
    since = days_before(log.times.max(), days)
    # What never sold is a launch only if its date added says so.
    starts = np.where(facts.user_counts > 0, firsts, facts.added_times)
    return (starts >= since) & facts.is_unheard_of, since


def _by_date_added(facts: _Facts, now: int | None, days: float) -> tuple[np.ndarray, int]:
    added, is_touched = facts.added_times, facts.user_counts > 0
    since = days_before(_latest_date(added, is_touched) if now is None else now, days)
    is_new = np.where(np.isnan(added), facts.is_untouched, added >= since)
    if now is None and is_new[is_touched].mean() > 0.5:
        # One import dated most of the stock, so its date does not tell when the log ends.
        is_new &= ~is_touched
    return is_new, since


def _latest_date(added: np.ndarray, is_touched: np.ndarray) -> float:
    """Stand in for the end of a log without times. New rows and stray dates do not move it."""
    dates = added[is_touched & ~np.isnan(added)]
    if not len(dates):
        return float(np.nanmin(added))
    bulk = np.quantile(dates, 0.99, method="lower")
    return float(dates[dates <= bulk + _LATE_DAYS * SECONDS_A_DAY].max())


def days_before(time: float, days: float) -> int:
    # From the start of a day, since a date added often has no time.
    return int((time - days * SECONDS_A_DAY) // SECONDS_A_DAY) * SECONDS_A_DAY


def _day(time: int) -> np.datetime64:
    return np.datetime64(time // SECONDS_A_DAY, "D")


def earliest_by_owner(times: np.ndarray, owners: np.ndarray, n_owners: int) -> np.ndarray:
    earliest = np.full(n_owners, np.nan)
    np.fmin.at(earliest, owners, times.astype(np.float64))
    return earliest


def _dates_added(
    items: Items, is_touched: np.ndarray, settings: SeparationSettings, schema: TableSchema | None
) -> tuple[ColumnSchema | None, np.ndarray]:
    """Return how the date added is read, and its epoch seconds with NaN for none."""
    table, origin = items.rows.cells, items.origin
    names = table.column_names[1:]
    name = roles.find_role(
        roles.ADDED, names, settings.added_column, "--added-column", origin.label
    )
    if name is None:
        return None, np.full(table.num_rows, np.nan)
    cells = table[name].combine_chunks()
    if schema and schema.added_column == name:
        column = next(each for each in schema.columns if each.name == name)
    else:
        # Which items are known is not yet settled, so those with interactions show the spelling.
        is_dated = is_touched & is_filled(present(cells) if is_text(cells) else cells)
        column = read_dates(
            name, cells.filter(is_dated) if is_dated.any() else cells, origin, settings
        )[0]
    days = read_values([column], {name: cells})[name]
    for row in unread_rows(cells, days)[:1]:
        raise InputError(
            f"{origin.place(name)}: {str(cells[row].as_py())[:60]!r} of item "
            f"{table['item_id'][row].as_py()!r} is not a date. Write it as 2024-01-31, "
            "or go by interactions alone with --added-column none.",
            tries=[{"added_column": roles.NO_COLUMN}],
        )
    return column, as_seconds(days)
