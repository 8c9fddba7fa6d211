"""The groups as tables for people to read, each with a label."""

from collections import Counter

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from firstlight.tasks.groups.placement import assign_users, mean_profiles
from firstlight.tasks.groups.records import Groups, Placement

_CLASSES_A_LABEL = 3
_LEAST_SHARE_OF_LEADER = 0.5


def item_groups_table(placement: Placement, groups: Groups, known_rows: np.ndarray) -> pa.Table:
    connectivities = _by_catalogue_row(groups.connectivities, known_rows, np.nan)
    return pa.table(
        {
            "item_row": np.arange(len(connectivities), dtype=np.int32),
            "group_id": placement.group_ids,
            "similarity": placement.similarities.astype(np.float64),
            "connectivity": pa.array(connectivities, from_pandas=True),
        }
    )


def user_groups_table(likes: sp.csr_array, group_ids: np.ndarray, min_group_size: int) -> pa.Table:
    assigned, shares = assign_users(likes, group_ids, min_group_size)
    users = np.flatnonzero(assigned >= 0).astype(np.int32)
    return pa.table({"user_row": users, "group_id": assigned[users], "score": shares[users]})


def groups_table(
    placement: Placement,
    groups: Groups,
    own: np.ndarray,
    known_rows: np.ndarray,
    titles: pa.ChunkedArray,
) -> pa.Table:
    """Label each group with its members' own classes, and an example if others share them.

    A fitted group whose items have all left the catalogue gets no row.
    """
    group_ids, members = np.unique(placement.group_ids, return_inverse=True)
    labels = [_leading(shares, groups.classes.names) for shares in mean_profiles(own, members)]
    uses = Counter(labels)
    by_likes = np.argsort(-_by_catalogue_row(groups.like_counts, known_rows, 0), kind="stable")
    most_liked = by_likes[np.unique(members[by_likes], return_index=True)[1]]
    examples = titles.take(most_liked).to_pylist()
    fitnesses = np.append(groups.fitnesses, np.nan)[group_ids.clip(max=groups.n_groups)]
    return pa.table(
        {
            "group_id": group_ids,
            "label": [
                label if uses[label] == 1 else f"{label} (like {example})"
                for label, example in zip(labels, examples, strict=True)
            ],
            "size": np.bincount(members),
            "fitness": pa.array(fitnesses, from_pandas=True),
        }
    )


def _by_catalogue_row(values: np.ndarray, known_rows: np.ndarray, otherwise: float) -> np.ndarray:
    return np.where(known_rows >= 0, values[known_rows], otherwise)


def _leading(shares: np.ndarray, names: list[str]) -> str:
    if not shares.any():
        return "Other items"
    leading = np.argsort(-shares, kind="stable")[:_CLASSES_A_LABEL]
    kept = leading[shares[leading] >= _LEAST_SHARE_OF_LEADER * shares.max()]
    return ", ".join(dict.fromkeys(names[each] for each in kept))
