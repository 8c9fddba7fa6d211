"""The hidden interactions, laid out as the methods' users and candidates."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq

from firstlight.tasks.core import store
from firstlight.tasks.core.dataset import Catalogue, Interactions
from firstlight.tasks.core.resources import blocks, in_parallel
from firstlight.tasks.models.base import Scorer

_USERS_PER_BLOCK = 512


def read_truth(path: Path, split: Path, candidates: np.ndarray) -> Interactions:
    """Read the pairs whose item is among these catalogue rows, and whose user has a history.

    No method is asked about a user who first appears with a hidden item.
    """
    history = store.load(Interactions, split / "history")
    catalogue = store.load(Catalogue, split / "catalogue")
    has_history = np.diff(history.indptr + catalogue.early.indptr) > 0
    item_ids = catalogue.items["item_id"].take(candidates)
    user_ids = pq.ParquetFile(split / "users.parquet").read()["user_id"]
    pairs = pq.ParquetFile(path).read()
    users, items = (
        pc.index_in(pairs[name], ids).fill_null(-1).to_numpy()
        for name, ids in (("user_id", user_ids), ("item_id", item_ids))
    )
    kept = np.flatnonzero((users >= 0) & (items >= 0) & has_history[users])
    kept = kept[np.lexsort((items[kept], users[kept]))]
    has_ratings = history.ratings is not None
    return Interactions(
        n_items=len(candidates),
        user_keys=history.user_keys,
        indptr=np.searchsorted(users[kept], np.arange(history.n_users + 1)),
        item_rows=items[kept].astype(np.int32),
        is_like=pairs["is_like"].to_numpy()[kept],
        ratings=pairs["rating"].to_numpy()[kept].astype(np.float32) if has_ratings else None,
        scale=history.scale,
    )


def likes_by_item(truth: Interactions) -> Interactions:
    """Swap users and items, so that the measures of lists also judge audiences."""
    swapped = truth.likes().T.tocsr()
    return Interactions(
        n_items=truth.n_users,
        user_keys=np.arange(truth.n_items, dtype=np.uint64),
        indptr=swapped.indptr,
        item_rows=swapped.indices,
        is_like=np.ones(swapped.nnz, bool),
    )


def predicted_ratings(scorer: Scorer, history: Interactions, truth: Interactions) -> np.ndarray:
    """Return the predicted rating of each entry of the truth."""
    return _for_each_entry(scorer.ratings, history, truth)


def predicted_scores(scorer: Scorer, history: Interactions, truth: Interactions) -> np.ndarray:
    """Return the score of each entry of the truth."""
    return _for_each_entry(
        lambda block, users, candidates: scorer.scores(block)[users, candidates], history, truth
    )


def _for_each_entry(
    predict: Callable[[Interactions, np.ndarray, np.ndarray], np.ndarray],
    history: Interactions,
    truth: Interactions,
) -> np.ndarray:
    def of_block(users: slice) -> np.ndarray:
        pairs = truth.of_users(users)
        if not len(pairs.item_rows):
            return np.empty(0, np.float32)
        return predict(history.of_users(users), pairs.user_rows(), pairs.item_rows)

    return np.concatenate(in_parallel(of_block, blocks(truth.n_users, _USERS_PER_BLOCK)))
