"""`groups`: the user's lean towards the item's CGAIM group."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from firstlight.tasks.models.blend.algebra import typical_length
from firstlight.tasks.models.blend.candidates import CandidateInputs
from firstlight.tasks.models.blend.signals.base import (
    Evidence,
    Factors,
    Signal,
    SignalInputs,
    every_channel,
)
from firstlight.tasks.models.blend.snapshot import Snapshot

_LARGEST_GROUPS = 32


@dataclass(frozen=True)
class GroupLean(Signal):
    name = "groups"

    largest: np.ndarray
    shares: np.ndarray
    length: float

    @classmethod
    def fit(cls, inputs: SignalInputs) -> Self:
        group_ids = inputs.snapshot.group_ids
        sizes = np.bincount(group_ids[group_ids >= 0])
        largest = np.argsort(-sizes, kind="stable")[:_LARGEST_GROUPS]
        members = group_ids[:, None] == largest
        shares = members.mean(axis=0).astype(np.float32)
        return cls(largest, shares, typical_length(members - shares))

    def history_factors(self, snapshot: Snapshot, rows: np.ndarray) -> dict[str, np.ndarray]:
        return {"groups": self._directions(snapshot.group_ids[rows]) / self.length}

    def represent(self, candidates: CandidateInputs) -> Iterator[Evidence]:
        directions = self._directions(candidates.group_ids) * candidates.has_terms
        yield Factors("groups", directions, every_channel(0.05))

    def _directions(self, group_ids: np.ndarray) -> np.ndarray:
        return np.asarray((group_ids[:, None] == self.largest) - self.shares)
