"""A data set as the peers take it, and the two peers that are timed.

    uv run --group benchmarks python -m benchmarks.peers SPLIT lightfm|neighbours OUT.parquet

The command does the main job once, with no tuning, so that the whole process can be timed.
"""

import argparse
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.splits import DAY, TOP, epoch_seconds, is_among, is_like

TEXT_COLUMNS = {"title", "name", "abstract", "description"}
# Chinese has no spaces, so each of its characters stands for a word.
_WORD = r"[一-鿿]|[^\W一-鿿][^\W一-鿿]+"


class Problem:
    """A log and a catalogue as matrices. The items with interactions come first."""

    def __init__(self, log: pd.DataFrame, items: pd.DataFrame) -> None:
        self.log = log
        self.user_rows, self.user_ids = pd.factorize(log.user_id)
        self.item_rows, touched = pd.factorize(log.item_id)
        self.n_touched = len(touched)
        # Shuffled, so that ties do not favour the order of the file.
        others = items.item_id[~is_among(items.item_id, touched)].sample(frac=1, random_state=0)
        self.item_ids = touched.append(pd.Index(others))
        described = items.set_index("item_id").drop(columns="added_at", errors="ignore")
        self._columns = {
            name: _tf_idf(cells) for name, cells in described.loc[self.item_ids].items()
        }

    @cached_property
    def feature_sets(self) -> dict[str, sp.csr_matrix]:
        """Every column, and then all but the free text, if that is another choice."""
        plain = [block for name, block in self._columns.items() if name not in TEXT_COLUMNS]
        sets = {"all columns": list(self._columns.values())}
        if 0 < len(plain) < len(self._columns):
            sets["no text"] = plain
        return {name: sp.hstack(blocks, "csr", np.float32) for name, blocks in sets.items()}

    @property
    def features(self) -> sp.csr_matrix:
        return self.feature_sets["all columns"]

    @cached_property
    def days_ago(self) -> np.ndarray:
        times = epoch_seconds(self.log.timestamp).to_numpy()
        return (times.max() - times) / DAY

    @cached_property
    def likes(self) -> sp.csr_matrix:
        return self.pairs(is_like(self.log))

    def pairs(self, is_kept: np.ndarray) -> sp.csr_matrix:
        """Return users x items, with a one where a pair has some of these events."""
        places = (self.user_rows[is_kept], self.item_rows[is_kept])
        shape = (len(self.user_ids), len(self.item_ids))
        return sp.csr_matrix((np.ones(len(places[0]), np.float32), places), shape).sign()

    def faded_likes(self, half_life_days: float) -> sp.csr_matrix:
        faded = self._days_since_likes.copy()
        faded.data = np.exp2(-(faded.data / half_life_days).clip(max=60))
        return faded

    def lists(self, users: np.ndarray, items: np.ndarray, scores: np.ndarray) -> pd.DataFrame:
        ranks = pd.Series(scores).groupby(users).rank("first", ascending=False).astype(int)
        ids = {"user_id": self.user_ids[users], "item_id": self.item_ids[items]}
        return pd.DataFrame({**ids, "rank": ranks})

    def best_of(self, users: np.ndarray, items: np.ndarray, scores: np.ndarray) -> pd.DataFrame:
        """List the best of these items for each of these users, by their scores."""
        width = min(TOP, len(items))
        best = np.argpartition(-scores, width - 1, axis=1)[:, :width]
        best_scores = np.take_along_axis(scores, best, axis=1)
        return self.lists(users.repeat(width), items[best].ravel(), best_scores.ravel())

    @cached_property
    def _days_since_likes(self) -> sp.csr_matrix:
        liked = is_like(self.log)
        days = pd.Series(self.days_ago[liked], dtype=np.float32)
        latest = days.groupby([self.user_rows[liked], self.item_rows[liked]]).min()
        return sp.csr_matrix(
            (latest.to_numpy(), self.likes.indices, self.likes.indptr), self.likes.shape
        )


def new_lightfm() -> Any:
    """It is fitted on one thread, as two contend for shared rows."""
    from lightfm import LightFM

    return LightFM(64, loss="warp", item_alpha=1e-6, user_alpha=1e-6, random_state=0)


def nearest_touched(problem: Problem, features: sp.csr_matrix, size: int) -> sp.csr_matrix:
    """Return touched x untouched items, with each untouched one's nearest by TF-IDF."""
    from similaripy import dot_product

    touched, untouched = features[: problem.n_touched], features[problem.n_touched :]
    return dot_product(untouched, touched.T.tocsr(), k=size, verbose=False).T.tocsr()


def lightfm(problem: Problem) -> pd.DataFrame:
    n_touched, n_users = problem.n_touched, len(problem.user_ids)
    model = new_lightfm()
    model.fit(problem.likes[:, :n_touched], item_features=problem.features[:n_touched], epochs=15)
    untouched = np.arange(n_touched, len(problem.item_ids))
    biases, factors = model.get_item_representations(problem.features[untouched])
    return pd.concat(
        problem.best_of(users, untouched, model.user_embeddings[users] @ factors.T + biases)
        for users in np.array_split(np.arange(n_users), n_users // 1000 + 1)
    )


def neighbours(problem: Problem) -> pd.DataFrame:
    from similaripy import dot_product

    nearest = nearest_touched(problem, problem.features, 100)
    likes = problem.likes[:, : problem.n_touched]
    best = dot_product(likes, nearest, k=TOP, verbose=False).tocsr()
    best.eliminate_zeros()
    best = best.tocoo()
    return problem.lists(best.row, best.col + problem.n_touched, best.data)


def _tf_idf(column: pd.Series) -> sp.csr_matrix:
    if column.name in TEXT_COLUMNS:
        words = TfidfVectorizer(
            min_df=2, sublinear_tf=True, stop_words="english", token_pattern=_WORD
        )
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
    tables = (pd.read_parquet(options.split / f"{x}.parquet") for x in ("interactions", "items"))
    peers[options.peer](Problem(*tables)).to_parquet(options.out)
