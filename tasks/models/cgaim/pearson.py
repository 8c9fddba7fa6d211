"""Compare two items by their ratings, or by their group memberships (Equation 1)."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from firstlight.tasks.core.kernels import kernel

# A spread this small, against the squares that it came from, is rounding.
_FLAT = 1e-10


@dataclass(frozen=True)
class Lines:
    """How the ratings of some targets follow those of other items, among users who rated both.

    Attributes:
        correlations: (n_targets, n_others) Pearson's; 0 where either item's ratings are flat.
        slopes, intercepts: The least-squares line from the other item's rating to the target's;
            NaN where the other item's ratings are flat.
    """

    correlations: np.ndarray
    slopes: np.ndarray
    intercepts: np.ndarray


def fit_lines(targets: sp.csr_array, others: sp.csr_array) -> Lines:
    """Fit from (n_targets, n_users) and (n_users, n_others) ratings. A stored 0 is a rating."""
    lines = np.zeros((3, targets.shape[0], others.shape[1]), np.float32)
    lines[1:] = np.nan
    _fit_lines(_parts(targets), _parts(others), lines)
    return Lines(*lines)


def standardised(memberships: np.ndarray) -> np.ndarray:
    """Centre each row and give it length one, so that dot products are Pearson's correlations."""
    centred = memberships - memberships.mean(axis=1, keepdims=True, dtype=np.float64)
    lengths = np.linalg.norm(centred, axis=1, keepdims=True)
    return np.asarray(centred / np.where(lengths > _FLAT, lengths, np.inf))


def _parts(ratings: sp.csr_array) -> tuple[np.ndarray, ...]:
    return ratings.indptr, ratings.indices, ratings.data


@kernel
def _fit_lines(
    targets: tuple[np.ndarray, ...], others: tuple[np.ndarray, ...], lines: np.ndarray
) -> None:
    rater_indptr, raters, target_ratings = targets
    item_indptr, items, ratings = others
    sums = np.empty((lines.shape[2], 6))
    for target in range(lines.shape[1]):
        sums[:] = 0
        for rated in range(rater_indptr[target], rater_indptr[target + 1]):
            user, y = raters[rated], np.float64(target_ratings[rated])
            for entry in range(item_indptr[user], item_indptr[user + 1]):
                x = np.float64(ratings[entry])
                for place, term in enumerate((1.0, x, y, x * x, y * y, x * y)):
                    sums[items[entry], place] += term
        for item in range(len(sums)):
            n, x, y, xx, yy, xy = sums[item]
            spread_x, spread_y, together = n * xx - x * x, n * yy - y * y, n * xy - x * y
            if spread_x > _FLAT * n * xx:
                lines[1, target, item] = together / spread_x
                lines[2, target, item] = (y - together / spread_x * x) / n
                if spread_y > _FLAT * n * yy:
                    lines[0, target, item] = together / np.sqrt(spread_x * spread_y)
