"""Nodes at which each customer's factors are integrated out (Eqs. A5-A6).

The default is a lattice about the customer's mode, scaled by its curvature, and stretched in the
tails. It is shifted differently for different customers, so that their errors cancel.
"""

from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri
from scipy.stats import qmc

from outlay.estimators.arrays import Floats
from outlay.estimators.special import LOG_ROOT_TWO_PI

MOST_FACTORS = 3  # as many as the paper tried
# By the number of factors. A fit sums errors that cancel; an imputation stands on its own.
FITTING_STEPS = (1.0, 0.7, 1.0, 1.45)
IMPUTING_STEPS = (1.0, 0.25, 0.52, 0.95)
RADIUS, STRETCH, SHIFTS = 4.7, 0.33, 64
HALTON_DRAWS_A_FACTOR = 50


class Nodes(NamedTuple):
    """Customer i's factors are centre[i] + root[i] @ points[i % len(points)]."""

    points: Floats  # sets by factors by nodes
    log_volume: Floats  # sets by nodes
    centre: Floats
    root: Floats  # triangular


@cache
def _lattice(factors: int, step: float, shifts: int) -> tuple[Floats, Floats]:
    if not factors:
        return np.empty((1, 0, 1)), np.zeros((1, 1))
    reach = int(RADIUS / step) + 2
    whole = np.array(list(product(range(-reach, reach + 1), repeat=factors)))
    count = int((np.linalg.norm(whole, axis=1) * step <= RADIUS).sum())
    sets = step * (whole + qmc.Halton(factors, scramble=False).random(shifts)[:, None])
    nearest = np.argsort(np.linalg.norm(sets, axis=2), axis=1, kind="stable")[:, :count, None]
    even = np.ascontiguousarray(np.take_along_axis(sets, nearest, axis=1).swapaxes(1, 2))
    return np.sinh(STRETCH * even) / STRETCH, np.log(step * np.cosh(STRETCH * even)).sum(axis=1)


def lattice(centre: Floats, covariance: Floats, imputing: bool) -> Nodes:
    factors = centre.shape[1]
    step, shifts = (IMPUTING_STEPS[factors], 1) if imputing else (FITTING_STEPS[factors], SHIFTS)
    return Nodes(*_lattice(factors, step, shifts), centre, np.linalg.cholesky(covariance))


def imputing_volumes(factors: int) -> Floats:
    return np.exp(_lattice(factors, IMPUTING_STEPS[factors], 1)[1])


def halton(customers: int, factors: int) -> Nodes:
    """The paper's: each customer has their own run of draws from the prior."""
    draws = HALTON_DRAWS_A_FACTOR * factors
    uniform = qmc.Halton(factors, scramble=False).fast_forward(10).random(customers * draws)
    points = np.ascontiguousarray(ndtri(uniform).reshape(customers, draws, factors).swapaxes(1, 2))
    log_volume = (points**2 / 2 + LOG_ROOT_TWO_PI).sum(axis=1) - np.log(draws)
    return Nodes(
        points,
        log_volume,
        np.zeros((customers, factors)),
        np.tile(np.eye(factors), (customers, 1, 1)),
    )
