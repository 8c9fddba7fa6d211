"""`trend`: the item's own likes at several half-lives, and those of its kind."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from firstlight.tasks.models.blend.algebra import row_shares
from firstlight.tasks.models.blend.candidates import CandidateInputs
from firstlight.tasks.models.blend.history_weights import DAMPING
from firstlight.tasks.models.blend.signals.base import Evidence, ItemFeature, Signal

# In horizons, with their priors. For a week they run from three hours to over a year, and the mix
# finds which of them this log lives by.
HALF_LIVES = {1 / 64: 0, 1 / 16: 0, 1 / 4: 0.2, 1: 0.3, 4: 0, 16: 0, 64: 0}
# Stands in for a count of zero, whose logarithm would be without end.
FLOOR = 0.3
_KIND_HALF_LIFE = 2


@dataclass(frozen=True)
class Trend(Signal):
    name = "trend"
    needs_clock = True

    def represent(self, candidates: CandidateInputs) -> Iterator[Evidence]:
        snapshot = candidates.snapshot
        for half_life, prior in HALF_LIVES.items():
            likes = np.log1p(candidates.own(snapshot.recent_likes(half_life)) / FLOOR)
            yield ItemFeature(f"likes, half-life {half_life:g}", likes, prior, is_measured=True)

        recent = snapshot.recent_likes(_KIND_HALF_LIFE)
        recent = recent / max(recent.sum() / snapshot.is_touched.sum(), 1e-9)
        for name, links in {"near": candidates.near, "nearest": candidates.nearest}.items():
            yield ItemFeature(f"trend of {name} items", np.log(row_shares(links) @ recent + 0.1))

        # Likes of late over likes in all, so that a brand that is rising differs from a large one.
        # The group counts as one more value. A vector's axis is none: every item has it.
        layout = snapshot.factors.layout
        vector_blocks = [block for block, kind in enumerate(layout.kinds) if kind == "vector"]
        terms = np.flatnonzero(~np.isin(layout.term_blocks, vector_blocks))
        owners, values = snapshot.terms[:, terms].sign(), candidates.terms[:, terms]
        ever, groups = snapshot.popularities, snapshot.group_ids + 1
        by_value = _rise(recent @ owners, ever @ owners)
        size = max(groups.max(), candidates.group_ids.max(initial=0) + 1) + 1
        by_group = _rise(np.bincount(groups, recent, size), np.bincount(groups, ever, size))
        has_group = candidates.group_ids >= 0
        total = values @ by_value + has_group * by_group[candidates.group_ids + 1]
        yield ItemFeature("trend of its values", total / (values.sum(axis=1) + has_group).clip(1))


def _rise(recent: np.ndarray, ever: np.ndarray) -> np.ndarray:
    return np.asarray(np.log((recent + DAMPING) / (ever + DAMPING)))
