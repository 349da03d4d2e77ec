"""Whether chains agree, and how many independent draws they are worth."""

from dataclasses import dataclass

import numpy as np

from outlay.estimators.arrays import Floats


@dataclass(frozen=True)
class Convergence:
    """Rank-normalised split R-hat and bulk ESS (Vehtari et al. 2021)."""

    r_hat: float
    ess: float


def convergence(draws: Floats) -> Convergence:
    """`draws` is chains by draws."""
    from arviz_stats.base import array_stats  # slow to import, and a stored fit needs none

    if np.ptp(draws) == 0:
        return Convergence(1.0, float(draws.size))
    return Convergence(float(array_stats.rhat(draws)), float(array_stats.ess(draws)))
