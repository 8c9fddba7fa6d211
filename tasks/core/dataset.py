"""The interactions and the catalogue, as every stage after ingestion sees them.

Users and items are laid out by a seeded hash of their id, so a stable sort breaks ties fairly.
A *known row* is a position among the known items, and a *catalogue row* among all items. New
items shift catalogue rows, never known rows.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

Kind = Literal["category", "list", "flag", "number", "date", "text", "vector"]

_PAIR_FIELDS = ("item_rows", "is_like", "ratings", "counts", "first_times", "last_times")


@dataclass(frozen=True)
class RatingScale:
    """How to read ratings.

    Attributes:
        lowest: The lowest that a known item was given. If negative, the scale is a signed one.
        unrated: A number that the log writes for "used, but not rated".
    """

    lowest: float
    highest: float
    like_from: float
    unrated: float | None = None

    def excludes(self, ratings: np.ndarray) -> np.ndarray:
        """Mark the ratings that lie off the scale."""
        is_off = (ratings > self.highest) | (ratings < (-self.highest if self.lowest < 0 else 0))
        return is_off if self.unrated is None else is_off & (ratings != self.unrated)


@dataclass(frozen=True)
class Events:
    """Events that are not merged, sorted by user, item and time. Laid out as `Interactions` are."""

    indptr: np.ndarray
    item_rows: np.ndarray
    times: np.ndarray
    ratings: np.ndarray | None
    counts: np.ndarray | None


@dataclass(frozen=True)
class Interactions:
    """One entry for each (user, item) pair, in CSR order, with repeats merged.

    Attributes:
        user_keys: (n_users,) uint64 seeded hashes of the ids, ascending.
        indptr: (n_users + 1,) int64; user u owns the entries indptr[u]:indptr[u + 1].
        item_rows: (n_pairs,) int32, ascending within a user.
        is_like: (n_pairs,) booleans.
        ratings: (n_pairs,) float32, NaN where a pair has none; None if the log has none.
        counts: (n_pairs,) float32 summed counts or event weights; None for a log of ratings,
            and where every pair counts one.
        first_times, last_times: (n_pairs,) int64 epoch seconds; None if the log has none.
        repeats: For replaying the past, the events of the pairs that recur at different times.
            Only the known items' whole history has them.
    """

    n_items: int
    user_keys: np.ndarray
    indptr: np.ndarray
    item_rows: np.ndarray
    is_like: np.ndarray
    ratings: np.ndarray | None = None
    counts: np.ndarray | None = None
    first_times: np.ndarray | None = None
    last_times: np.ndarray | None = None
    scale: RatingScale | None = None
    repeats: Events | None = None

    @property
    def n_users(self) -> int:
        return len(self.user_keys)

    def user_rows(self) -> np.ndarray:
        """Return each entry's user."""
        return np.repeat(np.arange(self.n_users, dtype=np.int32), np.diff(self.indptr))

    def first_seen(self, latest: int) -> np.ndarray:
        """Return the time of each item's first interaction, but at most `latest`."""
        firsts = np.full(self.n_items, latest)
        if self.first_times is not None:
            np.minimum.at(firsts, self.item_rows, self.first_times)
        return firsts

    def matrix(self, values: np.ndarray) -> sp.csr_array:
        """Lay one value for each entry out as (n_users, n_items) float32. Zeros stay stored."""
        indptr = self.indptr.astype(np.int32)  # or SciPy would copy item_rows to 64 bits
        parts = (values.astype(np.float32, copy=False), self.item_rows, indptr)
        return sp.csr_array(parts, shape=(self.n_users, self.n_items))

    def likes(self) -> sp.csr_array:
        """Return (n_users, n_items) with a one for each like, and nothing else stored."""
        indptr = self._indptr_of(self.is_like).astype(np.int32)
        parts = (np.ones(indptr[-1], np.float32), self.item_rows[self.is_like], indptr)
        return sp.csr_array(parts, shape=(self.n_users, self.n_items))

    def of_users(self, users: slice | np.ndarray) -> Self:
        """Keep these users, in the order given. A slice copies nothing."""
        starts, ends = self.indptr[:-1][users], self.indptr[1:][users]
        indptr = np.concatenate([[0], np.cumsum(ends - starts)])
        entries: slice | np.ndarray
        if isinstance(users, slice) and len(starts):
            entries = slice(starts[0], ends[-1])
        else:
            entries = np.repeat(starts - indptr[:-1], ends - starts) + np.arange(indptr[-1])
        return replace(self._with(entries, indptr), user_keys=self.user_keys[users])

    def of_nobody(self, n_users: int) -> Self:
        """Return the empty histories of so many users, about whom nothing is known."""
        nothing = self._with(slice(0, 0), np.zeros(n_users + 1, np.int64))
        return replace(nothing, user_keys=np.zeros(n_users, np.uint64))

    def where(self, keep: np.ndarray) -> Self:
        """Keep the entries that the booleans mark. Users and items keep their rows."""
        return self._with(keep, self._indptr_of(keep))

    def renumbered(self, rows: np.ndarray, n_items: int) -> Self:
        """Call item i by rows[i], and drop it if that is -1. The rows must keep their order."""
        item_rows = rows.astype(np.int32, copy=False)[self.item_rows]
        renamed = replace(self, n_items=n_items, item_rows=item_rows, repeats=None)
        return renamed if item_rows.min(initial=0) >= 0 else renamed.where(item_rows >= 0)

    def joined(self, other: Self) -> Self:
        """Add the same users' interactions with other items."""
        if not len(other.item_rows):
            return self
        places = np.searchsorted(self._cells(), other._cells()) + np.arange(len(other.item_rows))
        is_own = np.ones(len(self.item_rows) + len(places), bool)
        is_own[places] = False

        def join(name: str) -> np.ndarray | None:
            own, others = getattr(self, name), getattr(other, name)
            if own is None and others is None:
                return None
            column = np.empty(len(is_own), (others if own is None else own).dtype)
            # Only counts can be missing on one side, where every pair counts one.
            column[is_own], column[places] = (1 if part is None else part for part in (own, others))
            return column

        columns: dict[str, Any] = {name: join(name) for name in _PAIR_FIELDS}
        return replace(self, indptr=self.indptr + other.indptr, repeats=None, **columns)

    def _cells(self) -> np.ndarray:
        starts = np.arange(self.n_users, dtype=np.int64) * self.n_items
        cells = np.repeat(starts, np.diff(self.indptr))
        cells += self.item_rows
        return cells

    def _indptr_of(self, keep: np.ndarray) -> np.ndarray:
        kept_before = np.zeros(len(keep) + 1, np.int32)
        np.cumsum(keep, out=kept_before[1:])
        return np.asarray(kept_before[self.indptr], np.int64)

    def _with(self, entries: slice | np.ndarray, indptr: np.ndarray) -> Self:
        columns = {name: getattr(self, name) for name in _PAIR_FIELDS}
        kept = {name: column[entries] for name, column in columns.items() if column is not None}
        return replace(self, indptr=indptr, repeats=None, **kept)


