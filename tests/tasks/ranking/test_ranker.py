from collections import Counter
from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from firstlight.tasks.core.errors import InputError
from firstlight.tasks.core.resources import limited_to
from firstlight.tasks.core.settings import ResourceSettings
from firstlight.tasks.ranking.records import Audiences, Lists
from tests.tasks.ranking.tables import ranker_of


def best_first(scores):
    return [int(each) for each in np.argsort(-scores, kind="stable") if scores[each] > -np.inf]


def listed(row):
    return row[row >= 0].tolist()


@given(
    seed=st.integers(0, 10**6),
    n_users=st.integers(1, 30),
    n_items=st.sampled_from([1, 2, 7, 40, 256, 300, 600]),
    top=st.integers(1, 12),
    size=st.integers(1, 12),
    caps=st.lists(st.sampled_from([1, 2, 3, 2**31]), max_size=3),
    levels=st.sampled_from([1, 3, 1000]),
)
def test_lists_and_audiences_match_a_full_sort(seed, n_users, n_items, top, size, caps, levels):
    random = np.random.default_rng(seed)
    table = random.integers(levels, size=(n_users, n_items)) * random.choice([-0.5, 0.5], n_items)
    table[random.random(table.shape) < 0.2] = -np.inf
    blocked = random.random(table.shape) < 0.2
    keys = random.integers(min(n_items, 5), size=(n_items, len(caps)))
    is_released, joins = random.random(n_items) < 0.9, random.random(n_users) < 0.8
    ranker = ranker_of(table, blocked, keys, caps, is_released=is_released, joins_audiences=joins)

    lists, audiences = ranker.rank(top, size)

    allowed = np.where(blocked, -np.inf, table)
    for user, scores in enumerate(allowed):
        taken, expected = Counter(), []
        for item in best_first(np.where(is_released, scores, -np.inf)):
            own = list(enumerate(keys[item]))
            if all(taken[key] < caps[key[0]] for key in own) and len(expected) < top:
                taken.update(own)
                expected.append(item)
        assert listed(lists.candidates[user]) == expected
        assert lists.scores[user, : len(expected)].tolist() == scores[expected].tolist()
    for item, scores in enumerate(allowed.T):
        expected = best_first(np.where(joins, scores, -np.inf))[:size]
        assert listed(audiences.user_rows[item]) == expected
        assert audiences.scores[item, : len(expected)].tolist() == scores[expected].tolist()


def test_each_row_carries_the_rating_and_reason_of_its_own_pair():
    table = np.random.default_rng(0).random((2500, 30))

    lists, _ = ranker_of(table).rank(top=4, audience_size=1)

    assert (lists.ratings == 2 * lists.scores).all()
    assert (lists.because_rows == np.arange(2500)[:, None]).all()
    assert (np.array(lists.sentences, int)[lists.sentence_codes] == lists.candidates).all()
    assert (lists.is_fallback == (lists.candidates == 0)).all()


@pytest.mark.parametrize(("threads", "n_shards"), [(3, 1), (1, 2), (2, 7)])
def test_threads_and_shards_change_nothing(threads, n_shards):
    ranker = ranker_of(np.random.default_rng(0).integers(50, size=(4500, 20)))
    with limited_to(ResourceSettings(threads=1)):
        lists, audiences = ranker.rank(5, 200)

    with limited_to(ResourceSettings(threads=threads)):
        shards = [ranker.rank(5, 200, shard, n_shards) for shard in range(n_shards)]

    np.testing.assert_equal(asdict(Lists.joined([each for each, _ in shards])), asdict(lists))
    merged = Audiences.joined([each for _, each in shards])
    np.testing.assert_equal(asdict(merged), asdict(audiences))


def test_no_candidates_give_empty_lists():
    lists, audiences = ranker_of(np.zeros((3, 0))).rank(5, 5)

    assert (lists.candidates == -1).all()
    assert len(audiences.user_rows) == 0


def test_audiences_too_large_for_memory_are_refused():
    ranker = ranker_of(np.broadcast_to(np.float32(0), (10_000, 1000)))

    with limited_to(ResourceSettings(memory_gb=0.25)), pytest.raises(InputError, match=r"0\.4 GB"):
        ranker.rank(5, 10_000)
