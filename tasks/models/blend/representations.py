"""Gather what the signals say about the candidates, and name the weight that each piece needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from firstlight.tasks.models.blend.candidates import CandidateInputs
from firstlight.tasks.models.blend.history_weights import Channel, channels_for
from firstlight.tasks.models.blend.signals.base import Factors, ItemFeature, Links, Signal


class Weight(NamedTuple):
    """One weight of the mix: for an item feature, or for factors or links under one channel."""

    signal: str
    evidence: Factors | Links | ItemFeature
    channel: Channel | None
    prior: float

    @property
    def name(self) -> str:
        return f"{self.evidence.name} / {self.channel}" if self.channel else self.evidence.name

    @property
    def is_guess(self) -> bool:
        return isinstance(self.evidence, ItemFeature) and not self.evidence.is_measured


@dataclass(frozen=True)
class ItemRepresentations:
    """The evidence for some candidates, as the weights that it needs.

    Attributes:
        doubts: (n_candidates,) from 0 to 1, how much of each is unknown for its blank cells.
    """

    doubts: np.ndarray
    factors: list[Weight]
    links: list[Weight]
    features: list[Weight]

    @property
    def n_candidates(self) -> int:
        return len(self.doubts)

    @property
    def weights(self) -> list[Weight]:
        return self.factors + self.links + self.features


def represent_items(signals: Sequence[Signal], candidates: CandidateInputs) -> ItemRepresentations:
    channels = channels_for(candidates.snapshot.clock)
    doubts = (
        (candidates.features.is_blank * candidates.snapshot.factors.blank_doubts)
        .sum(axis=1)
        .clip(max=1)
    )
    found = ItemRepresentations(doubts, [], [], [])
    for signal in signals:
        for evidence in signal.represent(candidates):
            if isinstance(evidence, ItemFeature):
                found.features.append(Weight(signal.name, evidence, None, evidence.prior))
                continue
            (found.factors if isinstance(evidence, Factors) else found.links).extend(
                Weight(signal.name, evidence, channel, evidence.priors[channel])
                for channel in channels
                if channel in evidence.priors
            )
    return found
