"""`taste`: the user's factors against the item's, as predicted from its attributes."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from firstlight.tasks.features.vectors import unit_rows
from firstlight.tasks.models.blend.candidates import CandidateInputs
from firstlight.tasks.models.blend.signals.base import Evidence, Factors, Signal, every_channel
from firstlight.tasks.models.blend.snapshot import Snapshot


@dataclass(frozen=True)
class Taste(Signal):
    name = "taste"

    def history_factors(self, snapshot: Snapshot, rows: np.ndarray) -> dict[str, np.ndarray]:
        return {"taste": snapshot.tastes(rows), "mainstream": snapshot.mainstream(rows)}

    def represent(self, candidates: CandidateInputs) -> Iterator[Evidence]:
        regressors = candidates.snapshot.regressors
        mainstream = regressors.mainstream.deviations(candidates.terms)
        yield Factors("taste", unit_rows(candidates.predicted_tastes), every_channel(1.5))
        yield Factors("mainstream", mainstream / regressors.mainstream_spread, every_channel(0.3))
