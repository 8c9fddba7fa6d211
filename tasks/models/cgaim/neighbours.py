"""Find an item's neighbours in its group, by rating and group similarity (Equation 2)."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import scipy.sparse as sp

from firstlight.tasks.core.dataset import Interactions
from firstlight.tasks.core.resources import blocks, in_parallel
from firstlight.tasks.groups.records import Groups
from firstlight.tasks.models.cgaim.pearson import fit_lines, standardised
from firstlight.tasks.similarity.records import Neighbours

_PAIRS_A_BLOCK = 2**20
# Pearson over two memberships is 1 or -1, and over one it is undefined.
_FEWEST_GROUPS_TO_CORRELATE = 3


@dataclass(frozen=True)
class Targets:
    """The items to predict for.

    Attributes:
        profiles: (n, n_classes).
        group_ids: (n,) the fitted group that each takes neighbours from, or -1.
        known_rows: (n,) -1 for an item that has no ratings to compare.
    """

    profiles: np.ndarray
    group_ids: np.ndarray
    known_rows: np.ndarray


@dataclass(frozen=True)
class Regression:
    """(n_targets, L) lines, each from a neighbour's rating to an estimate of the target's."""

    slopes: np.ndarray
    intercepts: np.ndarray


def group_neighbours(
    targets: Targets, groups: Groups, history: Interactions, size: int, group_weight: float
) -> tuple[Neighbours, Regression]:
    """Return each target's `size` most similar members of its group, and a line for each.

    Where co-raters give no line, as for every new item, it shifts the neighbour's rating by the
    difference of the two items' means. An item with no ratings takes its group's mean.
    """
    shape = (len(targets.group_ids), size)
    rows, similarities = np.full(shape, -1, np.int32), np.zeros(shape, np.float32)
    slopes, intercepts = np.ones(shape, np.float32), np.zeros(shape, np.float32)
    by_item = rating_matrix(history).T.tocsr()
    totals, counts = by_item.sum(axis=1, dtype=np.float64), np.diff(by_item.indptr)
    means = totals / counts.clip(min=1)

    def search(group: _Group, chosen: np.ndarray) -> None:
        known_rows = targets.known_rows[chosen]
        is_known = known_rows >= 0
        combined = group_weight * _positions(groups, targets.profiles[chosen]) @ group.positions.T
        if is_known.any():
            lines = fit_lines(by_item[known_rows[is_known]], group.ratings)
            combined[is_known] += (1 - group_weight) * lines.correlations
            combined[known_rows[:, None] == group.members] = 0
        nearest, best = _largest(combined.astype(np.float32), size)
        found = np.s_[chosen, : nearest.shape[1]]
        rows[found] = np.where(best > 0, group.members[nearest], -1)
        similarities[found] = best.clip(min=0)

        group_mean = totals[group.members].sum() / max(counts[group.members].sum(), 1)
        own, others = (
            np.where((items >= 0) & (counts[items] > 0), means[items], group_mean)
            for items in (known_rows[:, None], rows[found])
        )
        intercepts[found] = own - others
        if is_known.any():
            found = np.s_[chosen[is_known], : nearest.shape[1]]
            for kept, fitted in ((slopes, lines.slopes), (intercepts, lines.intercepts)):
                line = np.take_along_axis(fitted, nearest[is_known], axis=1)
                kept[found] = np.where(np.isnan(line), kept[found], line)

    for group_id in np.unique(targets.group_ids[targets.group_ids >= 0]):
        members = np.flatnonzero(groups.group_ids == group_id)
        positions = _positions(groups, groups.item_profiles[members])
        group = _Group(members, positions, by_item[members].T.tocsr())
        chosen = np.flatnonzero(targets.group_ids == group_id)
        pieces = blocks(len(chosen), max(_PAIRS_A_BLOCK // len(members), 1))
        in_parallel(partial(search, group), [chosen[piece] for piece in pieces])
    return Neighbours(rows, similarities), Regression(slopes, intercepts)


@dataclass(frozen=True)
class _Group:
    members: np.ndarray
    positions: np.ndarray
    ratings: sp.csr_array


def _positions(groups: Groups, profiles: np.ndarray) -> np.ndarray:
    """Return vectors whose dot products are the items' group similarities."""
    memberships = groups.memberships(profiles).astype(np.float64)
    # So with few groups, add ones that nothing belongs to.
    missing = max(_FEWEST_GROUPS_TO_CORRELATE - groups.n_groups, 0)
    return standardised(np.pad(memberships, ((0, 0), (0, missing))))


def rating_matrix(history: Interactions) -> sp.csr_array:
    if history.ratings is None:
        return sp.csr_array((history.n_users, history.n_items), dtype=np.float32)
    is_rated = ~np.isnan(history.ratings)
    return history.where(is_rated).matrix(history.ratings[is_rated])


def _largest(values: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the columns and values of each row's largest, with ties in column order."""
    size = min(size, values.shape[1])
    cut = np.partition(values, -size, axis=1)[:, [-size]]
    is_above, is_tied = values > cut, values == cut
    room = size - is_above.sum(axis=1, keepdims=True)
    kept = is_above | (is_tied & (is_tied.cumsum(axis=1, dtype=np.int32) <= room))
    columns, best = kept.nonzero()[1].reshape(-1, size), values[kept].reshape(-1, size)
    order = np.argsort(-best, axis=1, kind="stable")
    return np.take_along_axis(columns, order, axis=1), np.take_along_axis(best, order, axis=1)
