"""An auction in which under-exposed items bid for places in lists.

Each item has a price: a bonus on its score that starts at zero and rises only while the item is
short of lists. Every list keeps the items with the best score plus price. When no item is short,
only items that sit exactly at the minimum carry a price, which is the condition for the least
total loss of score (Bertsekas's auction algorithm), to within one bid step a place.
"""

import heapq

import numpy as np

from firstlight.tasks.core.kernels import kernel

# The lists, their scores, each candidate's price and cap key, and the cap.
Market = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, int]


@kernel
def slot_to_win(market: Market, user: int, key: int) -> tuple[int, float]:
    """Return the slot that an item of this key would take from a user, and its priced score.

    That is the weakest slot, or the key's own weakest if the key is at its cap.
    """
    listed, scores, prices, cap_keys, cap = market
    slot, value, key_slot, key_value, key_count = -1, np.inf, -1, np.inf, 0
    for position in range(listed.shape[1]):
        held = listed[user, position]
        if held < 0:
            break
        worth = scores[user, position] + prices[held]
        if worth <= value:
            slot, value = position, worth
        if cap_keys[held] == key:
            key_count += 1
            if worth <= key_value:
                key_slot, key_value = position, worth
    return (key_slot, key_value) if key_count >= cap else (slot, value)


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
    """Record, for each bidder and each band of users, the list that is cheapest to enter.

    `costs`, `offer_users` and `offer_scores` are (n_bands, n_bidders). The jitter spreads bidders
    over lists that cost about the same; without it all would queue for the same few.
    """
    listed, _, _, cap_keys, _ = market
    salts = (np.arange(len(bidders)) * 40503 * 2 + 25031) & 0xFFFF
    key_values = np.empty(len(cap_keys), np.float32)
    for row in range(len(block_scores)):
        user = first_user + row
        band = user // band_size
        key_values[:] = slot_to_win(market, user, -1)[1]
        for held in listed[user]:
            if held >= 0:
                block_scores[row, held] = -np.inf
                key = cap_keys[held]
                key_values[key] = slot_to_win(market, user, key)[1]
        for column, bidder in enumerate(bidders):
            noise = ((user + 1) * salts[column] & 0xFFFF) * (jitter / 0x10000)
            cost = key_values[cap_keys[bidder]] - block_scores[row, bidder] + noise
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
) -> None:
    """Let items take places, in turn, until none is short or can pay no more than its ceiling.

    Args:
        market: Its lists, scores and prices change.
        shortfalls: (n_candidates,) lists that each still lacks; negative for a surplus.
        offers: Each candidate's possible users and its scores for them, in CSR form.
        ceilings: (n_candidates,) prices past which cheaper lists may exist outside `offers`.
        step: What a bid adds to the price of the item's next best place.
        max_bids: When to give up on a bidding war.
    """
    listed, scores, prices, cap_keys, _ = market
    indptr, users, offer_scores = offers
    # Priced scores only rise, so an offer's last known cost is a lower bound on its cost now.
    known_costs = np.full(len(users), -np.inf, np.float32)
    is_priced_out = np.zeros(len(prices), np.bool_)
    while max_bids > 0:
        waiting = np.flatnonzero((shortfalls > 0) & ~is_priced_out)
        if len(waiting) == 0:
            return
        max_bids -= len(waiting)
        for item in waiting:
            # The places that it needs and one more, dearest on top. Costs are negated for heapq.
            cheapest = [(-ceilings[item], -1, -1)] * (shortfalls[item] + 1)
            next_cost = ceilings[item]
            for offer in range(indptr[item], indptr[item + 1]):
                if known_costs[offer] >= next_cost or item in listed[users[offer]]:
                    continue
                slot, value = slot_to_win(market, users[offer], cap_keys[item])
                known_costs[offer] = cost = value - offer_scores[offer]
                if cost < next_cost:
                    heapq.heapreplace(cheapest, (-cost, offer, slot))
                    next_cost = -cheapest[0][0]
            for negated_cost, offer, slot in cheapest[1:]:
                if offer < 0:
                    is_priced_out[item] = True
                    continue
                price = next_cost if next_cost < np.inf else -negated_cost
                prices[item] = max(prices[item], price + step)
                shortfalls[listed[users[offer], slot]] += 1
                shortfalls[item] -= 1
                listed[users[offer], slot], scores[users[offer], slot] = item, offer_scores[offer]
