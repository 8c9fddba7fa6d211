"""Keep each user to a few audiences, at nearly the least loss of score, and give the reasons."""

from functools import partial

import numpy as np
import scipy.sparse as sp

from firstlight.tasks.core.resources import blocks, in_parallel
from firstlight.tasks.ranking.auction import Market, bid
from firstlight.tasks.ranking.offers import band_size_for, collect_offers
from firstlight.tasks.ranking.ranker import Ranker
from firstlight.tasks.ranking.records import Audiences, CodedReasons

_OFFERS_PER_PLACE = 4
_BIDS_PER_ITEM = 40
# The step and the jitters are shares of the spread of scores. The step doubles in a bidding war.
_FIRST_STEP = 0.002
_ROUGH_STEP = 0.1
# The first round's offers are as good as random, or every item would ask for the busiest users.
# Its prices then tell the later rounds which places are cheap, and for that rough ones will do.
_JITTERS = (100, 0.5, 0.2, 0.1)


def with_maximum_audiences(ranker: Ranker, audiences: Audiences, maximum: int) -> Audiences:
    """Choose the audiences again, so that no user is in more than `maximum` of them.

    Each user has that many places, for which the items bid as they do for a minimum exposure.
    Audiences keep their sizes if the users have places enough.
    """
    is_member = audiences.user_rows >= 0
    if np.bincount(audiences.user_rows[is_member], minlength=1).max() <= maximum:
        return audiences
    sizes = is_member.sum(axis=1)
    bidders, n_users = np.flatnonzero(sizes), ranker.history.n_users
    spread = float(audiences.scores[is_member].std(dtype=np.float64)) or 1.0
    band_size = band_size_for(n_users, len(bidders), _OFFERS_PER_PLACE * int(sizes.max()))
    scores_of = partial(ranker.scores_for, ranker.constraints.joins_audiences)

    market = _free_places(n_users, maximum, len(sizes))
    for jitter in _JITTERS if band_size > 1 else _JITTERS[-1:]:
        offers, _ = collect_offers(
            scores_of, ranker.block_size, market, bidders, band_size, jitter * spread
        )
        market = _free_places(n_users, maximum, len(sizes))
        step = _FIRST_STEP if jitter == _JITTERS[-1] else _ROUGH_STEP
        _auction(market, offers, sizes, step * spread)
    return _audiences_of(market, audiences.user_rows.shape)


def explain_audiences(ranker: Ranker, audiences: Audiences) -> CodedReasons:
    """Give each member the reason that the same pair would have in a list."""
    members = audiences.user_rows.ravel()
    places = np.flatnonzero(members >= 0)
    places = places[np.argsort(members[places], kind="stable")]
    user_rows, starts, positions = np.unique(
        members[places], return_index=True, return_inverse=True
    )
    starts = np.append(starts, len(places))
    candidates = (places // max(audiences.user_rows.shape[1], 1)).astype(np.int32)

    def explain(users: slice) -> CodedReasons:
        pairs = slice(starts[users.start], starts[users.stop])
        own = (positions[pairs] - users.start).astype(np.int32)
        return ranker.reasons(ranker.history.of_users(user_rows[users]), own, candidates[pairs])[0]

    parts = blocks(len(user_rows), ranker.block_size) or [slice(0, 0)]
    explained = CodedReasons.joined(in_parallel(explain, parts))
    because_rows, codes = np.full((2, *audiences.user_rows.shape), -1, np.int32)
    because_rows.put(places, explained.because_rows)
    codes.put(places, explained.sentence_codes)
    return CodedReasons(because_rows, codes, explained.sentences)


def _free_places(n_users: int, maximum: int, n_candidates: int) -> Market:
    return Market(
        listed=np.full((n_users, maximum), n_candidates, np.int32),
        scores=np.zeros((n_users, maximum), np.float32),
        prices=np.append(np.full(n_candidates, -np.inf), 0),
        cap_keys=np.zeros((n_candidates + 1, 0), np.int32),
        caps=np.zeros(0, np.int64),
    )


def _auction(market: Market, offers: sp.csr_array, sizes: np.ndarray, step: float) -> None:
    # A free place costs minus the score. This buys any of them, even one that takes a swap.
    lowest, highest = float(offers.data.min()), float(offers.data.max())
    ceilings = np.full(len(market.prices), highest - 2 * lowest + step)
    shortfalls, parts = np.append(sizes, 0), (offers.indptr, offers.indices, offers.data)
    shortfalls[-1] = -market.listed.size  # Free places never bid to get one back.
    while not bid(market, shortfalls, parts, ceilings, step, _BIDS_PER_ITEM * len(sizes)):
        step *= 2


def _audiences_of(market: Market, shape: tuple[int, ...]) -> Audiences:
    users, slots = np.nonzero(market.listed < shape[0])
    items, scores = market.listed[users, slots], market.scores[users, slots]
    order = np.lexsort((users, -scores, items))
    items = items[order]
    ranks = np.arange(len(items)) - np.searchsorted(items, items)
    audiences = Audiences(np.full(shape, -1, np.int32), np.full(shape, -np.inf, np.float32))
    audiences.user_rows[items, ranks] = users[order]
    audiences.scores[items, ranks] = scores[order]
    return audiences
