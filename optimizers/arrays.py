"""Array types, and how loops over them are compiled."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np

Values: TypeAlias = np.typing.NDArray[np.floating[Any]]
Counts: TypeAlias = np.typing.NDArray[np.integer[Any]]
Flags: TypeAlias = np.typing.NDArray[np.bool_]
# (customers, policies ending in customers by channels) -> a value for each policy
Objective = Callable[[Counts, Counts], Values]
Function = TypeVar("Function", bound=Callable[..., Any])

KERNELS: list[Any] = []  # for the caller to keep between runs


def exact_kernel(function: Function) -> Function:
    """Without fast maths, which would break ties differently from one loop to another."""
    KERNELS.append(compiled := numba.njit(nogil=True)(function))
    return cast(Function, compiled)
