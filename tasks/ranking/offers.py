"""Collect the places that an auction weighs, since all pairs of user and item are too many."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

from firstlight.tasks.core.resources import blocks, in_parallel
from firstlight.tasks.ranking.auction import Market, keep_cheapest

# Users x bidders that an auction may weigh. Past it, each band of users makes one offer an item.
_MAX_OFFERS = 2**21


def band_size_for(n_users: int, n_bidders: int, offers_each: int) -> int:
    """Return the users in a band, as a power of two. With 1, every place is on offer."""
    wanted = max(_MAX_OFFERS // n_bidders, offers_each)
    return 1 << (max(n_users // wanted, 1).bit_length() - 1)


def collect_offers(
    scores_of: Callable[[slice], np.ndarray],
    block_size: int,
    market: Market,
    bidders: np.ndarray,
    band_size: int,
    jitter: float,
) -> tuple[sp.csr_array, np.ndarray]:
    """Score every user again, and keep each bidder's cheapest place in each band.

    Returns:
        The (n_holders, n_users) scores of those places and of the ones held, and the
        (n_bands, n_bidders) costs of the former.
    """
    listed, scores, prices, *_ = market
    n_users = len(listed)
    shape = (-(-n_users // band_size), len(bidders))
    costs = np.full(shape, np.inf, np.float32)
    users, offered = np.zeros(shape, np.int32), np.zeros(shape, np.float32)

    def collect(run: slice) -> None:
        for start in range(run.start, run.stop, block_size):
            block = scores_of(slice(start, min(start + block_size, run.stop)))
            keep_cheapest(block, start, bidders, market, band_size, jitter, costs, users, offered)

    # Both sizes are powers of two, so no two threads write to one band.
    in_parallel(collect, blocks(n_users, max(band_size, block_size)))

    # An item must also be able to win back a place that it loses.
    is_held = np.isin(listed, bidders)
    is_offer = np.isfinite(costs)
    items = np.concatenate([listed[is_held], np.broadcast_to(bidders, shape)[is_offer]])
    user_rows = np.concatenate([np.nonzero(is_held)[0], users[is_offer]])
    values = np.concatenate([scores[is_held], offered[is_offer]])
    return sp.csr_array((values, (items, user_rows)), shape=(len(prices), n_users)), costs
