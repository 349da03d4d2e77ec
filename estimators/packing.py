"""Customers' draws at one byte each, so that those of a million customers fit in memory.

Each customer's least draw and their mean are kept. The others move by about 0.4% of that customer's
range at most, and by less near the low end, where most lie. That is far under their own spread.
"""

from typing import NamedTuple

import numpy as np

from outlay.estimators.arrays import Floats, Integers, chunks
from outlay.estimators.execution import kernel

LARGEST_CODE = 255
CUSTOMERS_AT_ONCE = 1024


class Packed(NamedTuple):
    """draw = low + step * code ** 2"""

    codes: Integers  # customers by anything by draws
    low: Floats
    step: Floats

    def take(self, customers: Integers) -> "Packed":
        return Packed(self.codes[customers], self.low[customers], self.step[customers])

    def unpack(self) -> Floats:
        draws = np.square(self.codes, dtype=np.float32)
        draws *= self.step[..., None]
        draws += self.low[..., None]
        return np.asarray(draws)

    def total(self) -> Floats:
        """Over customers."""
        parts = chunks(len(self.low), CUSTOMERS_AT_ONCE)
        return np.asarray(sum(self.take(own).unpack().sum(axis=0, dtype=float) for own in parts))


def pack(draws: Floats) -> Packed:
    rows = np.ascontiguousarray(draws, dtype=float).reshape(-1, draws.shape[-1])
    codes, (low, step) = np.empty(rows.shape, np.uint8), np.empty((2, len(rows)), np.float32)
    _encode(rows, codes, low, step)
    shape = draws.shape[:-1]
    return Packed(codes.reshape(draws.shape), low.reshape(shape), step.reshape(shape))


@kernel
def _encode(rows: Floats, codes: Integers, low: Floats, step: Floats) -> None:
    for place, draws in enumerate(rows):
        least = draws.min()
        per_unit, excess, squares = 1 / max(draws.max() - least, 1e-300), 0.0, 0.0
        for draw in range(len(draws)):
            code = np.rint(LARGEST_CODE * np.sqrt((draws[draw] - least) * per_unit))
            codes[place, draw] = code
            excess += draws[draw] - least
            squares += code * code
        low[place], step[place] = least, excess / max(squares, 1.0)
