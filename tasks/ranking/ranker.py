"""Score users a block at a time, and keep their lists with reasons, and the audiences."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from firstlight.tasks.core.dataset import Interactions
from firstlight.tasks.core.errors import InputError
from firstlight.tasks.core.resources import blocks, in_parallel, memory_bytes, thread_count
from firstlight.tasks.models.base import Scorer
from firstlight.tasks.ranking.records import Audiences, Constraints, Lists
from firstlight.tasks.ranking.selection import Selector

_BLOCK_SCORES = 2**23
_BLOCK_USERS = 1024
# A heap entry, and the arrays that sorting and merging make of it.
_AUDIENCE_ENTRY_BYTES = 40


@dataclass(frozen=True)
class Ranker:
    """A method's scores for every user, under the business rules."""

    scorer: Scorer
    history: Interactions
    constraints: Constraints

    @property
    def n_candidates(self) -> int:
        return len(self.constraints.cap_keys)

    @property
    def block_size(self) -> int:
        """A power of two that the data alone decides, so that threads and shards change no bit."""
        fitting = max(_BLOCK_SCORES // max(self.n_candidates, 1), 1)
        return min(1 << (fitting.bit_length() - 1), _BLOCK_USERS)

    def scores(self, users: slice) -> np.ndarray:
        """Return (n_users, n_candidates) float32, with -inf for a pair that may not be listed."""
        if self.n_candidates == 0 or users.start == users.stop:
            return np.empty((users.stop - users.start, self.n_candidates), np.float32)
        scores = self.scorer.scores(self.history.of_users(users))
        scores[self.constraints.blocked[users].tocoo().coords] = -np.inf
        return scores

    def explained(self, users: slice, candidates: np.ndarray, scores: np.ndarray) -> Lists:
        """Add predicted ratings and reasons to a block's lists."""
        is_listed = candidates >= 0
        ratings = np.full(candidates.shape, np.nan, np.float32)
        because_rows, codes = np.full((2, *candidates.shape), -1, np.int32)
        is_fallback, is_promoted = np.zeros((2, *candidates.shape), bool)
        sentences = []
        if is_listed.any():
            positions = np.nonzero(is_listed)[0].astype(np.int32)
            pairs = (self.history.of_users(users), positions, candidates[is_listed])
            reasons = self.scorer.reasons(*pairs)
            ratings[is_listed] = self.scorer.ratings(*pairs)
            because_rows[is_listed] = reasons.because_rows
            is_fallback[is_listed] = reasons.is_fallback
            used, codes[is_listed] = np.unique(reasons.sentences.indices, return_inverse=True)
            sentences = reasons.sentences.dictionary.take(used).to_pylist()
        return Lists(
            candidates, scores, ratings, because_rows, codes, is_fallback, is_promoted, sentences
        )

    def rank(
        self, top: int, audience_size: int, shard: int = 0, n_shards: int = 1
    ) -> tuple[Lists, Audiences]:
        """Rank one of `n_shards` consecutive runs of users."""
        audience_size = min(audience_size, self.history.n_users)
        width = int(
            np.clip(
                np.minimum(np.bincount(self.constraints.cap_keys), self.constraints.cap).sum(),
                1,
                top,
            )
        )

        def rank_run(run: list[slice]) -> tuple[Lists, Audiences]:
            selector = Selector(
                self.constraints.cap_keys, self.constraints.cap, width, audience_size
            )
            lists = [
                self.explained(users, *selector.select(self.scores(users), users.start))
                for users in run or [slice(0, 0)]
            ]
            return Lists.joined(lists), selector.audiences()

        own = _runs(blocks(self.history.n_users, self.block_size), n_shards)[shard]
        n_runs = max(min(thread_count(), len(own), self._affordable_runs(audience_size)), 1)
        lists, audiences = zip(*in_parallel(rank_run, _runs(own, n_runs)), strict=True)
        return Lists.joined(lists), Audiences.joined(audiences)

    def _affordable_runs(self, audience_size: int) -> int:
        """Each thread gathers audiences of its own, beside a block of scores."""
        needed = self.n_candidates * audience_size * _AUDIENCE_ENTRY_BYTES
        if needed > memory_bytes():
            raise InputError(
                f"Audiences of {audience_size:,} users for {self.n_candidates:,} items need "
                f"{needed / 2**30:.1f} GB. Lower --audience-size, narrow --eligible, "
                "or raise --memory-gb."
            )
        return memory_bytes() // (needed + 8 * _BLOCK_SCORES)


def _runs(pieces: list[slice], count: int) -> list[list[slice]]:
    cuts = [len(pieces) * run // count for run in range(count + 1)]
    return [pieces[start:stop] for start, stop in pairwise(cuts)]
