"""Array types."""

from typing import Any, TypeAlias

import numpy as np

Values: TypeAlias = np.typing.NDArray[np.floating[Any]]
Counts: TypeAlias = np.typing.NDArray[np.integer[Any]]
