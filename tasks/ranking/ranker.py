"""Score users a block at a time, and keep their lists with reasons, and the audiences."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TypeVar

import numpy as np

from firstlight.tasks.core.dataset import Interactions
from firstlight.tasks.core.errors import InputError
from firstlight.tasks.core.resources import blocks, in_parallel, memory_bytes, thread_count
from firstlight.tasks.models.base import Scorer
from firstlight.tasks.models.trending import TRENDING_SENTENCES
from firstlight.tasks.models.visitors import for_visitors
from firstlight.tasks.ranking.records import Audiences, CodedReasons, Constraints, Lists
from firstlight.tasks.ranking.selection import Selector
from firstlight.tasks.ranking.variety import break_runs

Result = TypeVar("Result")

_BLOCK_SCORES = 2**23
_BLOCK_USERS = 1024
# A heap entry, and the arrays that sorting and merging make of it.
_AUDIENCE_ENTRY_BYTES = 40
# A short list is cut from a longer one, which has unlike items to break its runs with.
_DEPTH_FOR_VARIETY = 20
_UNNAMED_SENTENCE = "In line with earlier likes"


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
        """Return (n_users, n_candidates) float32, with -inf for a pair that is kept apart."""
        if self.n_candidates == 0 or users.start == users.stop:
            return np.empty((users.stop - users.start, self.n_candidates), np.float32)
        constraints = self.constraints
        scores = self.scorer.scores(self.history.of_users(users))
        scores[constraints.is_control[users]] = constraints.trending
        scores[~constraints.gets_list[users]] = -np.inf
        scores[constraints.blocked[users].tocoo().coords] = -np.inf
        return scores

    def scores_for(self, is_wanted: np.ndarray, users: slice) -> np.ndarray:
        """Return `scores`, with -inf for every user whom the (n_users,) booleans do not mark."""
        scores = self.scores(users)
        scores[~is_wanted[users]] = -np.inf
        return scores

    def explained(self, users: slice, candidates: np.ndarray, scores: np.ndarray) -> Lists:
        """Add predicted ratings and reasons to a block's lists."""
        is_listed = candidates >= 0
        is_plain = is_listed & self.constraints.is_control[users, None]
        is_scored = is_listed & ~is_plain
        history, positions = self.history.of_users(users), np.nonzero(is_scored)[0]
        pairs = (history, positions.astype(np.int32), candidates[is_scored])
        ratings = np.full(candidates.shape, np.nan, np.float32)
        if len(positions):
            ratings[is_scored] = self.scorer.ratings(*pairs)
        because_rows, codes = np.full((2, *candidates.shape), -1, np.int32)
        is_fallback, is_promoted = is_plain.copy(), np.zeros(candidates.shape, bool)
        reasons, is_fallback[is_scored] = self.reasons(*pairs)
        because_rows[is_scored], codes[is_scored] = reasons.because_rows, reasons.sentence_codes
        codes[is_plain] = len(reasons.sentences) + (scores[is_plain] > 0)
        sentences = [*reasons.sentences, *(TRENDING_SENTENCES if is_plain.any() else ())]
        return Lists(
            candidates, scores, ratings, because_rows, codes, is_fallback, is_promoted, sentences
        )

    def reasons(
        self, history: Interactions, users: np.ndarray, candidates: np.ndarray
    ) -> tuple[CodedReasons, np.ndarray]:
        """Return the reasons of some pairs, given as to a scorer, and which are fallbacks."""
        if not len(users):
            return CodedReasons(users, users, []), np.zeros(0, bool)
        reasons = self.scorer.reasons(history, users, candidates)
        used, codes = np.unique(reasons.sentences.indices, return_inverse=True)
        sentences = reasons.sentences.dictionary.take(used).to_pylist()
        is_hidden = np.isin(reasons.because_rows, self.constraints.hidden_rows)
        if is_hidden.any():
            codes[is_hidden] = len(sentences)
            sentences.append(_UNNAMED_SENTENCE)
        because_rows = np.where(is_hidden, np.int32(-1), reasons.because_rows)
        return CodedReasons(because_rows, codes, sentences), reasons.is_fallback

    def default_list(self, top: int) -> Lists:
        """Return one list, for a visitor with no history and under the rules about items.

        It is the list of this ranker's average user. A method that has no score for such a visitor
        gives way to what is trending.
        """
        visitor = self.history.of_nobody(1)
        scorer = for_visitors(self.scorer, self.history) if self.n_candidates else self.scorer
        ranker = Ranker(scorer, visitor, self.constraints.for_visitor(is_control=False))
        if not np.isfinite(ranker.scores(slice(0, 1))).any():
            ranker = replace(ranker, constraints=self.constraints.for_visitor(is_control=True))
        return ranker.rank(top, audience_size=0)[0]

    def rank(
        self, top: int, audience_size: int, shard: int = 0, n_shards: int = 1
    ) -> tuple[Lists, Audiences]:
        """Rank one of `n_shards` consecutive runs of users."""
        constraints = self.constraints
        audience_size = min(audience_size, self.history.n_users)
        width = max(min(constraints.longest_list(), top), 1)
        depth = max(width, _DEPTH_FOR_VARIETY) if constraints.profiles.nnz else width

        def rank_run(run: list[slice]) -> tuple[Lists, Audiences]:
            selector, lists = Selector(constraints, depth, audience_size), []
            for users in run or [slice(0, 0)]:
                block = replace(self, scorer=self.scorer.for_block(self.history.of_users(users)))
                listed, scores = selector.select(block.scores(users), users.start)
                break_runs(constraints.profiles, listed, scores, constraints.is_control[users])
                lists.append(block.explained(users, listed[:, :width], scores[:, :width]))
            return Lists.joined(lists), selector.audiences()

        lists, audiences = zip(
            *self._in_runs(rank_run, audience_size, shard, n_shards), strict=True
        )
        return Lists.joined(lists), Audiences.joined(audiences)

    def audiences(self, size: int) -> Audiences:
        """Return the audiences of `rank`, without the cost of explaining any list."""
        size = min(size, self.history.n_users)

        def gather(run: list[slice]) -> Audiences:
            selector = Selector(self.constraints, 1, size)
            for users in run:
                selector.select(self.scores(users), users.start)
            return selector.audiences()

        return Audiences.joined(self._in_runs(gather, size))

    def _in_runs(
        self,
        work: Callable[[list[slice]], Result],
        audience_size: int,
        shard: int = 0,
        n_shards: int = 1,
    ) -> list[Result]:
        """Give each thread a consecutive run of a shard's blocks of users."""
        own = _runs(blocks(self.history.n_users, self.block_size), n_shards)[shard]
        n_runs = max(min(thread_count(), len(own), self._affordable_runs(audience_size)), 1)
        return in_parallel(work, _runs(own, n_runs))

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
