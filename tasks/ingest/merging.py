"""Merge each user's repeated events with an item into one interaction."""

from itertools import pairwise

import numpy as np

from firstlight.tasks.core.dataset import Interactions, RatingScale
from firstlight.tasks.core.resources import in_parallel
from firstlight.tasks.ingest.records import Log

_BLOCK_EVENTS = 2**19


def opens_pair(item_codes: np.ndarray, indptr: np.ndarray) -> np.ndarray:
    """Mark the first event of each (user, item) pair."""
    is_first = np.ones(len(item_codes) + 1, bool)
    np.not_equal(item_codes[1:], item_codes[:-1], out=is_first[1:-1])
    is_first[indptr] = True
    return is_first[:-1]


def user_blocks(log: Log) -> list[tuple[slice, np.ndarray]]:
    """Cut the log between users. Return each block's events, and its own `indptr`."""
    cuts = np.searchsorted(log.indptr, np.arange(0, log.indptr[-1], _BLOCK_EVENTS))
    bounds = np.unique([0, *cuts, len(log.indptr) - 1])
    return [
        (slice(log.indptr[start], log.indptr[end]), log.indptr[start : end + 1] - log.indptr[start])
        for start, end in pairwise(bounds)
    ]


def count_users(log: Log) -> np.ndarray:
    """Return how many users each of the log's items has."""
    counts = np.zeros(log.items.num_rows, np.int64)
    for events, indptr in user_blocks(log):
        codes = log.item_codes[events]
        counts += np.bincount(codes[opens_pair(codes, indptr)], minlength=len(counts))
    return counts


def merge_events(
    log: Log, rows: np.ndarray, n_items: int, scale: RatingScale | None
) -> Interactions:
    """Merge the events of some items.

    Args:
        rows: Each of the log's items' row in the result, or -1 to pass it over. They ascend.
    """
    is_wanted = rows >= 0
    n_pairs = count_users(log)[is_wanted].sum() if is_wanted.any() else 0
    blocks = user_blocks(log) if n_pairs else []
    merged = {"item_rows": np.empty(n_pairs, np.int32), "is_like": np.empty(n_pairs, bool)}
    merged["counts" if scale is None else "ratings"] = np.empty(n_pairs, np.float32)
    if log.times is not None:
        merged |= {name: np.empty(n_pairs, np.int64) for name in ("first_times", "last_times")}

    def sizes_of(block: tuple[slice, np.ndarray]) -> np.ndarray:
        codes = log.item_codes[block[0]]
        is_kept = opens_pair(codes, block[1]) & is_wanted[codes]
        return np.diff(np.searchsorted(np.flatnonzero(is_kept), block[1]))

    sizes = in_parallel(sizes_of, blocks) or [np.zeros(log.users.num_rows, np.int64)]
    offsets = np.cumsum([0, *(each.sum() for each in sizes)])

    def fill(position: int) -> None:
        pairs = _merge_block(log, *blocks[position], rows, scale)
        is_kept = pairs["item_rows"] >= 0
        kept = slice(None) if is_kept.all() else is_kept
        for name, column in merged.items():
            column[offsets[position] : offsets[position + 1]] = pairs[name][kept]

    in_parallel(fill, range(len(blocks)))
    if "counts" in merged and (merged["counts"] == 1).all():
        del merged["counts"]
    return Interactions(
        n_items=n_items,
        user_keys=log.users["key"].to_numpy(),
        indptr=np.concatenate([[0], np.cumsum(np.concatenate(sizes))]),
        scale=scale,
        repeats=None,
        **merged,
    )


def _merge_block(
    log: Log, events: slice, indptr: np.ndarray, rows: np.ndarray, scale: RatingScale | None
) -> dict[str, np.ndarray]:
    codes = log.item_codes[events]
    starts = np.flatnonzero(opens_pair(codes, indptr))
    sizes = np.diff(starts, append=len(codes))
    pairs = {"item_rows": rows[codes[starts]]}
    times = None if log.times is None else log.times[events]
    if times is not None:
        pairs |= {"first_times": times[starts], "last_times": times[starts + sizes - 1]}
    if log.ratings is not None and scale is not None:
        given = log.ratings[events]
        is_outlier = scale.excludes(given)
        is_blank = is_outlier if scale.unrated is None else is_outlier | (given == scale.unrated)
        ratings = _latest_ratings(np.where(is_blank, np.nan, given), times, starts, sizes)
        is_like = ~(ratings < np.float32(scale.like_from))
        if is_outlier.any():
            is_like &= ~np.logical_and.reduceat(is_outlier, starts)
        if log.counts is not None:
            is_like &= ~np.isnan(ratings) | (np.add.reduceat(log.counts[events], starts) > 0)
        return pairs | {"ratings": ratings, "is_like": is_like}
    counts = (
        sizes if log.counts is None else np.add.reduceat(log.counts[events], starts, dtype=float)
    )
    # A purchase that was returned is seen, but not liked.
    return pairs | {"counts": np.clip(counts, 0, np.finfo(np.float32).max), "is_like": counts > 0}


def _latest_ratings(
    ratings: np.ndarray, times: np.ndarray | None, starts: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    """Return each pair's latest rating, or the mean of those that tie for latest."""
    if len(starts) == len(ratings):
        return ratings
    is_counted = ~np.isnan(ratings)
    if times is not None:
        latest = np.maximum.reduceat(np.where(is_counted, times, np.iinfo(np.int64).min), starts)
        is_counted &= times == np.repeat(latest, sizes)
    totals = np.add.reduceat(np.where(is_counted, ratings, 0), starts, dtype=float)
    with np.errstate(invalid="ignore"):
        return np.asarray(totals / np.add.reduceat(is_counted, starts, dtype=int), np.float32)
