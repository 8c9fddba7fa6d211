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
        snapshot, counts, rows = (
            candidates.snapshot,
            candidates.like_counts,
            candidates.rows.clip(0),
        )
        yield ItemFeature("has likes", counts > 0, is_measured=True)
        yield ItemFeature("likes", np.log1p(counts), 0.2, is_measured=True)
        yield Factors(
            "folded in", _folded_in(snapshot, rows) * (counts > 0)[:, None], every_channel(0.5)
        )
        together = co_liked(snapshot.likes, rows, snapshot.factors.depth * _LINKS)
        yield Links(
            "had together",
            row_shares(scaled(together, counts > 0)),
            {"like": 0.1, "rare": 0, "recent": 0, "current": 0, "early": 0},
        )


def _folded_in(snapshot: Snapshot, rows: np.ndarray) -> np.ndarray:
    """Sum the tastes of each item's users. A few, or users who disagree, make a weaker claim."""
    likes = snapshot.likes.likes()
    owners = likes[:, rows].T.tocsr()
    users = np.flatnonzero(np.bincount(owners.indices, minlength=likes.shape[0]))
    histories = likes[users]
    items = np.flatnonzero(np.bincount(histories.indices, minlength=likes.shape[1]))
    sums = owners[:, users] @ unit_rows(histories[:, items] @ snapshot.tastes(items))
    return np.asarray(sums / np.sqrt(1 + (sums**2).sum(axis=1, keepdims=True)))
