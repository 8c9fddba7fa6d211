"""Save a dataclass as a folder of plain files, and load it again. Nothing is pickled."""

import json
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, TypeVar, get_args, get_type_hints

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import scipy.sparse as sp
from pydantic import TypeAdapter

Record = TypeVar("Record")

_SPARSE_PARTS = ("data", "indices", "indptr", "shape")


def save(record: Any, folder: Path) -> None:
    """Write each field: arrays and CSR matrices as .npy, tables as Parquet, the rest as JSON.

    A field that is itself a dataclass becomes a subfolder. Equal records give equal bytes.
    """
    folder.mkdir(parents=True, exist_ok=True)
    hints = get_type_hints(type(record))
    plain = {}
    for field in fields(record):
        name, value = field.name, getattr(record, field.name)
        if isinstance(value, np.ndarray):
            np.save(folder / f"{name}.npy", np.ascontiguousarray(value), allow_pickle=False)
        elif sp.issparse(value):
            matrix = value.tocsr()
            for part in _SPARSE_PARTS:
                np.save(folder / f"{name}.{part}.npy", getattr(matrix, part))
        elif isinstance(value, pa.Table):
            pq.write_table(value.combine_chunks(), folder / f"{name}.parquet")
        elif is_dataclass(value):
            save(value, folder / name)
        else:
            plain[name] = None if value is None else _dump(value, hints[name])
    (folder / "fields.json").write_text(json.dumps(plain), encoding="utf-8")


def load(kind: type[Record], folder: Path) -> Record:
    """Read what `save` wrote. Arrays are mapped from disk, so unused ones cost nothing."""
    plain = json.loads((folder / "fields.json").read_text(encoding="utf-8"))
    values: dict[str, Any] = {}
    for name, hint in get_type_hints(kind).items():
        if name in plain:
            value = plain[name]
            values[name] = None if value is None else TypeAdapter(hint).validate_python(value)
        elif (folder / f"{name}.npy").exists():
            values[name] = _mapped(folder / f"{name}.npy")
        elif (folder / f"{name}.indptr.npy").exists():
            *arrays, shape = (_mapped(folder / f"{name}.{part}.npy") for part in _SPARSE_PARTS)
            values[name] = sp.csr_array(tuple(arrays), shape=tuple(shape.tolist()))
        elif (folder / f"{name}.parquet").exists():
            # Not read_table, which imports the dataset machinery.
            with pq.ParquetFile(folder / f"{name}.parquet") as file:
                values[name] = file.read()
        elif (folder / name).is_dir():
            nested: Any = next(each for each in (hint, *get_args(hint)) if is_dataclass(each))
            values[name] = load(nested, folder / name)
    return kind(**values)


def _dump(value: Any, hint: Any) -> Any:
    plain = value.item() if isinstance(value, np.generic) else value
    return TypeAdapter(hint).dump_python(plain, mode="json")


def _mapped(path: Path) -> np.ndarray:
    # Copy-on-write, because Numba would compile every kernel again for read-only arrays.
    return np.asarray(np.load(path, mmap_mode="c"))
