"""The stage that ties this run's groups to the earlier runs'."""

from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from firstlight.tasks.cache.stage import stage
from firstlight.tasks.core import store
from firstlight.tasks.core.dataset import Catalogue
from firstlight.tasks.core.summary import write_summary
from firstlight.tasks.outputs.publish.numbering import stable_ids


@stage
def number_groups(out: Path, placed: Path, catalogue: Path, earlier: list[Path]) -> None:
    """Give the groups ids that last from run to run, and count the items that stopped being new.

    `earlier` holds the past runs' item_groups.parquet, oldest first.
    """
    items = store.load(Catalogue, catalogue)
    item_ids = items.items["item_id"].to_pylist()
    tables = {
        name: pq.read_table(placed / name) for name in ("groups.parquet", "item_groups.parquet")
    }
    past = [pq.read_table(path, columns=["item_id", "group_id", "is_new"]) for path in earlier]
    last = past[-1].to_pylist() if past else []

    ids = stable_ids(
        tables["groups.parquet"]["group_id"].to_pylist(),
        members=dict(
            zip(item_ids, tables["item_groups.parquet"]["group_id"].to_pylist(), strict=True)
        ),
        before={row["item_id"]: row["group_id"] for row in last},
        free_id=max((int(run["group_id"].to_numpy().max(initial=-1)) for run in past), default=-1)
        + 1,
    )
    group_ids = np.array(
        [ids.get(fitted, -1) for fitted in range(max(ids, default=-1) + 1)], np.int32
    )
    np.save(out / "group_ids.npy", group_ids)
    for name, table in tables.items():
        position = table.column_names.index("group_id")
        column = group_ids[table["group_id"].to_numpy()]
        pq.write_table(table.set_column(position, "group_id", [column]), out / name)

    was_new = {row["item_id"] for row in last if row["is_new"]}
    aged = sum(item_ids[row] in was_new for row in np.flatnonzero(~items.is_new))
    notes = [f"Items that stopped being new since the last run: {aged:,}."] if past else []
    write_summary(out, {"no_longer_new_items": aged}, notes)
