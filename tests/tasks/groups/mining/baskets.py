"""Small logs written as baskets of known rows."""

import numpy as np
import scipy.sparse as sp

from firstlight.tasks.groups.mining.baskets import Baskets
from firstlight.tasks.groups.mining.itemsets import frequent_itemsets
from firstlight.tasks.groups.mining.rules import rules_of
from firstlight.tasks.groups.mining.settings import MiningSettings

A, B, C, D, E = range(5)
SEVEN_BASKETS = [[A, B, C], [A, B, C], [A, B], [C, D], [C, D], [D, E], [D, E]]


def likes_of(baskets, n_items=None):
    items = np.array([item for basket in baskets for item in sorted(basket)], np.int32)
    indptr = np.cumsum([0, *map(len, baskets)], dtype=np.int32)
    shape = (len(baskets), n_items or items.max(initial=0) + 1)
    return sp.csr_array((np.ones(len(items), np.float32), items, indptr), shape=shape)


def mine(baskets, **chosen):
    likes, settings = likes_of(baskets), MiningSettings(**chosen)
    table = Baskets.of_most_liked(likes, settings.mined_items)
    return rules_of(frequent_itemsets(table, settings), table, likes.shape[1])


def by_itemset(members, values):
    return dict(zip(map(tuple, members.tolil().rows), values, strict=True))
