"""Keep a group's id from run to run while its members largely stay."""

from collections import Counter
from collections.abc import Mapping, Sequence

MIN_OVERLAP = 1 / 3  # Jaccard. Half of each of two equal groups must be in common.


def stable_ids(
    fitted_ids: Sequence[int], members: Mapping[str, int], before: Mapping[str, int], free_id: int
) -> dict[int, int]:
    """Give each group the id of the earlier group that it overlaps most, or else an unused one.

    Overlap counts only the items that both runs hold, so new stock does not renumber a group.

    Args:
        fitted_ids: Every group of this run.
        members, before: Each item's group in this run, and in the previous one.
        free_id: The lowest id that no earlier run used.

    >>> stable_ids([0, 1], {"a": 1, "b": 1, "c": 0}, {"a": 4, "b": 4}, free_id=5)
    {1: 4, 0: 5}
    """
    pairs = [(group, before[item]) for item, group in members.items() if item in before]
    new_sizes = Counter(new for new, _ in pairs)
    old_sizes = Counter(old for _, old in pairs)
    overlaps = {
        (new, old): shared / (new_sizes[new] + old_sizes[old] - shared)
        for (new, old), shared in Counter(pairs).items()
    }
    ids: dict[int, int] = {}
    taken = set()
    for new, old in sorted(overlaps, key=lambda pair: (-overlaps[pair], pair)):
        if overlaps[new, old] >= MIN_OVERLAP and new not in ids and old not in taken:
            ids[new] = old
            taken.add(old)
    unmatched = [group for group in sorted(fitted_ids) if group not in ids]
    return ids | {group: free_id + offset for offset, group in enumerate(unmatched)}
