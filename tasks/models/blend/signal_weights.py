"""The learned weights, by name, and the scale of the item features that they were learned on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from firstlight.tasks.models.blend.representations import ItemRepresentations, Weight
from firstlight.tasks.models.blend.signals.base import ItemFeature

# A blank cell takes an item outside all that was learned, where guesses can be wildly hopeful. So
# they fade with the doubt, and this much is taken off, which makes it about a third as likely.
_BLANK_PENALTY = 1


@dataclass(frozen=True)
class FeatureScale:
    """Standardises an item feature, and holds it to the range that its weight was learned on."""

    lowest: float
    highest: float
    mean: float
    spread: float

    @classmethod
    def of(cls, values: np.ndarray) -> Self:
        is_missing = np.isnan(values)
        mean = float(values[~is_missing].sum() / max((~is_missing).sum(), 1))
        filled = np.where(is_missing, mean, values)
        return cls(float(filled.min()), float(filled.max()), mean, max(float(filled.std()), 0.01))

    def standardised(self, values: np.ndarray) -> np.ndarray:
        scores = (values.clip(self.lowest, self.highest) - self.mean) / self.spread
        return np.asarray(np.nan_to_num(scores), np.float32)


@dataclass(frozen=True)
class PairWeights:
    """The weights in the order of one set of representations, with the item features summed."""

    factors: np.ndarray
    links: np.ndarray
    item_offsets: np.ndarray


@dataclass(frozen=True)
class SignalWeights:
    """The mix.

    Attributes:
        by_name: A weight that is not here has its prior.
        scales: For each item feature that is a guess.
    """

    by_name: dict[str, float]
    scales: dict[str, FeatureScale]

    def features(self, items: ItemRepresentations) -> np.ndarray:
        """Return (n_candidates, n_features) float32, as the weights take them."""
        table = np.zeros((items.n_candidates, len(items.features)), np.float32)
        for place, weight in enumerate(items.features):
            feature = weight.evidence
            assert isinstance(feature, ItemFeature)
            if feature.is_measured:
                table[:, place] = feature.values
            elif scale := self.scales.get(feature.name):
                table[:, place] = scale.standardised(feature.values) * (1 - items.doubts)
        return table

    def for_items(self, items: ItemRepresentations) -> PairWeights:
        def looked_up(weights: Sequence[Weight]) -> np.ndarray:
            return np.array([self.by_name.get(w.name, w.prior) for w in weights], np.float32)

        offsets = (self.features(items) * looked_up(items.features)).sum(axis=1)
        offsets -= _BLANK_PENALTY * items.doubts
        return PairWeights(looked_up(items.factors), looked_up(items.links), offsets)


def feature_scales(examples: Sequence[ItemRepresentations]) -> dict[str, FeatureScale]:
    values: dict[str, list[np.ndarray]] = {}
    for feature in (weight.evidence for items in examples for weight in items.features):
        if isinstance(feature, ItemFeature) and not feature.is_measured:
            values.setdefault(feature.name, []).append(feature.values)
    return {name: FeatureScale.of(np.concatenate(parts)) for name, parts in values.items()}
