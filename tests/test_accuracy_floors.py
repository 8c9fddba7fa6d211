"""The default method stays above a floor on each public data set.

Each floor is about 4% under the figure that `benchmarks/accuracy.py` measures.
"""

import pytest

from benchmarks.accuracy import firstlight
from benchmarks.public_data import BY_TIME, PUBLIC
from benchmarks.splits import hide_items, replay_night

FLOORS = {"ml-100k": 0.345, "movietweetings": 0.205, "lastfm": 0.47}


@pytest.mark.slow
@pytest.mark.parametrize("name", FLOORS)
def test_untouched_items_are_ranked_above_the_floor(name, public_data):
    found = firstlight(hide_items(*PUBLIC[name](public_data), by_time=name in BY_TIME))
    assert found["ndcg"] > FLOORS[name]
    assert found["coverage"] > 1 / 3


@pytest.mark.slow
def test_a_nights_candidates_are_ranked_above_the_floor(public_data):
    night = replay_night(*PUBLIC["online-retail"](public_data), 0.7)
    assert firstlight(night)["ndcg"] > 0.337
