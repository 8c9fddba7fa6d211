"""Learn a weight for each block of terms: how much of what users do the block explains.

Each outcome is modelled as a Gaussian process over items. Its covariance is the weighted sum of
the blocks' cosines, plus noise of variance one. The weights maximise the likelihood of small
batches of items. They are also the right scales for ridge regression with a penalty of one.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.linalg
import scipy.optimize
import scipy.sparse as sp

from firstlight.tasks.core.resources import blocks, in_parallel
from firstlight.tasks.models.blend.content import Layout

MIN_ITEMS = 100
FIXED_WEIGHT = 0.1
_BATCH_ITEMS = 256
_MAX_BATCHES = 12
_MAX_COSINES = 2**26
_MAX_BLOCKS = 48
_STEPS = 4
_INERTIA = 0.15
_INFORMATION_BATCHES = 2
_PRIOR_SPREAD = 0.05
_EVEN_SHARE = 0.15
_MIN_NOISE = 0.25
_NEGLIGIBLE_SHARE = 0.005


@dataclass(frozen=True)
class Batches:
    """Runs of items, which are random samples because rows are in hash order.

    Attributes:
        cosines: For each batch, (n_blocks + 1, size * size). The last is the noise's identity.
        is_weighed: For each of the layout's blocks, whether it is among those.
    """

    items: list[slice]
    cosines: list[np.ndarray]
    is_weighed: np.ndarray

    @staticmethod
    def items_used(n_items: int) -> int:
        return min(n_items, _BATCH_ITEMS * _MAX_BATCHES)

    @classmethod
    def of(cls, layout: Layout, terms: sp.csr_array, outcomes: list[np.ndarray]) -> Self:
        is_weighed = _promising_blocks(layout, terms, outcomes)
        n_blocks = int(is_weighed.sum())
        affordable = max(_MAX_COSINES // ((n_blocks + 1) * _BATCH_ITEMS**2), 1)
        items = blocks(terms.shape[0], _BATCH_ITEMS)[:affordable]
        by_term = terms.tocsc()
        parts = [
            by_term[:, layout.term_blocks == block].tocsr() for block in np.flatnonzero(is_weighed)
        ]

        def cosines(rows: slice) -> np.ndarray:
            noise = np.eye(rows.stop - rows.start, dtype=np.float32)
            squares = [(part[rows] @ part[rows].T).toarray() for part in parts]
            return np.stack([*squares, noise]).reshape(n_blocks + 1, -1)

        return cls(items, in_parallel(cosines, items), is_weighed)

    def weights_for(self, outcomes: np.ndarray) -> np.ndarray:
        """Return each block's weight, given (n_items, n_outcomes) centred outcomes."""
        n_blocks = len(self.cosines[0]) - 1
        spread = float(np.mean(outcomes**2)) if outcomes.size else 0
        if not n_blocks or len(outcomes) < MIN_ITEMS or spread < 1e-12:
            return self._for_all(np.full(n_blocks, FIXED_WEIGHT))
        outcomes = (outcomes / np.sqrt(spread * outcomes.shape[1])).astype(np.float32)
        variances = (outcomes**2).sum(axis=0)
        n_independent = variances.sum() ** 2 / (variances**2).sum()
        start = np.append(np.full(n_blocks, 0.2 / max(n_blocks, 4)), 0.8)
        weights = start
        for _ in range(_STEPS):
            slope, information = self._slope_and_information(weights, outcomes)
            # A weak pull to the start settles blocks whose values the batches seldom share.
            pull = 2 / (n_independent * (_PRIOR_SPREAD + weights) ** 2)
            root = np.linalg.cholesky(information + np.diag(pull + 1e-6 * information.diagonal()))
            goal = root.T @ weights + np.linalg.solve(root, slope + pull * (start - weights))
            weights = (scipy.optimize.nnls(root.T, goal)[0] + _INERTIA * weights) / (1 + _INERTIA)
            # Some noise must remain, or outcomes that a column explains fully leave no inverse.
            weights[-1] = max(weights[-1], _MIN_NOISE * weights[:-1].sum())
        weights = weights[:-1] / weights[-1]
        # Blocks that overlap win or lose by chance, so each keeps a little of the mean.
        weights += _EVEN_SHARE * (weights.mean() - weights)
        weights = self._for_all(weights)
        return np.where(self.shares(weights) < _NEGLIGIBLE_SHARE, 0, weights)

    def _for_all(self, values: np.ndarray) -> np.ndarray:
        by_block = np.zeros(len(self.is_weighed))
        by_block[self.is_weighed] = values
        return by_block

    def _slope_and_information(
        self, weights: np.ndarray, outcomes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return what Fisher scoring needs. The costly information comes from a few batches."""

        def measure(batch: int) -> tuple[np.ndarray, np.ndarray | None]:
            own, cosines = outcomes[self.items[batch]], self.cosines[batch]
            covariance = (weights.astype(np.float32) @ cosines).reshape(len(own), -1)
            precision = scipy.linalg.inv(covariance, assume_a="pos", check_finite=False)
            surprise = precision @ own
            slope = cosines @ (surprise @ surprise.T - precision).ravel()
            if batch >= _INFORMATION_BATCHES:
                return slope, None
            parts = (cosines.reshape(-1, len(own)) @ precision).reshape(-1, len(own), len(own))
            flat, turned = (each.reshape(len(parts), -1) for each in (parts, parts.swapaxes(1, 2)))
            return slope, (flat @ turned.T).astype(float)

        slopes, informations = zip(*in_parallel(measure, range(len(self.items))), strict=True)
        scale = self.items[-1].stop / self.items[:_INFORMATION_BATCHES][-1].stop
        return np.sum(slopes, axis=0), scale * np.sum(informations[:_INFORMATION_BATCHES], axis=0)

    def explained(self, weights: np.ndarray) -> np.ndarray:
        """Return the variance between items that each block explains, relative to the noise."""
        cosines, identity = self.cosines[0][:-1], self.cosines[0][-1]
        spreads = (cosines @ identity / identity.sum() - cosines.mean(axis=1)).clip(0)
        return np.asarray(weights * self._for_all(spreads))

    def shares(self, weights: np.ndarray) -> np.ndarray:
        explained = self.explained(weights)
        return np.asarray(explained / max(explained.sum(), 1e-12))


def _promising_blocks(
    layout: Layout, terms: sp.csr_array, outcomes: list[np.ndarray]
) -> np.ndarray:
    """Mark the blocks that go with the outcomes most. Fitting costs the square of their number."""
    n_blocks = len(layout.columns)
    if n_blocks <= _MAX_BLOCKS:
        return np.ones(n_blocks, bool)

    def by_block(values: np.ndarray) -> np.ndarray:
        return np.bincount(layout.term_blocks, values, n_blocks)

    variances = by_block(terms.power(2).sum(axis=0) - terms.sum(axis=0) ** 2 / terms.shape[0])
    promise = np.zeros(n_blocks)
    for outcome in outcomes:
        found = by_block(((terms.T @ (outcome - outcome.mean(axis=0))) ** 2).sum(axis=1))
        promise += found / (variances + 1) / max(outcome.var(axis=0).sum(), 1e-12)
    return np.isin(np.arange(n_blocks), np.argsort(-promise, kind="stable")[:_MAX_BLOCKS])
