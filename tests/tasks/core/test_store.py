from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pytest
import scipy.sparse as sp

from firstlight.tasks.cache.fingerprint import fingerprint
from firstlight.tasks.core import store


@dataclass(frozen=True)
class Inner:
    weight: float


@dataclass(frozen=True)
class Outer:
    array: np.ndarray
    empty: np.ndarray
    absent: np.ndarray | None
    matrix: sp.csr_array
    table: pa.Table
    inner: Inner | None
    labels: dict[str, tuple[int, str]]


@dataclass(frozen=True)
class Wider(Inner):
    factors: np.ndarray


@dataclass(frozen=True)
class Named:
    arrays: dict[str, np.ndarray | sp.csr_array]
    records: dict[str, Inner]
    plain_records: dict[str, Inner]
    in_order: list[np.ndarray] | None
    nothing: dict[str, np.ndarray]


def example():
    matrix = sp.csr_array(np.array([[0, 2], [3, 0], [0, 0]], np.float32))
    table = pa.table({"item_id": ["007", "7"]})
    inner = Inner(np.float32(0.5))
    return Outer(np.arange(3), np.zeros((2, 0)), None, matrix, table, inner, {"a": (1, "b")})


def test_every_kind_of_field_comes_back(tmp_path):
    store.save(example(), tmp_path)
    loaded = store.load(Outer, tmp_path)

    assert loaded.array.tolist() == [0, 1, 2]
    assert loaded.empty.shape == (2, 0)
    assert loaded.absent is None
    assert loaded.matrix.toarray().tolist() == [[0, 2], [3, 0], [0, 0]]
    assert loaded.table == example().table
    assert loaded.inner == Inner(0.5)
    assert loaded.labels == {"a": (1, "b")}


def test_equal_records_give_equal_bytes(tmp_path):
    store.save(example(), tmp_path / "first")
    store.save(store.load(Outer, tmp_path / "first"), tmp_path / "second")

    assert fingerprint(tmp_path / "first") == fingerprint(tmp_path / "second")


def test_dicts_and_lists_keep_their_keys_order_and_classes(tmp_path):
    named = Named(
        arrays={"z/../a": np.arange(2), "": example().matrix},
        records={"wide": Wider(1.0, np.ones(2)), "narrow": Inner(2.0)},
        plain_records={"only": Inner(3.0)},
        in_order=[np.full(1, number) for number in range(12)],
        nothing={},
    )
    store.save(named, tmp_path)
    loaded = store.load(Named, tmp_path)

    assert list(loaded.arrays) == ["z/../a", ""]
    assert loaded.arrays[""].nnz == 2
    assert loaded.records["wide"].factors.tolist() == [1, 1]
    assert loaded.records["narrow"] == Inner(2.0)
    assert (loaded.plain_records, loaded.nothing) == (named.plain_records, {})
    assert np.concatenate(loaded.in_order).tolist() == list(range(12))


def test_a_folder_is_read_only_as_the_class_asked_for_or_a_subclass(tmp_path):
    store.save(Wider(1.0, np.ones(2)), tmp_path)

    assert type(store.load(Inner, tmp_path)) is Wider
    with pytest.raises(ValueError, match="holds a Wider"):
        store.load(Outer, tmp_path)
