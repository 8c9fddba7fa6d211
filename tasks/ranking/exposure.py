"""Give every new item a minimum number of lists, at nearly the least loss of score."""

from dataclasses import replace
from functools import partial

import numpy as np

from firstlight.tasks.core.errors import InputError
from firstlight.tasks.core.resources import blocks, in_parallel
from firstlight.tasks.ranking.auction import Market, bid
from firstlight.tasks.ranking.offers import band_size_for, collect_offers
from firstlight.tasks.ranking.ranker import Ranker
from firstlight.tasks.ranking.records import Lists
from firstlight.tasks.ranking.variety import break_runs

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
    them. List lengths, blocked pairs and caps all still hold afterwards, and the control's lists
    are as they were.
    """
    constraints = ranker.constraints
    is_owed = is_new & constraints.is_released
    bidders, is_listed = np.flatnonzero(is_owed), lists.candidates >= 0
    shortfalls = minimum * is_owed - np.bincount(lists.candidates[is_listed], minlength=len(is_new))
    if (shortfalls <= 0).all():
        return lists
    _check_room(ranker, int(is_listed.sum()), bidders, item_ids, minimum)

    listed, scores = lists.candidates.copy(), lists.scores.copy()
    market = Market(listed, scores, np.zeros(len(is_new)), constraints.cap_keys, constraints.caps)
    is_open = is_listed & ~constraints.is_control[:, None]
    spread = float(lists.scores[is_open].std(dtype=np.float64)) if is_open.any() else 0.0
    band_size = band_size_for(len(listed), len(bidders), _OFFERS_PER_PLACE * minimum)
    scores_of = partial(ranker.scores_for, ~constraints.is_control)
    for doublings in range(_MAX_ROUNDS):
        unit = (spread or 1.0) * 2**doublings
        jitter = _FIRST_JITTER * unit
        offers, costs = collect_offers(
            scores_of, ranker.block_size, market, bidders, band_size, jitter
        )
        _check_reach(np.diff(offers.indptr), bidders, item_ids, minimum)
        ceilings = np.full(len(is_new), np.inf)
        if band_size > 1:
            # Past this price, cheaper places may exist outside the offers.
            ceilings[bidders] = np.partition(costs, len(costs) // 4, 0)[len(costs) // 4] + jitter
        parts = (offers.indptr, offers.indices, offers.data)
        bid(market, shortfalls, parts, ceilings, _FIRST_STEP * unit, _BIDS_PER_ITEM * len(bidders))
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
    n_users, constraints = ranker.history.n_users, ranker.constraints
    if len(bidders) * minimum > places:
        raise InputError(
            f"--min-exposure {minimum} cannot be met: {len(bidders):,} new items x {minimum:,} = "
            f"{len(bidders) * minimum:,} places, but the lists of {n_users:,} users hold "
            f"{places:,}. Lower it to {places // len(bidders):,}, raise --top or narrow --eligible."
        )
    for keys, cap in zip(constraints.cap_keys[bidders].T, constraints.caps.tolist(), strict=True):
        sharing = np.bincount(keys)[keys]
        most = sharing.max()
        if most * minimum > n_users * cap:
            raise InputError(
                f"--min-exposure {minimum} cannot be met: {most:,} new items share a cap with "
                f"{item_ids[bidders[sharing.argmax()]]!r} and need {most * minimum:,} places, "
                f"but {n_users:,} users x --cap {cap} = {n_users * cap:,}. "
                f"Lower it to {n_users * cap // most:,}, or raise --cap."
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


def _explained(ranker: Ranker, before: Lists, listed: np.ndarray, scores: np.ndarray) -> Lists:
    """Put each list in order again, and mark the rows that the auction brought in."""
    order = np.lexsort((listed, -scores))
    listed, scores = np.take_along_axis(listed, order, 1), np.take_along_axis(scores, order, 1)
    break_runs(ranker.constraints.profiles, listed, scores, ranker.constraints.is_control)

    def explain(users: slice) -> Lists:
        was_listed = (listed[users, :, None] == before.candidates[users, None, :]).any(axis=2)
        lists = ranker.explained(users, listed[users], scores[users])
        return replace(lists, is_promoted=~was_listed)

    return Lists.joined(in_parallel(explain, blocks(len(listed), ranker.block_size)))
