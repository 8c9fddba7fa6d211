"""An auction in which items bid for places that users hold: in lists, or in mailings.

Each item has a price: a bonus on its score that rises only while the item is short of places.
Every user keeps the items with the best score plus price. When no item is short, only items that
have exactly the places that they need carry a raised price, which is the condition for the least
total loss of score (Bertsekas's auction algorithm), to within one bid step a place.
"""

import heapq
from typing import NamedTuple

import numpy as np

from firstlight.tasks.core.kernels import kernel


class Market(NamedTuple):
    """The places, and who holds them.

    Attributes:
        listed, scores: (n_users, width) as in `Lists`. A holder past the last candidate marks a
            place that is free to take.
        prices: One for each holder.
        cap_keys, caps: As in `Constraints`.
    """

    listed: np.ndarray
    scores: np.ndarray
    prices: np.ndarray
    cap_keys: np.ndarray
    caps: np.ndarray


@kernel
def slot_to_win(market: Market, user: int, item: int) -> tuple[int, float]:
    """Return the slot that an item would take from a user, and its priced score.

    That is the weakest slot among those that free a place under every cap that is full. The
    score is infinite if there is none. An `item` of -1 is under no cap.
    """
    listed, scores, prices, cap_keys, caps = market
    n_caps = len(caps) if item >= 0 else 0
    full_caps = 0
    for cap in range(n_caps):
        count = 0
        for held in listed[user]:
            count += held >= 0 and cap_keys[held, cap] == cap_keys[item, cap]
        full_caps |= (count >= caps[cap]) << cap
    slot, value = -1, np.inf
    for position in range(listed.shape[1]):
        held = listed[user, position]
        if held < 0:
            break
        worth = scores[user, position] + prices[held]
        makes_room = True
        for cap in range(n_caps):
            makes_room &= not full_caps >> cap & 1 or cap_keys[held, cap] == cap_keys[item, cap]
        if makes_room and worth <= value:
            slot, value = position, worth
    return slot, value


@kernel
def keep_cheapest(
    block_scores: np.ndarray,
    first_user: int,
    bidders: np.ndarray,
    market: Market,
    band_size: int,
    jitter: float,
    costs: np.ndarray,
    offer_users: np.ndarray,
    offer_scores: np.ndarray,
) -> None:
    """Record, for each bidder and each band of users, the place that is cheapest to win.

    `costs`, `offer_users` and `offer_scores` are (n_bands, n_bidders). The jitter spreads bidders
    over places that cost about the same; without it all would queue for the same few.
    """
    salts = (np.arange(len(bidders)) * 40503 * 2 + 25031) & 0xFFFF
    for row in range(len(block_scores)):
        user = first_user + row
        band = user // band_size
        weakest = slot_to_win(market, user, -1)[1]
        for held in market.listed[user]:
            if 0 <= held < block_scores.shape[1]:
                block_scores[row, held] = -np.inf
        for column, bidder in enumerate(bidders):
            noise = ((user + 1) * salts[column] & 0xFFFF) * (jitter / 0x10000)
            cost = weakest - block_scores[row, bidder] + noise
            if len(market.caps) and cost < costs[band, column]:
                cost = slot_to_win(market, user, bidder)[1] - block_scores[row, bidder] + noise
            if cost < costs[band, column]:
                costs[band, column] = cost
                offer_users[band, column] = user
                offer_scores[band, column] = block_scores[row, bidder]


@kernel
def bid(
    market: Market,
    shortfalls: np.ndarray,
    offers: tuple[np.ndarray, np.ndarray, np.ndarray],
    ceilings: np.ndarray,
    step: float,
    max_bids: int,
) -> bool:
    """Let items take places, in turn, until none is short or can pay no more than its ceiling.

    Args:
        market: Its lists, scores and prices change.
        shortfalls: The places that each holder still lacks; negative for a surplus.
        offers: Each candidate's possible users and its scores for them, in CSR form.
        ceilings: The most that each may pay.
        step: What a bid adds to the price of the item's next best place.
        max_bids: When to give up on a bidding war.

    Returns:
        Whether the bidding ended by itself.
    """
    listed, scores, prices, _, _ = market
    indptr, users, offer_scores = offers
    # Priced scores only rise, so an offer's last known cost is a lower bound on its cost now.
    known_costs = np.full(len(users), -np.inf, np.float32)
    # So is a user's last known weakest place, whichever item looked at it. Caps would differ.
    floors = np.full(len(listed), -np.inf)
    is_priced_out = np.zeros(len(prices), np.bool_)
    while max_bids > 0:
        waiting = np.flatnonzero((shortfalls > 0) & ~is_priced_out)
        if len(waiting) == 0:
            return True
        max_bids -= len(waiting)
        for item in waiting:
            # The places that it needs and one more, dearest on top. Costs are negated for heapq.
            cheapest = [(-ceilings[item], -1, -1)] * (shortfalls[item] + 1)
            next_cost = ceilings[item]
            for offer in range(indptr[item], indptr[item + 1]):
                least = max(known_costs[offer], floors[users[offer]] - offer_scores[offer])
                if least >= next_cost or item in listed[users[offer]]:
                    continue
                slot, value = slot_to_win(market, users[offer], int(item))
                if len(market.caps) == 0:
                    floors[users[offer]] = value
                known_costs[offer] = cost = value - offer_scores[offer]
                if cost < next_cost:
                    heapq.heapreplace(cheapest, (-cost, offer, slot))
                    next_cost = -cheapest[0][0]
            for negated_cost, offer, slot in cheapest[1:]:
                if offer < 0:
                    is_priced_out[item] = True
                    if ceilings[item] < np.inf:
                        prices[item] = max(prices[item], ceilings[item])
                    continue
                price = next_cost if next_cost < np.inf else -negated_cost
                prices[item] = max(prices[item], price + step)
                shortfalls[listed[users[offer], slot]] += 1
                shortfalls[item] -= 1
                listed[users[offer], slot], scores[users[offer], slot] = item, offer_scores[offer]
    return False