@dataclass(frozen=True)
class Attributes:
    """The catalogue columns that models may use, one row for each item.

    Attributes:
        table: Holds `item_id`, then a column for each key of `kinds`; null is missing. A
            category or text is a string, a list is sorted distinct strings, a flag a boolean, a
            number a double, a date a double of epoch days, and a vector a list of floats.
        unlearned_texts: Further columns of `table`: wording, by their names, that no known item
            has. Only a pretrained encoder can make anything of it.
    """

    table: pa.Table
    kinds: dict[str, Kind]
    unlearned_texts: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class NewRule:
    """What makes an item new.

    Attributes:
        days: How long it stays new after its date added or its first sale.
        users: It stays new until this many users have interacted with it.
    """

    by: Literal["untouched", "date_added", "first_sale", "users"] = "untouched"
    days: float | None = None
    users: int | None = None


@dataclass(frozen=True)
class Catalogue:
    """Every item, by catalogue row. An item that never sold can be neither known nor new.

    Attributes:
        items: `item_id`, and `title` for display, which falls back on the id. Where the
            catalogue has variants, also `product_id`, which is null for an item that stands alone.
        is_new: (n_items,) booleans.
        known_rows: (n_items,) int32, -1 for an item that is not known; ascending otherwise.
        early: Interactions with new items, by catalogue row, for the same users as the history.
        added_times: (n_items,) float64 epoch seconds of the date added, NaN for none.
        now: The log's last time in epoch seconds, outliers aside. None if it has no times.
    """

    items: pa.Table
    is_new: np.ndarray
    known_rows: np.ndarray
    early: Interactions
    added_times: np.ndarray
    now: int | None = None
    new_rule: NewRule = NewRule()

    @property
    def products(self) -> np.ndarray | None:
        """(n_items,) int32, equal for the variants of a product. None if there are no variants."""
        if "product_id" not in self.items.column_names:
            return None
        codes = codes_of_equal(self.items["product_id"])
        return codes if (codes != np.arange(len(codes))).any() else None

    def rows_of_known(self) -> np.ndarray:
        """Return each known row's catalogue row."""
        return np.flatnonzero(self.known_rows >= 0)


@dataclass(frozen=True)
class Dataset:
    """The interactions and the items, with the ids behind their rows.

    Attributes:
        users: `user_id`, by user row.
        history: The interactions with known items, by known row. Models learn from these alone.
    """

    users: pa.Table
    history: Interactions
    catalogue: Catalogue

    def of_users(self, users: slice) -> "Dataset":
        catalogue = replace(self.catalogue, early=self.catalogue.early.of_users(users))
        return Dataset(self.users[users], self.history.of_users(users), catalogue)

    @cached_property
    def interactions(self) -> Interactions:
        """The interactions with known and new items together, by catalogue row."""
        catalogue = self.catalogue
        known = self.history.renumbered(catalogue.rows_of_known(), len(catalogue.is_new))
        return known.joined(catalogue.early)


def rows_among(items: pa.Table, others: pa.Table) -> np.ndarray:
    """Return the int32 row in `others` of each `item_id` of `items`, or -1.

    >>> rows_among(pa.table({"item_id": ["b", "z"]}), pa.table({"item_id": ["a", "b"]})).tolist()
    [1, -1]
    """
    rows = pc.index_in(items["item_id"], others["item_id"].combine_chunks())
    return np.array(rows.fill_null(-1), np.int32)


def codes_of_equal(keys: pa.ChunkedArray) -> np.ndarray:
    """Number each row by the first that has its key. A row without one keeps its own number."""
    first_equal = pc.index_in(keys, value_set=keys, skip_nulls=True)
    return np.asarray(pc.coalesce(first_equal, np.arange(len(keys), dtype=np.int32)).to_numpy())
