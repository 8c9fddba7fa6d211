"""`co-likes`: the user's likes among items that are often liked with the item's neighbours."""

from collections.abc import Iterator
from dataclasses import dataclass

from firstlight.tasks.models.blend.algebra import row_shares
from firstlight.tasks.models.blend.candidates import CandidateInputs
from firstlight.tasks.models.blend.signals.base import Evidence, Links, Signal

_LINKS = 60


@dataclass(frozen=True)
class CoLikes(Signal):
    name = "co-likes"

    def represent(self, candidates: CandidateInputs) -> Iterator[Evidence]:
        onward = candidates.onward(candidates.near, candidates.snapshot.factors.co_liked, _LINKS)
        yield Links("co-liked", row_shares(onward), {"rare": 0.1})
