"""`profile`: the words of all that the user liked, against the item's own.

Neighbours cover a rare word, but one that hundreds of items share reaches past the nearest few.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse as sp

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

_WORDS = 512


@dataclass(frozen=True)
class Profile(Signal):
    name = "profile"

    terms: np.ndarray
    length: float

    @classmethod
    def fit(cls, inputs: SignalInputs) -> Self:
        factors = inputs.snapshot.factors
        layout = factors.layout
        is_text = np.array(layout.kinds + ["pair"] * len(layout.pairs), str) == "text"
        is_used = is_text & (factors.taste_weights > 0) & (factors.depth > 1)
        masses = (
            inputs.snapshot.popularities**0.5 @ factors.terms.power(2) * is_used[layout.term_blocks]
        )
        terms = np.argsort(-masses, kind="stable")[: min(_WORDS, np.count_nonzero(masses))]
        return cls(terms, typical_length(factors.terms[:1000, terms].toarray()))

    def history_factors(self, snapshot: Snapshot, rows: np.ndarray) -> dict[str, np.ndarray]:
        return {"profile": self._directions(snapshot.terms[rows])}

    def represent(self, candidates: CandidateInputs) -> Iterator[Evidence]:
        yield Factors("profile", self._directions(candidates.terms), every_channel(0.5))

    def _directions(self, terms: sp.csr_array) -> np.ndarray:
        return np.asarray(terms[:, self.terms].toarray() / self.length)
