"""Replay past moments of the log: the candidates as they stood, and what users did next."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from firstlight.tasks.core.dataset import Interactions, NewRule
from firstlight.tasks.ingest.recurrences import interactions_before
from firstlight.tasks.models.blend.folds import FOLD_ITEMS, MIN_ITEMS, ValidationFold
from firstlight.tasks.models.blend.history_weights import Clock
from firstlight.tasks.models.trending import DAY

_NEVER = np.iinfo(np.int64).max
_WEEK = 7 * DAY
_HORIZONS_WHILE_NEW = 4
_SEASONS = ((0.8, 1.0), (0.6, 0.8))
# Below these, items do not really arrive during the log, and the few that seem to are oddities.
_MIN_LAUNCH_LIKE_SHARE = 0.02
_MIN_LAUNCHES = 8
_MAX_NIGHTS = 24
# A night costs time for each entry of the log, and for each candidate.
_REPLAYED_ENTRIES = 12_000_000
_REPLAYED_CANDIDATES = 15_000
_EARLIEST_SHARE = 0.2


@dataclass(frozen=True)
class Replay:
    """The known items' log, and their dates added, which are NaN where they have none."""

    history: Interactions
    added_times: np.ndarray

    def nights(self, rule: NewRule, horizon: int, *, whole_catalogue: bool) -> list[ValidationFold]:
        """Replay midnights a horizon apart, earliest first.

        The last lies so far back that all of its launches have since become known.
        """
        assert self.history.last_times is not None
        end = (int(self.history.last_times.max()) // DAY + 1) * DAY
        latest = end - horizon * (1 + math.ceil((rule.days or 0) * DAY / horizon))
        count = np.clip(_REPLAYED_ENTRIES // len(self._times), 2, _MAX_NIGHTS)
        nights: list[ValidationFold] = []
        for midnight in range(latest, self._time_at(_EARLIEST_SHARE), -horizon)[:count]:
            night = self.night(midnight, horizon, rule, whole_catalogue=whole_catalogue)
            if night.is_known.sum() < MIN_ITEMS:
                break
            nights += [night] * bool(len(night.judged_users))
            if sum(len(each.candidates) for each in nights) >= _REPLAYED_CANDIDATES:
                break
        return nights[::-1]

    def night(
        self, midnight: int, horizon: int, rule: NewRule, *, whole_catalogue: bool
    ) -> ValidationFold:
        """The candidates are the items that were new then, and those about to be launched."""
        past = interactions_before(self.history, midnight)
        users = np.bincount(past.item_rows, minlength=past.n_items)
        if rule.days is not None:
            is_new = self._launch_times >= midnight - rule.days * DAY
        else:
            is_new = users < (rule.users or 1)
        is_listed = (self._launch_times < midnight + horizon) & (is_new | whole_catalogue)
        candidates = np.flatnonzero(is_listed)
        if len(candidates) > FOLD_ITEMS:
            # The likeliest, and a sample of the rest. The choice must not know what came next.
            assert past.last_times is not None
            weights = np.exp2((past.last_times - midnight) / (_HORIZONS_WHILE_NEW * horizon))
            heat = np.bincount(past.item_rows, weights, past.n_items) + is_new
            heat[candidates[: FOLD_ITEMS // 3]] = np.inf
            candidates = np.sort(
                candidates[np.argsort(-heat[candidates], kind="stable")[:FOLD_ITEMS]]
            )
        clock = self._clock(midnight, horizon)
        return self._fold(past, clock, midnight + horizon, (users > 0) & ~is_new, candidates)

    def seasons(self, horizon: int) -> Iterator[ValidationFold]:
        """Hide the items first seen in each of the log's last two fifths, where there are such."""
        history, times = self.history, self._times
        firsts = history.first_seen(_NEVER)
        for shares in _SEASONS:
            start, end = map(self._time_at, shares)
            is_known, is_hidden = firsts < start, (firsts >= start) & (firsts <= end)
            liked_then = history.item_rows[history.is_like & (times >= start) & (times <= end)]
            if is_hidden[liked_then].sum() <= _MIN_LAUNCH_LIKE_SHARE * len(liked_then):
                return
            if is_known.sum() >= MIN_ITEMS and is_hidden.sum() >= _MIN_LAUNCHES:
                past, clock = interactions_before(history, start), self._clock(start, horizon)
                candidates = np.flatnonzero(is_hidden)[:FOLD_ITEMS]
                yield self._fold(past, clock, end + 1, is_known, candidates)

    def season_horizon(self) -> int:
        start, end = map(self._time_at, _SEASONS[0])
        return max((end - start) // _HORIZONS_WHILE_NEW, 1)

    @cached_property
    def _times(self) -> np.ndarray:
        assert self.history.first_times is not None
        return self.history.first_times

    @cached_property
    def _launch_times(self) -> np.ndarray:
        return launch_times(self.history, self.added_times, _NEVER)

    def _time_at(self, share: float) -> int:
        sample = self._times[:: len(self._times) // 1_000_000 + 1]
        return int(np.quantile(sample, share, method="higher"))

    def _clock(self, now: int, horizon: int) -> Clock:
        return Clock(now, horizon, self._launch_times.clip(max=now))

    def _fold(
        self,
        past: Interactions,
        clock: Clock,
        end: int,
        is_known: np.ndarray,
        candidates: np.ndarray,
    ) -> ValidationFold:
        hidden = self.history.where((self._times >= clock.now) & (self._times < end))
        return ValidationFold.of(past, is_known, candidates, hidden, clock)


def horizon_for(rule: NewRule) -> int:
    """Return how far a night's lists look ahead: about a quarter of the time that items stay new.

    Whole weeks, or else whole days, keep every replayed night on the same footing.

    >>> [horizon_for(NewRule("date_added", days)) / DAY for days in (30, 90, 10, 1)]
    [7.0, 21.0, 2.0, 0.25]
    """
    if not rule.days:
        return _WEEK
    seconds = int(rule.days * DAY / _HORIZONS_WHILE_NEW)
    return seconds // _WEEK * _WEEK or seconds // DAY * DAY or max(seconds, 1)


def launch_times(log: Interactions, added_times: np.ndarray, latest: int) -> np.ndarray:
    """Return each item's date added, or else its first interaction's time, but at most `latest`."""
    firsts = log.first_seen(latest)
    is_dated = ~np.isnan(added_times)
    firsts[is_dated] = added_times[is_dated].astype(np.int64).clip(max=latest)
    return firsts
