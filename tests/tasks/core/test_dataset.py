from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from firstlight.tasks.core.dataset import Interactions
from firstlight.tasks.similarity.records import Neighbours


def interactions_of(counts):
    users, items = np.nonzero(counts)
    return Interactions(
        n_items=counts.shape[1],
        user_keys=np.arange(len(counts), dtype=np.uint64),
        indptr=np.searchsorted(users, np.arange(len(counts) + 1)),
        item_rows=items.astype(np.int32),
        is_like=counts[users, items] > 1,
        counts=counts[users, items].astype(np.float32),
    )


@given(st.integers(0, 2**16))
def test_interactions_that_were_parted_by_item_join_into_the_whole(seed):
    random = np.random.default_rng(seed)
    counts, is_known = random.integers(-2, 4, (5, 7)).clip(0), random.random(7) < 0.6
    counts[:, ~is_known] = counts[:, ~is_known].clip(max=1)
    whole = interactions_of(counts)
    known = whole.renumbered(np.where(is_known, np.cumsum(is_known) - 1, -1), is_known.sum())
    early = replace(interactions_of(counts * ~is_known), counts=None)

    joined = known.renumbered(np.flatnonzero(is_known), 7).joined(early)

    assert (known.matrix(known.counts).toarray() == counts[:, is_known]).all()
    for name in ("indptr", "item_rows", "is_like", "counts"):
        assert getattr(joined, name).tolist() == getattr(whole, name).tolist()


def test_a_neighbour_that_is_dropped_gives_way_to_the_next():
    found = Neighbours(np.array([[0, 1, 2], [2, -1, -1]]), np.float32([[3, 2, 1], [1, 0, 0]]))

    renamed = found.renumbered(np.array([-1, 5, 8]))

    assert renamed.rows.tolist() == [[5, 8, -1], [8, -1, -1]]
    assert renamed.similarities.tolist() == [[2, 1, 0], [1, 0, 0]]
