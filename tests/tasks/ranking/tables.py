"""A method whose scores are a table that the test wrote."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from firstlight.tasks.core.dataset import Interactions
from firstlight.tasks.models.base import Reasons, Scorer
from firstlight.tasks.ranking.ranker import Ranker
from firstlight.tasks.ranking.records import Constraints


@dataclass
class TableScorer(Scorer):
    table: np.ndarray

    def scores(self, history):
        return self.table[history.user_keys]

    def ratings(self, history, users, candidates):
        return 2 * self.table[history.user_keys[users], candidates]

    def reasons(self, history, users, candidates):
        sentences = pa.array(candidates).cast(pa.string()).dictionary_encode()
        return Reasons(history.user_keys[users].astype(np.int32), sentences, candidates == 0)


def ranker_of(table, blocked=None, keys=None, cap=2**31, **rules):
    table = np.asarray(table, np.float32)
    n_users, n_items = table.shape
    history = Interactions(
        n_items=0,
        user_keys=np.arange(n_users, dtype=np.uint64),
        indptr=np.zeros(n_users + 1, np.int64),
        item_rows=np.zeros(0, np.int32),
        is_like=np.zeros(0, bool),
    )
    constraints = Constraints.blocking(sp.csr_array(table.shape if blocked is None else blocked))
    if keys is not None:
        caps = np.array(cap, np.int64).ravel()
        rules |= {"cap_keys": np.array(keys, np.int32).reshape(n_items, len(caps)), "caps": caps}
    return Ranker(TableScorer(table), history, replace(constraints, **rules))
