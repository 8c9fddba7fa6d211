"""The one way that loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a loop once per installation. It frees the GIL, so `in_parallel` can spread it."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def reordering_kernel(function: Function) -> Function:
    """Like `kernel`, but sums may be reordered for vector instructions, the same way each run."""
    options = {"cache": True, "nogil": True, "error_model": "numpy"}
    return cast(Function, numba.njit(**options, fastmath={"reassoc", "contract", "nsz"})(function))
