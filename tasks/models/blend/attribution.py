"""Find the like whose removal would cost a pair the most."""

import numpy as np

from firstlight.tasks.core.kernels import reordering_kernel
from firstlight.tasks.models.blend.channels import LIKE
from firstlight.tasks.models.blend.pairs import N_LINKS, Edges, Entries, dampen
from firstlight.tasks.models.blend.signals import LINK_CHANNELS, LINKS

_IS_BEHAVIOURAL = np.array([link.signal in ("co-likes", "rules") for link in LINKS])


@reordering_kernel
def costliest_likes(
    entries: Entries,
    edges: Edges,
    pairs: tuple[np.ndarray, np.ndarray, np.ndarray],
    spaces: tuple[np.ndarray, np.ndarray, np.ndarray],
    sums: np.ndarray,
    space_weights: np.ndarray,
    link_mix: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rescore each pair without each of the user's likes in turn.

    Args:
        pairs: Where each user's pairs start, their items, and their link totals.
        spaces: The known items' directions, the described items', and the spaces' bounds.
        sums: (n_users, 2, width) the sum of the likes' directions, and the mixed sum.
        space_weights: (n_entries, n_spaces) each entry's weight in the mixed sum.

    Returns:
        Each pair's costliest known row or -1, the part of its score that comes from the spaces,
        and whether co-likes and rules make up most of that like's effect.
    """
    indptr, rows, weights, link_scales = entries
    edge_indptr, edge_items, strengths = edges
    starts, items, totals = pairs
    best_rows, is_behavioural = np.full(len(items), -1, np.int32), np.zeros(len(items), np.bool_)
    best, personal = np.full(len(items), -np.inf, np.float32), np.zeros(len(items), np.float32)
    behavioural = np.zeros(len(items), np.float32)
    pair_of = np.full(len(spaces[1]), -1, np.int32)
    for user in range(len(starts) - 1):
        first, last = starts[user], starts[user + 1]
        if first == last or indptr[user] == indptr[user + 1]:
            continue
        own = slice(indptr[user], indptr[user + 1])
        effects = _space_effects(
            rows[own], space_weights[own], items[first:last], sums[user], spaces
        )
        for pair in range(first, last):
            pair_of[items[pair]], personal[pair] = pair, effects[-1, pair - first]
        for place, entry in enumerate(range(indptr[user], indptr[user + 1])):
            if weights[entry, LIKE] == 0:
                continue
            for edge in range(edge_indptr[rows[entry]], edge_indptr[rows[entry] + 1]):
                pair = pair_of[edge_items[edge]]
                if pair < 0:
                    continue
                for lane in range(N_LINKS):
                    weight = weights[entry, LINK_CHANNELS[lane]] * link_scales[user]
                    rest = totals[pair, lane] - weight * strengths[edge, lane]
                    loss = dampen(totals[pair, lane]) - dampen(max(rest, np.float32(0)))
                    effects[place, pair - first] += link_mix[lane] * loss
                    behavioural[pair] += link_mix[lane] * loss * _IS_BEHAVIOURAL[lane]
            for pair in range(first, last):
                effect = effects[place, pair - first]
                if effect > best[pair]:
                    best[pair], best_rows[pair] = effect, rows[entry]
                    is_behavioural[pair] = 2 * behavioural[pair] > abs(effect)
                behavioural[pair] = 0
        for pair in range(first, last):
            pair_of[items[pair]] = -1
    return best_rows, personal, is_behavioural


@reordering_kernel
def _space_effects(
    rows: np.ndarray,
    weights: np.ndarray,
    items: np.ndarray,
    sums: np.ndarray,
    spaces: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> np.ndarray:
    """Return (n_rows + 1, n_items): what one user's scores lose without each row, then all rows."""
    known_directions, directions, bounds = spaces
    changes = np.empty((len(rows) + 1, directions.shape[1]), np.float32)
    for space in range(len(bounds) - 1):
        axes = range(np.uint64(bounds[space]), np.uint64(bounds[space + 1]))
        square = np.float32(1)
        for axis in axes:
            square += sums[0, axis] ** 2
        for axis in axes:
            changes[len(rows), axis] = sums[1, axis] / np.sqrt(square)
        for place in range(len(rows)):
            row, square = np.uint32(rows[place]), np.float32(1)
            for axis in axes:
                square += (sums[0, axis] - known_directions[row, axis]) ** 2
            scale, weight = np.float32(1) / np.sqrt(square), weights[place, space]
            for axis in axes:
                without = (sums[1, axis] - weight * known_directions[row, axis]) * scale
                changes[place, axis] = changes[len(rows), axis] - without
    listed = np.empty((len(items), directions.shape[1]), np.float32)
    for place in range(len(items)):
        for axis in range(directions.shape[1]):
            listed[place, axis] = directions[np.uint32(items[place]), axis]
    effects: np.ndarray = np.dot(changes, listed.T)
    return effects
