"""The exact search for the most similar attribute sets, as compiled loops.

A neighbour is held as one int64 key: the bits of its float32 similarity, then its row counted
down from the top. So one comparison orders by similarity and breaks ties by row, and 0 is "none".
"""

from typing import NamedTuple

import numpy as np

from firstlight.tasks.core.kernels import kernel
from firstlight.tasks.similarity.records import Neighbours

LAST_ROW = 2**31 - 1
MASK_BITS = 63


class SetIndex(NamedTuple):
    """The known items' distinct attribute sets, smallest first. Values run rarest first.

    Attributes:
        sizes: (n_sets,) how many values each set has.
        masks: (n_sets,) int64 with a bit for each of the MASK_BITS commonest values.
        owner_indptr, owners: For each value, the sets that have it, ascending.
        member_indptr, members: For each set, the known rows that have it, ascending.
    """

    sizes: np.ndarray
    masks: np.ndarray
    owner_indptr: np.ndarray
    owners: np.ndarray
    member_indptr: np.ndarray
    members: np.ndarray


def neighbours_of(heaps: np.ndarray) -> Neighbours:
    """Sort and unpack (n_items, size) keys."""
    keys = np.sort(heaps, axis=1)[:, ::-1]
    rows = np.where(keys > 0, LAST_ROW - (keys & LAST_ROW), -1).astype(np.int32)
    return Neighbours(rows, (keys >> 32).astype(np.int32).view(np.float32))


@kernel
def similarity(shared: int, size: int, other_size: int, n_values: int, interrelated: bool) -> float:
    """Return the Jaccard similarity of two attribute sets, from their sizes and overlap.

    With `interrelated`, it is that of their interrelated attributes, which Theorems 1 and 2 of
    the interrelationship mining paper count without listing them.
    """
    if interrelated:
        neither = n_values - size - other_size + shared
        shared = shared * (shared - 1) // 2 + shared * neither
        size = size * (size - 1) // 2 + size * (n_values - size)
        other_size = other_size * (other_size - 1) // 2 + other_size * (n_values - other_size)
    return shared / (size + other_size - shared) if shared > 0 else 0.0


@kernel
def search(
    indptr: np.ndarray, values: np.ndarray, index: SetIndex, interrelated: bool, keys: np.ndarray
) -> None:
    """Fill each row of `keys`, zero at first, with the best keys for a set of ascending values.

    Overlaps in rare values are counted through their owners. Common values have too many owners
    for that, so they are counted by bit mask, and their owners are visited only for as long as
    one of them could still enter the list.
    """
    sizes, masks, owner_indptr, owners, member_indptr, members = index
    n_values = len(owner_indptr) - 1
    first_common = max(n_values - MASK_BITS, 0)
    rare_shared = np.zeros(len(sizes), np.int32)
    touched = np.empty(len(sizes) + 1, np.uint32)
    for query in range(len(keys)):
        heap, own = keys[query], values[indptr[query] : indptr[query + 1]]
        size, n_rare, n_touched, mask = len(own), 0, 0, 0
        for value in own:
            if value >= first_common:
                mask |= 1 << (value - first_common)
                continue
            n_rare += 1
            for other in owners[owner_indptr[value] : owner_indptr[value + 1]]:
                touched[n_touched] = other
                n_touched += rare_shared[other] == 0
                rare_shared[other] += 1

        # At one overlap a larger set is less similar, so a set that fails rules out all later ones.
        first_failed = np.full(size + 1, len(sizes))
        for other in touched[:n_touched]:
            shared = _bit_count(mask & masks[other]) if mask else 0
            shared += int(rare_shared[other])
            if other < first_failed[shared]:
                key = _key(similarity(shared, size, sizes[other], n_values, interrelated))
                if key > heap[0]:
                    offer(heap, key, members, member_indptr[other], member_indptr[other + 1])
                else:
                    first_failed[shared] = other

        visited = 0
        for position in range(n_rare, size):
            value, most_shared, bounded_size = own[position], size - position, size - position - 1
            for other in owners[owner_indptr[value] : owner_indptr[value + 1]]:
                if sizes[other] > bounded_size:
                    bounded_size = sizes[other]
                    bound = similarity(most_shared, size, bounded_size, n_values, interrelated)
                    if _key(bound) <= heap[0]:
                        break
                shared = _bit_count(mask & masks[other])
                if other >= first_failed[shared] or masks[other] & visited or rare_shared[other]:
                    continue
                key = _key(similarity(shared, size, sizes[other], n_values, interrelated))
                if key > heap[0]:
                    offer(heap, key, members, member_indptr[other], member_indptr[other + 1])
                else:
                    first_failed[shared] = other
            visited |= 1 << (value - first_common)

        for other in touched[:n_touched]:
            rare_shared[other] = 0


@kernel
def _key(value: float) -> int:
    """Return the key that row 0 would have with this similarity."""
    bits = np.int64(np.float32(value).view(np.int32))
    return int(bits << 32 | LAST_ROW) if value > 0 else 0


@kernel
def _bit_count(bits: int) -> int:
    count = 0
    while bits:  # LLVM turns this loop into one instruction.
        bits &= bits - 1
        count += 1
    return count


@kernel
def offer(heap: np.ndarray, top_key: int, members: np.ndarray, start: int, stop: int) -> None:
    """Let a set's members replace the worst of a min-heap, until one is no better."""
    for member in range(start, stop):
        key = top_key - members[member]
        if key <= heap[0]:
            return
        slot, child = 0, 1
        while child < len(heap):
            if child + 1 < len(heap):
                child += heap[child + 1] < heap[child]
            if heap[child] >= key:
                break
            heap[slot] = heap[child]
            slot, child = child, 2 * child + 1
        heap[slot] = key
