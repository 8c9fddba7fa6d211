"""The `stage` decorator: a function that fills a folder becomes a cached, retried task."""

import inspect
import pkgutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar, get_type_hints

from firstlight.tasks.cache.job import Job, folder_name
from firstlight.tasks.core.libraries import load_libraries
from firstlight.tasks.core.resources import limited_to, side_by_side
from firstlight.tasks.core.settings import ResourceSettings, StageSettings

Inputs = ParamSpec("Inputs")
Piece = TypeVar("Piece")
Result = TypeVar("Result")
Other = TypeVar("Other")


@dataclass(frozen=True)
class StageRun:
    name: str
    folder: Path
    seconds: float
    cached: bool


@dataclass
class StageCache:
    """Where stages keep their folders, and what they did.

    Attributes:
        execute: Carries a job out: in a flow as a Prefect task, elsewhere directly.
        map: Carries `spread` out: on a cluster's workers, or here.
    """

    folder: Path
    limits: ResourceSettings = field(default_factory=ResourceSettings)
    execute: Callable[[Job], None] = Job.run
    map: Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]] = map
    runs: list[StageRun] = field(default_factory=list)

    @contextmanager
    def in_use(self) -> Iterator["StageCache"]:
        token = _cache.set(self)
        try:
            with limited_to(self.limits):
                yield self
        finally:
            _cache.reset(token)


_cache: ContextVar[StageCache] = ContextVar("stage_cache")


@dataclass(frozen=True)
class Stage(Generic[Inputs]):
    compute: Callable[Concatenate[Path, Inputs], None]

    def __call__(self, *args: Inputs.args, **kwargs: Inputs.kwargs) -> Path:
        """Return the folder of results for these inputs, computing it if it is not cached."""
        cache = _cache.get()
        arguments = self._arguments(*args, **kwargs)
        out = cache.folder / folder_name(self.compute, arguments)
        job = Job(self.compute, arguments, out, cache.limits)
        cached = job.is_done()
        if not cached:
            load_libraries()  # Start-up, and no part of the time of whichever stage comes first.
        started = time.perf_counter()
        cache.execute(job)
        cache.runs.append(StageRun(job.name, out, time.perf_counter() - started, cached))
        return out

    def __reduce__(self) -> tuple[Callable[[str], Any], tuple[str]]:
        """Travel to a worker by name, so that it runs its own installed code."""
        return pkgutil.resolve_name, (f"{self.compute.__module__}:{self.compute.__name__}",)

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


def together(first: Callable[[], Result], second: Callable[[], Other]) -> tuple[Result, Other]:
    """Run two independent branches of the DAG side by side, and return their results."""
    cache, branches = _cache.get(), (first, second)
    # Each branch lists its own stages, so the record's order does not depend on who was faster.
    caches = [replace(cache, runs=[]) for _ in branches]

    def follow(position: int) -> Any:
        with caches[position].in_use():
            return branches[position]()

    try:
        return side_by_side(lambda: follow(0), lambda: follow(1))
    finally:
        cache.runs.extend(run for each in caches for run in each.runs)


def spread(work: Callable[[Piece], Result], pieces: Iterable[Piece]) -> list[Result]:
    """Map `work`, which may call stages, over `pieces`: on the cluster if there is one.

    `work` must be a module-level function or a stage, or a `partial` of one.
    """
    return list(_cache.get().map(work, pieces))
