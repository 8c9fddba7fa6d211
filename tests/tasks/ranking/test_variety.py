import numpy as np
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from tests.tasks.ranking.tables import ranker_of


def ranked(kinds, top, **rules):
    """Rank items whose scores fall with their position, and that look alike if of one kind."""
    profiles = sp.csr_array(np.eye(max(kinds) + 1, dtype=np.float32)[kinds])
    table = -np.arange(len(kinds))[None]
    lists, _ = ranker_of(table, profiles=profiles, **rules).rank(top, 0)
    return lists.candidates[0].tolist(), lists.scores[0].tolist()


def test_the_third_of_a_kind_waits_for_an_unlike_item():
    assert ranked([0, 0, 0, 0, 0, 1, 2], top=7)[0] == [0, 1, 5, 2, 3, 6, 4]
    assert ranked([0, 0, 0, 0, 0, 1, 2], top=3)[0] == [0, 1, 5]


def test_the_control_keeps_the_plain_order():
    rules = {"is_control": np.ones(1, bool), "trending": np.float32([4, 3, 2, 1])}

    assert ranked([0, 0, 0, 1], top=4, **rules)[0] == [0, 1, 2, 3]


@given(st.lists(st.integers(0, 2), min_size=1, max_size=20))
def test_a_run_is_left_only_where_nothing_unlike_remains(kinds):
    items, scores = ranked(kinds, top=20)

    shown = [kinds[item] for item in items]
    assert sorted(items) == list(range(len(kinds)))
    assert scores == [-item for item in items]
    for start in range(len(shown) - 2):
        assert len(set(shown[start : start + 3])) > 1 or len(set(shown[start:])) == 1
    for kind in set(kinds):
        own = [item for item in items if kinds[item] == kind]
        assert own == sorted(own)
