"""Published runs: folders that never change, and one link that switches between them."""

import fcntl
import os
import shutil
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import groupby
from pathlib import Path
from uuid import uuid4

from firstlight.tasks.cache.fingerprint import file_digest, file_digests
from firstlight.tasks.cache.job import draft_of
from firstlight.tasks.core.errors import InputError
from firstlight.tasks.outputs.publish.destination import Destination
from firstlight.tasks.outputs.publish.manifest import MANIFEST, RUN_ID, Manifest, read_manifest
from firstlight.tasks.outputs.tables.run_ids import stamp_run_id


@dataclass(frozen=True)
class Run:
    folder: Path
    manifest: Manifest

    def intact(self, name: str) -> bool:
        """Tell whether a file is still as it was published."""
        path = self.folder / name
        return path.is_file() and file_digest(path) == self.manifest.files.get(name)

    def files(self) -> dict[str, Path]:
        return {name: self.folder / name for name in self.manifest.files}


@dataclass(frozen=True)
class RunStore(Destination):
    """The runs in `folder`, of which `link` points at the current one.

    Its caller holds the workspace's lock. Drafts go to `scratch`, on the same file system.
    """

    link: Path
    folder: Path
    scratch: Path

    def require_own_link(self) -> None:
        """Refuse to go on if publishing would replace something that we did not write."""
        if os.path.lexists(self.link) and self._current_id() is None:
            raise InputError(
                f"{self.link} exists, and is not the link that Firstlight keeps there. "
                "Move it away, or choose another folder with --out."
            )

    def current(self) -> Run | None:
        manifest = read_manifest(self.link)
        return Run(self.link.resolve(), manifest) if manifest else None

    def earlier(self, results: str, limit: int) -> list[Run]:
        """Return the last runs to compare `results` with, oldest first.

        Repeats of one result count once, so rerunning unchanged input pushes no history out. A
        run that is newer than the link was killed before anyone saw it.
        """
        seen = [run for run in self._runs() if run.folder.name <= (self._current_id() or "")]
        distinct = [[*same][-1] for _, same in groupby(seen, lambda run: run.manifest.results)]
        if distinct and distinct[-1].manifest.results == results:
            distinct.pop()
        return distinct[max(0, len(distinct) - limit) :]

    def publish(self, files: Mapping[str, Path], manifest: Manifest, keep: Collection[Run]) -> Run:
        """Give these files a run id and make them the current run. Prune those outside `keep`."""
        manifest = manifest.model_copy(update={"run_id": _id_after(self._current_id())})
        manifest = self.receive(files, manifest, [run.folder.name for run in keep])
        return Run(self.folder / manifest.run_id, manifest)

    def current_manifest(self) -> Manifest | None:
        self.require_own_link()
        return read_manifest(self.link)

    def write(self, files: Mapping[str, Path], manifest: Manifest) -> Manifest:
        with draft_of(self._scratch_name()) as draft:
            # Copies and not hard links, so that damage to the cache cannot reach the results.
            for name, path in files.items():
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, draft / name)
            stamp_run_id(draft, manifest.run_id)
            digests = dict(sorted(file_digests(draft).items()))
            manifest = manifest.model_copy(update={"files": digests})
            (draft / MANIFEST).write_bytes(manifest.as_json())
            for path in [*draft.rglob("*"), draft]:
                _flush(path)
            self.folder.mkdir(parents=True, exist_ok=True)
            draft.rename(self.folder / manifest.run_id)
        _flush(self.folder)
        return manifest

    def commit(self, manifest: Manifest) -> None:
        link, target = self._scratch_name(), self.folder / manifest.run_id
        link.symlink_to(target.relative_to(self.link.parent), target_is_directory=True)
        link.replace(self.link)
        _flush(self.link.parent)

    def prune(self, spared: set[str]) -> None:
        for run in self._runs():
            if run.folder.name not in spared:
                _remove(run)

    def _scratch_name(self) -> Path:
        return self.scratch / f"publish-{uuid4().hex}"

    def _current_id(self) -> str | None:
        if not self.link.is_symlink():
            return None
        target = self.link.parent / self.link.readlink()
        is_ours = target.parent == self.folder and RUN_ID.fullmatch(target.name)
        return target.name if is_ours else None

    def _runs(self) -> list[Run]:
        return [
            Run(folder, manifest)
            for folder in sorted(self.folder.glob("*"))
            if RUN_ID.fullmatch(folder.name)
            and not folder.is_symlink()
            and (manifest := read_manifest(folder))
        ]


def _id_after(last_id: str | None) -> str:
    """Name a run by the time, but after the last one even if the clock was set back."""
    moment = datetime.now(UTC)
    if last_id:
        moment = max(moment, datetime.fromisoformat(last_id) + timedelta(milliseconds=1))
    return f"{moment:%Y%m%dT%H%M%S}.{moment.microsecond // 1000:03}Z"


def _remove(run: Run) -> None:
    """Delete the files that the run's manifest lists. Anything else keeps its folder alive."""
    for path in sorted(run.folder.rglob("*"), reverse=True):
        name = path.relative_to(run.folder).as_posix()
        if name in run.manifest.files:
            path.unlink()
        elif any(each.startswith(f"{name}/") for each in run.manifest.files):
            with suppress(OSError):
                path.rmdir()
    (run.folder / MANIFEST).unlink()  # Last, so that the next run can finish a killed removal.
    with suppress(OSError):
        run.folder.rmdir()


def _flush(path: Path) -> None:
    """Push a file or a folder's entries to the disk, so that a power cut cannot undo them."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
        if hasattr(fcntl, "F_FULLFSYNC"):  # On macOS, fsync stops at the drive's own cache.
            with suppress(OSError):  # Network file systems do not have it.
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
    finally:
        os.close(descriptor)
