"""The default method stays above a floor on each public data set.

Each floor is about 4% under the figure that `benchmarks/accuracy.py` measures.
"""

import pytest

from benchmarks.accuracy import firstlight
from benchmarks.splits import BY_TIME, PUBLIC, write_split

FLOORS = {"ml-100k": 0.345, "movietweetings": 0.205, "lastfm": 0.47}


@pytest.mark.slow
@pytest.mark.parametrize("name", FLOORS)
def test_untouched_items_are_ranked_above_the_floor(name, public_data, tmp_path):
    split = write_split(*PUBLIC[name](public_data), tmp_path, by_time=name in BY_TIME)
    ndcg, coverage = firstlight(split)
    assert ndcg > FLOORS[name]
    assert coverage > 1 / 3
