import numpy as np
import pytest

from firstlight.tasks.groups.mining.records import Hypergraph
from firstlight.tasks.groups.partition import cut
from firstlight.tasks.groups.partition.cut import partition
from tests.tasks.groups.mining.baskets import likes_of


def planted(seed=0):
    """Four clusters of 25 items, by row modulo 4, with light edges across; item 100 has none."""
    random = np.random.default_rng(seed)
    inside = [random.choice(25, 3, replace=False) * 4 + edge % 4 for edge in range(600)]
    across = [random.choice(100, 2, replace=False) for _ in range(2000)]
    return Hypergraph(likes_of(inside + across, 101), np.repeat([0.9, 0.02], [600, 2000]))


def assert_planted(parts):
    assert parts[100] == -1
    assert sorted(parts[:4]) == [0, 1, 2, 3]
    assert parts[:100].tolist() == parts[:4].tolist() * 25


def test_the_cut_follows_the_heavy_edges():
    assert_planted(partition(planted(), part_size=25))


def test_weights_are_scaled_to_what_the_partitioner_can_add_up(monkeypatch):
    monkeypatch.setattr(cut, "_WEIGHT_STEPS", 2**22)  # 600 such edges overflow 32 bits
    assert_planted(partition(planted(), part_size=25))


def test_the_same_hypergraph_gives_the_same_parts_whatever_came_before():
    first = partition(planted(), part_size=7)
    partition(planted(seed=1), part_size=10)
    assert partition(planted(), part_size=7).tolist() == first.tolist()


@pytest.mark.parametrize(("edges", "parts"), [([], [-1, -1, -1]), ([[0, 2]], [0, -1, 0])])
def test_a_tiny_hypergraph_is_one_part_at_most(edges, parts):
    hypergraph = Hypergraph(likes_of(edges, 3), np.ones(len(edges)))
    assert partition(hypergraph, part_size=25).tolist() == parts
