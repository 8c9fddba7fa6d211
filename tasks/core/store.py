"""Save a dataclass as a folder of plain files, and load it again. Nothing is pickled."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from pathlib import Path
from threading import Lock
from types import UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import scipy.sparse as sp
from pydantic import TypeAdapter

Record = TypeVar("Record")
_ReadArray = Callable[[Path], np.ndarray]

_SPARSE_PARTS = ("data", "indices", "indptr", "shape")
_FIELDS, _TYPE, _KEYS = "fields.json", "__type__", "__keys__"
_reading = Lock()


def save(record: Any, folder: Path) -> None:
    """Write each field: arrays and CSR matrices as .npy, tables as Parquet, the rest as JSON.

    A field that is a dataclass becomes a subfolder, and so does a dict or a list that holds any
    of these. Equal records give equal bytes.
    """
    values = {field.name: getattr(record, field.name) for field in fields(record)}
    _save_folder(values, _hints(type(record)), {_TYPE: type(record).__name__}, folder)


def load(kind: type[Record], folder: Path, *, mapped: bool = True) -> Record:
    """Read what `save` wrote, as `kind` or the subclass of it that was saved.

    Mapped arrays cost nothing until they are used, but their files must not change.
    """
    record: Record = _load_folder(kind, folder, _mapped if mapped else _read)
    return record


def load_part(kind: type[Record], folder: Path) -> Record:
    """Read only the fields that `kind` has, of a record that was saved as a subclass of it."""
    record: Record = _load_fields(kind, _plain_fields(folder), folder, _mapped)
    return record


def _save_folder(
    values: Mapping[str, Any], hints: Mapping[str, Any], plain: dict[str, Any], folder: Path
) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, value in values.items():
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
        elif _is_empty(value):
            plain[name] = value
        elif _needs_files(value, hints[name]):
            # Entries go by position, since a key may be any text and a file's name may not.
            entries = {str(at): each for at, each in enumerate(_entries(value))}
            keys = list(value) if isinstance(value, dict) else len(value)
            entry_hints = dict.fromkeys(entries, _entry_hint(hints[name]))
            _save_folder(entries, entry_hints, {_KEYS: keys}, folder / name)
        else:
            number = value.item() if isinstance(value, np.generic) else value
            plain[name] = _adapter(hints[name]).dump_python(number, mode="json")
    (folder / _FIELDS).write_text(json.dumps(plain), encoding="utf-8")


def _load_folder(hint: Any, folder: Path, read: _ReadArray) -> Any:
    plain = _plain_fields(folder)
    if _KEYS in plain:
        keys = plain[_KEYS]
        count = keys if isinstance(keys, int) else len(keys)
        entries = [
            _load_value(str(at), _entry_hint(hint), plain, folder, read) for at in range(count)
        ]
        return entries if isinstance(keys, int) else dict(zip(keys, entries, strict=True))
    # Only among the classes that the code declares here, so a file cannot name code to run.
    kind = next((each for each in _classes(hint) if each.__name__ == plain[_TYPE]), None)
    if kind is None:
        raise ValueError(f"{folder} holds a {plain[_TYPE]}, which is no {hint}")
    return _load_fields(kind, plain, folder, read)


def _plain_fields(folder: Path) -> dict[str, Any]:
    return dict(json.loads((folder / _FIELDS).read_bytes()))


def _load_fields(kind: Any, plain: Mapping[str, Any], folder: Path, read: _ReadArray) -> Any:
    hints = _hints(kind)
    return kind(
        **{f.name: _load_value(f.name, hints[f.name], plain, folder, read) for f in fields(kind)}
    )


def _load_value(
    name: str, hint: Any, plain: Mapping[str, Any], folder: Path, read: _ReadArray
) -> Any:
    if name in plain:
        value = plain[name]
        return value if _is_empty(value) else _adapter(hint).validate_python(value)
    if (folder / name).is_dir():
        return _load_folder(hint, folder / name, read)
    if (folder / f"{name}.indptr.npy").exists():
        *arrays, shape = (read(folder / f"{name}.{part}.npy") for part in _SPARSE_PARTS)
        return sp.csr_array(tuple(arrays), shape=tuple(shape.tolist()))
    if (folder / f"{name}.parquet").exists():
        # Not read_table, which imports the dataset machinery.
        with pq.ParquetFile(folder / f"{name}.parquet") as file:
            return file.read()
    return read(folder / f"{name}.npy")


def _is_empty(value: Any) -> bool:
    return value is None or (isinstance(value, dict | list) and not value)


def _needs_files(value: Any, hint: Any) -> bool:
    """Tell whether JSON would lose something: an array, a table, or a record's own class."""
    if isinstance(value, dict | list):
        entry_hint = _entry_hint(hint)
        return any(_needs_files(each, entry_hint) for each in _entries(value))
    if is_dataclass(value):
        hints = _hints(type(value))
        return type(value) is not hint or any(
            _needs_files(getattr(value, field.name), hints[field.name]) for field in fields(value)
        )
    return isinstance(value, np.ndarray | pa.Table) or bool(sp.issparse(value))


def _entries(container: dict[str, Any] | list[Any]) -> list[Any]:
    return list(container.values()) if isinstance(container, dict) else container


def _alternatives(hint: Any) -> tuple[Any, ...]:
    return get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)


def _entry_hint(hint: Any) -> Any:
    containers = (each for each in _alternatives(hint) if get_origin(each) in (dict, list))
    return next((get_args(each)[-1] for each in containers), Any)


def _classes(hint: Any) -> Iterator[Any]:
    for each in _alternatives(hint):
        if isinstance(each, type):
            yield each
            subclasses: list[type] = type.__subclasses__(each)
            for subclass in subclasses:
                yield from _classes(subclass)


_hints: Callable[[type], dict[str, Any]] = cache(get_type_hints)


@cache
def _adapter(hint: Any) -> TypeAdapter[Any]:
    return TypeAdapter(hint)


def _mapped(path: Path) -> np.ndarray:
    # Copy-on-write, because Numba would compile every kernel again for read-only arrays.
    return _read(path, "c")


def _read(path: Path, mmap_mode: Literal["c"] | None = None) -> np.ndarray:
    # NumPy reads a header with Python's parser, which can fail in two threads at once in 3.11.
    with _reading:
        return np.asarray(np.load(path, mmap_mode=mmap_mode))
