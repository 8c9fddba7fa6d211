"""Time each sort and solver that the project wrote beside the library's, on synthetic data.

uv run python -m benchmarks.solvers [--scale 0.1]

The last column compares the answers: our objective over the library's, where there is one.
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse as sp
from scipy.optimize import linprog
from sklearn.linear_model import Ridge
from sklearn.utils.extmath import randomized_svd

from firstlight.tasks.core.dataset import Interactions
from firstlight.tasks.core.libraries import single_threaded_libraries
from firstlight.tasks.ingest.ordering import sort_events
from firstlight.tasks.models.base import Reasons, Scorer
from firstlight.tasks.models.blend.algebra import ridge, right_singular_vectors
from firstlight.tasks.ranking.exposure import with_minimum_exposure
from firstlight.tasks.ranking.ranker import Ranker
from firstlight.tasks.ranking.records import Constraints
from firstlight.tasks.ranking.selection import Selector

TOP = 20
# Ours and the library's. Each returns a figure by which their answers compare.
Race = tuple[Callable[[], float], Callable[[], float]]


def sorting(random: np.random.Generator, scale: float) -> Race:
    count, n_users = int(1e7 * scale), int(3e5 * scale)
    events = {
        "user": random.integers(n_users, size=count, dtype=np.int32),
        "item": random.integers(60_000, size=count, dtype=np.int32),
        "time": random.integers(10**9, size=count),
    }

    def ours() -> float:
        starts = range(0, count, 2**21)
        chunks = [{name: each[at : at + 2**21] for name, each in events.items()} for at in starts]
        return float(sort_events(chunks, n_users)["time"][::7].sum())

    def arrow() -> float:
        ordered = pa.table(events).sort_by([(name, "ascending") for name in events])
        return float(ordered["time"].to_numpy()[::7].sum())

    return ours, arrow


def selecting(random: np.random.Generator, scale: float) -> Race:
    """Keep each user's best items and each item's best users, a block of users at a time."""
    scores = random.random((16, 512, int(16_000 * scale)), np.float32)
    constraints = Constraints.blocking(sp.csr_array((16 * 512, scores.shape[2])))

    def ours() -> float:
        selector = Selector(constraints, TOP, 100)
        lists = [selector.select(block, 512 * at)[1] for at, block in enumerate(scores)]
        return float(np.sum(lists, dtype=float) + selector.audiences().scores.sum(dtype=float))

    def numpy() -> float:
        total, audiences = 0.0, scores[0, :0]
        for block in scores:
            best = np.argpartition(block, -TOP, axis=1)[:, -TOP:]
            total += np.take_along_axis(block, best, 1).sum(dtype=float)
            joined = np.vstack([audiences, block])
            audiences = np.take_along_axis(joined, np.argpartition(joined, -100, axis=0)[-100:], 0)
        return total + float(audiences.sum(dtype=float))

    return ours, numpy


@dataclass(frozen=True)
class _TableScorer(Scorer):
    table: np.ndarray

    def scores(self, history: Interactions) -> np.ndarray:
        return self.table[history.user_keys]

    def ratings(self, history: Any, users: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        return np.zeros(len(users), np.float32)

    def reasons(self, history: Any, users: np.ndarray, candidates: np.ndarray) -> Reasons:
        zeros = np.zeros(len(users), np.int32)
        return Reasons(zeros - 1, pa.DictionaryArray.from_arrays(zeros, [""]), zeros > 0)


def exposing(random: np.random.Generator, scale: float) -> Race:
    """Give every item a minimum number of lists, at the least loss of score."""
    n_users, n_items, top = int(2000 * scale), 200, 5
    minimum, nothing = n_users * top // n_items // 2, np.zeros(0, np.int32)
    scores = (random.random((n_users, n_items)) + random.random(n_items)).astype(np.float32)
    keys, indptr = np.arange(n_users, dtype=np.uint64), np.zeros(n_users + 1, np.int64)
    history = Interactions(0, keys, indptr, nothing, nothing > 0)
    ranker = Ranker(_TableScorer(scores), history, Constraints.blocking(sp.csr_array(scores.shape)))

    def ours() -> float:
        lists, is_new = ranker.rank(top, 0)[0], np.ones(n_items, bool)
        return float(with_minimum_exposure(ranker, lists, is_new, [], minimum).scores.sum())

    def highs() -> float:
        by_user = sp.kron(sp.eye(n_users), np.ones((1, n_items)))
        by_item = sp.kron(np.ones((1, n_users)), sp.eye(n_items))
        needs, lengths = np.full(n_items, -minimum), np.full(n_users, top)
        return float(-linprog(-scores.ravel(), -by_item, needs, by_user, lengths, (0, 1)).fun)

    return ours, highs


def factoring(random: np.random.Generator, scale: float) -> Race:
    shape, count = (int(1e5 * scale), 20_000), int(4e6 * scale)
    items = (shape[1] * random.random(count) ** 3).astype(np.int32)
    places = (random.integers(shape[0], size=count, dtype=np.int32), items)
    likes = sp.csr_array((np.ones(count, np.float32), places), shape)

    def captured(vectors: np.ndarray) -> float:
        return float(np.linalg.norm(likes @ vectors) ** 2)

    return (
        lambda: captured(right_singular_vectors(likes, 128)[0]),
        lambda: captured(randomized_svd(likes, 128, n_iter=2, random_state=0)[2].T),
    )


def regressing(random: np.random.Generator, scale: float) -> Race:
    """Predict 64 factors from sparse terms. The objective is a loss, so under 1 is better."""
    shape = (int(60_000 * scale), 20_000)
    terms = sp.random_array(shape, density=0.002, format="csr", dtype=np.float32, rng=random) / 4
    targets = random.standard_normal((shape[0], 64), np.float32)

    def loss(weights: np.ndarray) -> float:
        return float(np.linalg.norm(terms @ weights - targets) ** 2 + np.linalg.norm(weights) ** 2)

    library = Ridge(fit_intercept=False, solver="sparse_cg", tol=1e-3)
    return lambda: loss(ridge(terms, targets)), lambda: loss(library.fit(terms, targets).coef_.T)


RACES = {
    "Sorting the log | Arrow's sort_by": sorting,
    "Lists and audiences | NumPy's argpartition": selecting,
    "--min-exposure | SciPy's linprog": exposing,
    "Factoring the likes | scikit-learn's randomized_svd": factoring,
    "Ridge regression | scikit-learn's Ridge": regressing,
}


def timed(work: Callable[[], float]) -> tuple[float, float]:
    started = time.perf_counter()
    return work(), time.perf_counter() - started


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1)
    scale = parser.parse_args().scale
    print("| Job | Library | Our seconds | Its seconds | Answer |\n|---|---|---|---|---|")
    for name, make in RACES.items():
        ours, theirs = make(np.random.default_rng(0), scale)
        with single_threaded_libraries():
            ours()  # Compiles its kernels.
            own, own_seconds = timed(ours)
        other, seconds = timed(theirs)
        print(f"| {name} | {own_seconds:.2f} | {seconds:.2f} | {own / other:.3f} |", flush=True)
