"""The partition stage."""

from pathlib import Path

from firstlight.tasks.partition.settings import PartitionSettings
from firstlight.tasks.stage import stage


@stage
def partition_items(out: Path, rules: Path, settings: PartitionSettings) -> None:
    """Write `parts.npy`: each known row's part, or -1 for an item on no hyperedge."""
    import numpy as np

    from firstlight.tasks import store
    from firstlight.tasks.mining.records import Hypergraph
    from firstlight.tasks.partition.cut import partition

    hypergraph = store.load(Hypergraph, rules / "hypergraph")
    np.save(out / "parts.npy", partition(hypergraph, settings.part_size))
