"""Remember which items are past being new, since a log that is a rolling window forgets."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from firstlight.tasks.core.settings import StageSettings
from firstlight.tasks.outputs.drift.comparison import changed_since
from firstlight.tasks.outputs.publish.runs import Run

KNOWN_BEFORE = "guard/known_before.parquet"
NOVELTY_SETTINGS = ("new_until", "new_days", "added_column", "first_sale_days", "parent_column")

_ITEMS = "item_groups.parquet"
_KNOWN_ITEMS = "model/known/items.parquet"


def known_before(
    runs: list[Run], inputs: dict[str, str], settings: StageSettings
) -> list[pa.ChunkedArray]:
    """Return, in parts, the item ids that earlier runs, oldest first, knew under the same rule.

    Each run publishes the ids that it was given, so the memory outlasts the kept runs.
    """
    alike = [run for run in runs if changed_since(run, settings).isdisjoint(NOVELTY_SETTINGS)]
    parts = []
    for run in alike[-1:]:
        if run.intact(KNOWN_BEFORE):
            parts.append(_read(run.folder / KNOWN_BEFORE)["item_id"])
            # A rerun learns nothing from itself, and with the same ids it is served from the cache.
            if sorted(run.manifest.inputs.values()) == sorted(inputs.values()):
                alike = []
    return parts + [past_being_new(run) for run in alike]


def past_being_new(run: Run) -> pa.ChunkedArray:
    """Return the ids that must not turn new after this run."""
    if not run.manifest.settings.get("first_sale_days"):
        return items_of(run, is_new=False)
    # Under this rule, what has not sold yet becomes new when it does.
    if not run.intact(_KNOWN_ITEMS):
        return pa.chunked_array([], pa.string())
    return _read(run.folder / _KNOWN_ITEMS)["item_id"]


def union_of(parts: list[pa.ChunkedArray]) -> pa.Array:
    ids = pa.chunked_array([part.cast(pa.string()).combine_chunks() for part in parts], pa.string())
    return pc.unique(ids).sort()


def items_of(run: Run, *, is_new: bool) -> pa.ChunkedArray:
    """Return the ids of a run's new items, or of its others. There are none in a damaged file."""
    if not run.intact(_ITEMS):
        return pa.chunked_array([], pa.string())
    items = _read(run.folder / _ITEMS)
    return items["item_id"].filter(pc.equal(items["is_new"], is_new))


def _read(path: Path) -> pa.Table:
    with pq.ParquetFile(path) as file:
        return file.read()
