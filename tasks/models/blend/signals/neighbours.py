"""`neighbours`: the user's likes among the items whose attributes are most like the item's."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from firstlight.tasks.models.blend.candidates import NEAREST_ITEMS, SHARPNESS, CandidateInputs
from firstlight.tasks.models.blend.history_weights import Channel
from firstlight.tasks.models.blend.nearest import nearest_rows
from firstlight.tasks.models.blend.signals.base import Evidence, Links, Signal, SignalInputs

_TYPICAL_ITEMS = 64


@dataclass(frozen=True)
class NearItems(Signal):
    """`typical_sum` is the strength of a typical item's nearest few, in all."""

    name = "neighbours"

    typical_sum: float

    @classmethod
    def fit(cls, inputs: SignalInputs) -> Self:
        snapshot = inputs.snapshot
        examples = snapshot.factors.for_search(snapshot.terms[:_TYPICAL_ITEMS])
        own_rows = np.arange(examples.shape[0])
        found = nearest_rows(examples, snapshot.search_rows, NEAREST_ITEMS, own_rows)
        return cls(max(float((found.similarities**SHARPNESS).sum(axis=1).mean()), 1e-9))

    def represent(self, candidates: CandidateInputs) -> Iterator[Evidence]:
        priors: dict[Channel, float] = {
            "rare": 0.2,
            "strong": 0.1,
            "like": 0,
            "recent": 0,
            "current": 0,
            "early": 0,
        }
        yield Links("near", candidates.near, priors)
        # These are not made to sum to one, so that a near twin counts for more than a loose match.
        nearest = candidates.nearest * np.float32(1 / self.typical_sum)
        yield Links("nearest", nearest, {"like": 0.1, "current": 0})
