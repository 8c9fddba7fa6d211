"""Time the search for nearest items beside similaripy's top-k Jaccard, on synthetic catalogues.

uv run --group benchmarks python benchmarks/similarity.py
"""

import argparse
import time
from collections.abc import Callable

import numpy as np
import scipy.sparse as sp
import similaripy

from firstlight.tasks.core.resources import thread_count
from firstlight.tasks.similarity.nearest import nearest_known

# Name: distinct values, most draws for one item, and the exponent of their Zipf law.
CATALOGUES = {
    "genres": (18, 4, 0.8),
    "tags": (5_000, 30, 1.0),
    "evenly used tags": (5_000, 30, 0.0),
    "words": (20_000, 150, 0.8),
}


def catalogue(n_items: int, n_values: int, most: int, exponent: float) -> sp.csr_array:
    rng = np.random.default_rng(0)
    shares = np.arange(1.0, n_values + 1) ** -exponent
    rows = np.repeat(np.arange(n_items, dtype=np.int32), rng.integers(1, most + 1, n_items))
    values = rng.choice(n_values, len(rows), p=shares / shares.sum()).astype(np.int32)
    ones = np.ones(len(rows), np.float32)
    return sp.csr_array((ones, (rows, values)), shape=(n_items, n_values)).sign()


def best_of(repeats: int, work: Callable[[], object]) -> tuple[float, float]:
    """Return the least wall and CPU seconds."""
    runs = []
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), time.process_time()
        work()
        runs.append((time.perf_counter() - wall, time.process_time() - cpu))
    return min(wall for wall, _ in runs), min(cpu for _, cpu in runs)


def compare(name: str, options: argparse.Namespace) -> str:
    items = catalogue(options.new + options.known, *CATALOGUES[name])
    new, known, size = items[: options.new], items[options.new :], options.neighbours

    def peer(queries: sp.csr_array) -> sp.coo_array:
        pair = sp.csr_matrix(queries), sp.csr_matrix(known.T)
        return similaripy.jaccard(*pair, k=size, num_threads=thread_count(), verbose=False)

    # Both must find equally similar items. This also loads the compiled code.
    ours = nearest_known(new[:200], known, size, interrelated=False).similarities.sum(axis=1)
    np.testing.assert_allclose(ours, np.ravel(peer(new[:200]).sum(axis=1)), rtol=1e-4)

    wall, cpu = best_of(options.repeats, lambda: nearest_known(new, known, size, interrelated=True))
    peer_wall, peer_cpu = best_of(options.repeats, lambda: peer(new))
    ratios = f"{peer_wall / wall:.1f} | {peer_cpu / cpu:.1f}"
    return f"| {name} | {wall:.2f} | {peer_wall:.2f} | {ratios} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--new", type=int, default=10_000)
    parser.add_argument("--known", type=int, default=100_000)
    parser.add_argument("--neighbours", type=int, default=20)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print("| Attributes | Firstlight, s | similaripy, s | Times as fast | By CPU time |")
    print("|---|---|---|---|---|")
    for name in CATALOGUES:
        print(compare(name, options), flush=True)


if __name__ == "__main__":
    main()
