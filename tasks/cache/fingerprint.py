"""Hash whatever a stage's result depends on: content, settings, code and libraries."""

import json
import sys
import time
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from functools import cache, lru_cache
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from pydantic import BaseModel

from firstlight import sql, tasks

_LIBRARIES = (
    "duckdb",
    "mlxtend",
    "mtkahypar",
    "numba",
    "numpy",
    "pandas",
    "pyarrow",
    "python-calamine",
    "scikit-learn",
    "scipy",
    "leather",
    "jinja2",
)
_CODE_SUFFIXES = {".py", ".sql", ".jinja", ".css", ".js"}
_CLOCK_TICK_NS = 20_000_000


def fingerprint(value: object) -> str:
    """Hash a value. A Path, at any depth, stands for its content and not for its name."""
    return xxhash.xxh3_128_hexdigest(json.dumps(_plain(value), sort_keys=True).encode())


@cache
def code_fingerprint() -> str:
    """Hash all stage code and SQL, since Prefect's own source hash misses a task's helpers."""
    roots = [Path(package.__path__[0]) for package in (tasks, sql)]
    code = [
        {
            path.relative_to(root).as_posix(): path
            for path in root.rglob("*")
            if path.suffix in _CODE_SUFFIXES
        }
        for root in roots
    ]
    return fingerprint([code, sys.version_info[:2], [metadata.version(n) for n in _LIBRARIES]])


def file_digests(folder: Path) -> dict[str, str]:
    """Hash each file below a folder, but for hidden ones."""
    paths = (path for path in folder.rglob("*") if path.is_file() and path.name[0] != ".")
    return {path.relative_to(folder).as_posix(): file_digest(path) for path in paths}


def file_digest(path: Path) -> str:
    """Hash a file, reading it only once for as long as it does not change."""
    status = path.stat()
    # A second write within one tick of the file system's clock would leave the status as it is.
    is_settled = time.time_ns() - status.st_ctime_ns > _CLOCK_TICK_NS
    read = _read_digest if is_settled else _read_digest.__wrapped__
    return read(path, status.st_ino, status.st_size, status.st_ctime_ns)


@lru_cache(maxsize=4096)
def _read_digest(path: Path, *_version: int) -> str:
    digest = xxhash.xxh3_128()
    with path.open("rb") as file:
        while chunk := file.read(2**20):
            digest.update(chunk)
    return digest.hexdigest()


def _plain(value: Any) -> Any:
    if isinstance(value, Path):
        return file_digests(value) if value.is_dir() else file_digest(value)
    if isinstance(value, np.ndarray):
        return [str(value.dtype), value.shape, xxhash.xxh3_128_hexdigest(value.tobytes())]
    if isinstance(value, BaseModel):
        return _plain(dict(value))
    if is_dataclass(value):
        return {field.name: _plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if value is None or isinstance(value, str | int | float):
        return value
    raise TypeError(f"A stage cannot take a {type(value).__name__}: it has no stable hash.")
