"""Copy an input from object storage, so that it is read, and cached by content, like any file."""

import glob
import posixpath
import shutil
from pathlib import Path, PurePosixPath
from typing import Any

from fsspec import AbstractFileSystem

from firstlight.tasks.core.errors import InputError, TransientError
from firstlight.tasks.core.storage import is_stored, open_storage, storage_faults

# Each store has its own names for what changes when an object is written again.
_VERSION_KEYS = ("size", "ETag", "etag", "generation", "mtime")


def is_part(name: PurePosixPath | Path) -> bool:
    """Tell a folder's data from the markers that exporters leave, such as _SUCCESS."""
    return not any(step.startswith((".", "_", "~$")) for step in name.parts)


def fetch(location: str, folder: Path) -> str:
    """Copy an object, a prefix or a glob's matches into `folder`, and return where they are.

    A location that is not in object storage is returned as it is.
    """
    if not is_stored(location):
        return location
    shutil.rmtree(folder, ignore_errors=True)
    with storage_faults(location):
        system, path = open_storage(location)
        versions = _versions(system, path)
        if not versions:
            raise InputError(f"{location}: no file is there. Check the address.")
        copies = [folder / name for name in _local_names(list(versions), path, location)]
        for copy in copies:
            copy.parent.mkdir(parents=True, exist_ok=True)
        system.get(list(versions), list(map(str, copies)))
        system.invalidate_cache()
        if _versions(system, path) != versions:
            raise TransientError(
                f"{location} changed while it was being read. "
                "Run again once the export has finished."
            )
    return str(copies[0] if path in versions else folder)


def _versions(system: AbstractFileSystem, path: str) -> dict[str, list[Any]]:
    """List the objects that a path stands for. As on a disk, an exact name beats a pattern."""
    try:
        found = {path: system.info(path)}
    except FileNotFoundError:
        found = system.glob(path, detail=True) if glob.has_magic(path) else {}
    else:
        if found[path]["type"] != "file":
            below = system.find(path, detail=True).items()
            found = {n: info for n, info in below if is_part(PurePosixPath(n).relative_to(path))}
    return {
        name: [info.get(key) for key in _VERSION_KEYS]
        for name, info in sorted(found.items())
        # A console's "create folder" leaves an empty object whose name ends in a slash.
        if info["type"] == "file" and not name.endswith("/")
    }


def _local_names(names: list[str], path: str, location: str) -> list[str]:
    """Keep the folders below the common one, since those such as day=2024-01-31 hold a column."""
    if names == [path]:
        return [posixpath.basename(path.partition("?")[0]) or "table"]
    if any(".." in name.split("/") for name in names):
        raise InputError(f"{location} holds an object with '..' in its name. Rename it.")
    root = posixpath.commonpath([posixpath.dirname(name) for name in names])
    return [posixpath.relpath(name, root) for name in names]
