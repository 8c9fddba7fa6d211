"""Published runs: folders that never change, and one link that switches between them."""

import os
import re
import shutil
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import groupby
from pathlib import Path
from uuid import uuid4

from firstlight.tasks.cache.fingerprint import file_digest
from firstlight.tasks.cache.job import draft_of
from firstlight.tasks.core.errors import InputError
from firstlight.tasks.outputs.publish.manifest import MANIFEST, Manifest, read_manifest
from firstlight.tasks.outputs.publish.settings import DEFAULT_OUT, SAMPLE_OUT

_RUN_ID = re.compile(r"\d{8}T\d{6}\.\d{3}Z")


@dataclass(frozen=True)
class Run:
    folder: Path
    manifest: Manifest

    def intact(self, name: str) -> bool:
        """Tell whether a file is still as it was published."""
        path = self.folder / name
        return path.is_file() and file_digest(path) == self.manifest.files.get(name)


@dataclass(frozen=True)
class Shelf:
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
        """Make these files the current run in one step, then prune the runs outside `keep`."""
        self.require_own_link()
        replaced = self._current_id()
        digests = {name: file_digest(path) for name, path in sorted(files.items())}
        manifest = manifest.model_copy(update={"run_id": _id_after(replaced), "files": digests})
        run = Run(self.folder / manifest.run_id, manifest)
        self._write(files, run)
        self._switch_to(run)
        # The replaced run stays too: a reader may be half-way through its files.
        kept = {manifest.run_id, replaced, *(each.folder.name for each in keep)}
        for old in self._runs():
            if old.folder.name not in kept:
                _remove(old)
        return run

    def _write(self, files: Mapping[str, Path], run: Run) -> None:
        with draft_of(self._scratch_name()) as draft:
            # Copies and not hard links, so that damage to the cache cannot reach the results.
            for name, path in files.items():
                shutil.copyfile(path, draft / name)
            (draft / MANIFEST).write_text(run.manifest.model_dump_json(indent=2), encoding="utf-8")
            for path in [*draft.iterdir(), draft]:
                _flush(path)
            self.folder.mkdir(parents=True, exist_ok=True)
            draft.rename(run.folder)
        _flush(self.folder)

    def _switch_to(self, run: Run) -> None:
        link = self._scratch_name()
        link.symlink_to(run.folder.relative_to(self.link.parent), target_is_directory=True)
        link.replace(self.link)
        _flush(self.link.parent)

    def _scratch_name(self) -> Path:
        return self.scratch / f"publish-{uuid4().hex}"

    def _current_id(self) -> str | None:
        if not self.link.is_symlink():
            return None
        target = self.link.parent / self.link.readlink()
        is_ours = target.parent == self.folder and _RUN_ID.fullmatch(target.name)
        return target.name if is_ours else None

    def _runs(self) -> list[Run]:
        return [
            Run(folder, manifest)
            for folder in sorted(self.folder.glob("*"))
            if _RUN_ID.fullmatch(folder.name)
            and not folder.is_symlink()
            and (manifest := read_manifest(folder))
        ]


def find_latest(out: Path | None) -> Path:
    """Return the folder of the latest run: under `out`, or else under either default folder."""
    places = [DEFAULT_OUT, SAMPLE_OUT] if out is None else [out]
    for place in places:
        if (place / "latest" / MANIFEST).is_file():
            return (place / "latest").resolve()
    raise InputError(
        f"There are no results in {' or '.join(map(str, places))}. "
        "Make some with `firstlight run`, or name their folder with --out."
    )


def _id_after(last_id: str | None) -> str:
    """Name a run by the time, but after the last one even if the clock was set back."""
    moment = datetime.now(UTC)
    if last_id:
        moment = max(moment, datetime.fromisoformat(last_id) + timedelta(milliseconds=1))
    return f"{moment:%Y%m%dT%H%M%S}.{moment.microsecond // 1000:03}Z"


def _remove(run: Run) -> None:
    """Delete the files that the run's manifest lists. Anything else keeps its folder alive."""
    for path in run.folder.iterdir():
        if path.name in run.manifest.files:
            path.unlink()
    (run.folder / MANIFEST).unlink()  # Last, so that the next run can finish a killed removal.
    with suppress(OSError):
        run.folder.rmdir()


def _flush(path: Path) -> None:
    """Push a file or a folder's entries to the disk, so that a power cut cannot undo them."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
