"""On an installation's first run, compile half of the kernels in a second process.

Numba compiles one kernel at a time in a process. So a helper works backwards through kernels.json,
which lists those of a default run in order, and the run finds the later ones in the disk cache.
An entry that is out of date only wastes the helper's time.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from pkgutil import resolve_name
from threading import Thread
from typing import Any

from numba import types

from firstlight.tasks.core.kernels import awaits_compiling
from firstlight.tasks.core.resources import thread_count

LISTED = Path(__file__).with_name("kernels.json")


@contextmanager
def compiling_ahead() -> Iterator[None]:
    """Run the helper, if there is a core for it and the last kernel was never compiled."""
    last = next(_listed_backwards(), None)
    if thread_count() == 1 or last is None or not awaits_compiling(last[0]):
        yield
        return
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    command = [sys.executable, "-P", "-m", __name__]
    with subprocess.Popen(command, stdin=subprocess.PIPE, **quiet) as helper:  # type: ignore[call-overload]
        try:
            yield
        finally:
            helper.kill()


def described(kind: Any) -> Any:
    """Write a Numba type as JSON."""
    if isinstance(kind, types.Array):
        return [str(kind.dtype), kind.ndim, kind.layout, not kind.mutable]
    if isinstance(kind, types.BaseTuple):
        named = getattr(kind, "instance_class", tuple)
        return {f"{named.__module__}:{named.__qualname__}": [described(each) for each in kind]}
    return str(kind)


def _numba_type(description: Any) -> Any:
    if isinstance(description, list):
        element, n_dimensions, layout, is_read_only = description
        return types.Array(_numba_type(element), n_dimensions, layout, readonly=is_read_only)
    if isinstance(description, dict):
        ((name, parts),) = description.items()
        return types.BaseTuple.from_types(list(map(_numba_type, parts)), resolve_name(name))
    return types.boolean if description == "bool" else getattr(types, description)


def _listed_backwards() -> Iterator[tuple[Any, tuple[Any, ...]]]:
    for name, arguments in reversed(json.loads(LISTED.read_bytes())):
        try:
            yield resolve_name(name), tuple(map(_numba_type, arguments))
        except (ImportError, AttributeError):
            continue


def _end_with_parent() -> None:
    os.read(0, 1)
    os._exit(0)


if __name__ == "__main__":
    Thread(target=_end_with_parent, daemon=True).start()
    for kernel, signature in _listed_backwards():
        with suppress(Exception):
            kernel.compile(signature)
