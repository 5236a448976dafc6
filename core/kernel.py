"""The decorator for hot loops. The window's process never imports a module that uses it."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

Function = TypeVar("Function", bound=Callable[..., object])


def kernel(function: Function) -> Function:
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


signed = cast(Callable[[Any], int], np.int64)
"""Kernels index with unsigned numbers, which spares numba a test for negative ones; this converts back."""
