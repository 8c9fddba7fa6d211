"""`launch`: the item's age, how fast launches fade in this log, and the item's momentum."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from firstlight.tasks.models.blend.candidates import CandidateInputs
from firstlight.tasks.models.blend.regressors import POPULARITY_FLOOR
from firstlight.tasks.models.blend.signals.base import Evidence, ItemFeature, Signal, SignalInputs

# In horizons, doubling.
_AGES = np.concatenate([[0], 2.0 ** np.arange(-8, 13)])
_LAUNCH_HALF_LIFE = 26
_FIRST_HORIZONS = 2
_RECENCY_HORIZONS = 8
_PULL_TO_TYPICAL = 0.05
_OPENING_SHARE = 0.2


@dataclass(frozen=True)
class Launch(Signal):
    """`curve` holds the likes that a typical launch has gathered by each of _AGES."""

    name = "launch"
    needs_clock = True

    curve: np.ndarray

    @classmethod
    def fit(cls, inputs: SignalInputs) -> Self:
        likes, clock = inputs.snapshot.likes, inputs.snapshot.clock
        assert clock and likes.first_times is not None
        ages = clock.ages(clock.launch_times)
        # An item that was there when the log began did not launch in it.
        is_launch = inputs.snapshot.is_touched & (
            ages < (1 - _OPENING_SHARE) * clock.ages(likes.first_times).max()
        )
        weights = is_launch * 0.5 ** (ages / _LAUNCH_HALF_LIFE)
        waits = (ages[likes.item_rows] - clock.ages(likes.first_times)).clip(0)
        gathered = np.histogram(waits, _AGES, weights=weights[likes.item_rows])[0]
        exposure = weights @ ((ages[:, None] - _AGES[:-1]) / np.diff(_AGES)).clip(0, 1)
        # A trickle, so that an age which no item has reached still expects something.
        gains = (gathered + 0.01 * np.diff(_AGES).clip(max=1)) / (exposure + 1)
        return cls(np.concatenate([[0], np.cumsum(gains)]))

    def represent(self, candidates: CandidateInputs) -> Iterator[Evidence]:
        ages, counts = candidates.ages, candidates.like_counts
        so_far, soon = (np.interp(each, _AGES, self.curve) for each in (ages, ages + 1))
        first = float(np.interp(1, _AGES, self.curve))
        predicted = candidates.appeals["likes"].clip(0) + 2 * POPULARITY_FLOOR
        measured = {
            "fading": (np.log((soon - so_far) / first + 1e-4), 0.5),
            # The posterior mean of a Poisson rate, whose prior the attributes set.
            "pace": (np.log((counts + 1) / (so_far + 1 / predicted)), 0.3),
            "momentum": (np.log((counts + 1) / (so_far * predicted + 1)), 0),
            "age": (np.log1p(4 * ages), 0),
            "first day": (np.exp(-7 * ages), 0),
            "first week": (np.exp(-ages), 0),
        }
        for name, (values, prior) in measured.items():
            yield ItemFeature(name, values, prior, is_measured=True)

        yield from self._of_neighbours(candidates, first)

    def _of_neighbours(self, candidates: CandidateInputs, first: float) -> Iterator[Evidence]:
        """How did similar items launch, and above all the latest of them?"""
        clock, likes = candidates.snapshot.clock, candidates.snapshot.likes
        assert clock and likes.first_times is not None
        ages = clock.ages(clock.launch_times)
        waits = likes.first_times - clock.launch_times[likes.item_rows]
        is_early = waits < _FIRST_HORIZONS * clock.horizon
        recency = 1 / (1 + ages / _RECENCY_HORIZONS)
        found = recency * np.bincount(likes.item_rows[is_early], minlength=len(ages))
        expected = recency * np.interp(ages.clip(max=_FIRST_HORIZONS), _AGES, self.curve)
        pull = _PULL_TO_TYPICAL * first
        for name, links in {"near": candidates.near, "nearest": candidates.nearest}.items():
            lift = np.log((links @ found + pull) / (links @ expected + pull))
            yield ItemFeature(f"launches of {name} items", lift)
        yield ItemFeature("recency of near items", np.log(candidates.near @ recency + 0.01))
