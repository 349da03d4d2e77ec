"""Whole numbers of contacts from fractional ones."""

import math

import numpy as np

from outlay.optimizers.arrays import Counts, Values


def largest_remainder(shares: Values, priority: Values) -> Counts:
    """Round so that the total is the shares' own, rounded down. Ties go to higher priority."""
    counts: Counts = np.floor(shares + 1e-9).astype(np.int64)
    spare = max(math.floor(shares.sum() + 1e-6) - int(counts.sum()), 0)
    counts[np.lexsort((-priority, np.round(counts - shares, 9)))[:spare]] += 1
    return counts
