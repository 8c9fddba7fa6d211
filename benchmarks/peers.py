"""The peers: LightFM, and content nearest neighbours on similaripy.

    uv run --group benchmarks python -m benchmarks.peers SPLIT lightfm|neighbours OUT.parquet

As a command it does the main job once, with no tuning, so that the whole process can be timed.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.splits import TOP, is_like

TEXT_COLUMNS = {"title", "abstract", "description"}


class Problem:
    """A split as the matrices that the peers take."""

    def __init__(self, split: Path, *, with_text: bool = True) -> None:
        log = pd.read_parquet(split / "interactions.parquet")
        items = pd.read_parquet(split / "items.parquet").set_index("item_id")
        users, self.user_ids = pd.factorize(log.user_id)
        rows, known_ids = pd.factorize(log.item_id)
        liked = is_like(log)
        entries = (np.ones(liked.sum(), np.float32), (users[liked], rows[liked]))
        self.likes = sp.csr_matrix(entries, (len(self.user_ids), len(known_ids)))
        # Shuffled, so that ties do not favour the order of the file.
        self.new_ids = items.index.difference(known_ids).to_series().sample(frac=1, random_state=0)
        columns = [name for name in items if with_text or name not in TEXT_COLUMNS] or list(items)
        features = sp.hstack([_tf_idf(items[name]) for name in columns], "csr", np.float32)
        self.known = features[items.index.get_indexer(known_ids)]
        self.new = features[items.index.get_indexer(self.new_ids)]

    def lists(self, users: np.ndarray, items: np.ndarray, scores: np.ndarray) -> pd.DataFrame:
        ranks = pd.Series(scores).groupby(users).rank("first", ascending=False).astype(int)
        ids = {"user_id": self.user_ids[users], "item_id": self.new_ids.to_numpy()[items]}
        return pd.DataFrame({**ids, "rank": ranks})


def lightfm(problem: Problem, epochs: tuple[int, ...] = (15,)) -> Iterator[pd.DataFrame]:
    """Yield the lists after each number of epochs. One thread, as two contend for shared rows."""
    from lightfm import LightFM

    model = LightFM(64, loss="warp", item_alpha=1e-6, user_alpha=1e-6, random_state=0)
    for more in np.diff([0, *epochs]):
        model.fit_partial(problem.likes, item_features=problem.known, epochs=more)
        biases, factors = model.get_item_representations(problem.new)
        items, scores = [], []
        for block in np.array_split(model.user_embeddings, len(problem.user_ids) // 1000 + 1):
            products = block @ factors.T + biases
            items.append(np.argpartition(products, -TOP, axis=1)[:, -TOP:].copy())
            scores.append(np.take_along_axis(products, items[-1], axis=1))
        users = np.repeat(np.arange(len(problem.user_ids)), TOP)
        yield problem.lists(users, np.vstack(items).ravel(), np.vstack(scores).ravel())


def neighbours(problem: Problem, sizes: tuple[int, ...] = (100,)) -> Iterator[pd.DataFrame]:
    """Yield the lists for each size of neighbourhood."""
    from similaripy import dot_product

    for size in sizes:
        nearest = dot_product(problem.new, problem.known.T.tocsr(), k=size, verbose=False)
        best = dot_product(problem.likes, nearest.T.tocsr(), k=TOP, verbose=False).tocsr()
        best.eliminate_zeros()
        best = best.tocoo()
        yield problem.lists(best.row, best.col, best.data)


def _tf_idf(column: pd.Series) -> sp.csr_matrix:
    if column.name in TEXT_COLUMNS:
        words = TfidfVectorizer(min_df=2, sublinear_tf=True, stop_words="english")
        return words.fit_transform(column.fillna(""))
    if pd.api.types.is_numeric_dtype(column):
        column = column.rank(pct=True).map(
            lambda share: [f"{int(share * n)}/{n}" for n in (3, 10, 30)], na_action="ignore"
        )
    cells = [list(cell) if np.ndim(cell) else [cell] * pd.notna(cell) for cell in column]
    return TfidfVectorizer(analyzer=list, min_df=2).fit_transform(cells)


if __name__ == "__main__":
    peers = {"lightfm": lightfm, "neighbours": neighbours}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("split", type=Path)
    parser.add_argument("peer", choices=peers)
    parser.add_argument("out", type=Path)
    options = parser.parse_args()
    next(peers[options.peer](Problem(options.split))).to_parquet(options.out)
