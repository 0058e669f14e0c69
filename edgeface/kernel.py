"""The compiler settings that all numba kernels share."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first call and cache on disk. Sums may be reordered so that they vectorise.

    numba checks only a kernel's own file for changes, so kernels that call each other share a file.
    """
    options = {"reassoc", "contract", "nsz", "arcp"}
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=options)(function))
