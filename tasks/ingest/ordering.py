"""Sort events by user, item and time, in little more memory than they take."""

from itertools import pairwise

import numpy as np

from firstlight.tasks.core.resources import in_parallel

# Arrays of one length, by name. They always include `user` and `item`.
Events = dict[str, np.ndarray]

_BUCKETS = 256


def sort_events(chunks: list[Events], n_users: int) -> Events:
    """Join and sort the chunks, emptying them. The result does not depend on the rows' order.

    One radix pass deals the events into ranges of users, which are then small enough to sort
    in the processor's cache.
    """
    width = n_users // _BUCKETS + 1
    sizes = np.array([np.bincount(chunk["user"] // width, minlength=_BUCKETS) for chunk in chunks])
    bounds = np.concatenate([[0], np.cumsum(sizes.sum(axis=0))])
    starts = bounds[:-1] + np.cumsum(sizes, axis=0) - sizes

    def places_of(position: int) -> np.ndarray:
        counts = sizes[position]
        order = np.argsort((chunks[position]["user"] // width).astype(np.uint8), kind="stable")
        places = np.empty(len(order), np.int32)
        shifts = starts[position] - (np.cumsum(counts) - counts)
        places[order] = np.arange(len(order)) + np.repeat(shifts, counts)
        return places

    places = in_parallel(places_of, range(len(chunks)))

    def dealt(name: str) -> np.ndarray:
        column = np.empty(bounds[-1], chunks[0][name].dtype)
        in_parallel(lambda at: column.put(places[at], chunks[at].pop(name)), range(len(chunks)))
        return column

    # One column at a time, so that only one is ever held twice.
    events = {name: dealt(name) for name in list(chunks[0])}

    def sort(bucket: slice) -> None:
        columns = {name: column[bucket] for name, column in events.items()}
        order = _order(columns)
        for column in columns.values():
            column[:] = column[order]

    in_parallel(sort, [slice(start, end) for start, end in pairwise(bounds) if end > start])
    return events


def keep_events(events: Events, keep: np.ndarray) -> Events:
    return events if keep.all() else {name: column[keep] for name, column in events.items()}


def _order(events: Events) -> np.ndarray:
    pairs = events["user"].astype(np.int64) << 32 | events["item"]
    order = np.argsort(pairs)
    pairs = pairs[order]
    repeats = pairs[1:] == pairs[:-1]
    tied = np.flatnonzero(np.append(repeats, False) | np.append(False, repeats))
    names = ("amount", "count", "rating", "time")
    keys = [events[name][order[tied]] for name in names if name in events]
    order[tied] = order[tied][np.lexsort([*keys, pairs[tied]])]
    return order
