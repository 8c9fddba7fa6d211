"""Threads and memory: every stage takes its share from here."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import duckdb

from firstlight.tasks.core.settings import ResourceSettings

Piece = TypeVar("Piece")
Result = TypeVar("Result")
Other = TypeVar("Other")

_limits: ContextVar[ResourceSettings] = ContextVar("limits")


@contextmanager
def limited_to(limits: ResourceSettings) -> Iterator[None]:
    token = _limits.set(limits)
    try:
        yield
    finally:
        _limits.reset(token)


def thread_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return _limits.get(ResourceSettings()).threads or cores or 1


def memory_bytes() -> int:
    return int(_limits.get(ResourceSettings()).memory_gb * 2**30)


def blocks(count: int, size: int) -> list[slice]:
    """Cut range(count) into slices of at most `size`."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def in_parallel(work: Callable[[Piece], Result], pieces: Iterable[Piece]) -> list[Result]:
    """Map `work` over `pieces` on all cores, in order. It pays only if `work` frees the GIL."""
    pieces = list(pieces)
    if len(pieces) <= 1 or thread_count() == 1:
        return [copy_context().run(work, piece) for piece in pieces]
    with ThreadPoolExecutor(thread_count()) as pool:
        futures = [pool.submit(copy_context().run, work, piece) for piece in pieces]
        try:
            return [future.result() for future in futures]
        finally:
            pool.shutdown(cancel_futures=True)


def side_by_side(first: Callable[[], Result], second: Callable[[], Other]) -> tuple[Result, Other]:
    """Run two pieces of work at once, so that each fills the cores while the other is serial."""
    results: list[Any] = in_parallel(lambda work: work(), (first, second))
    return results[0], results[1]


@contextmanager
def database(scratch: Path) -> Iterator[duckdb.DuckDBPyConnection]:
    """Open an in-memory DuckDB within the limits, which spills to disk under `scratch`."""
    with TemporaryDirectory(dir=scratch) as spill:
        config: dict[str, str | bool | int | float | list[str]] = {
            "threads": thread_count(),
            "memory_limit": f"{memory_bytes()}B",
            "temp_directory": spill,
            "autoinstall_known_extensions": False,
        }
        with duckdb.connect(config=config) as connection:
            connection.execute("set TimeZone = 'UTC'; set enable_progress_bar = false")
            yield connection
