"""Place the items that are not known among the fitted groups."""

import numpy as np
import scipy.sparse as sp

from firstlight.tasks.core.dataset import Catalogue, Interactions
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
    groups: Groups, own: np.ndarray, history: Interactions, catalogue: Catalogue
) -> Placement:
    """Give every item a group, from `own`, the (n_items, n_classes) classes that it has."""
    known, others = catalogue.rows_of_known(), np.flatnonzero(catalogue.known_rows < 0)
    coefficient, threshold = groups.coefficient, groups.threshold
    profiles = as_shares(own)
    group_ids = np.full(len(own), -1, np.int32)
    profiles[known], group_ids[known] = groups.item_profiles, groups.group_ids

    def settle(rows: np.ndarray) -> None:
        current = group_ids[rows]
        group_ids[rows] = place(profiles[rows], current, groups.profiles, coefficient, threshold)

    settle(others)
    early = catalogue.early.likes()
    liked = np.flatnonzero(early.sum(axis=0) >= _FEWEST_SHARED_LIKES)
    if len(liked) and threshold > 0:  # the baselines know no associations
        associates = early_associates(early[:, liked], history.likes(), groups.like_counts)
        profiles[liked] = with_associates(own[liked], associates, own[known])
        settle(liked)

    unplaced = group_ids < 0
    founded = found_groups(profiles[unplaced], coefficient, threshold or 1)
    group_profiles = np.vstack([groups.profiles, founded])
    group_ids[unplaced], _ = most_similar(profiles[unplaced], group_profiles, coefficient)
    group_ids, group_profiles = with_rest_group(group_ids, group_profiles)
    similarities = similarity_to_own(profiles, group_ids, group_profiles, coefficient)
    group_ids = np.unique(group_ids, return_inverse=True)[1].astype(np.int32)
    return Placement(profiles, group_ids, similarities)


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
