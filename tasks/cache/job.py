"""Fill one stage's folder so that no crash, race or damaged file can poison the cache."""

import json
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import uuid4

import duckdb
from filelock import FileLock

from firstlight.tasks.cache.code import code_fingerprint
from firstlight.tasks.cache.fingerprint import file_digests, fingerprint
from firstlight.tasks.core.errors import FirstlightError, TransientError
from firstlight.tasks.core.libraries import single_threaded_libraries
from firstlight.tasks.core.resources import limited_to
from firstlight.tasks.core.settings import ResourceSettings

_SEAL = ".seal.json"


@dataclass(frozen=True)
class Job:
    """One call of a stage, and the folder that its inputs name."""

    compute: Callable[..., None]
    arguments: dict[str, Any]
    out: Path
    limits: ResourceSettings

    @property
    def name(self) -> str:
        return self.compute.__name__

    def is_done(self) -> bool:
        """Tell whether the folder exists, and still holds exactly what the stage wrote."""
        try:
            seal = json.loads((self.out / _SEAL).read_bytes())
            return bool(seal["files"] == file_digests(self.out) and seal["seconds"] >= 0)
        except (OSError, ValueError, KeyError, TypeError):
            return False

    def run(self) -> None:
        """Fill the folder, which appears whole or not at all."""
        # Two branches or two workers may ask for one folder. The second waits and finds it done.
        with FileLock(self.out.with_suffix(".lock")):
            if self.is_done():
                return
            with draft_of(self.out) as draft:
                self._fill(draft)
                shutil.rmtree(self.out, ignore_errors=True)
                draft.rename(self.out)

    def _fill(self, draft: Path) -> None:
        started = time.perf_counter()
        with single_threaded_libraries(), limited_to(self.limits), _machine_faults_named(self.name):
            self.compute(draft, **self.arguments)
        if folder_name(self.compute, self.arguments) != self.out.name:
            raise TransientError(
                f"An input of {self.name} changed while it was being read. "
                "Run again once the export has finished."
            )
        seal = {"files": file_digests(draft), "seconds": round(time.perf_counter() - started, 3)}
        (draft / _SEAL).write_text(json.dumps(seal), encoding="utf-8")


def folder_name(compute: Callable[..., None], arguments: dict[str, Any]) -> str:
    return f"{compute.__name__}-{fingerprint([arguments, code_fingerprint(compute.__module__)])}"


def computing_seconds(folder: Path) -> float:
    """Return how long a stage's folder took to compute, in whichever run that was."""
    return float(json.loads((folder / _SEAL).read_bytes())["seconds"])


@contextmanager
def draft_of(folder: Path) -> Iterator[Path]:
    """Make an empty folder beside `folder`, and remove it afterwards unless it was renamed."""
    draft = folder.with_suffix(f".draft-{uuid4().hex[:8]}")
    draft.mkdir(parents=True)
    try:
        yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def _machine_faults_named(name: str) -> Iterator[None]:
    """Tell faults of the disk and the memory from bugs. DuckDB's are not Python's own kinds."""
    try:
        yield
    except (MemoryError, duckdb.OutOfMemoryException) as error:
        raise FirstlightError(
            f"{name} ran out of memory: {str(error).partition(chr(10))[0]} "
            "Set --memory-gb to about half of the machine's memory, or lower --threads."
        ) from error
    except (duckdb.IOException, duckdb.TransactionException, duckdb.FatalException) as error:
        raise TransientError(
            f"{name} could not read or write a file: {error} Check the disk's free space."
        ) from error
