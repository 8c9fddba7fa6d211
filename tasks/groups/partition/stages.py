"""The partition stage."""

from pathlib import Path

import numpy as np

from firstlight.tasks.cache.stage import stage
from firstlight.tasks.core import store
from firstlight.tasks.groups.mining.records import Hypergraph
from firstlight.tasks.groups.partition.cut import partition
from firstlight.tasks.groups.partition.settings import PartitionSettings


@stage
def partition_items(out: Path, rules: Path, settings: PartitionSettings) -> None:
    """Write `parts.npy`: each known row's part, or -1 for an item on no hyperedge."""
    hypergraph = store.load(Hypergraph, rules / "hypergraph")
    np.save(out / "parts.npy", partition(hypergraph, settings.part_size))
