"""Place the items that are not known among the fitted groups."""

import numpy as np
import scipy.sparse as sp

from firstlight.tasks.core.dataset import Catalogue
from firstlight.tasks.core.resources import blocks
from firstlight.tasks.groups.placement import (
    found_groups,
    most_similar,
    place,
    similarity_to_own,
    with_rest_group,
)
from firstlight.tasks.groups.profiles import as_shares, with_associates
from firstlight.tasks.groups.records import Groups, Placement

_ASSOCIATES_AN_ITEM = 10
_FEWEST_SHARED_LIKES = 2
_ITEMS_A_BLOCK = 64


def place_catalogue(
    groups: Groups,
    own: np.ndarray,
    known_rows: np.ndarray,
    likes: sp.csr_array | None = None,
    catalogue: Catalogue | None = None,
) -> Placement:
    """Give every item a group.

    Args:
        own: (n_items, n_classes) the classes that each item has.
        known_rows: (n_items,) each one's row among the items that were grouped, or -1.
        likes, catalogue: Today's likes of known items, and the catalogue with its early ones.
            Without them, items are placed by their attributes alone.
    """
    is_grouped, others = known_rows >= 0, np.flatnonzero(known_rows < 0)
    coefficient, threshold = groups.coefficient, groups.threshold
    profiles = as_shares(own)
    group_ids = np.full(len(own), -1, np.int32)
    profiles[is_grouped] = groups.item_profiles[known_rows[is_grouped]]
    group_ids[is_grouped] = groups.group_ids[known_rows[is_grouped]]

    def settle(rows: np.ndarray) -> None:
        current = group_ids[rows]
        group_ids[rows] = place(profiles[rows], current, groups.profiles, coefficient, threshold)

    settle(others)
    if likes is not None and catalogue and threshold > 0:  # the baselines know no associations
        known = catalogue.rows_of_known()
        rows, early = _likes_of_ungrouped(likes, catalogue, is_grouped)
        if len(rows):
            associates = early_associates(early, likes, likes.sum(axis=0, dtype=np.int64))
            profiles[rows] = with_associates(own[rows], associates, own[known])
            settle(rows)

    unplaced = group_ids < 0
    founded = found_groups(profiles[unplaced], coefficient, threshold or 1)
    group_profiles = np.vstack([groups.profiles, founded])
    group_ids[unplaced], _ = most_similar(profiles[unplaced], group_profiles, coefficient)
    group_ids, group_profiles = with_rest_group(group_ids, group_profiles)
    similarities = similarity_to_own(profiles, group_ids, group_profiles, coefficient)
    # A fitted group keeps its number even if its items are gone. The others close ranks.
    numbers = np.searchsorted(np.union1d(np.arange(groups.n_groups), group_ids), group_ids)
    return Placement(profiles, numbers.astype(np.int32), similarities)


def _likes_of_ungrouped(
    likes: sp.csr_array, catalogue: Catalogue, is_grouped: np.ndarray
) -> tuple[np.ndarray, sp.csr_array]:
    """Return the rows and likes of the liked items that are new, or became known after the fit."""
    rows = np.flatnonzero(catalogue.is_new & ~is_grouped)
    found = catalogue.early.likes()[:, rows]
    if len(since := np.flatnonzero((catalogue.known_rows >= 0) & ~is_grouped)):
        rows = np.append(rows, since)
        found = sp.hstack([found, likes[:, catalogue.known_rows[since]]], format="csr")
    liked = np.flatnonzero(found.sum(axis=0) >= _FEWEST_SHARED_LIKES)
    return rows[liked], found[:, liked]


def early_associates(
    early: sp.csr_array, likes: sp.csr_array, like_counts: np.ndarray
) -> sp.csr_array:
    """Return (n_items, n_known) ones: the known items with the best lift among early likers."""
    likers = early.T.tocsr()
    chosen = []
    for block in blocks(likers.shape[0], _ITEMS_A_BLOCK):
        together = (likers[block] @ likes).tocsr()
        together.data *= together.data >= _FEWEST_SHARED_LIKES
        together.eliminate_zeros()
        rows = together.tocoo().row
        lifts = together.data / like_counts[together.indices]
        order = np.lexsort((together.indices, -lifts, rows))
        together.data[order] = np.arange(len(order)) - together.indptr[rows] < _ASSOCIATES_AN_ITEM
        together.eliminate_zeros()
        chosen.append(together)
    return sp.vstack(chosen, format="csr")
