"""90% intervals from draws."""

import numpy as np

from outlay.estimators.arrays import Floats


def quantiles(draws: Floats) -> Floats:
    """The 5% and 95% points along the last axis. Sorting is far quicker than np.quantile."""
    ordered, count = np.sort(draws), draws.shape[-1]
    ends = []
    for place in (0.05 * (count - 1), 0.95 * (count - 1)):
        below, above = ordered[..., int(place)], ordered[..., min(int(place) + 1, count - 1)]
        ends.append(below + place % 1 * (above - below))
    return np.array(ends)


def bounds(draws: Floats, mean: Floats) -> tuple[Floats, Floats]:
    """Along the last axis. Widened to hold the mean, which rare outcomes can pull outside."""
    low, high = quantiles(draws)
    return np.minimum(low, mean), np.maximum(high, mean)


def interval(draws: Floats, mean: float | None = None) -> dict[str, float]:
    centre = float(draws.mean()) if mean is None else mean
    low, high = bounds(draws, np.array(centre))
    return {"mean": centre, "low": float(low), "high": float(high)}
