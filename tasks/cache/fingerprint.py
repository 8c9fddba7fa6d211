"""Hash a stage's inputs: settings by their values, and files by their content."""

import json
import time
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from pydantic import BaseModel

_CLOCK_TICK_NS = 20_000_000


def fingerprint(value: object) -> str:
    """Hash a value. A Path, at any depth, stands for its content and not for its name."""
    return xxhash.xxh3_128_hexdigest(json.dumps(_plain(value), sort_keys=True).encode())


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


def paths_in(value: object) -> Iterator[Path]:
    """Yield each Path that a value holds, at any depth."""
    if isinstance(value, Path):
        yield value
    parts = _parts(value) or ()
    for part in parts.values() if isinstance(parts, dict) else parts:
        yield from paths_in(part)


def _plain(value: Any) -> Any:
    if isinstance(value, Path):
        return file_digests(value) if value.is_dir() else file_digest(value)
    if isinstance(value, np.ndarray):
        return [str(value.dtype), value.shape, xxhash.xxh3_128_hexdigest(value.tobytes())]
    if value is None or isinstance(value, str | int | float):
        return value
    parts = _parts(value)
    if parts is None:
        raise TypeError(f"A stage cannot take a {type(value).__name__}: it has no stable hash.")
    if isinstance(parts, dict):
        return {name: _plain(part) for name, part in parts.items()}
    return [_plain(part) for part in parts]


def _parts(value: Any) -> dict[str, Any] | list[Any] | None:
    if isinstance(value, BaseModel):
        return dict(value)
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, Mapping):
        return {str(key): each for key, each in value.items()}
    return list(value) if isinstance(value, list | tuple) else None
