"""Hide part of the log, so that the mix can be learned on candidates as a run meets them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from firstlight.tasks.core.dataset import Interactions, NewRule
from firstlight.tasks.models.blend.history_weights import Clock, per_user

MIN_ITEMS = 40
FOLD_ITEMS = 3000
_SHARES = 5
_EARLY_SHARE = 0.5
_WANTED_ITEMS = 10_000
# Beyond this a fold is costly, and one has likes enough.
_ONE_FOLD_ENTRIES = 2_000_000


@dataclass(frozen=True)
class ValidationFold:
    """Candidates, the log as it stood, and what users then did with them. All by known row.

    Attributes:
        history: All that the fold's signals may see.
        is_known: (n_known,) the items that a model of that time would have been fitted on.
        candidates: Ascending known rows.
        truth: The hidden interactions, by position in `candidates`.
        clock: Where the fold is a moment in the past, after which nothing may be used.
    """

    history: Interactions
    is_known: np.ndarray
    candidates: np.ndarray
    truth: Interactions
    clock: Clock | None = None

    @classmethod
    def of(
        cls,
        history: Interactions,
        is_known: np.ndarray,
        candidates: np.ndarray,
        hidden: Interactions,
        clock: Clock | None = None,
    ) -> Self:
        return cls(history, is_known, candidates, among(hidden, candidates), clock)

    @property
    def needs_own_factors(self) -> bool:
        """Tell whether factors, rules and groups from the whole log would give the truth away."""
        return self.clock is not None or bool(self.is_known[self.candidates].any())

    @cached_property
    def judged_users(self) -> np.ndarray:
        """Return the users with likes on both sides."""
        sides = (per_user(side, side.is_like) > 0 for side in (self.history, self.truth))
        return np.flatnonzero(np.logical_and(*sides))


def among(interactions: Interactions, rows: np.ndarray) -> Interactions:
    """Keep the interactions with these ascending rows, by position among them."""
    positions = np.full(interactions.n_items, -1, np.int32)
    positions[rows] = np.arange(len(rows))
    return interactions.renumbered(positions, len(rows))


def random_folds(
    history: Interactions, rule: NewRule | None = None
) -> Iterator[list[ValidationFold]]:
    """Hide random fifths of the items. Under a `rule` by which new items have users, keep some.

    Each fifth is one fold, but a lone one is cut in two, so that a part can be held out.
    """
    wanted = math.ceil(_WANTED_ITEMS / min(history.n_items / _SHARES, FOLD_ITEMS))
    count = min(wanted, _SHARES) if len(history.item_rows) < _ONE_FOLD_ENTRIES else 1
    for share in range(count):
        # Rows are in hash order.
        is_known = np.arange(history.n_items) % _SHARES != share
        is_seen = is_known[history.item_rows]
        if rule:
            is_seen |= _early_entries(history, rule)
        seen, hidden = history.where(is_seen), history.where(~is_seen)
        yield _folds(seen, is_known, np.flatnonzero(~is_known), hidden, 1 if count > 1 else 2)


def catalogue_folds(history: Interactions) -> list[ValidationFold]:
    """Hide a random fifth of every item's interactions, and a few items nearly or wholly."""
    is_known = np.arange(history.n_items) % _SHARES**2 != 0
    is_hidden = np.random.default_rng(1).random(len(history.item_rows)) < 1 / _SHARES
    is_seen = ~is_hidden & (is_known[history.item_rows] | _early_entries(history, NewRule()))
    is_known &= np.bincount(history.item_rows[is_seen], minlength=history.n_items) > 0
    seen, hidden = history.where(is_seen), history.where(is_hidden)
    return _folds(seen, is_known, np.arange(history.n_items), hidden, 2)


def _folds(
    seen: Interactions, is_known: np.ndarray, rows: np.ndarray, hidden: Interactions, count: int
) -> list[ValidationFold]:
    parts = np.array_split(rows[:FOLD_ITEMS], count)
    return [ValidationFold.of(seen, is_known, candidates, hidden) for candidates in parts]


def _early_entries(history: Interactions, rule: NewRule) -> np.ndarray:
    """Without times, draw the interactions that came first. A third of the items have none."""
    generator = np.random.default_rng(0)
    counts = np.bincount(history.item_rows, minlength=history.n_items)
    most = np.minimum(_EARLY_SHARE, (rule.users or np.inf) / counts.clip(1))
    shares = most * generator.uniform(-0.5, 1, history.n_items)
    return np.asarray(generator.random(len(history.item_rows)) < shares[history.item_rows])
