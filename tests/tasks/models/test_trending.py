import numpy as np
import pytest

from firstlight.tasks.core.dataset import Interactions
from firstlight.tasks.models.trending import DAY, decayed_likes


def likes(items, days):
    """One like for each user."""
    return Interactions(
        n_items=max(items) + 1,
        user_keys=np.arange(len(items), dtype=np.uint64),
        indptr=np.arange(len(items) + 1),
        item_rows=np.array(items, np.int32),
        is_like=np.ones(len(items), bool),
        last_times=None if days is None else (np.array(days) * DAY).astype(np.int64),
    )


def test_a_like_of_a_week_ago_counts_half_where_the_log_shows_no_other_pace():
    assert decayed_likes(likes([0, 1, 1], [10, 3, 3])) == pytest.approx([1, 0.5 + 0.5])


def test_without_times_it_counts_likes():
    assert decayed_likes(likes([0, 1, 1], None)).tolist() == [1, 2]


@pytest.mark.parametrize(("lifetime", "leader"), [(1, "fresh"), (2000, "steady")])
def test_the_half_life_follows_how_fast_items_fade(lifetime, leader):
    generator = np.random.default_rng(0)
    items = generator.choice(300, 3000, p=generator.dirichlet(np.full(300, 5)))
    days = (items / 3 + generator.exponential(lifetime, len(items))) % 100
    scores = decayed_likes(
        likes([*items, *[300] * 3, *[301] * 12], [*days, *[100] * 3, *[80] * 12])
    )
    assert ("fresh" if scores[300] > scores[301] else "steady") == leader
