"""Everything that is fitted on one log before the mix: factors, regressors and signals."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse as sp

from firstlight.tasks.core.dataset import Interactions
from firstlight.tasks.features.records import Features
from firstlight.tasks.models.blend.history_weights import Clock, slow_decay_seconds
from firstlight.tasks.models.blend.item_factors import ItemFactors
from firstlight.tasks.models.blend.regressors import ContentRegressors
from firstlight.tasks.models.blend.signals.base import Signal, SignalInputs
from firstlight.tasks.models.blend.snapshot import Snapshot
from firstlight.tasks.models.blend.user_encoder import UserEncoder


@dataclass(frozen=True)
class Basis:
    """`is_visible` marks, by known row, the items that the log held."""

    factors: ItemFactors
    regressors: ContentRegressors
    signals: list[Signal]
    is_visible: np.ndarray
    decay_seconds: float

    @classmethod
    def fit(
        cls,
        kinds: Sequence[type[Signal]],
        factors: ItemFactors,
        history: Interactions,
        clock: Clock | None,
        features: Features,
        group_ids: np.ndarray,
        rules: sp.csr_array,
    ) -> Self:
        is_visible = np.bincount(history.item_rows, minlength=history.n_items) > 0
        regressors = ContentRegressors.fit(factors, history, is_visible)
        rows = np.where(is_visible, np.arange(history.n_items), -1)
        snapshot = Snapshot(factors, regressors, history, factors.terms, rows, group_ids, clock)
        signals = [kind.fit(SignalInputs(snapshot, features, rules)) for kind in kinds]
        return cls(factors, regressors, signals, is_visible, slow_decay_seconds(history))

    def snapshot(
        self,
        log: Interactions,
        terms: sp.csr_array,
        known_rows: np.ndarray,
        group_ids: np.ndarray,
        clock: Clock | None,
    ) -> Snapshot:
        rows = np.where(self.is_visible[known_rows], known_rows, -1)
        return Snapshot(self.factors, self.regressors, log, terms, rows, group_ids, clock)

    def signals_for(self, *, has_likes: bool) -> list[Signal]:
        """Spare the signals that would add exactly nothing where no candidate has a like."""
        return [signal for signal in self.signals if has_likes or not signal.needs_early_likes]

    def encoder(self, signals: list[Signal], snapshot: Snapshot, rows: np.ndarray) -> UserEncoder:
        return UserEncoder.of(signals, snapshot, self.decay_seconds, rows)
