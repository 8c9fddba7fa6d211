from itertools import combinations

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage

from firstlight.tasks.core.errors import InputError
from firstlight.tasks.groups.baselines import MOST_PAIRWISE_ITEMS, baseline_groups, rock
from firstlight.tasks.groups.coefficients import similarities
from firstlight.tasks.groups.settings import GroupSettings

BASELINES = ["kmeans", "average-link", "rock"]


def clusters(labels):
    return {frozenset(np.flatnonzero(labels == label).tolist()) for label in set(labels)}


def plain_rock(pairwise, threshold, n_groups):
    """The definition, recomputing everything for each merge. None if a tie decides a merge."""
    neighbours = (pairwise >= threshold).astype(int)
    links, power = neighbours @ neighbours, 1 + 2 * (1 - threshold) / (1 + threshold)

    def goodness(left, right):
        expected = (len(left) + len(right)) ** power - len(left) ** power - len(right) ** power
        return links[np.ix_(list(left), list(right))].sum() / expected

    found = {frozenset([item]) for item in range(len(links))}
    while len(found) > n_groups:
        second, best = sorted(combinations(found, 2), key=lambda pair: goodness(*pair))[-2:]
        if goodness(*best) == pytest.approx(goodness(*second)):
            return None
        found = found - set(best) | {best[0] | best[1]}
    return found


@pytest.mark.parametrize("grouping", BASELINES)
def test_each_baseline_finds_planted_clusters_and_leaves_out_empty_profiles(grouping):
    profiles = np.tile(np.eye(3), (10, 1)) + np.random.default_rng(0).random((30, 3)) / 10
    profiles[29] = 0
    group_ids, means = baseline_groups(profiles, GroupSettings(grouping=grouping, n_groups=3))
    assert group_ids[29] == -1
    assert clusters(group_ids[:29]) == clusters(np.arange(29) % 3)
    assert means[group_ids[0]] == pytest.approx(profiles[::3].mean(axis=0))


def test_kmeans_finds_the_split_with_the_least_squared_error():
    # Cutting after 3 leaves 2 + 2 = 4; cutting after 2 leaves 0.5 + 20.75.
    points = np.array([[1.0], [2], [3], [7], [8], [9]])
    _, means = baseline_groups(points, GroupSettings(grouping="kmeans", n_groups=2))
    assert sorted(means.ravel()) == [2, 8]


def test_average_link_matches_scipys():
    points = np.random.default_rng(0).random((40, 5))
    settings = GroupSettings(grouping="average-link", coefficient="cosine", n_groups=6)
    expected = fcluster(linkage(points, "average", "cosine"), 6, "maxclust")
    assert clusters(baseline_groups(points, settings)[0]) == clusters(expected)


def test_rock_matches_its_definition():
    compared = 0
    for seed in range(300):
        upper = np.triu(np.random.default_rng(seed).random((8, 8)), 1)
        pairwise = upper + upper.T + np.eye(8)
        if expected := plain_rock(pairwise, 0.4, 2):
            assert clusters(rock(pairwise, 0.4, 2)) == expected
            compared += 1
    assert compared >= 20


def test_rock_never_merges_clusters_without_a_link():
    profiles = np.tile(np.eye(3), (2, 1))
    labels = rock(similarities(profiles, profiles, "dice"), 1, n_groups=1)
    assert clusters(labels) == clusters(np.arange(6) % 3)


@pytest.mark.parametrize("grouping", BASELINES)
def test_there_are_no_more_groups_than_distinct_profiles(grouping):
    group_ids, _ = baseline_groups(np.tile(np.eye(2), (3, 1)), GroupSettings(grouping=grouping))
    assert clusters(group_ids) == clusters(np.arange(6) % 2)


@pytest.mark.parametrize("grouping", ["average-link", "rock"])
def test_the_quadratic_baselines_refuse_too_many_items(grouping):
    with pytest.raises(InputError, match="at most 5,000; there are 5,001"):
        baseline_groups(np.ones((MOST_PAIRWISE_ITEMS + 1, 1)), GroupSettings(grouping=grouping))
