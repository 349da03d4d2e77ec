"""Independent priors on a parameter vector, and the centred update of a scale."""

import math
from dataclasses import dataclass

import numpy as np

from outlay.estimators.arrays import Flags, Floats

# Priors end this far from their means: beyond it, log-gamma terms cancel to rounding noise.
REACH = 18.0


@dataclass(frozen=True)
class Term:
    """One parameter: normal, or the log of a half-normal."""

    name: str
    mean: float
    sd: float
    log_half_normal: bool = False


@dataclass(frozen=True)
class Prior:
    names: list[str]
    mean: Floats
    sd: Floats
    log_half_normal: Flags

    @staticmethod
    def of(terms: list[Term]) -> "Prior":
        return Prior(
            [term.name for term in terms],
            np.array([term.mean for term in terms], dtype=float),
            np.array([term.sd for term in terms], dtype=float),
            np.array([term.log_half_normal for term in terms]),
        )

    def log_density(self, parameters: Floats) -> tuple[float, Floats]:
        """Up to a constant, with its gradient."""
        scales = self.log_half_normal
        distance = parameters - self.mean
        if not np.abs(distance).max() < REACH:
            return -math.inf, np.zeros(len(parameters))
        distance[scales] = np.exp(parameters[scales])
        gradient = -distance / self.sd**2
        value = gradient @ distance / 2 + parameters[scales].sum()
        gradient[scales] = 1 + gradient[scales] * distance[scales]
        return float(value), gradient

    def draw(self, random: np.random.Generator) -> Floats:
        parameters = random.normal(self.mean, self.sd)
        parameters[self.log_half_normal] = np.log(np.abs(parameters[self.log_half_normal]))
        return parameters


def draw_scale_ratio(
    scale: float, squares: float, count: int, prior_sd: float, random: np.random.Generator
) -> float:
    """New scale over old, holding the scaled effects still (the centred half of interweaving).

    `squares` sums `count` squared standard effects. The proposal is the likelihood under a prior
    flat in the log scale, so only the half-normal prior is left to the Metropolis ratio.
    """
    if not squares:  # effects still at their starting value say nothing
        return 1.0
    ratio = math.sqrt(squares / random.chisquare(count))
    log_acceptance = math.log(ratio) - (ratio**2 - 1) * scale**2 / (2 * prior_sd**2)
    return ratio if -random.standard_exponential() < log_acceptance else 1.0
