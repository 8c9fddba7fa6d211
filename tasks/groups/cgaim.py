"""CGAIM's groups: linked items inside each part, around which the other items gather."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from firstlight.tasks.groups.coefficients import similarities
from firstlight.tasks.groups.placement import (
    MOST_FOUNDED_GROUPS,
    found_groups,
    mean_profiles,
    most_similar,
)
from firstlight.tasks.groups.settings import Coefficient

_CROWDED_SHARE = 0.2
_FEWEST_IN_OFFSHOOT = 5


def cgaim_groups(
    profiles: np.ndarray, parts: np.ndarray, coefficient: Coefficient, threshold: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return each item's group, -1 if it is like none, and the groups' profiles."""
    group_ids = linked_groups(profiles, parts, coefficient, threshold)
    is_linked = group_ids >= 0
    group_profiles = mean_profiles(profiles[is_linked], group_ids[is_linked])

    others = profiles[~is_linked]
    _, best = most_similar(others, group_profiles, coefficient)
    founded = found_groups(others[best < threshold], coefficient, threshold)
    group_profiles = np.vstack([group_profiles, founded])
    nearest, _ = most_similar(others, group_profiles, coefficient)
    group_profiles = np.vstack([group_profiles, *_offshoots(others, nearest, len(profiles))])
    # Placed among all groups, exactly as a new item with the same profile will be.
    group_ids[~is_linked], _ = most_similar(others, group_profiles, coefficient)
    return group_ids, group_profiles


def _offshoots(profiles: np.ndarray, group_ids: np.ndarray, n_items: int) -> Iterator[np.ndarray]:
    """Yield the profiles that leave a crowded group: each common one but the commonest.

    Otherwise the group of the commonest class becomes a catch-all for whatever has that class.
    """
    sizes = np.bincount(group_ids[group_ids >= 0])
    for group in np.flatnonzero(sizes > _CROWDED_SHARE * n_items):
        distinct, counts = np.unique(profiles[group_ids == group], axis=0, return_counts=True)
        counts[counts.argmax()] = 0
        yield distinct[counts >= _FEWEST_IN_OFFSHOOT][:MOST_FOUNDED_GROUPS]


def linked_groups(
    profiles: np.ndarray, parts: np.ndarray, coefficient: Coefficient, threshold: float
) -> np.ndarray:
    """Group the items of each part that reach the threshold, directly or through others."""
    group_ids = np.full(len(profiles), -1, np.int32)
    for part in np.unique(parts[parts >= 0]):
        rows = np.flatnonzero(parts == part)
        found = components(similarities(profiles[rows], profiles[rows], coefficient) >= threshold)
        group_ids[rows] = np.where(found >= 0, found + group_ids.max() + 1, -1)
    return group_ids


def components(links: np.ndarray) -> np.ndarray:
    """Number the connected components of (n, n) booleans. An item linked to no other gets -1."""
    _, labels = connected_components(sp.csr_array(links), directed=False)
    is_group = np.bincount(labels) > 1
    return np.where(is_group[labels], np.cumsum(is_group)[labels] - 1, -1)
