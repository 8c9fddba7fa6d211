"""Publish under a prefix in object storage.

latest.json          the current run's manifest, which is written last
runs/ID/             a run's files
runs/ID/.unfinished  written first, so that a killed delivery's files can be told from others'
"""

import posixpath
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from fsspec import AbstractFileSystem
from fsspec.implementations.local import LocalFileSystem
from pydantic import ValidationError

from firstlight.tasks.core.errors import InputError
from firstlight.tasks.core.storage import open_storage, storage_faults
from firstlight.tasks.outputs.publish.destination import Destination, require_replaceable
from firstlight.tasks.outputs.publish.manifest import MANIFEST, RUN_ID, Manifest

POINTER = "latest.json"
_UNFINISHED = ".unfinished"


@contextmanager
def open_prefix(url: str, keep_runs: int) -> Iterator["ObjectStorage"]:
    with storage_faults(url):
        system, prefix = open_storage(url)
        if isinstance(system, LocalFileSystem):
            system.auto_mkdir = True  # Not makedirs, which on S3 would create a mistyped bucket.
        yield ObjectStorage(url, system, prefix.rstrip("/"), keep_runs)


@dataclass(frozen=True)
class ObjectStorage(Destination):
    url: str
    system: AbstractFileSystem
    prefix: str
    keep_runs: int

    def current_manifest(self) -> Manifest | None:
        try:
            return Manifest.model_validate_json(self.system.cat_file(f"{self.prefix}/{POINTER}"))
        except FileNotFoundError:
            return None
        except ValidationError:
            raise InputError(
                f"{self.url} holds a {POINTER} that Firstlight did not write. "
                "Move it away, or choose another prefix."
            ) from None

    def write(self, files: Mapping[str, Path], manifest: Manifest) -> Manifest:
        require_replaceable(self.url, self.current_manifest(), manifest)
        folder = self._folder(manifest.run_id)
        self.system.pipe_file(f"{folder}/{_UNFINISHED}", manifest.as_json())
        self.system.put([str(path) for path in files.values()], [f"{folder}/{n}" for n in files])
        self.system.pipe_file(f"{folder}/{MANIFEST}", manifest.as_json())
        return manifest

    def commit(self, manifest: Manifest) -> None:
        # Again, since a store has no lock, and another job may have published during the upload.
        require_replaceable(self.url, self.current_manifest(), manifest)
        # A move is a rename on a disk and a copy in a bucket. Both replace the pointer whole.
        self.system.mv(f"{self._folder(manifest.run_id)}/{_UNFINISHED}", f"{self.prefix}/{POINTER}")

    def prune(self, spared: set[str]) -> None:
        self.system.invalidate_cache()
        names = map(posixpath.basename, self.system.ls(f"{self.prefix}/runs", detail=False))
        # A later run belongs to a delivery that is still going on.
        past = sorted(name for name in names if RUN_ID.fullmatch(name) and name < max(spared))
        kept = 0
        for run_id in reversed(past):
            unfinished = self._manifest(run_id, _UNFINISHED)
            if not (manifest := unfinished or self._manifest(run_id, MANIFEST)):
                continue
            if run_id in spared or (not unfinished and kept < self.keep_runs):
                kept += 1
            else:
                self._remove(manifest)

    def _folder(self, run_id: str) -> str:
        return f"{self.prefix}/runs/{run_id}"

    def _manifest(self, run_id: str, name: str) -> Manifest | None:
        with suppress(FileNotFoundError, NotADirectoryError, ValidationError):
            manifest = Manifest.model_validate_json(
                self.system.cat_file(f"{self._folder(run_id)}/{name}")
            )
            return manifest if manifest.run_id == run_id else None
        return None

    def _remove(self, manifest: Manifest) -> None:
        """Delete what the manifest lists, and then itself, so that a killed removal is resumed."""
        folder = self._folder(manifest.run_id)
        present = set(self.system.find(folder))
        for names in manifest.files, [MANIFEST], [_UNFINISHED]:
            if paths := sorted(present & {f"{folder}/{name}" for name in names}):
                self.system.rm(paths)
        # Disks, and stores that are built on them, keep empty folders.
        for parent in sorted({posixpath.dirname(path) for path in present}, reverse=True):
            with suppress(OSError, ValueError):
                self.system.rmdir(parent)
