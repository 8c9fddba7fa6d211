"""The compiled loops over users' histories, for any set of candidates."""

from typing import NamedTuple

import numpy as np

from firstlight.tasks.core.kernels import reordering_kernel

_BITS_OF_ONE = 0x3F800000
_LOG_PER_BIT = np.float32(np.log(2) / 2**23)


class Entries(NamedTuple):
    """A block of histories in CSR order.

    Attributes:
        weights: (n_entries, n_channels).
        link_scales: (n_users,) evens link totals out for the length of the history.
    """

    indptr: np.ndarray
    rows: np.ndarray
    is_like: np.ndarray
    weights: np.ndarray
    link_scales: np.ndarray


class Edges(NamedTuple):
    """For each item of a history, the candidates linked to it.

    Attributes:
        strengths: (n_edges, n_lanes). A lane is one kind of link under one channel.
        channels: (n_lanes,) each lane's position among the channels.
    """

    indptr: np.ndarray
    items: np.ndarray
    strengths: np.ndarray
    channels: np.ndarray


@reordering_kernel
def dampen(total: np.float32) -> np.float32:
    """Return log(1 + total), straight between powers of two: read off the float's own bits."""
    bits = np.float32(total + np.float32(1)).view(np.int32)
    return np.float32(np.int32(bits - _BITS_OF_ONE)) * _LOG_PER_BIT


@reordering_kernel
def sum_directions(
    indptr: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    directions: np.ndarray,
    bounds: np.ndarray,
) -> np.ndarray:
    """Return (n_users, k, width): k weighted sums of each history's directions.

    Args:
        weights: (n_entries, k, n_spaces).
        bounds: (n_spaces + 1,) where each space starts among the directions' columns.
    """
    sums = np.zeros((len(indptr) - 1, weights.shape[1], directions.shape[1]), np.float32)
    for user in range(len(sums)):
        for entry in range(indptr[user], indptr[user + 1]):
            row = np.uint32(rows[entry])
            for kind in range(weights.shape[1]):
                for space in range(weights.shape[2]):
                    weight = weights[entry, kind, space]
                    if weight != 0:
                        for axis in range(np.uint64(bounds[space]), np.uint64(bounds[space + 1])):
                            sums[user, kind, axis] += weight * directions[row, axis]
    return sums


@reordering_kernel
def paired_dots(
    left: np.ndarray, left_rows: np.ndarray, right: np.ndarray, right_rows: np.ndarray
) -> np.ndarray:
    dots = np.empty(len(left_rows), np.float32)
    for pair in range(len(dots)):
        first, second, dot = left[left_rows[pair]], right[right_rows[pair]], np.float32(0)
        for axis in range(len(first)):
            dot += first[axis] * second[axis]
        dots[pair] = dot
    return dots


@reordering_kernel
def add_links(
    entries: Entries,
    edges: Edges,
    mix: np.ndarray,
    user_offsets: np.ndarray,
    item_offsets: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Add the mixed link signals and both offsets to the (n_users, n_items) scores."""
    indptr, rows, is_like, weights, link_scales = entries
    edge_indptr, items, strengths, channels = edges
    totals = np.zeros((scores.shape[1], len(channels)), np.float32)
    is_touched = np.zeros(scores.shape[1], np.uint8)
    touched = np.empty(scores.shape[1] + 1, np.uint32)
    lanes = np.empty(len(mix), np.float32)
    for user in range(len(scores)):
        offset, count = user_offsets[user], 0
        for place in range(len(item_offsets)):
            scores[user, place] += offset + item_offsets[place]
        for entry in range(indptr[user], indptr[user + 1]):
            if not is_like[entry]:
                continue
            for lane in range(len(channels)):
                lanes[lane] = weights[entry, channels[lane]] * link_scales[user]
            for edge in range(edge_indptr[rows[entry]], edge_indptr[rows[entry] + 1]):
                item = items[edge]
                touched[np.uint64(count)] = item
                count += 1 - is_touched[item]
                is_touched[item] = 1
                for lane in range(len(lanes)):
                    totals[item, lane] += lanes[lane] * strengths[edge, lane]
        for item in touched[:count]:
            score = np.float32(0)
            for lane in range(len(lanes)):
                score += mix[lane] * dampen(totals[item, lane])
                totals[item, lane] = 0
            scores[user, item] += score
            is_touched[item] = 0


@reordering_kernel
def link_signals(
    entries: Entries, edges: Edges, starts: np.ndarray, items: np.ndarray, n_items: int
) -> np.ndarray:
    """Return the (n_pairs, n_lanes) link signals of some pairs.

    User u is paired with the distinct items[starts[u]:starts[u + 1]], where -1 is padding.
    """
    indptr, rows, is_like, weights, link_scales = entries
    edge_indptr, edge_items, strengths, channels = edges
    totals = np.zeros((len(items), len(channels)), np.float32)
    pair_of = np.full(n_items + 1, -1, np.int32)
    lanes = np.empty(len(channels), np.float32)
    for user in range(len(starts) - 1):
        if starts[user] == starts[user + 1]:
            continue
        for pair in range(starts[user], starts[user + 1]):
            pair_of[items[pair]] = pair
        for entry in range(indptr[user], indptr[user + 1]):
            if not is_like[entry]:
                continue
            for lane in range(len(lanes)):
                lanes[lane] = weights[entry, channels[lane]] * link_scales[user]
            for edge in range(edge_indptr[rows[entry]], edge_indptr[rows[entry] + 1]):
                pair = pair_of[edge_items[edge]]
                if pair >= 0:
                    for lane in range(len(lanes)):
                        totals[pair, lane] += lanes[lane] * strengths[edge, lane]
        for pair in range(starts[user], starts[user + 1]):
            pair_of[items[pair]] = -1
    for pair in range(len(totals)):
        for lane in range(len(channels)):
            totals[pair, lane] = dampen(totals[pair, lane])
    return totals
