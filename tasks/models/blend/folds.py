"""Choose known items to hide, as if they were new."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np

from firstlight.tasks.core.dataset import Interactions

MIN_ITEMS = 40
_SHARES = 5
_FOLD_ITEMS = 3000
_WANTED_ITEMS = 10_000
# Beyond this a fold is costly, and one has likes enough.
_ONE_FOLD_ENTRIES = 2_000_000
_TIME_WINDOWS = ((0.8, 1.0), (0.6, 0.8))
# Below these, items do not really arrive during the log, and the few that seem to are oddities.
_MIN_LAUNCH_LIKE_SHARE = 0.02
_MIN_LAUNCH_USERS = 200


@dataclass(frozen=True)
class Fold:
    """One division of the known items into visible and hidden ones.

    Attributes:
        history: What the fold may learn from, by known row.
        hidden: The ascending known rows to rank.
        truth: The interactions with them, by position in `hidden`.
    """

    history: Interactions
    is_visible: np.ndarray
    hidden: np.ndarray
    truth: Interactions

    def judged_users(self) -> np.ndarray:
        """Return the users with likes on both sides."""
        sides = (np.diff(side.likes().indptr) > 0 for side in (self.history, self.truth))
        return np.flatnonzero(np.logical_and(*sides))


def choose_folds(history: Interactions) -> tuple[str, Iterator[Fold]]:
    """Hide the latest launches if the log has enough of them, and otherwise random fifths."""
    if history.first_times is not None and history.n_items >= MIN_ITEMS:
        launches = list(_by_time(history, history.first_times))
        if sum(len(fold.judged_users()) for fold in launches) >= _MIN_LAUNCH_USERS:
            # A few hits dominate any season's launches. One random fifth steadies the weights.
            return "mostly by time", chain(launches, islice(_at_random(history), 1))
    return "at random", _at_random(history)


def _at_random(history: Interactions) -> Iterator[Fold]:
    if history.n_items < MIN_ITEMS:
        return
    wanted = math.ceil(_WANTED_ITEMS / min(history.n_items / _SHARES, _FOLD_ITEMS))
    for share in range(min(wanted, _SHARES) if len(history.item_rows) < _ONE_FOLD_ENTRIES else 1):
        # Rows are in hash order.
        is_visible = np.arange(history.n_items) % _SHARES != share
        seen = history.where(is_visible[history.item_rows])
        yield _fold(seen, is_visible, history, ~is_visible)


def _by_time(history: Interactions, times: np.ndarray) -> Iterator[Fold]:
    launches = np.full(history.n_items, np.iinfo(np.int64).max)
    np.minimum.at(launches, history.item_rows, times)
    sample = times[:: len(times) // 1_000_000 + 1]
    for window in _TIME_WINDOWS:
        start, end = np.quantile(sample, window, method="higher")
        is_visible, is_hidden = launches < start, (launches >= start) & (launches <= end)
        liked_then = history.item_rows[history.is_like & (times >= start) & (times <= end)]
        is_launch_like = is_hidden[liked_then]
        if is_launch_like.sum() <= _MIN_LAUNCH_LIKE_SHARE * len(liked_then):
            return
        if is_visible.sum() >= MIN_ITEMS and is_hidden.sum() >= MIN_ITEMS // _SHARES:
            yield _fold(_before(history, start), is_visible, history.where(times <= end), is_hidden)


def _before(history: Interactions, cut: int) -> Interactions:
    """Cut the log. A pair that was repeated across the cut keeps a share of its repeats."""
    assert history.first_times is not None
    seen = history.where(history.first_times < cut)
    assert seen.first_times is not None and seen.last_times is not None
    share = ((cut - seen.first_times) / (seen.last_times - seen.first_times).clip(1)).clip(max=1)
    last_times = np.where(seen.last_times < cut, seen.last_times, (seen.first_times + cut) // 2)
    counts = None if seen.counts is None else np.ceil(seen.counts * share, dtype=np.float32)
    return replace(seen, last_times=last_times, counts=counts)


def _fold(
    seen: Interactions, is_visible: np.ndarray, later: Interactions, is_hidden: np.ndarray
) -> Fold:
    hidden = np.flatnonzero(is_hidden)[:_FOLD_ITEMS]
    positions = np.full(later.n_items, -1, np.int32)
    positions[hidden] = np.arange(len(hidden))
    truth = later.where((positions >= 0)[later.item_rows])
    truth = replace(truth, n_items=len(hidden), item_rows=positions[truth.item_rows])
    return Fold(seen, is_visible, hidden, truth)
