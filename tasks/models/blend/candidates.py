"""The items to score, and what several signals need to know of them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from firstlight.tasks.features.records import Features
from firstlight.tasks.models.blend.algebra import row_shares
from firstlight.tasks.models.blend.nearest import nearest_rows
from firstlight.tasks.models.blend.regressors import APPEALS
from firstlight.tasks.models.blend.snapshot import Snapshot
from firstlight.tasks.similarity.records import Neighbours

NEAR_ITEMS = 100
NEAREST_ITEMS = 20
SHARPNESS = 4


@dataclass(frozen=True)
class CandidateInputs:
    """Candidates, one row each. Nothing about one depends on which others are here.

    Attributes:
        rows: (n_candidates,) rows of the snapshot; -1 for an item that it does not hold.
        group_ids: (n_candidates,) from attributes alone.
        interrelated: The nearest known items by the first paper's similarity, by known row.
        added_times: (n_candidates,) NaN for none.
    """

    snapshot: Snapshot
    rows: np.ndarray
    features: Features
    terms: sp.csr_array
    group_ids: np.ndarray
    interrelated: Neighbours
    added_times: np.ndarray

    def own(self, by_item: np.ndarray) -> np.ndarray:
        """Look the candidates up in an array by item. One that the snapshot lacks gets zero."""
        values = by_item[self.rows]
        values[self.rows < 0] = 0
        return np.asarray(values)

    @cached_property
    def ages(self) -> np.ndarray:
        """Return the horizons since each launch."""
        clock = self.snapshot.clock
        assert clock
        arrivals = np.where(np.isnan(self.added_times), clock.now, np.floor(self.added_times))
        return clock.ages(np.where(self.rows < 0, arrivals, clock.launch_times[self.rows]))

    @cached_property
    def like_counts(self) -> np.ndarray:
        return self.own(self.snapshot.like_counts)

    @cached_property
    def has_terms(self) -> np.ndarray:
        """Return (n_candidates, 1), false for an item with no known value."""
        return np.asarray(np.diff(self.terms.indptr) > 0)[:, None]

    @cached_property
    def predicted_tastes(self) -> np.ndarray:
        return self.snapshot.regressors.taste.deviations(self.terms)

    @cached_property
    def appeals(self) -> dict[str, np.ndarray]:
        appeal = self.snapshot.regressors.appeal
        return dict(zip(APPEALS, (appeal.deviations(self.terms) + appeal.mean).T, strict=True))

    @cached_property
    def neighbours(self) -> Neighbours:
        """Return the nearest other items that are in some history."""
        factors = self.snapshot.factors
        queries, size = factors.for_search(self.terms), factors.depth * NEAR_ITEMS
        return nearest_rows(queries, self.snapshot.search_rows, size, self.rows)

    @cached_property
    def near(self) -> sp.csr_array:
        """Return (n_candidates, n_items): many neighbours, with weights that sum to one."""
        return row_shares(self.neighbours.matrix(self.snapshot.n_items).power(2))

    @cached_property
    def nearest(self) -> sp.csr_array:
        """Return (n_candidates, n_items): a few neighbours, among which a near twin stands out."""
        few = self.neighbours.nearest(NEAREST_ITEMS)
        return few.matrix(self.snapshot.n_items).power(SHARPNESS)

    def onward(self, links: sp.csr_array, steps: sp.csr_array, size: int) -> sp.csr_array:
        """Follow links by one step between known items, and keep the strongest arrivals."""
        snapshot = self.snapshot
        arrivals = (steps @ snapshot.from_known).T.tocsr()
        departures = (links @ snapshot.from_known.T).sorted_indices()
        found = nearest_rows(departures, arrivals, snapshot.factors.depth * size, self.rows)
        return found.matrix(snapshot.n_items)
