"""`interrelated`: the user's likes among the item's neighbours by the first paper's similarity."""

from collections.abc import Iterator
from dataclasses import dataclass

from firstlight.tasks.models.blend.algebra import row_shares
from firstlight.tasks.models.blend.candidates import CandidateInputs
from firstlight.tasks.models.blend.signals.base import Evidence, Links, Signal


@dataclass(frozen=True)
class Interrelated(Signal):
    name = "interrelated"

    def represent(self, candidates: CandidateInputs) -> Iterator[Evidence]:
        from_known = candidates.snapshot.from_known
        similarities = candidates.interrelated.matrix(from_known.shape[0]) @ from_known
        yield Links("interrelated", row_shares(similarities), {"like": 0.02})
