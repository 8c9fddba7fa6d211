"""Give every new item a minimum number of lists, at nearly the least loss of score."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from firstlight.tasks.core.errors import InputError
from firstlight.tasks.core.resources import blocks, in_parallel
from firstlight.tasks.ranking.auction import Market, bid, keep_cheapest
from firstlight.tasks.ranking.ranker import Ranker
from firstlight.tasks.ranking.records import Lists

# Users x new items that an auction may weigh. Past it, each band of users makes one offer an item.
_MAX_OFFERS = 2**21
_OFFERS_PER_PLACE = 16
_BIDS_PER_ITEM = 200
# Both are shares of the spread of listed scores, and double with each round.
_FIRST_STEP = 0.002
_FIRST_JITTER = 0.1
_MAX_ROUNDS = 16


def with_minimum_exposure(
    ranker: Ranker, lists: Lists, is_new: np.ndarray, item_ids: list[str], minimum: int
) -> Lists:
    """Swap items into lists until each new candidate is in `minimum` of them.

    A round scores every user again, collects the cheapest places for each new item, and auctions
    them. List lengths, blocked pairs and caps all still hold afterwards.
    """
    constraints, bidders = ranker.constraints, np.flatnonzero(is_new)
    is_listed = lists.candidates >= 0
    shortfalls = minimum * is_new - np.bincount(lists.candidates[is_listed], minlength=len(is_new))
    if (shortfalls <= 0).all():
        return lists
    _check_room(ranker, int(is_listed.sum()), bidders, item_ids, minimum)

    listed, scores = lists.candidates.copy(), lists.scores.copy()
    market = (listed, scores, np.zeros(len(is_new)), constraints.cap_keys, constraints.cap)
    spread = float(lists.scores[is_listed].std(dtype=np.float64)) or 1.0
    max_bids = _BIDS_PER_ITEM * len(bidders)
    for doublings in range(_MAX_ROUNDS):
        unit = spread * 2**doublings
        offers, ceilings = _offers(ranker, market, bidders, minimum, _FIRST_JITTER * unit)
        _check_reach(np.diff(offers.indptr), bidders, item_ids, minimum)
        parts = (offers.indptr, offers.indices, offers.data)
        bid(market, shortfalls, parts, ceilings, _FIRST_STEP * unit, max_bids)
        if (shortfalls <= 0).all():
            return _explained(ranker, lists, listed, scores)
    short = np.flatnonzero(shortfalls > 0)
    raise InputError(
        f"--min-exposure {minimum} cannot be met: {len(bidders):,} new items x {minimum:,} = "
        f"{len(bidders) * minimum:,} places, and {shortfalls[short].sum():,} of them could not be "
        f"found, because items such as {item_ids[short[0]]!r} compete for the same few lists. "
        "Lower --min-exposure, raise --top, or loosen --cap or --never-show."
    )


def _check_room(
    ranker: Ranker, places: int, bidders: np.ndarray, item_ids: list[str], minimum: int
) -> None:
    n_users, cap = ranker.history.n_users, ranker.constraints.cap
    if len(bidders) * minimum > places:
        raise InputError(
            f"--min-exposure {minimum} cannot be met: {len(bidders):,} new items x {minimum:,} = "
            f"{len(bidders) * minimum:,} places, but the lists of {n_users:,} users hold "
            f"{places:,}. Lower it to {places // len(bidders):,}, raise --top or narrow --eligible."
        )
    keys = ranker.constraints.cap_keys[bidders]
    sharing = np.bincount(keys)[keys]
    if sharing.max() * minimum > n_users * cap:
        raise InputError(
            f"--min-exposure {minimum} cannot be met: {sharing.max():,} new items share a cap with "
            f"{item_ids[bidders[sharing.argmax()]]!r} and need {sharing.max() * minimum:,} places, "
            f"but {n_users:,} users x --cap {cap} = {n_users * cap:,}. "
            f"Lower it to {n_users * cap // sharing.max():,}, or raise --cap."
        )


def _check_reach(reach: np.ndarray, bidders: np.ndarray, item_ids: list[str], minimum: int) -> None:
    worst = bidders[reach[bidders].argmin()]
    if reach[worst] < minimum:
        raise InputError(
            f"--min-exposure {minimum} cannot be met: item {item_ids[worst]!r} can be listed for "
            f"only {reach[worst]:,} users. The others have seen it, are in --never-show, or get "
            "no score for it from this --method. Lower --min-exposure, or leave the item out "
            "with --eligible."
        )


def _offers(
    ranker: Ranker, market: Market, bidders: np.ndarray, minimum: int, jitter: float
) -> tuple[sp.csr_array, np.ndarray]:
    """Return (n_candidates, n_users) scores of the places worth bidding for, and price ceilings."""
    listed, scores, prices, *_ = market
    n_users = len(listed)
    wanted = max(_MAX_OFFERS // len(bidders), _OFFERS_PER_PLACE * minimum)
    band_size = 1 << (max(n_users // wanted, 1).bit_length() - 1)
    shape = (-(-n_users // band_size), len(bidders))
    costs = np.full(shape, np.inf, np.float32)
    users, offered = np.zeros(shape, np.int32), np.zeros(shape, np.float32)

    def collect(run: slice) -> None:
        for start in range(run.start, run.stop, ranker.block_size):
            block = ranker.scores(slice(start, min(start + ranker.block_size, run.stop)))
            keep_cheapest(block, start, bidders, market, band_size, jitter, costs, users, offered)

    # Both sizes are powers of two, so no two threads write to one band.
    in_parallel(collect, blocks(n_users, max(band_size, ranker.block_size)))
    ceilings = np.full(len(prices), np.inf)
    if band_size > 1:
        ceilings[bidders] = np.partition(costs, len(costs) // 4, axis=0)[len(costs) // 4] + jitter

    # An item must also be able to win back a place that it loses.
    is_held = np.isin(listed, bidders)
    is_offer = np.isfinite(costs)
    items = np.concatenate([listed[is_held], np.broadcast_to(bidders, shape)[is_offer]])
    user_rows = np.concatenate([np.nonzero(is_held)[0], users[is_offer]])
    values = np.concatenate([scores[is_held], offered[is_offer]])
    return sp.csr_array((values, (items, user_rows)), shape=(len(prices), n_users)), ceilings


def _explained(ranker: Ranker, before: Lists, listed: np.ndarray, scores: np.ndarray) -> Lists:
    """Put each list in order of score again, and mark the rows that the auction brought in."""
    order = np.lexsort((listed, -scores))
    listed, scores = np.take_along_axis(listed, order, 1), np.take_along_axis(scores, order, 1)

    def explain(users: slice) -> Lists:
        was_listed = (listed[users, :, None] == before.candidates[users, None, :]).any(axis=2)
        lists = ranker.explained(users, listed[users], scores[users])
        return replace(lists, is_promoted=~was_listed)

    return Lists.joined(in_parallel(explain, blocks(len(listed), ranker.block_size)))
