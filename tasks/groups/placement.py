"""CGAIM's upkeep: place an item, move one whose profile changed, and assign a user."""

import numpy as np
import scipy.sparse as sp

from firstlight.tasks.core.resources import blocks, in_parallel
from firstlight.tasks.groups.coefficients import similarities
from firstlight.tasks.groups.settings import Coefficient

MOST_FOUNDED_GROUPS = 200
_ROWS_A_BLOCK = 2048


def most_similar(
    profiles: np.ndarray, group_profiles: np.ndarray, coefficient: Coefficient
) -> tuple[np.ndarray, np.ndarray]:
    """Return each profile's most similar group, or -1 if it is like none, and the similarity."""
    group_ids = np.full(len(profiles), -1, np.int32)
    best = np.zeros(len(profiles), np.float32)

    def compare(block: slice) -> None:
        memberships = similarities(profiles[block], group_profiles, coefficient)
        best[block] = memberships.max(axis=1)
        group_ids[block] = np.where(best[block] > 0, memberships.argmax(axis=1), -1)

    if len(group_profiles):
        in_parallel(compare, blocks(len(profiles), _ROWS_A_BLOCK))
    return group_ids, best


def similarity_to_own(
    profiles: np.ndarray,
    group_ids: np.ndarray,
    group_profiles: np.ndarray,
    coefficient: Coefficient,
) -> np.ndarray:
    """Return each profile's similarity to the group that it is in; 0 where it is in none."""
    own = np.zeros(len(profiles), np.float32)
    for group in np.unique(group_ids[group_ids >= 0]):
        members = group_ids == group
        own[members] = similarities(profiles[members], group_profiles[[group]], coefficient)[:, 0]
    return own


def place(
    profiles: np.ndarray,
    current: np.ndarray,
    group_profiles: np.ndarray,
    coefficient: Coefficient,
    threshold: float,
) -> np.ndarray:
    """Give each profile a group.

    An item stays in its current group while it reaches the threshold there. Otherwise, or if it
    has none (-1), it joins the most similar group that it reaches, or gets -1.
    """
    own = similarity_to_own(profiles, current, group_profiles, coefficient)
    nearest, best = most_similar(profiles, group_profiles, coefficient)
    stays = (current >= 0) & (own >= threshold)
    return np.where(stays, current, np.where(best >= threshold, nearest, -1))


def found_groups(profiles: np.ndarray, coefficient: Coefficient, threshold: float) -> np.ndarray:
    """Return the profiles of new groups for items that reach no other.

    The commonest profile founds a group, takes those that reach it, and so on. Connected
    components would chain most such items into one group, with no parts to hold them apart.
    """
    distinct, counts = np.unique(profiles[profiles.any(axis=1)], axis=0, return_counts=True)
    waiting = distinct[np.argsort(-counts, kind="stable")]
    founders = waiting[:0]
    while len(waiting) and len(founders) < MOST_FOUNDED_GROUPS:
        founders = np.vstack([founders, waiting[:1]])
        waiting = waiting[similarities(waiting, waiting[:1], coefficient)[:, 0] < threshold]
    return np.asarray(founders)


def with_rest_group(
    group_ids: np.ndarray, group_profiles: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Gather the items that are like no group into one with an empty profile, made if need be."""
    if (group_ids < 0).any():
        if group_profiles.any(axis=1).all():
            group_profiles = np.pad(group_profiles, ((0, 1), (0, 0)))
        group_ids = np.where(group_ids < 0, group_profiles.any(axis=1).argmin(), group_ids)
    return group_ids.astype(np.int32), group_profiles


def members_of(group_ids: np.ndarray) -> sp.csr_array:
    """Return (n_items, n_groups), with a one for each item's group."""
    n_items = len(group_ids)
    entries = (np.ones(n_items, np.float32), group_ids, np.arange(n_items + 1, dtype=np.int32))
    return sp.csr_array(entries, shape=(n_items, group_ids.max(initial=-1) + 1))


def mean_profiles(profiles: np.ndarray, group_ids: np.ndarray) -> np.ndarray:
    return np.asarray(members_of(group_ids).T @ profiles / np.bincount(group_ids)[:, None])


def assign_users(
    likes: sp.csr_array, group_ids: np.ndarray, min_group_size: int
) -> tuple[np.ndarray, np.ndarray]:
    """Give each user the group C with the highest |basket ∩ C| / |C|, or -1, and that share.

    Small groups are passed over, since one like would make them win.
    """
    sizes = np.bincount(group_ids)
    per_like = np.where(sizes >= min_group_size, 1 / np.maximum(sizes, 1), 0)
    members = members_of(group_ids)
    best_groups = np.full(likes.shape[0], -1, np.int32)
    best = np.zeros(likes.shape[0])

    def assign(block: slice) -> None:
        shares = (likes[block] @ members).toarray() * per_like
        best[block] = shares.max(axis=1, initial=0)
        best_groups[block] = np.where(best[block] > 0, shares.argmax(axis=1), -1)

    in_parallel(assign, blocks(likes.shape[0], _ROWS_A_BLOCK))
    return best_groups, best
