"""The output folder as a flow uses it: one run at a time, with its cache and its results.

latest -> runs/ID    the current results
runs/                whole runs
.firstlight/         the lock, the cache, downloads and snapshots
"""

import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any, Generic, TypeVar

from filelock import FileLock, Timeout

from firstlight.flows.settings import Settings
from firstlight.tasks.cache.fingerprint import file_digest
from firstlight.tasks.cache.pruning import prune_cache, remove_drafts
from firstlight.tasks.cache.stage import StageCache
from firstlight.tasks.core.errors import InputError, TransientError
from firstlight.tasks.core.settings import ResourceSettings
from firstlight.tasks.core.summary import SUMMARY, read_summary
from firstlight.tasks.ingest.readers.locating import locate_inputs
from firstlight.tasks.ingest.readers.sources import Inputs
from firstlight.tasks.outputs.publish.guard import protect_from_sample
from firstlight.tasks.outputs.publish.manifest import Manifest, StageRecord
from firstlight.tasks.outputs.publish.runs import RunStore

AnySettings = TypeVar("AnySettings", bound=Settings)

_LOCK_WAIT_SECONDS = 6 * 3600


@dataclass
class Workspace(Generic[AnySettings]):
    """An output folder whose lock is held.

    Attributes:
        settings: With absolute paths, and the sample's files where no inputs were named.
        attempt: Carries out a named step that is not cached. A flow makes it a retried task, fed
            by the tasks that made the paths in its third argument.
        inputs: The hash of each file that was read.
    """

    out: Path
    settings: AnySettings
    is_sample: bool
    cache: StageCache
    attempt: Callable[..., Any] = lambda name, step, inputs=(): step()
    inputs: dict[str, str] = field(default_factory=dict)

    @property
    def private(self) -> Path:
        return self.cache.folder.parent

    def locate_inputs(self) -> Inputs:
        """Expand globs, download and take snapshots, so that the inputs are files."""
        inputs: Inputs = self.attempt(
            "locate_inputs", lambda: locate_inputs(self.settings, self.private)
        )
        sources = [inputs.interactions, inputs.items, *inputs.attributes]
        self.inputs = {str(p): file_digest(p) for each in sources if each for p in each.files}
        return inputs

    def run_store(self, name: str) -> RunStore:
        """Return the runs behind the link `name`, if this run may replace the current one."""
        folder = self.out / "runs" if name == "latest" else self.private / name
        run_store = RunStore(self.out / name, folder, scratch=self.cache.folder)
        run_store.require_own_link()
        if self.is_sample:
            protect_from_sample(run_store.current())
        return run_store

    def publish_folder(self, name: str, folder: Path) -> Path:
        """Publish one stage's files as `name`, beside `latest`."""
        run_store = self.run_store(name)
        manifest = self.manifest(folder.name, [folder])
        self.attempt(
            "publish", lambda: run_store.publish(files_of(folder), manifest, keep=[]), folder
        )
        return run_store.link

    def manifest(self, results: str, folders: Sequence[Path]) -> Manifest:
        """Describe this run, with the counts, notes and checks of these stages' summaries."""
        summaries = [read_summary(folder) for folder in folders if (folder / SUMMARY).exists()]

        def merged(key: str) -> dict[str, Any]:
            return {name: value for each in summaries for name, value in each.get(key, {}).items()}

        def joined(key: str) -> list[Any]:
            return [entry for each in summaries for entry in each.get(key, [])]

        return Manifest(
            firstlight_version=version("firstlight"),
            results=results,
            is_sample=self.is_sample,
            settings=self.settings.model_dump(mode="json"),
            inputs=self.inputs,
            counts=merged("counts"),
            notes=joined("notes"),
            checks=merged("checks"),
            examples=joined("examples"),
            stages=[
                StageRecord(name=run.name, seconds=round(run.seconds, 3), cached=run.cached)
                for run in self.cache.runs
            ],
        )


@contextmanager
def locked_workspace(settings: AnySettings, command: str) -> Iterator[Workspace[AnySettings]]:
    """Take the output folder's lock and let stages run in it. Prune the cache afterwards."""
    settings = settings.anchored()
    assert settings.out is not None
    cache = StageCache(
        settings.out / ".firstlight" / "cache", ResourceSettings.taken_from(settings)
    )
    try:
        cache.folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot write to {settings.out}: {error.strerror}. Choose another folder with --out."
        ) from error
    with _lock(settings.out, cache.folder.with_name("lock")), cache.in_use():
        remove_drafts(cache.folder)
        try:
            yield Workspace(settings.out, settings.with_inputs(), settings.is_sample, cache)
        except Exception:
            _prune(cache, command, failed=True)
            raise
        _prune(cache, command, failed=False)


def files_of(*folders: Path) -> dict[str, Path]:
    """Name the files of these stages that are meant for publication."""
    paths = (path for folder in folders for path in folder.glob("[!.]*"))
    return {path.name: path for path in paths if path.is_file() and path.name != SUMMARY}


@contextmanager
def _lock(out: Path, path: Path) -> Iterator[None]:
    """Wait for any other run. The system frees the lock of one that was killed."""
    lock = FileLock(path)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        print(f"Waiting for another run in {out} to finish.", file=sys.stderr)
        try:
            lock.acquire(timeout=_LOCK_WAIT_SECONDS)
        except Timeout:
            raise TransientError(
                f"Another run has held {path} for {_LOCK_WAIT_SECONDS // 3600} hours. "
                "Stop that run, or choose another folder with --out."
            ) from None
    try:
        yield
    finally:
        lock.release()


def _prune(cache: StageCache, command: str, *, failed: bool) -> None:
    shutil.rmtree(cache.folder.with_name("snapshots"), ignore_errors=True)
    # A full disk must neither hide the run's own error nor fail a run that has published.
    with suppress(OSError):
        prune_cache(cache.folder, command, [run.folder for run in cache.runs], failed=failed)
