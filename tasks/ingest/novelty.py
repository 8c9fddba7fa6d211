"""Decide which items are new."""

from dataclasses import dataclass

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from firstlight.tasks.core.dataset import NewRule
from firstlight.tasks.core.errors import InputError
from firstlight.tasks.ingest.merging import count_users
from firstlight.tasks.ingest.records import Items, Log
from firstlight.tasks.ingest.schema import roles
from firstlight.tasks.ingest.schema.columns import SECONDS_A_DAY, staged_column
from firstlight.tasks.ingest.schema.spellings import as_times
from firstlight.tasks.ingest.settings import SeparationSettings


@dataclass(frozen=True)
class Novelty:
    """Where each item stands.

    Attributes:
        catalogue_rows: For each of the log's items, its catalogue row, or -1 if it has none.
        user_counts: For each of the log's items, how many users it has.
        is_touched, is_new: (n_items,) booleans, by catalogue row.
        added_column, added_times: The date added, as in `Catalogue`.
        sentence: The rule that applied, in words.
    """

    catalogue_rows: np.ndarray
    user_counts: np.ndarray
    is_touched: np.ndarray
    is_new: np.ndarray
    added_column: str | None
    added_times: np.ndarray
    now: int | None
    rule: NewRule
    sentence: str

    @property
    def is_known(self) -> np.ndarray:
        return np.asarray(self.is_touched & ~self.is_new)

    def for_log(self, by_catalogue_row: np.ndarray) -> np.ndarray:
        """Look row numbers up for the log's items, with -1 for those not in the catalogue."""
        return np.asarray(np.append(by_catalogue_row, -1)[self.catalogue_rows], np.int32)


def find_new_items(
    db: duckdb.DuckDBPyConnection,
    log: Log,
    items: Items,
    settings: SeparationSettings,
    known_before: pa.Array | None = None,
) -> Novelty:
    ids = items.cells["item_id"]
    rows = pc.index_in(log.items["item_id"], ids.combine_chunks()).fill_null(-1).to_numpy()
    user_counts = count_users(log)
    counts = np.zeros(len(ids), np.int64)
    counts[rows[rows >= 0]] = user_counts[rows >= 0]
    if not counts.any():
        raise InputError(
            f"The log and {items.label} have no item id in common. The log has "
            f"{roles.listed(log.items['item_id'][:3].to_pylist())}, and the catalogue has "
            f"{roles.listed(ids[:3].to_pylist())}. Export the ids alike, or choose the columns "
            "with --item-column and --id-column."
        )

    column, added = _dates_added(db, items, settings) or (None, np.full(len(ids), np.nan))
    now = None if log.times is None else int(log.times.max())
    # A log that is a rolling window forgets an item's sales, but that does not make it a launch.
    is_unheard_of = np.ones(len(ids), bool)
    if known_before is not None:
        is_unheard_of = ~pc.is_in(ids, known_before).to_numpy()
    is_new, rule = (counts == 0) & is_unheard_of, NewRule()
    sentence, fix = "An item is new if it has no interactions.", ""
    is_backtest = items.leaking is not None
    if settings.new_until is not None and not is_backtest:
        is_new = (counts < settings.new_until) & is_unheard_of
        rule = NewRule("users", users=settings.new_until)
        sentence = f"An item is new until {settings.new_until:,} users have interacted with it."
        fix = "Lower --new-until."
    elif column and not is_backtest:
        latest = np.nanmax(added) if now is None else now
        # From the start of a day, since a date added often has no time.
        since = int((latest - settings.new_days * SECONDS_A_DAY) // SECONDS_A_DAY)
        is_new = np.where(np.isnan(added), is_new, added >= since * SECONDS_A_DAY)
        rule = NewRule("date_added", days=settings.new_days)
        sentence = f"An item is new if its {column!r} is {np.datetime64(since, 'D')} or later."
        fix = "Lower --new-days, or go by interactions alone with --added-column none."

    novelty = Novelty(rows, user_counts, counts > 0, is_new, column, added, now, rule, sentence)
    if not novelty.is_known.any():
        raise InputError(
            f"{items.label}: every item with interactions is new, which leaves nothing to learn "
            f"from. {sentence} {fix}"
        )
    return novelty


def _dates_added(
    db: duckdb.DuckDBPyConnection, items: Items, settings: SeparationSettings
) -> tuple[str, np.ndarray] | None:
    """Return the column's name, and its epoch seconds with NaN for none."""
    names = items.cells.column_names[1:]
    name = roles.find_role(roles.ADDED, names, settings.added_column, "--added-column", items.label)
    if name is None:
        return None
    column = staged_column(db, items, name, np.zeros(items.cells.num_rows, bool))
    reading = as_times(column, settings)
    found = db.sql(
        f"select real_time({reading.certain()})::double as seconds, "
        f"(seconds is null or not {reading.is_plausible}) and not is_missing({column.text}) "
        "from cells"
    ).to_arrow_table()
    for row in np.flatnonzero(found[1].to_numpy())[:1]:
        raise InputError(
            f"{column.place}: {str(items.cells[name][row].as_py())[:60]!r} of item "
            f"{items.cells['item_id'][row].as_py()!r} is not a date. Write it as 2024-01-31, "
            "or go by interactions alone with --added-column none."
        )
    added = found[0].to_numpy()
    return None if np.isnan(added).all() else (name, added)
