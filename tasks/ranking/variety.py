"""Break up runs of near-identical items in a list. Only the order of scores is used."""

import numpy as np
import scipy.sparse as sp

from firstlight.tasks.core.kernels import kernel
from firstlight.tasks.features.records import Features

# The cosine of two items' attributes from which they look alike.
_ALIKE_FROM = 0.5
_LONGEST_RUN = 2


def item_profiles(features: Features) -> sp.csr_array:
    """Return each item's attribute values as a unit row, in which rare ones weigh most."""
    known_counts = features.values["known_count"].to_numpy().astype(np.float32)
    rarity = np.log1p(known_counts.max(initial=1) / known_counts)
    weighted = sp.csr_array(features.counts.sign().multiply(rarity), dtype=np.float32)
    lengths = np.sqrt(weighted.power(2).sum(axis=1))
    weighted.data /= np.repeat(lengths, np.diff(weighted.indptr))
    return weighted


def break_runs(
    profiles: sp.csr_array, listed: np.ndarray, scores: np.ndarray, is_plain: np.ndarray
) -> None:
    """Reorder lists in place, but for those that `is_plain` marks.

    An item that would make a run too long waits until the next unlike item has been placed.
    """
    if profiles.nnz:
        parts = (profiles.indptr, profiles.indices, profiles.data)
        _break_runs(parts, profiles.shape[1], listed, scores, np.flatnonzero(~is_plain))


@kernel
def _break_runs(
    profiles: tuple[np.ndarray, np.ndarray, np.ndarray],
    n_values: int,
    listed: np.ndarray,
    scores: np.ndarray,
    users: np.ndarray,
) -> None:
    indptr, values, weights = profiles
    previous = np.zeros(n_values, np.float32)
    for user in users:
        length, run = (listed[user] >= 0).sum(), 1
        for slot in range(1, length):
            own = range(indptr[listed[user, slot - 1]], indptr[listed[user, slot - 1] + 1])
            for entry in own:
                previous[values[entry]] = weights[entry]
            unlike = slot
            while unlike < length and _is_alike(profiles, previous, listed[user, unlike]):
                unlike += 1
                if run < _LONGEST_RUN:
                    break
            for entry in own:
                previous[values[entry]] = 0
            if unlike == length:
                break
            if unlike > slot and run < _LONGEST_RUN:
                run += 1
                continue
            run = 1
            item, score = listed[user, unlike], scores[user, unlike]
            for later in range(unlike, slot, -1):
                listed[user, later] = listed[user, later - 1]
                scores[user, later] = scores[user, later - 1]
            listed[user, slot], scores[user, slot] = item, score


@kernel
def _is_alike(
    profiles: tuple[np.ndarray, np.ndarray, np.ndarray], other: np.ndarray, item: int
) -> bool:
    indptr, values, weights = profiles
    cosine = 0.0
    for entry in range(indptr[item], indptr[item + 1]):
        cosine += weights[entry] * other[values[entry]]
    return cosine >= _ALIKE_FROM
