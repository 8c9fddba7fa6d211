"""`first-users`: who has the item already, and what else those people have."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from firstlight.tasks.features.vectors import unit_rows
from firstlight.tasks.models.blend.algebra import row_shares, scaled
from firstlight.tasks.models.blend.candidates import CandidateInputs
from firstlight.tasks.models.blend.co_likes import co_liked
from firstlight.tasks.models.blend.signals.base import (
    Evidence,
    Factors,
    ItemFeature,
    Links,
    Signal,
    every_channel,
)
from firstlight.tasks.models.blend.snapshot import Snapshot

_LINKS = 100


@dataclass(frozen=True)
class FirstUsers(Signal):
    name = "first-users"
    needs_early_likes = True

    def history_factors(self, snapshot: Snapshot, rows: np.ndarray) -> dict[str, np.ndarray]:
        return {"folded in": snapshot.tastes(rows)}

    def represent(self, candidates: CandidateInputs) -> Iterator[Evidence]:
        snapshot, counts = candidates.snapshot, candidates.like_counts
        yield ItemFeature("has likes", counts > 0, is_measured=True)
        yield ItemFeature("likes", np.log1p(counts), 0.2, is_measured=True)

        likes = snapshot.likes.likes()
        owners = scaled(likes[:, candidates.rows.clip(0)].T.tocsr(), counts > 0)
        users = np.unique(owners.indices)
        liked = likes[users]
        rows = np.unique(liked.indices)
        tastes = unit_rows(liked[:, rows] @ snapshot.tastes(rows))
        folded = owners[:, users] @ tastes
        folded /= np.sqrt(1 + (folded**2).sum(axis=1, keepdims=True))
        yield Factors("folded in", folded, every_channel(0.5))

        together = scaled(
            co_liked(snapshot.likes, candidates.rows.clip(0), snapshot.factors.depth * _LINKS),
            counts > 0,
        )
        priors = {"like": 0.1, "rare": 0, "recent": 0, "current": 0, "early": 0}
        yield Links("had together", row_shares(together), priors)
