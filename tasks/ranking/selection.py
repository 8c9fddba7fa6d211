"""Pick lists and audiences from a block of scores, in one pass over it."""

import numpy as np

from firstlight.tasks.core.kernels import kernel
from firstlight.tasks.ranking.caps import take_fitting
from firstlight.tasks.ranking.records import Audiences, Constraints

# Scores are screened a span at a time, against floors that rise between spans.
_SPAN = 256
_POOL_PER_PLACE = 4
_LOW_BITS = 2**31 - 1
_VACANT = -(2**63)


class Selector:
    """Cuts the lists of one block of users after another, and gathers audiences on the way.

    Blocks must come in ascending order. Ties go to the lower candidate and the lower user row.
    """

    def __init__(self, constraints: Constraints, width: int, audience_size: int) -> None:
        n_candidates = len(constraints.is_released)
        self._constraints = constraints
        self._width = width
        self._heaps = np.full((n_candidates, audience_size), _VACANT, np.int64)
        self._floors = np.full(n_candidates, -np.inf if audience_size else np.inf, np.float32)

    def select(self, scores: np.ndarray, first_user: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the block's (n_users, width) candidates and scores, padded with -1 and -inf.

        Under several caps, `scores` is overwritten.
        """
        keys, caps = self._constraints.cap_keys, self._constraints.caps
        joins = self._constraints.joins_audiences[first_user : first_user + len(scores)]
        if len(caps) <= 1:
            return self._best(scores, first_user, joins, self._width)

        # An item that one cap turns away frees its place under another, so several caps cannot be
        # met in passing. They are met among the best few, and among the next best if need be.
        depth = _POOL_PER_PLACE * self._width
        listed, best = _empty_lists(len(scores), self._width)
        rows, pool = np.arange(len(scores)), self._best(scores, first_user, joins, depth)
        while len(rows := rows[take_fitting(scores, rows, pool, keys, caps, listed, best)]):
            pool = self._best(scores[rows], first_user, np.zeros(len(rows), bool), depth)
        return listed, best

    def _best(
        self, scores: np.ndarray, first_user: int, joins: np.ndarray, width: int
    ) -> tuple[np.ndarray, np.ndarray]:
        keys, caps = self._constraints.cap_keys, self._constraints.caps
        key, cap = (keys.ravel(), caps[0]) if len(caps) == 1 else (np.zeros(0, np.int32), width)
        listed, best = _empty_lists(len(scores), width)
        audiences = (first_user, joins, self._heaps, self._floors)
        _select(scores, self._constraints.is_released, key, cap, listed, best, *audiences)
        return listed, best

    def audiences(self) -> Audiences:
        entries = np.sort(self._heaps, axis=1)[:, ::-1]
        bits = (entries >> 32).astype(np.int32)
        scores = (bits ^ ((bits >> 31) & _LOW_BITS)).view(np.float32)
        user_rows = (_LOW_BITS - (entries & _LOW_BITS)).astype(np.int32)
        is_vacant = entries == _VACANT
        scores[is_vacant], user_rows[is_vacant] = -np.inf, -1
        return Audiences(user_rows, scores)


def _empty_lists(n_users: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    return np.full((n_users, width), -1, np.int32), np.full((n_users, width), -np.inf, np.float32)


@kernel
def _select(
    scores: np.ndarray,
    is_released: np.ndarray,
    cap_keys: np.ndarray,
    cap: int,
    listed: np.ndarray,
    best: np.ndarray,
    first_user: int,
    joins_audiences: np.ndarray,
    heaps: np.ndarray,
    audience_floors: np.ndarray,
) -> None:
    n_users, n_candidates = scores.shape
    last = listed.shape[1] - 1
    passes = np.zeros(_SPAN, np.uint8)
    words = passes.view(np.uint64)
    key_floors = np.empty(n_candidates if cap <= last else 0, np.float32)
    closed = np.full(n_candidates, np.inf, np.float32)
    for user in range(n_users):
        floors = audience_floors if joins_audiences[user] else closed
        key_floors[:] = -np.inf
        floor = best[user, last]
        for start in range(0, n_candidates, _SPAN):
            # Few scores enter a list or an audience. This loop finds them with vector
            # instructions, and the next one skips eight failures at a time.
            span, span_floors = scores[user, start : start + _SPAN], floors[start : start + _SPAN]
            for offset in range(len(span)):
                passes[offset] = (span[offset] > floor) | (span[offset] > span_floors[offset])
            for word in range((len(span) + 7) // 8):
                if words[word] == 0:
                    continue
                for candidate in range(start + 8 * word, min(start + 8 * word + 8, n_candidates)):
                    score = scores[user, candidate]
                    if score > floors[candidate]:
                        floors[candidate] = _admit(heaps, candidate, first_user + user, score)
                    if not (score > floor and is_released[candidate]):
                        continue
                    slot = last
                    if cap <= last:
                        key = cap_keys[candidate]
                        if score <= key_floors[key]:
                            continue
                        slot = _last_of_full_key(listed, user, cap_keys, key, cap)
                        if score <= best[user, slot]:
                            key_floors[key] = best[user, slot]
                            continue
                    while slot > 0 and best[user, slot - 1] < score:
                        best[user, slot] = best[user, slot - 1]
                        listed[user, slot] = listed[user, slot - 1]
                        slot -= 1
                    best[user, slot], listed[user, slot] = score, candidate
                    floor = best[user, last]


@kernel
def _last_of_full_key(
    listed: np.ndarray, user: int, cap_keys: np.ndarray, key: int, cap: int
) -> int:
    """Return the slot that an item must win: its key's worst if the key is full, or the last."""
    count = 0
    for slot in range(listed.shape[1]):
        count += listed[user, slot] >= 0 and cap_keys[listed[user, slot]] == key
        if count == cap:
            break
    return slot


@kernel
def _admit(heaps: np.ndarray, candidate: int, user: int, score: np.float32) -> np.float32:
    """Put a user in place of an audience's worst, and return the score that it now takes to join.

    An entry is one integer that sorts as (score, -user) does, which halves the cache misses.
    """
    bits = np.int64(np.float32(score + 0.0).view(np.int32))  # adding zero turns -0.0 into 0.0
    entry = ((bits ^ ((bits >> 31) & _LOW_BITS)) << 32) | (_LOW_BITS - user)
    size = heaps.shape[1]
    parent, child = 0, 1
    while child < size:
        child += heaps[candidate, min(child + 1, size - 1)] < heaps[candidate, child]
        if heaps[candidate, child] >= entry:
            break
        heaps[candidate, parent] = heaps[candidate, child]
        parent, child = child, 2 * child + 1
    heaps[candidate, parent] = entry
    if heaps[candidate, 0] == _VACANT:
        return np.float32(-np.inf)
    worst = heaps[candidate, 0] >> 32
    return np.int32(worst ^ ((worst >> 31) & _LOW_BITS)).view(np.float32)
