"""The group stages."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from firstlight.tasks.cache.stage import stage
from firstlight.tasks.core import store
from firstlight.tasks.core.dataset import Catalogue, Interactions
from firstlight.tasks.core.summary import write_summary
from firstlight.tasks.features.records import Features
from firstlight.tasks.groups.catalogue import place_catalogue
from firstlight.tasks.groups.fit import group_known_items
from firstlight.tasks.groups.mining.records import Hypergraph
from firstlight.tasks.groups.placement import assign_users
from firstlight.tasks.groups.records import Groups
from firstlight.tasks.groups.settings import GroupSettings
from firstlight.tasks.groups.tables import groups_table, item_groups_table


@stage
def fit_groups(
    out: Path,
    history: Path,
    known_features: Path,
    rules: Path,
    parts: Path,
    settings: GroupSettings,
) -> None:
    """Group the known items, and assign each user to a group."""
    likes = store.load(Interactions, history).likes()
    groups = group_known_items(
        store.load(Features, known_features),
        store.load(Hypergraph, rules / "hypergraph"),
        np.load(parts / "parts.npy"),
        np.bincount(likes.indices, minlength=likes.shape[1]),
        settings,
    )
    store.save(groups, out)
    group_ids, shares = assign_users(likes, groups.group_ids, settings.min_group_size)
    users = np.flatnonzero(group_ids >= 0).astype(np.int32)
    user_groups = {"user_row": users, "group_id": group_ids[users], "score": shares[users]}
    pq.write_table(pa.table(user_groups), out / "user_groups.parquet")


@stage
def place_items(out: Path, groups: Path, history: Path, features: Path, catalogue: Path) -> None:
    """Give every item of the catalogue a group, and every group a label."""
    fitted, items = store.load(Groups, groups), store.load(Catalogue, catalogue)
    own = fitted.classes.of_items(store.load(Features, features))
    placement = place_catalogue(fitted, own, store.load(Interactions, history), items)
    table = groups_table(placement, fitted, own, items)

    store.save(placement, out / "placement")
    pq.write_table(item_groups_table(placement, fitted, items), out / "item_groups.parquet")
    pq.write_table(table, out / "groups.parquet")
    write_summary(out, {"groups": len(table)})
