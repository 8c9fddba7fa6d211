"""The `stage` decorator: a function that fills a folder becomes a cached, retried task."""

import inspect
import json
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import mkdtemp
from typing import Any, Concatenate, Generic, ParamSpec, get_type_hints

from firstlight.tasks.errors import TransientError
from firstlight.tasks.fingerprint import code_fingerprint, file_digests, fingerprint
from firstlight.tasks.resources import limited_to, single_threaded_libraries
from firstlight.tasks.settings import ResourceSettings, StageSettings

Inputs = ParamSpec("Inputs")

_SEAL = ".digests.json"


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
            return bool(json.loads((self.out / _SEAL).read_bytes()) == file_digests(self.out))
        except (OSError, ValueError):
            return False

    def run(self) -> None:
        """Fill the folder, which appears whole or not at all."""
        if self.is_done():
            return
        self.out.parent.mkdir(parents=True, exist_ok=True)
        draft = Path(mkdtemp(prefix=f"{self.out.name}.", dir=self.out.parent))
        try:
            single_threaded_libraries()
            with limited_to(self.limits):
                self.compute(draft, **self.arguments)
            if _folder_name(self.name, self.arguments) != self.out.name:
                raise TransientError(
                    f"An input of {self.name} changed while it was being read. "
                    "Run again once the export has finished."
                )
            (draft / _SEAL).write_text(json.dumps(file_digests(draft)), encoding="utf-8")
            shutil.rmtree(self.out, ignore_errors=True)
            draft.rename(self.out)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


@dataclass(frozen=True)
class StageRun:
    name: str
    folder: Path
    seconds: float
    cached: bool


@dataclass
class StageCache:
    """Where stages keep their folders, and what they did.

    `execute` carries a job out: in a flow as a Prefect task, elsewhere directly.
    """

    folder: Path
    limits: ResourceSettings = field(default_factory=ResourceSettings)
    execute: Callable[[Job], None] = Job.run
    runs: list[StageRun] = field(default_factory=list)

    @contextmanager
    def in_use(self) -> Iterator["StageCache"]:
        token = _cache.set(self)
        try:
            yield self
        finally:
            _cache.reset(token)


_cache: ContextVar[StageCache] = ContextVar("stage_cache")


@dataclass(frozen=True)
class Stage(Generic[Inputs]):
    compute: Callable[Concatenate[Path, Inputs], None]

    def __call__(self, *args: Inputs.args, **kwargs: Inputs.kwargs) -> Path:
        """Return the folder of results for these inputs, computing it if it is not cached."""
        started = time.perf_counter()
        cache = _cache.get()
        arguments = self._arguments(*args, **kwargs)
        out = cache.folder / _folder_name(self.compute.__name__, arguments)
        job = Job(self.compute, arguments, out, cache.limits)
        cached = job.is_done()
        cache.execute(job)
        cache.runs.append(StageRun(job.name, out, time.perf_counter() - started, cached))
        return out

    def _arguments(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        """Name the arguments, and narrow settings to the class that the stage declares."""
        bound = inspect.signature(self.compute).bind(None, *args, **kwargs)
        bound.apply_defaults()
        hints = get_type_hints(self.compute)
        return {
            name: hints[name].taken_from(value) if isinstance(value, StageSettings) else value
            for name, value in list(bound.arguments.items())[1:]
        }


def stage(compute: Callable[Concatenate[Path, Inputs], None]) -> Stage[Inputs]:
    """Make a stage of `compute(out, ...)`, which fills the folder `out`. Callers omit `out`."""
    return Stage(compute)


def _folder_name(name: str, arguments: dict[str, Any]) -> str:
    return f"{name}-{fingerprint([arguments, code_fingerprint()])}"
