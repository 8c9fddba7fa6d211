"""The groups as tables for people to read, each with a label."""

from collections import Counter

import numpy as np
import pyarrow as pa

from firstlight.tasks.core.dataset import Catalogue
from firstlight.tasks.groups.placement import mean_profiles
from firstlight.tasks.groups.records import Groups, Placement

_CLASSES_A_LABEL = 3
_LEAST_SHARE_OF_LEADER = 0.5


def item_groups_table(placement: Placement, groups: Groups, catalogue: Catalogue) -> pa.Table:
    connectivities = _by_catalogue_row(groups.connectivities, catalogue, np.nan)
    return pa.table(
        {
            "item_row": np.arange(len(connectivities), dtype=np.int32),
            "group_id": placement.group_ids,
            "similarity": placement.similarities.astype(np.float64),
            "connectivity": pa.array(connectivities, from_pandas=True),
        }
    )


def groups_table(
    placement: Placement, groups: Groups, own: np.ndarray, catalogue: Catalogue
) -> pa.Table:
    """Label each group with its members' own classes, and an example if others share them."""
    group_ids = placement.group_ids
    labels = [_leading(shares, groups.classes.names) for shares in mean_profiles(own, group_ids)]
    uses = Counter(labels)
    by_likes = np.argsort(-_by_catalogue_row(groups.like_counts, catalogue, 0), kind="stable")
    most_liked = by_likes[np.unique(group_ids[by_likes], return_index=True)[1]]
    examples = catalogue.items["title"].take(most_liked).to_pylist()
    fitnesses = np.append(groups.fitnesses, np.full(len(labels) - groups.n_groups, np.nan))
    return pa.table(
        {
            "group_id": np.arange(len(labels), dtype=np.int32),
            "label": [
                label if uses[label] == 1 else f"{label} (like {example})"
                for label, example in zip(labels, examples, strict=True)
            ],
            "size": np.bincount(group_ids),
            "fitness": pa.array(fitnesses, from_pandas=True),
        }
    )


def _by_catalogue_row(values: np.ndarray, catalogue: Catalogue, otherwise: float) -> np.ndarray:
    return np.where(catalogue.known_rows >= 0, values[catalogue.known_rows], otherwise)


def _leading(shares: np.ndarray, names: list[str]) -> str:
    if not shares.any():
        return "Other items"
    leading = np.argsort(-shares, kind="stable")[:_CLASSES_A_LABEL]
    kept = leading[shares[leading] >= _LEAST_SHARE_OF_LEADER * shares.max()]
    return ", ".join(dict.fromkeys(names[each] for each in kept))
