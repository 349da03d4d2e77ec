"""Array types."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

Values: TypeAlias = np.typing.NDArray[np.floating[Any]]
Counts: TypeAlias = np.typing.NDArray[np.integer[Any]]
# (customers, policies ending in customers by channels) -> a value for each policy
Objective = Callable[[Counts, Counts], Values]
