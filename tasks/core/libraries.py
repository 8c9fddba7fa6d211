"""Load the numeric libraries once, and only when a stage has to compute."""

from functools import cache
from importlib import import_module
from threading import Lock

from firstlight.tasks.core.resources import single_threaded_libraries

_SHARED_BY_STAGES = (
    "duckdb",
    "pandas",
    "pyarrow.compute",
    "pyarrow.parquet",
    "scipy.sparse.linalg",
)
_loading = Lock()


def load_libraries() -> None:
    """Import what overlapping stages share, in one thread.

    These packages import themselves in circles, so two threads that enter one of them at
    different modules can deadlock or see it half made.
    """
    with _loading:
        _load_once()


def load_ahead() -> None:
    """Use a wait to import the slow libraries that a run is likely to need."""
    load_libraries()
    for name in ("numba", "mlxtend.frequent_patterns"):
        import_module(name)


@cache
def _load_once() -> None:
    for name in _SHARED_BY_STAGES:
        import_module(name)
    single_threaded_libraries()
