"""`rules`: association rules that lead from the user's likes to the item's nearest neighbours."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import scipy.sparse as sp

from firstlight.tasks.models.blend.algebra import row_shares
from firstlight.tasks.models.blend.candidates import CandidateInputs
from firstlight.tasks.models.blend.signals.base import Evidence, Links, Signal, SignalInputs

_LINKS = 10


@dataclass(frozen=True)
class Rules(Signal):
    name = "rules"

    antecedents: sp.csr_array

    @classmethod
    def fit(cls, inputs: SignalInputs) -> Self:
        return cls(row_shares(inputs.rules))

    def represent(self, candidates: CandidateInputs) -> Iterator[Evidence]:
        onward = candidates.onward(row_shares(candidates.nearest), self.antecedents, _LINKS)
        yield Links("rules", onward, {"like": 0.02})
