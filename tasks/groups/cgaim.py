"""CGAIM's groups: linked items inside each part, around which the other items gather."""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from firstlight.tasks.groups.coefficients import similarities
from firstlight.tasks.groups.placement import found_groups, mean_profiles, most_similar
from firstlight.tasks.groups.settings import Coefficient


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
    # Placed among all groups, exactly as a new item with the same profile will be.
    group_ids[~is_linked], _ = most_similar(others, group_profiles, coefficient)
    return group_ids, group_profiles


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
