"""Describe each fold's candidates as a run would, with a basis that has not seen their future."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from firstlight.tasks.core.dataset import Interactions
from firstlight.tasks.core.resources import blocks
from firstlight.tasks.models.blend.basis import Basis
from firstlight.tasks.models.blend.candidates import CandidateInputs
from firstlight.tasks.models.blend.folds import ValidationFold, among
from firstlight.tasks.models.blend.item_factors import ItemFactors
from firstlight.tasks.models.blend.pair_scorer import PairScorer
from firstlight.tasks.models.blend.plan import Plan
from firstlight.tasks.models.blend.rating_predictor import RatingPredictor
from firstlight.tasks.models.blend.representations import ItemRepresentations, represent_items
from firstlight.tasks.models.blend.signal_weights import PairWeights
from firstlight.tasks.models.inputs import KnownItems
from firstlight.tasks.models.trending import decayed_likes

_BLOCK_USERS = 128
_HIT_SHARE = 0.05


@dataclass(frozen=True)
class ScoredFold:
    """One fold, ready to score, for a sample of its users.

    Attributes:
        candidates: (n_candidates,) their known rows.
        is_new, has_likes: (n_candidates,) how they stood then.
        seen: The users' interactions with the candidates, by position among them.
        trending: (n_candidates,) the baseline's scores, where the fold is held out and has any.
    """

    scorer: PairScorer
    items: ItemRepresentations
    ratings: RatingPredictor | None
    candidates: np.ndarray
    is_new: np.ndarray
    has_likes: np.ndarray
    history: Interactions
    seen: Interactions
    truth: Interactions
    is_held_out: bool
    trending: np.ndarray | None

    def scores(self, users: slice, weights: PairWeights) -> np.ndarray:
        profiles = self.scorer.encoder.profiles(
            self.history.of_users(users), self.scorer.factor_mix(weights.factors)
        )
        return self.without_seen(users, self.scorer.scores(profiles, weights))

    def without_seen(self, users: slice, scores: np.ndarray) -> np.ndarray:
        seen = self.seen.of_users(users)
        scores[seen.user_rows(), seen.item_rows] = -np.inf
        return scores

    def user_blocks(self) -> list[slice]:
        return blocks(self.history.n_users, _BLOCK_USERS)

    def credited_likes(self) -> tuple[np.ndarray, np.ndarray]:
        """Count each item's likes, plain and capped: a few surprise hits must not teach it all."""
        likes = self.truth.likes().sum(axis=0)
        capped = likes.clip(max=max(_HIT_SHARE * likes.sum(), 1))
        return likes, np.where(self.has_likes, likes, capped)


def scored_folds(plan: Plan, whole: Basis, known: KnownItems, n_lists: int) -> Iterator[ScoredFold]:
    """Yield the folds one at a time: each fills the cores, and several would fight for cache."""
    rules, nearest_groups = known.pair_confidences(), known.groups.nearest(known.features)[0]
    # The rules and groups were mined from the whole log, so they would give a replay's future away.
    no_rules, no_groups = sp.csr_array(rules.shape, dtype=np.float32), np.full(known.n_items, -1)
    n_folds = sum(map(len, plan.runs))
    for run in plan.runs:
        first = run[0]
        is_sealed = first.needs_own_factors
        history = first.history.where(first.is_known[first.history.item_rows])
        if not history.is_like.any():
            continue
        factors, group_ids = whole.factors, no_groups if is_sealed else known.groups.group_ids
        if is_sealed:
            factors = ItemFactors.fit(history, known.features, factors.depth)
        kinds = [type(each) for each in whole.signals if first.clock or not each.needs_clock]
        basis = Basis.fit(
            kinds,
            factors,
            history,
            first.clock,
            known.features,
            group_ids,
            no_rules if is_sealed else rules,
        )
        for fold in (fold for fold in run if len(fold.judged_users)):
            rows = fold.candidates
            snapshot = basis.snapshot(
                fold.history, factors.terms, np.arange(known.n_items), group_ids, fold.clock
            )
            candidates = CandidateInputs(
                snapshot=snapshot,
                rows=rows,
                features=known.features.of_items(rows),
                terms=factors.terms[rows],
                group_ids=(no_groups if is_sealed else nearest_groups)[rows],
                interrelated=known.neighbours.of_items(rows),
                added_times=known.added_times[rows],
            )
            is_held_out = any(fold is each for each in plan.held_out)
            yield _scored(fold, basis, candidates, n_lists // n_folds, is_held_out)


def _scored(
    fold: ValidationFold, basis: Basis, candidates: CandidateInputs, n_users: int, is_held_out: bool
) -> ScoredFold:
    users, rows = fold.judged_users[:n_users], fold.candidates
    history, has_likes = fold.history.of_users(users), bool(candidates.like_counts.any())
    signals = basis.signals_for(has_likes=has_likes)
    items = represent_items(signals, candidates)
    encoder = basis.encoder(signals, candidates.snapshot, np.unique(history.item_rows))
    return ScoredFold(
        scorer=PairScorer.of(encoder, items),
        items=items,
        ratings=RatingPredictor.of(candidates),
        candidates=rows,
        is_new=~fold.is_known[rows],
        has_likes=candidates.like_counts > 0,
        history=history,
        seen=among(history, rows),
        truth=fold.truth.of_users(users),
        is_held_out=is_held_out,
        trending=decayed_likes(fold.history)[rows] if is_held_out and has_likes else None,
    )
