"""`blend` behind the interface that every method shares: fit it, and take in a night's data."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from firstlight.tasks.core.dataset import Interactions
from firstlight.tasks.models.base import Findings, Model, Predictor
from firstlight.tasks.models.blend import training
from firstlight.tasks.models.blend.basis import Basis
from firstlight.tasks.models.blend.candidates import CandidateInputs
from firstlight.tasks.models.blend.fold_scoring import ScoredFold, scored_folds
from firstlight.tasks.models.blend.history_weights import Clock
from firstlight.tasks.models.blend.item_factors import ItemFactors, depth_for
from firstlight.tasks.models.blend.pair_scorer import PairScorer
from firstlight.tasks.models.blend.plan import plan_folds
from firstlight.tasks.models.blend.rating_predictor import RatingPredictor
from firstlight.tasks.models.blend.ratings import FIXED_RATING_WEIGHTS, fit_rating_weights
from firstlight.tasks.models.blend.reasons import Explainer, telling_terms
from firstlight.tasks.models.blend.replay import launch_times
from firstlight.tasks.models.blend.representations import represent_items
from firstlight.tasks.models.blend.scorer import BlendScorer
from firstlight.tasks.models.blend.signal_weights import SignalWeights
from firstlight.tasks.models.blend.signals import SIGNALS
from firstlight.tasks.models.blend.similar import similar_items
from firstlight.tasks.models.blend.snapshot import Snapshot
from firstlight.tasks.models.blend.user_encoder import UserEncoder, UserProfiles
from firstlight.tasks.models.blend.wording import Wording
from firstlight.tasks.models.inputs import Candidates, KnownItems, Today
from firstlight.tasks.models.settings import MethodSettings
from firstlight.tasks.similarity.records import Neighbours

_FIXED_WEIGHTS = "There is too little data to learn from hidden items, so blend uses fixed weights."
_EXAMPLE_ITEMS = 1000


@dataclass(frozen=True)
class BlendModel(Model):
    """`horizon` is how many seconds a list looks ahead, or None if time plays no part."""

    basis: Basis
    horizon: int | None
    weights: SignalWeights
    rating_weights: np.ndarray
    wording: Wording

    def predictor(self, today: Today) -> "BlendPredictor":
        return BlendPredictor(today, self, {})


@dataclass(frozen=True)
class BlendPredictor(Predictor):
    """`encoders` keeps one for candidates with likes, and a narrower one for those without."""

    model: BlendModel
    encoders: dict[bool, UserEncoder]

    def scorer(self, candidates: Candidates) -> BlendScorer:
        basis, inputs = self.model.basis, self._inputs(candidates)
        has_likes = bool(inputs.like_counts.any())
        signals = [
            signal
            for signal in basis.signals_for(has_likes=has_likes)
            if self._snapshot.clock or not signal.needs_clock
        ]
        if has_likes not in self.encoders:
            rows = np.arange(self._snapshot.n_items)
            self.encoders[has_likes] = basis.encoder(signals, self._snapshot, rows)
        items = represent_items(signals, inputs)
        pairs = PairScorer.of(self.encoders[has_likes], items)
        return BlendScorer(
            pairs,
            self.model.weights.for_items(items),
            Explainer.of(
                self.model.wording,
                self._telling_terms,
                self.today.catalogue.features.meanings,
                inputs,
            ),
            RatingPredictor.of(inputs, self.model.rating_weights),
        )

    def audience_scorer(self, candidates: Candidates) -> BlendScorer:
        scorer = self.scorer(candidates)
        return replace(scorer, kept=self._kept_profiles[tuple(scorer.pairs.encoder.names)])

    def similar(self, items: Candidates) -> Neighbours:
        return similar_items(
            self._inputs(items),
            self.model.wording,
            self._telling_terms,
            items.neighbours.rows.shape[1],
        )

    @cached_property
    def _snapshot(self) -> Snapshot:
        today, basis, catalogue = self.today, self.model.basis, self.today.catalogue
        groups, is_late = today.known.groups, catalogue.known_rows < 0
        group_ids = groups.group_ids[catalogue.known_rows]
        group_ids[is_late] = groups.nearest(catalogue.features.of_items(np.flatnonzero(is_late)))[0]
        return basis.snapshot(
            today.interactions,
            basis.factors.layout.terms(catalogue.features),
            catalogue.known_rows,
            group_ids,
            _clock(today.interactions, catalogue.added_times, self.model.horizon),
        )

    @cached_property
    def _kept_profiles(self) -> defaultdict[tuple[str, ...], dict[bytes, UserProfiles]]:
        return defaultdict(dict)

    @cached_property
    def _telling_terms(self) -> sp.csr_array:
        return telling_terms(self.model.wording, self._snapshot.terms)

    def _inputs(self, items: Candidates) -> CandidateInputs:
        snapshot, rows = self._snapshot, items.catalogue_rows
        is_held = (rows >= 0).all()
        return CandidateInputs(
            snapshot=snapshot,
            rows=rows,
            features=items.features,
            terms=snapshot.terms[rows]
            if is_held
            else snapshot.factors.layout.terms(items.features),
            group_ids=self.today.known.groups.nearest(items.features)[0],
            interrelated=items.neighbours,
            added_times=items.added_times,
        )


def fit(
    history: Interactions, known: KnownItems, settings: MethodSettings
) -> tuple[BlendModel, Findings]:
    """Learn how far to trust each column and signal, on candidates as a run meets them."""
    plan = plan_folds(history, known, whole_catalogue=settings.candidates == "all")
    clock = _clock(history, known.added_times, plan.horizon)
    kinds = [
        kind
        for kind in SIGNALS
        if kind.name not in settings.without_signals and (clock or not kind.needs_clock)
    ]
    factors = ItemFactors.fit(history, known.features, depth_for(history))
    group_ids, rules = known.groups.group_ids, known.pair_confidences()
    basis = Basis.fit(kinds, factors, history, clock, known.features, group_ids, rules)

    folds = list(scored_folds(plan, basis, known, training.WANTED_LISTS)) if kinds else []
    if sum(fold.history.n_users for fold in folds) >= training.MIN_LISTS:
        mix, notes = training.learn_mix(folds, plan.how, settings.seed), []
    else:
        rows, folds = np.arange(min(history.n_items, _EXAMPLE_ITEMS)), []
        examples = CandidateInputs(
            basis.snapshot(history, factors.terms, np.arange(known.n_items), group_ids, clock),
            rows,
            known.features.of_items(rows),
            factors.terms[rows],
            group_ids[rows],
            known.neighbours.of_items(rows),
            known.added_times[rows],
        )
        mix = training.fixed_mix(represent_items(basis.signals_for(has_likes=False), examples))
        notes = [_FIXED_WEIGHTS]
    notes += [
        f"{name!r} merely grows with the log, so blend does not take it for a taste."
        for name in factors.ignored
    ]
    wording = Wording.of(factors, known.features)
    model = BlendModel(basis, plan.horizon, mix.weights, _rating_weights(folds), wording)
    return model, {"notes": notes, "column_worth": factors.column_shares(), **mix.findings}


def _clock(log: Interactions, added_times: np.ndarray, horizon: int | None) -> Clock | None:
    if horizon is None or log.last_times is None or not len(log.last_times):
        return None
    now = int(log.last_times.max())
    return Clock(now, horizon, launch_times(log, added_times, now))


def _rating_weights(folds: list[ScoredFold]) -> np.ndarray:
    terms, targets = [], []
    for fold in folds:
        if fold.ratings and fold.truth.ratings is not None:
            is_rated = ~np.isnan(fold.truth.ratings)
            pairs = (fold.truth.user_rows()[is_rated], fold.truth.item_rows[is_rated])
            terms.append(fold.ratings.terms(fold.scorer, fold.history, *pairs))
            targets.append(fold.truth.ratings[is_rated] - fold.ratings.base.mean)
    if not terms:
        return FIXED_RATING_WEIGHTS
    return fit_rating_weights(np.concatenate(terms), np.concatenate(targets))
