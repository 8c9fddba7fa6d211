from dataclasses import dataclass

import numpy as np
import pyarrow as pa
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
