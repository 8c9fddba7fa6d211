import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from firstlight.tasks.core import store
from firstlight.tasks.core.dataset import Attributes
from firstlight.tasks.features.encoder import Encoder, encode, fit_encoder

TYPES = {
    "category": pa.string(),
    "list": pa.list_(pa.string()),
    "flag": pa.bool_(),
    "number": pa.float64(),
    "date": pa.float64(),
    "text": pa.string(),
    "vector": pa.list_(pa.float32()),
}


def column(kind, cells):
    ids = [str(row) for row in range(len(cells))]
    return Attributes(pa.table({"item_id": ids, "it": pa.array(cells, TYPES[kind])}), {"it": kind})


def encoded(kind, known, cells):
    return encode(fit_encoder(column(kind, known)), column(kind, cells))


def labels_of(features, row):
    return features.values["label"].take(features.counts[[row]].indices).to_pylist()


@pytest.mark.parametrize(
    ("kind", "known", "cell", "labels"),
    [
        ("category", ["a", "b"], "b", ["it: b"]),
        ("list", [["a", "b"], ["c"]], ["a", "c"], ["it: a", "it: c"]),
        ("flag", [True, False], True, ["it"]),
        ("flag", [True, False], False, []),
        ("text", ["Crème brûlée!", "Tea"], "CRÈME-tea", ["it: crème", "it: tea"]),
        ("text", ["绿茶", "咖啡"], "红茶", ["it: 茶"]),
        ("date", [0, 365], 900, ["it: 1971-01-01"] * 7),
    ],
)
def test_a_cell_gets_the_known_values_in_it(kind, known, cell, labels):
    features, _ = encoded(kind, known, [cell])
    assert labels_of(features, 0) == labels


def test_unseen_values_are_ignored_and_counted():
    features, unseen = encoded("list", [["war"]], [["war", "noir"], ["noir", "epic"]])
    assert features.counts.toarray().tolist() == [[1], [0]]
    assert unseen == {"it": 2}


@pytest.mark.parametrize("kind", sorted(TYPES))
def test_missing_never_matches_missing(kind, tmp_path):
    store.save(fit_encoder(column(kind, [None, None])), tmp_path)
    features, _ = encode(store.load(Encoder, tmp_path), column(kind, [None]))
    assert features.counts.nnz == 0
    assert not features.vectors.any()


@given(st.lists(st.integers(-1000, 1000), min_size=2, max_size=50), st.sampled_from([0.01, 2.54]))
def test_the_unit_of_a_number_changes_nothing(numbers, unit):
    plain, _ = encoded("number", numbers[1:], numbers)
    converted = [number * unit for number in numbers]
    scaled, _ = encoded("number", converted[1:], converted)
    assert np.array_equal(plain.counts.toarray(), scaled.counts.toarray())
    assert np.array_equal(plain.numbers, scaled.numbers)


def test_near_numbers_share_more_bins_than_far_ones():
    features, _ = encoded("number", list(range(100)), [10, 13, 30, 90])
    _, near, farther, farthest = (features.counts @ features.counts.T).toarray()[0]
    assert near > farther > farthest == 0


def test_vectors_keep_their_angles():
    known = [[1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0]]
    features, _ = encoded("vector", known, [[2, 0, 0], [1, 1, 0], None])
    assert features.vectors @ features.vectors[0] == pytest.approx([1, 0.5**0.5, 0], abs=1e-6)
