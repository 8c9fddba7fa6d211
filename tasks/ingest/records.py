"""The inputs as they were read, before known items are told from new ones."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pyarrow as pa

from firstlight.tasks.core.dataset import NewRule
from firstlight.tasks.ingest.schema.layout import Layout, Origin, Rows

_EVENT_FIELDS = ("item_codes", "ratings", "counts", "times", "amounts")


@dataclass(frozen=True)
class Log:
    """Every event as it was read, sorted by user, item and time. Repeats are not yet merged.

    Attributes:
        users: `user_id` and its seeded hash `key`, by user row.
        items: `item_id`, for each item that the log names, in the order of their hashes.
        indptr: (n_users + 1,) int64; user u owns the events indptr[u]:indptr[u + 1].
        item_codes: (n_events,) int32 positions in `items`.
        ratings: (n_events,) float32, NaN where an event has none.
        counts: (n_events,) float32; the count times the event type's weight. Beside ratings,
            they only tell which unrated pairs are no likes.
        times: (n_events,) int64 epoch seconds.
        amounts: (n_events,) float32 money: negative for a refund, 0 for a cancelled order or an
            event that is no sale, and NaN where a sale has none.
    """

    users: pa.Table
    items: pa.Table
    indptr: np.ndarray
    item_codes: np.ndarray
    ratings: np.ndarray | None = None
    counts: np.ndarray | None = None
    times: np.ndarray | None = None
    amounts: np.ndarray | None = None

    def where(self, keep: np.ndarray) -> Self:
        """Keep these events, and the users who still have some."""
        if keep.all():
            return self
        sizes = np.add.reduceat(keep, self.indptr[:-1], dtype=np.int64)
        columns = {name: getattr(self, name) for name in _EVENT_FIELDS}
        return replace(
            self,
            users=self.users.filter(sizes > 0),
            indptr=np.concatenate([[0], np.cumsum(sizes[sizes > 0])]),
            **{name: column[keep] for name, column in columns.items() if column is not None},
        )


@dataclass(frozen=True)
class Items:
    """The catalogue as it was read, by catalogue row. Its columns have no kinds yet.

    Attributes:
        is_whole: False where long tables stand in for it.
        is_from_log: Whether it was made of the log's own columns, so that every item has sold.
        leaking: In a backtest, the columns that the whole log showed to leak, and why.
        was_new: On a replayed night, (n_items,) booleans: what `new_rule` made new then.
    """

    rows: Rows
    layout: Layout
    origin: Origin
    is_whole: bool = True
    is_from_log: bool = False
    leaking: dict[str, str] | None = None
    was_new: np.ndarray | None = None
    new_rule: NewRule = field(default_factory=NewRule)

    @property
    def is_backtest(self) -> bool:
        """In a backtest that hides items, only those without interactions are new."""
        return self.leaking is not None
