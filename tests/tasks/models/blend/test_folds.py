import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from firstlight.tasks.core.dataset import Interactions
from firstlight.tasks.models.blend.folds import choose_folds

N_USERS, N_ITEMS = 400, 100


def history(seed, launches):
    """Each item is liked only in the days after its launch."""
    generator = np.random.default_rng(seed)
    users, items = np.nonzero(generator.random((N_USERS, N_ITEMS)) < 0.1)
    times = launches[items] + generator.integers(0, 10, len(items))
    return Interactions(
        n_items=N_ITEMS,
        user_keys=np.arange(N_USERS, dtype=np.uint64),
        indptr=np.searchsorted(users, np.arange(N_USERS + 1)),
        item_rows=items.astype(np.int32),
        is_like=np.ones(len(items), bool),
        first_times=times,
        last_times=times + 50,
    )


@given(st.integers(0, 2**16), st.booleans())
def test_a_fold_learns_nothing_from_its_hidden_items(seed, has_launches):
    how, folds = choose_folds(history(seed, np.arange(N_ITEMS) * has_launches))
    assert how == ("mostly by time" if has_launches else "at random")
    folds = list(folds)
    assert folds
    for fold in folds:
        assert len(fold.truth.item_rows) > 0
        assert not fold.is_visible[fold.hidden].any()
        assert fold.is_visible[fold.history.item_rows].all()
    is_past = [fold.history.last_times.max() < fold.truth.first_times.min() for fold in folds]
    assert is_past == ([True, True, False] if has_launches else [False] * 5)
