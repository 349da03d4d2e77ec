"""90% intervals from draws."""

import numpy as np

from outlay.estimators.arrays import Floats


def bounds(draws: Floats, mean: Floats) -> tuple[Floats, Floats]:
    """Along the last axis. Widened to hold the mean, which rare outcomes can pull outside."""
    low, high = np.quantile(draws, [0.05, 0.95], axis=-1)
    return np.minimum(low, mean), np.maximum(high, mean)


def interval(draws: Floats, mean: float | None = None) -> dict[str, float]:
    centre = float(draws.mean()) if mean is None else mean
    low, high = bounds(draws, np.array(centre))
    return {"mean": centre, "low": float(low), "high": float(high)}
