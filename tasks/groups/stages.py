"""The group stages."""

from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from firstlight.tasks.cache.stage import stage
from firstlight.tasks.core import store
from firstlight.tasks.core.dataset import Catalogue, Interactions, rows_among
from firstlight.tasks.core.summary import write_summary
from firstlight.tasks.features.records import Features
from firstlight.tasks.groups.catalogue import place_catalogue
from firstlight.tasks.groups.fit import group_known_items
from firstlight.tasks.groups.mining.records import Hypergraph
from firstlight.tasks.groups.records import Groups
from firstlight.tasks.groups.settings import GroupSettings
from firstlight.tasks.groups.tables import groups_table, item_groups_table, user_groups_table


@stage
def fit_groups(
    out: Path,
    history: Path,
    known_features: Path,
    rules: Path,
    parts: Path,
    settings: GroupSettings,
) -> None:
    """Group the known items."""
    likes = store.load(Interactions, history).likes()
    groups = group_known_items(
        store.load(Features, known_features),
        store.load(Hypergraph, rules / "hypergraph"),
        np.load(parts / "parts.npy"),
        np.bincount(likes.indices, minlength=likes.shape[1]),
        settings,
    )
    store.save(groups, out)


@stage
def place_items(
    out: Path,
    known_ids: Path,
    groups: Path,
    history: Path,
    features: Path,
    catalogue: Path,
    settings: GroupSettings,
) -> None:
    """Give every item of the catalogue and every user a group, and every group a label."""
    fitted, items = store.load(Groups, groups), store.load(Catalogue, catalogue)
    known_rows = rows_among(items.items, pq.ParquetFile(known_ids).read())
    likes = store.load(Interactions, history).likes()
    own = fitted.classes.of_items(store.load(Features, features))
    placement = place_catalogue(fitted, own, known_rows, likes, items)
    table = groups_table(placement, fitted, own, known_rows, items.items["title"])
    of_known = placement.group_ids[items.rows_of_known()]

    store.save(placement, out / "placement")
    pq.write_table(item_groups_table(placement, fitted, known_rows), out / "item_groups.parquet")
    pq.write_table(table, out / "groups.parquet")
    users = user_groups_table(likes, of_known, settings.min_group_size)
    pq.write_table(users, out / "user_groups.parquet")
    write_summary(out, {"groups": len(table)})
