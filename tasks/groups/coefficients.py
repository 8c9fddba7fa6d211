"""The four similarity coefficients, in their forms for real-valued vectors."""

from collections.abc import Callable

import numpy as np

from firstlight.tasks.groups.settings import Coefficient

# Each is x.y over one of these, given x.y, |x|^2 and |y|^2.
_DENOMINATORS: dict[Coefficient, Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]] = {
    "dice": lambda xy, xx, yy: (xx + yy) / 2,
    "jaccard": lambda xy, xx, yy: xx + yy - xy,
    "cosine": lambda xy, xx, yy: np.sqrt(xx * yy),
    # The longer vector's share is capped, or unequal lengths would give more than 1.
    "overlap": lambda xy, xx, yy: np.maximum(np.minimum(xx, yy), xy),
}


def similarities(left: np.ndarray, right: np.ndarray, coefficient: Coefficient) -> np.ndarray:
    """Compare each of (n, n_classes) profiles with each of (m, n_classes).

    Returns:
        (n, m) float32 from 0 to 1. An empty profile is like nothing, not even another.
    """
    # Summed in 64 bits and rounded to 32, so that an exact half is not a hair under T = 0.5.
    left, right = left.astype(np.float64), right.astype(np.float64)
    xy = left @ right.T
    xx, yy = np.square(left).sum(axis=1), np.square(right).sum(axis=1)
    denominators = _DENOMINATORS[coefficient](xy, xx[:, None], yy)
    return np.asarray(np.divide(xy, denominators, out=xy, where=xy > 0), np.float32)
