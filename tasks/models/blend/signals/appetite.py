"""`appetite`: whether this user goes for the new and for the popular."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from firstlight.tasks.models.blend.candidates import CandidateInputs
from firstlight.tasks.models.blend.history_weights import Channel
from firstlight.tasks.models.blend.signals.base import Evidence, Factors, Signal
from firstlight.tasks.models.blend.signals.trend import FLOOR
from firstlight.tasks.models.blend.snapshot import Snapshot


@dataclass(frozen=True)
class Appetite(Signal):
    """A history factor of one gives each channel's share of the user's likes."""

    name = "appetite"
    needs_clock = True
    ties_items = False

    def history_factors(self, snapshot: Snapshot, rows: np.ndarray) -> dict[str, np.ndarray]:
        ones = np.ones((len(rows), 1), np.float32)
        fame = np.log(snapshot.popularities[rows] + 0.1)[:, None] / 3
        return {"new": ones, "trending": ones, "popular": np.hstack([fame, ones])}

    def represent(self, candidates: CandidateInputs) -> Iterator[Evidence]:
        shares: dict[Channel, float] = {"like": 0, "current": 0, "early": 0}
        heat = np.log1p(candidates.own(candidates.snapshot.recent_likes(1)) / FLOOR)[:, None]
        yield Factors("new", np.exp(-candidates.ages / 2)[:, None], shares)
        yield Factors("trending", heat, shares)
        yield Factors("popular", np.hstack([heat, 0 * heat]), {"like": 0, "recent": 0})
