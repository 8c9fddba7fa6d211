import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.distance import cdist

from firstlight.tasks.groups.cgaim import cgaim_groups, components
from firstlight.tasks.groups.coefficients import similarities
from firstlight.tasks.groups.fit import cohesion
from firstlight.tasks.groups.mining.rules import hypergraph_of
from firstlight.tasks.groups.mining.settings import MiningSettings
from firstlight.tasks.groups.placement import assign_users, found_groups, most_similar, place
from firstlight.tasks.groups.profiles import as_shares, with_associates
from tests.tasks.groups.mining.baskets import SEVEN_BASKETS, A, D, E, likes_of, mine

COEFFICIENTS = ["dice", "jaccard", "cosine", "overlap"]
ABC_AND_DE = np.array([0, 0, 0, 1, 1])
profiles = arrays(float, (12, 4), elements=st.sampled_from([0.0, 0.0, 1.0, 2.0])).map(as_shares)


@pytest.mark.parametrize(
    ("coefficient", "expected"),
    [("dice", 2 / 6), ("jaccard", 1 / 5), ("cosine", 1 / 8**0.5), ("overlap", 1 / 2)],
)
def test_coefficients_of_sets_of_two_and_four_that_share_one(coefficient, expected):
    left, right = np.array([[1, 1, 0, 0, 0]]), np.array([[0, 1, 1, 1, 1]])
    assert similarities(left, right, coefficient).item() == pytest.approx(expected)


@pytest.mark.parametrize("coefficient", ["dice", "jaccard", "cosine"])
def test_coefficients_match_scipys_on_sets(coefficient):
    sets = np.random.default_rng(0).random((20, 30)) < 0.4
    expected = 1 - cdist(sets, sets, coefficient)
    assert similarities(sets, sets, coefficient) == pytest.approx(expected, abs=1e-6)


@given(profiles, st.sampled_from(COEFFICIENTS))
def test_a_profile_is_most_like_itself_unless_empty(profiles, coefficient):
    pairwise = similarities(profiles, profiles, coefficient)
    assert pairwise.diagonal().tolist() == profiles.any(axis=1).tolist()
    assert ((pairwise >= 0) & (pairwise <= 1) & (pairwise == pairwise.T)).all()


def test_a_profile_counts_the_classes_of_the_item_and_its_associates():
    own = np.array([[1, 0], [1, 1], [0, 1], [0, 1], [1, 0]], float)
    associates = hypergraph_of(mine(SEVEN_BASKETS), MiningSettings()).associates()
    found = with_associates(own, associates, own)
    assert found[A].tolist() == [2 / 4, 2 / 4]  # A, B and C
    assert found[D].tolist() == [1 / 3, 2 / 3]  # C, D and E


def test_the_papers_links_give_its_three_groups():
    links = np.eye(19, dtype=bool)
    for pair in [(2, 3), (2, 4), (3, 4), (4, 8), (5, 14), (9, 18), (14, 17), (5, 17)]:
        links[pair] = True
    found = components(links)
    groups = [np.flatnonzero(found == group).tolist() for group in range(found.max() + 1)]
    assert groups == [[2, 3, 4, 8], [5, 14, 17], [9, 18]]


def test_the_papers_new_item_joins_the_first_group():
    # Unit vectors, whose Dice coefficient with the item is their first coordinate.
    wanted = np.array([0.5421, 0.2106, 0.4421])
    groups, item = np.column_stack([wanted, np.sqrt(1 - wanted**2)]), np.array([[1.0, 0.0]])
    assert similarities(item, groups, "dice")[0] == pytest.approx(wanted)
    assert place(item, np.array([-1]), groups, "dice", 0.5).tolist() == [0]
    assert place(item, np.array([-1]), groups, "dice", 0.55).tolist() == [-1]


def test_a_changed_item_moves_only_once_it_no_longer_reaches_its_group():
    # Dice to the first group: 0.8 / 1.52 = 0.53, then 0.6 / 1.58 = 0.38. Both prefer the second.
    changed = np.array([[0.4, 0.6], [0.3, 0.7]])
    assert place(changed, np.array([0, 0]), np.eye(2), "dice", 0.5).tolist() == [0, 1]


def test_equal_profiles_link_only_inside_a_part():
    group_ids, _ = cgaim_groups(np.ones((4, 1)), np.array([0, 1, 0, 1]), "dice", 0.5)
    assert group_ids.tolist() == [0, 1, 0, 1]


def test_items_that_reach_no_group_do_not_chain_into_one():
    # The mixed item reaches both kinds of pure item, which have nothing in common.
    waiting = np.array([[1, 0]] * 3 + [[0, 1]] * 2 + [[0.5, 0.5]])
    assert found_groups(waiting, "dice", 0.5).tolist() == [[1, 0], [0, 1]]


def test_common_profiles_leave_a_crowded_group():
    # Both mixtures reach the pure profile, at 2/3. Only the first is common.
    kinds = np.array([[1, 0, 0], [0.5, 0.5, 0], [0.5, 0, 0.5]])
    group_ids, _ = cgaim_groups(kinds.repeat([9, 5, 4], axis=0), np.full(18, -1), "dice", 0.5)
    assert group_ids.tolist() == [0] * 9 + [1] * 5 + [0] * 4


@given(
    profiles,
    arrays(int, 12, elements=st.integers(-1, 2)),
    st.sampled_from(COEFFICIENTS),
    st.sampled_from([0.2, 0.5, 0.8, 1]),
)
def test_an_unmined_item_reaches_the_threshold_in_its_nearest_group(
    profiles, parts, coefficient, threshold
):
    group_ids, group_profiles = cgaim_groups(profiles, parts, coefficient, threshold)
    assert (group_ids >= 0).tolist() == profiles.any(axis=1).tolist()
    unmined = (parts < 0) & (group_ids >= 0)
    nearest, best = most_similar(profiles[unmined], group_profiles, coefficient)
    assert group_ids[unmined].tolist() == nearest.tolist()
    assert (best >= threshold).all()


def test_fitness_and_connectivity():
    hypergraph = hypergraph_of(mine(SEVEN_BASKETS), MiningSettings())
    fitnesses, connectivities = cohesion(hypergraph, ABC_AND_DE)
    # Inside ABC: 1 + 7/12 + 7/12 + 8/9 = 55/18. Inside DE: 3/4. CD, of 1/2, touches both.
    assert fitnesses == pytest.approx([55 / 64, 3 / 5])
    assert connectivities.tolist() == [3 / 4, 3 / 4, 3 / 4, 1, 1]


def test_a_user_belongs_to_the_group_that_they_cover_most():
    likes = likes_of([[A, D], [], [E]])
    group_ids, shares = assign_users(likes, ABC_AND_DE, min_group_size=1)
    assert (group_ids.tolist(), shares.tolist()) == ([1, -1, 1], [1 / 2, 0, 1 / 2])
    assert assign_users(likes, ABC_AND_DE, min_group_size=3)[0].tolist() == [0, -1, -1]
