"""Partition a hypergraph with Mt-KaHyPar."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import mtkahypar
import numpy as np
import scipy.sparse as sp

from firstlight.tasks.groups.mining.records import Hypergraph

_IMBALANCE = 0.2
_WEIGHT_STEPS = 1000
# Mt-KaHyPar adds weights up in 32 bits, and crashes or goes silently wrong past that.
_MOST_TOTAL_WEIGHT = 2**28
# Mt-KaHyPar's deterministic algorithms. Its own preset tries each initial bisection twenty
# times, which is nearly all of the work on a hypergraph this small, for about the same cut.
_CONFIG = """
mode=direct
preset-type=deterministic
deterministic=true
p-enable-community-detection=false

c-type=deterministic_multilevel_coarsener
c-s=1
c-t=160
c-rating-score=heavy_edge
c-rating-heavy-node-penalty=no_penalty
c-rating-acceptance-criterion=best_prefer_unmatched

i-mode=rb
i-runs=2
i-use-adaptive-ip-runs=false
i-fm-refinement-rounds=3
i-population-size=64
i-r-rebalancer-type=deterministic
i-r-lp-type=deterministic
i-r-fm-type=do_nothing

r-rebalancer-type=deterministic
r-jet-type=deterministic
r-lp-type=do_nothing
r-fm-type=do_nothing
r-flow-algo=do_nothing
"""


def partition(hypergraph: Hypergraph, part_size: int) -> np.ndarray:
    """Return each known item's part, minimising the weight cut; -1 for an item on no edge."""
    mined = hypergraph.mined_rows()
    parts = np.full(hypergraph.pins.shape[1], -1, np.int32)
    n_parts = round(len(mined) / part_size)
    parts[mined] = (
        _cut(hypergraph.pins[:, mined], hypergraph.weights, n_parts) if n_parts > 1 else 0
    )
    return parts


def _cut(pins: sp.csr_array, weights: np.ndarray, n_parts: int) -> list[int]:
    with TemporaryDirectory() as folder:
        config = Path(folder) / "mtkahypar.ini"
        config.write_text(_CONFIG, encoding="utf-8")
        context = _library().context_from_file(str(config))
    context.set_partitioning_parameters(n_parts, _IMBALANCE, mtkahypar.Objective.CUT)
    context.logging = False
    steps = min(_WEIGHT_STEPS, _MOST_TOTAL_WEIGHT / pins.nnz)
    n_edges, n_items = pins.shape
    graph = _library().create_hypergraph(
        context,
        n_items,
        n_edges,
        pins.tolil().rows.tolist(),
        [1] * n_items,
        np.ceil(weights * steps).astype(int).tolist(),
    )
    return list(graph.partition(context).get_partition())


@cache
def _library() -> Any:
    # It can be set up once in a process. The mining budget keeps the work small for one thread.
    return mtkahypar.initialize(1, print_warnings=False)
