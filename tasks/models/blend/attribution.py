"""Find the like that a pair's score owes most to.

Each like that is linked to the candidate is taken out in turn, and the pair is scored again. Only
if none of those adds anything are the user's other likes tried.
"""

from typing import NamedTuple

import numpy as np

from firstlight.tasks.core.kernels import reordering_kernel
from firstlight.tasks.models.blend.pairs import Edges, Entries, dampen


class Sides(NamedTuple):
    """The factors of both sides of a match.

    Attributes:
        history, candidates: (n_items, width) and (n_candidates, width).
        bounds: Where each kind of factors starts, for the kinds that tie items.
        sums: (n_users, 2, width) the sum of the likes' factors, and the mixed sum.
        entry_weights: (n_entries, n_kinds) each entry's weight in the mixed sum.
    """

    history: np.ndarray
    candidates: np.ndarray
    bounds: np.ndarray
    sums: np.ndarray
    entry_weights: np.ndarray


@reordering_kernel
def costliest_likes(
    entries: Entries,
    edges: Edges,
    starts: np.ndarray,
    items: np.ndarray,
    sides: Sides,
    link_weights: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """User u is paired with the distinct items[starts[u]:starts[u + 1]].

    Returns:
        Each pair's costliest item row, or -1 if the history adds nothing to its score, and
        whether a link ties the two.
    """
    indptr, rows, is_like, weights, link_scales = entries
    edge_indptr, edge_items, strengths, channels = edges
    history, candidates, bounds, sums, entry_weights = sides
    n_kinds, n_lanes = len(bounds) - 1, len(channels)
    best_rows, is_linked = np.full(len(items), -1, np.int32), np.zeros(len(items), np.bool_)
    pair_of = np.full(len(candidates), -1, np.int32)
    for user in range(len(starts) - 1):
        first, n_pairs = starts[user], starts[user + 1] - starts[user]
        begin, n_entries = indptr[user], indptr[user + 1] - indptr[user]
        if n_pairs == 0 or n_entries == 0:
            continue
        own = items[first : first + n_pairs]
        for pair in range(n_pairs):
            pair_of[own[pair]] = pair
        # Each hit is an entry and an edge that leads to one of the pairs.
        totals, hits = np.zeros((n_pairs, n_lanes), np.float32), [(0, 0)][:0]
        for entry in range(begin, begin + n_entries):
            if is_like[entry]:
                for edge in range(edge_indptr[rows[entry]], edge_indptr[rows[entry] + 1]):
                    if pair_of[edge_items[edge]] >= 0:
                        hits.append((entry, np.int64(edge)))  # type: ignore[arg-type]
        for entry, edge in hits:
            pair = pair_of[edge_items[edge]]
            for lane in range(n_lanes):
                weight = weights[entry, channels[lane]] * link_scales[user]
                totals[pair, lane] += weight * strengths[edge, lane]

        # The scale of each kind of factors: whole in the last row, else without an entry.
        scales = np.zeros((n_entries + 1, n_kinds), np.float32)
        matches, personal = np.empty((n_pairs, n_kinds), np.float32), np.zeros(n_pairs, np.float32)
        for kind in range(n_kinds):
            scales[n_entries, kind] = (1 + _dot(sums[user], 0, sums[user], 0, bounds, kind)) ** -0.5
            for pair in range(n_pairs):
                matches[pair, kind] = _dot(sums[user], 1, candidates, own[pair], bounds, kind)
                personal[pair] += matches[pair, kind] * scales[n_entries, kind]
        by_factors = personal.copy()
        for pair in range(n_pairs):
            for lane in range(n_lanes):
                personal[pair] += link_weights[lane] * dampen(totals[pair, lane])

        best, n_hits = np.zeros(n_pairs, np.float32), len(hits)
        for trial in range(n_hits + n_pairs):
            # First each hit, and then every like for the pairs that no hit has explained.
            is_hit = trial < n_hits
            entry, edge = hits[trial] if is_hit else (begin, 0)
            pair = pair_of[edge_items[edge]] if is_hit else trial - n_hits
            if personal[pair] <= 0 or (not is_hit and best[pair] > 0):
                continue
            for tried in range(entry, entry + 1 if is_hit else begin + n_entries):
                if not is_like[tried]:
                    continue
                row, effect = rows[tried], by_factors[pair]
                for kind in range(n_kinds):
                    if scales[tried - begin, kind] == 0:
                        rest = _square_without(sums[user], history, row, bounds, kind)
                        scales[tried - begin, kind] = (1 + rest) ** -0.5
                    part = entry_weights[tried, kind] * _dot(
                        history, row, candidates, own[pair], bounds, kind
                    )
                    effect -= (matches[pair, kind] - part) * scales[tried - begin, kind]
                for lane in range(n_lanes if is_hit else 0):
                    part = (
                        weights[tried, channels[lane]] * link_scales[user] * strengths[edge, lane]
                    )
                    rest = max(totals[pair, lane] - part, np.float32(0))
                    effect += link_weights[lane] * (dampen(totals[pair, lane]) - dampen(rest))
                # Likes that are all alike each cost next to nothing, but one must be named.
                if effect > best[pair] or best_rows[first + pair] < 0:
                    best[pair], best_rows[first + pair], is_linked[first + pair] = (
                        effect,
                        row,
                        is_hit,
                    )
        for pair in range(n_pairs):
            pair_of[own[pair]] = -1
    return best_rows, is_linked


@reordering_kernel
def _dot(
    left: np.ndarray, row: int, right: np.ndarray, other: int, bounds: np.ndarray, kind: int
) -> np.float32:
    total = np.float32(0)
    for axis in range(np.uint64(bounds[kind]), np.uint64(bounds[kind + 1])):
        total += left[np.uint64(row), axis] * right[np.uint64(other), axis]
    return total


@reordering_kernel
def _square_without(
    sums: np.ndarray, history: np.ndarray, row: int, bounds: np.ndarray, kind: int
) -> np.float32:
    total = np.float32(0)
    for axis in range(np.uint64(bounds[kind]), np.uint64(bounds[kind + 1])):
        total += (sums[0, axis] - history[np.uint64(row), axis]) ** 2
    return total
