"""Replay past nights of a log: the inputs as a run would have met them, and what users did next."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from firstlight.tasks.core.dataset import Interactions, NewRule
from firstlight.tasks.ingest.holdout import Fold, truth_of
from firstlight.tasks.ingest.merging import merge_events, opens_pair
from firstlight.tasks.ingest.novelty import days_before, earliest_by_owner
from firstlight.tasks.ingest.records import Items, Log
from firstlight.tasks.ingest.scales import fit_scale
from firstlight.tasks.ingest.separation import Survey
from firstlight.tasks.ingest.settings import SeparationSettings


@dataclass(frozen=True)
class Night:
    """The log stops at `midnight`, and the truth at `end`. Both are epoch seconds."""

    midnight: int
    end: int


@dataclass(frozen=True)
class Standing:
    """The catalogue on a night, as (n_items,) booleans by today's catalogue row.

    Attributes:
        is_listed: It was in the catalogue, or is launched before the night's end.
    """

    is_listed: np.ndarray
    is_new: np.ndarray
    is_touched: np.ndarray

    @property
    def is_known(self) -> np.ndarray:
        return np.asarray(self.is_touched & ~self.is_new)

    def candidates(self, *, whole_catalogue: bool) -> np.ndarray:
        return self.is_listed if whole_catalogue else self.is_new


@dataclass(frozen=True)
class Timeline:
    """A log that has times, with its catalogue."""

    log: Log
    items: Items
    survey: Survey
    settings: SeparationSettings

    @property
    def rule(self) -> NewRule:
        return self.survey.novelty.rule

    @cached_property
    def pairs(self) -> Interactions:
        """The whole log's interactions, by catalogue row."""
        novelty = self.survey.novelty
        scale = fit_scale(self.log, np.append(novelty.is_known, False)[self._rows], self.settings)
        return merge_events(self.log, self._rows, len(novelty.is_new), scale)

    @property
    def pair_times(self) -> np.ndarray:
        assert self.pairs.first_times is not None
        return self.pairs.first_times

    def standing(self, night: Night) -> Standing:
        """Apply today's rule for new items as of the midnight, to each product as a whole."""
        added, firsts, products = self.survey.table.added_times, self._firsts, self._products
        is_touched = firsts < night.midnight
        # A date added that lies after the night says nothing of an item that had sold before it.
        launches = np.where(np.isnan(added) | (is_touched & (added >= night.end)), firsts, added)
        is_listed = is_touched | (launches < night.end)

        def earliest(times: np.ndarray) -> np.ndarray:
            own = np.where(is_listed, times, np.nan)
            return np.asarray(earliest_by_owner(own, products, len(products))[products])

        is_unsold = ~(earliest(firsts) < night.midnight)
        since = days_before(night.midnight - 1, self.rule.days or 0)
        match self.rule.by:
            case "untouched":
                is_new = is_unsold
            case "users":
                sold = self.pairs.item_rows[self.pair_times < night.midnight]
                counts = np.bincount(products[sold], minlength=len(products))
                is_new = counts[products] < (self.rule.users or 1)
            case "first_sale":
                is_new = np.where(is_unsold, earliest(launches), earliest(firsts)) >= since
            case "date_added":
                dates = earliest(np.where(np.isnan(added), np.nan, launches))
                is_new = np.where(np.isnan(dates), is_unsold, dates >= since)
        return Standing(is_listed, is_new & is_listed, is_touched)

    def judged_users(self, night: Night, is_candidate: np.ndarray) -> int:
        """Count the users with a past who go on to like a candidate that is not in it."""
        times, pairs = self.pair_times, self.pairs
        coming = np.flatnonzero((times >= night.midnight) & (times < night.end))
        liked = coming[pairs.is_like[coming] & is_candidate[pairs.item_rows[coming]]]
        users = np.unique(np.searchsorted(pairs.indptr, liked, side="right") - 1)
        return int((self._arrivals[users] < night.midnight).sum())

    def fold(self, night: Night) -> Fold:
        log, standing = self.log, self.standing(night)
        assert log.times is not None
        is_past = log.times < night.midnight
        past = _without_unused_items(log.where(is_past & (self._rows >= 0)[log.item_codes]))
        # A pair's events are in order of time, so its first tells whether it was seen before.
        starts = np.flatnonzero(opens_pair(log.item_codes, log.indptr))
        was_seen = np.repeat(is_past[starts], np.diff(starts, append=len(is_past)))
        coming = log.where(~was_seen & (log.times < night.end))
        is_listed = np.append(standing.is_listed, False)[self._rows]
        items = replace(
            self.items,
            rows=self.items.rows.take(np.flatnonzero(standing.is_listed)),
            leaking=self.survey.leaking,
            was_new=standing.is_new[standing.is_listed],
            new_rule=self.rule,
        )
        return Fold(past, items, truth_of(coming, is_listed, self.pairs.scale, past), "nights")

    @property
    def _rows(self) -> np.ndarray:
        return self.survey.novelty.catalogue_rows

    @cached_property
    def _products(self) -> np.ndarray:
        return self.items.rows.product_codes()

    @cached_property
    def _firsts(self) -> np.ndarray:
        """(n_items,) time of each item's first interaction, NaN for none."""
        return earliest_by_owner(self.pair_times, self.pairs.item_rows, self.pairs.n_items)

    @cached_property
    def _arrivals(self) -> np.ndarray:
        """(n_users,) time of each user's first interaction, NaN for none."""
        return earliest_by_owner(self.pair_times, self.pairs.user_rows(), self.pairs.n_users)


def _without_unused_items(log: Log) -> Log:
    """Even the names of the items that sell later must not reach a fold."""
    is_used = np.zeros(log.items.num_rows, bool)
    is_used[log.item_codes] = True
    codes = np.cumsum(is_used, dtype=np.int32) - np.int32(1)
    return replace(log, items=log.items.filter(is_used), item_codes=codes[log.item_codes])
