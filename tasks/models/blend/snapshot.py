"""A shop on one night, as a fitted model sees it. Nothing here is fitted."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from firstlight.tasks.core.dataset import Interactions
from firstlight.tasks.models.blend.co_likes import popularity
from firstlight.tasks.models.blend.history_weights import Clock
from firstlight.tasks.models.blend.item_factors import ItemFactors
from firstlight.tasks.models.blend.regressors import ContentRegressors, Regression


@dataclass(frozen=True)
class Snapshot:
    """Every item and interaction up to that night: tonight's, or a replayed one's.

    Attributes:
        log: All interactions, with known and new items alike.
        terms: (n_items, n_terms).
        known_rows: (n_items,) each item's row in `factors`, or -1 if they never saw it.
        group_ids: (n_items,).
    """

    factors: ItemFactors
    regressors: ContentRegressors
    log: Interactions
    terms: sp.csr_array
    known_rows: np.ndarray
    group_ids: np.ndarray
    clock: Clock | None

    @property
    def n_items(self) -> int:
        return self.log.n_items

    @cached_property
    def is_touched(self) -> np.ndarray:
        return np.bincount(self.log.item_rows, minlength=self.n_items) > 0

    @cached_property
    def likes(self) -> Interactions:
        return self.log if self.log.is_like.all() else self.log.where(self.log.is_like)

    @cached_property
    def like_counts(self) -> np.ndarray:
        return np.bincount(self.log.item_rows[self.log.is_like], minlength=self.n_items)

    @cached_property
    def popularities(self) -> np.ndarray:
        """Return each item's likes, relative to the mean item."""
        return popularity(self.log, self.log.is_like)

    @cached_property
    def search_rows(self) -> sp.csr_array:
        return self.factors.search_rows(self.terms, self.is_touched)

    @cached_property
    def from_known(self) -> sp.csr_array:
        """Return (n_known, n_items), which moves columns from known rows to tonight's rows."""
        rows = np.flatnonzero((self.known_rows >= 0) & self.is_touched).astype(np.int32)
        places = (self.known_rows[rows].astype(np.int32), rows)
        shape = (len(self.factors.tastes), self.n_items)
        return sp.csr_array((np.ones(len(rows), np.float32), places), shape)

    def tastes(self, rows: np.ndarray) -> np.ndarray:
        """Return these items' taste factors, centred, and of a typical length of one."""
        tastes = self._own_or_predicted(self.factors.tastes, self.regressors.taste, rows)
        tastes -= self.factors.mean_taste
        tastes /= self.factors.taste_length
        return tastes

    def mainstream(self, rows: np.ndarray) -> np.ndarray:
        found = self._own_or_predicted(self.factors.mainstream, self.regressors.mainstream, rows)
        return np.asarray(found / self.factors.mainstream_length)

    def _own_or_predicted(
        self, known: np.ndarray, regression: Regression, rows: np.ndarray
    ) -> np.ndarray:
        """An item that came too late for the factors gets those that its attributes predict."""
        found, is_late = known[self.known_rows[rows]], self.known_rows[rows] < 0
        found[is_late] = regression.deviations(self.terms[rows[is_late]]) + regression.mean
        return np.asarray(found)

    def recent_likes(self, half_life: float) -> np.ndarray:
        """Sum each item's likes, halved for every `half_life` horizons of their age."""
        if half_life not in self._recent_likes:
            weights = np.exp2(self._like_ages * np.float32(-1 / half_life))
            self._recent_likes[half_life] = np.bincount(self.likes.item_rows, weights, self.n_items)
        return self._recent_likes[half_life]

    @cached_property
    def _like_ages(self) -> np.ndarray:
        assert self.clock and self.likes.last_times is not None
        return self.clock.ages(self.likes.last_times)

    @cached_property
    def _recent_likes(self) -> dict[float, np.ndarray]:
        return {}
