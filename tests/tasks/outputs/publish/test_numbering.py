from hypothesis import given
from hypothesis import strategies as st

from firstlight.tasks.outputs.publish.numbering import stable_ids

groupings = st.dictionaries(st.sampled_from("abcdefghijkl"), st.integers(0, 4))


def test_the_larger_half_of_a_split_group_keeps_its_id():
    before = dict.fromkeys("abcde", 7)
    members = {"a": 0, "b": 0, "c": 1, "d": 1, "e": 1}

    assert stable_ids([0, 1], members, before, free_id=9) == {1: 7, 0: 9}


def test_a_group_with_little_in_common_gets_a_fresh_id():
    # Each group shares one of four items with the old one: an overlap of 1/4.
    members = {"a": 0, "b": 1, "c": 2, "d": 3}

    assert 7 not in stable_ids(range(4), members, dict.fromkeys("abcd", 7), free_id=8).values()


def test_a_flood_of_new_items_does_not_renumber_a_group():
    members = dict.fromkeys(["a", *map(str, range(100))], 0)

    assert stable_ids([0], members, {"a": 3}, free_id=4) == {0: 3}


@given(groupings, st.permutations(range(5)))
def test_shuffled_numbers_are_undone(before, shuffle):
    members = {item: shuffle[group] for item, group in before.items()}
    ids = stable_ids(range(5), members, before, free_id=5)

    assert {item: ids[group] for item, group in members.items()} == before


@given(groupings, groupings)
def test_no_two_groups_share_an_id(members, before):
    ids = stable_ids(range(5), members, before, free_id=5)

    assert sorted(ids) == [0, 1, 2, 3, 4]
    assert len(set(ids.values())) == 5
