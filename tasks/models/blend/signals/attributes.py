"""`attributes`: the user's lean towards the commonest attribute values."""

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

_COMMON_VALUES = 32


@dataclass(frozen=True)
class Attributes(Signal):
    name = "attributes"

    terms: np.ndarray
    means: np.ndarray
    length: float

    @classmethod
    def fit(cls, inputs: SignalInputs) -> Self:
        features, factors = inputs.features, inputs.snapshot.factors
        counts = features.values["known_count"].to_numpy()
        spread = (counts * (features.n_items - counts)) * (factors.layout.rarities > 0)
        terms = np.argsort(-spread, kind="stable")[:_COMMON_VALUES]
        values = factors.terms[:, terms].toarray()
        means = values.mean(axis=0)
        return cls(terms, means, typical_length(values - means))

    def history_factors(self, snapshot: Snapshot, rows: np.ndarray) -> dict[str, np.ndarray]:
        values = snapshot.terms[rows][:, self.terms].toarray()
        return {"attributes": (values - self.means) / self.length}

    def represent(self, candidates: CandidateInputs) -> Iterator[Evidence]:
        values = candidates.terms[:, self.terms].toarray() - self.means
        yield Factors("attributes", values * candidates.has_terms, every_channel(0.5))
