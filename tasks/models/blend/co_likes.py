"""Count what users have in common, evened out for busy users and popular items."""

import numpy as np
import scipy.sparse as sp

from firstlight.tasks.core.dataset import Interactions
from firstlight.tasks.models.blend.algebra import scaled
from firstlight.tasks.models.blend.history_weights import DAMPING
from firstlight.tasks.models.blend.nearest import nearest_rows

CO_LIKED_ITEMS = 50
_COUNTED_PAIRS = 200_000_000


def popularity(history: Interactions, weights: np.ndarray) -> np.ndarray:
    """Sum each item's weights, relative to the mean item. A busy user's count for less."""
    totals = damped(np.diff(history.indptr)) @ history.matrix(weights)
    return np.asarray(totals / max(totals[totals > 0].sum() / max((totals > 0).sum(), 1), 1e-12))


def by_activity(history: Interactions) -> sp.csr_array:
    """Return users x items, evened out for busy users."""
    sizes = np.diff(history.indptr)
    return history.matrix(np.repeat(damped(sizes), sizes))


def balanced(history: Interactions) -> sp.csr_array:
    """Return users x items, evened out for busy users and for popular items."""
    audience = np.bincount(history.item_rows, minlength=history.n_items)
    return scaled(by_activity(history), np.ones(history.n_users), damped(audience))


def co_liked(history: Interactions, items: np.ndarray, size: int = CO_LIKED_ITEMS) -> sp.csr_array:
    """Return (len(items), n_items): the other items most often had by the same users."""
    sizes = np.diff(history.indptr)
    # The cost is the square of a history's length, and the shortest say the most about each pair.
    shortest = np.sort(sizes)
    is_counted = sizes <= shortest[users_within(shortest.astype(float) ** 2, _COUNTED_PAIRS) - 1]
    counted = history.of_users(np.flatnonzero(is_counted & (sizes > 0)))
    audiences = damped(np.bincount(history.item_rows, minlength=history.n_items))
    users = by_activity(counted).T.tocsr()
    found = nearest_rows(users[items], scaled(users, audiences), size, items)
    return scaled(found.matrix(history.n_items), audiences[items])


def damped(counts: np.ndarray) -> np.ndarray:
    return np.asarray((counts + DAMPING) ** -0.5, np.float32)


def users_within(costs: np.ndarray, budget: int) -> int:
    """Count the leading users whose costs fit a budget. There is always one."""
    return max(int(np.searchsorted(np.cumsum(costs), budget, "right")), 1)
