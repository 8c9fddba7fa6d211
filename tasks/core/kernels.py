"""The one way that loops are compiled, and kept on disk between runs.

Numba freezes into a kernel the constants that it reads and the kernels that it calls, yet its own
cache watches only the kernel's file. So each kernel gets a folder named by a hash of all of those.
"""

import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar, cast

import numba
import numpy as np
import xxhash
from filelock import FileLock
from numba.core.caching import FunctionCache, NullCache

from firstlight.tasks.core.folders import is_writable, user_cache

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a loop once per installation. It frees the GIL, so `in_parallel` can spread it."""
    return _compiled(function)


def reordering_kernel(function: Function) -> Function:
    """Like `kernel`, but sums may be reordered for vector instructions, the same way each run."""
    return _compiled(function, fastmath={"reassoc", "contract", "nsz"})


def awaits_compiling(compiled: Any) -> bool:
    """Tell whether a kernel has a folder on disk, with no code in it yet."""
    folder = compiled._cache.cache_path
    return folder is not None and not any(Path(folder).glob("*.nbc"))


def start_numba() -> None:
    """Pay the half second that Numba takes over a process's first kernel."""
    _nothing()


def _compiled(function: Function, **options: Any) -> Function:
    dispatcher = numba.njit(nogil=True, error_model="numpy", **options)(function)
    dispatcher._cache = _KernelCache(function)
    return cast(Function, dispatcher)


class _KernelCache:
    """Numba's cache, opened at the first call: only then is all that a kernel names defined."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def __getattr__(self, name: str) -> Any:
        return getattr(self.opened, name)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        # Two processes that saved at once could give one file's name to different signatures.
        if folder := self.opened.cache_path:
            with suppress(OSError), FileLock(Path(folder, "lock")):  # A full disk is no failure.
                self.opened.save_overload(signature, compiled)

    @cached_property
    def opened(self) -> Any:
        source = Path(self.function.__code__.co_filename)
        root = _cache_root(source.parent) if source.is_file() else None
        if root is None:
            return NullCache()
        frozen = [Path(__file__).read_bytes(), numba.__version__, np.__version__]
        frozen += _frozen(self.function, set(), set())
        name = f"{self.function.__name__}-{_digest(str(source), self.function.__qualname__)}"
        folder = root / f"{name}-{_digest(*frozen)}"
        for outdated in set(root.glob(f"{name}-*")) - {folder}:
            shutil.rmtree(outdated, ignore_errors=True)
        # Numba reads this setting only in the next call.
        chosen, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            return FunctionCache(self.function)
        finally:
            numba.config.CACHE_DIR = chosen


@cache
def _cache_root(package: Path) -> Path | None:
    beside = Path(numba.config.CACHE_DIR or package / "__pycache__", "kernels")
    return beside if is_writable(beside) else user_cache()


def _frozen(value: Any, names: set[str], seen: set[object]) -> Iterator[object]:
    """Yield all that compiling `value` takes in. Of a module, that is just the `names` in use."""
    value = getattr(value, "py_func", value)
    if isinstance(value, FunctionType) and value not in seen:
        seen.add(value)
        source, names = Path(value.__code__.co_filename), _names(value.__code__)
        yield source.read_bytes() if source.is_file() else value.__code__.co_code
        named = [value.__globals__.get(name) for name in sorted(names)]
        enclosed = [cell.cell_contents for cell in value.__closure__ or ()]
        if not value.__module__.startswith(("numba.", "numpy.")):
            yield from _frozen((*named, *enclosed, value.__defaults__), names, seen)
    elif isinstance(value, ModuleType) and (visit := (value, frozenset(names))) not in seen:
        seen.add(visit)
        if value.__name__.partition(".")[0] not in ("numba", "numpy"):
            yield from _frozen(tuple(vars(value).get(name) for name in sorted(names)), names, seen)
    elif isinstance(value, tuple):
        yield getattr(value, "_fields", len(value))
        for each in value:
            yield from _frozen(each, names, seen)
    elif isinstance(value, np.ndarray):
        yield value.dtype, value.shape, value.tobytes()
    elif isinstance(value, type):  # A named tuple's fields and defaults, or an enum's members.
        yield value, [getattr(value, part, None) for part in ("_fields", "_field_defaults")]
        yield getattr(value, "__members__", None)
    else:
        yield getattr(value, "__name__", value)


def _names(code: CodeType) -> set[str]:
    inner = (_names(each) for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*inner)


def _digest(*parts: object) -> str:
    return xxhash.xxh3_64_hexdigest(repr(parts).encode())


@kernel
def _nothing() -> None:
    pass
