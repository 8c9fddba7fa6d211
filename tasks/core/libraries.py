"""Load the numeric libraries only when there is something to compute, and borrow their threads."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib import import_module
from threading import Lock

from threadpoolctl import ThreadpoolController

_SHARED_BY_STAGES = (
    "duckdb",
    "pandas",
    "pyarrow.compute",
    "pyarrow.parquet",
    "scipy.linalg",
    "scipy.sparse.linalg",
)
_lock = Lock()
_blas_limit = ExitStack()
_blas_holders = 0


def load_libraries() -> None:
    """Import what overlapping stages share, in one thread.

    These packages import themselves in circles, so two threads that enter one of them at
    different modules can deadlock or see it half made.
    """
    with _lock:
        _loaded_pools()


@contextmanager
def single_threaded_libraries() -> Iterator[None]:
    """Hold BLAS to one thread, and give it its threads back when the last holder leaves.

    Its sums depend on the thread count. We spread fixed blocks over the cores instead, which
    gives the same bits on any number of them. This may be nested, and used by several threads.
    """
    global _blas_holders
    with _lock:
        if not _blas_holders:
            _blas_limit.enter_context(_loaded_pools().limit(limits=1))
        _blas_holders += 1
    try:
        yield
    finally:
        with _lock:
            _blas_holders -= 1
            if not _blas_holders:
                _blas_limit.close()


@cache
def _loaded_pools() -> ThreadpoolController:
    for name in _SHARED_BY_STAGES:
        import_module(name)
    return ThreadpoolController().select(user_api="blas")
