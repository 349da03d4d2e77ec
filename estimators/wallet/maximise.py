"""The posterior mode under normal priors, and the curvature there."""

from typing import NamedTuple, Protocol

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import minimize

from outlay.estimators.arrays import Floats

# Quasi-Newton steps in each round. A round's first step is BHHH's.
ROUNDS = (2, 4, 40, 80, 200, 200)
TOLERANCE = 0.1  # of any slope, in standard errors
SETTLED_RISE = 3.0
# Up to this many customers times parameters, curvature is found by differences. Above it, the
# outer product of the scores is as good, and much quicker.
MOST_DIFFERENCES = 1_000_000


class Likelihood(Protocol):
    customers: int

    def evaluate(self, parameters: Floats) -> tuple[float, Floats]:
        """The log likelihood and its gradient."""

    def prepare(self, parameters: Floats) -> Floats:
        """Adapt to this neighbourhood, and return the outer product of customers' scores."""


class NormalPrior(NamedTuple):
    mean: Floats
    sd: Floats


class Mode(NamedTuple):
    parameters: Floats
    log_likelihood: float
    converged: bool


def maximise(
    likelihood: Likelihood,
    prior: NormalPrior,
    start: Floats,
    rounds: tuple[int, ...] = ROUNDS,
    tolerance: float = TOLERANCE,
) -> Mode:
    position, converged = start, False
    for steps in rounds:
        position, rise, converged = _climb(likelihood, prior, position, steps, tolerance)
        if converged := converged and (rise < SETTLED_RISE or steps >= ROUNDS[2]):
            break
    return Mode(position, likelihood.evaluate(position)[0], converged)


def _climb(
    likelihood: Likelihood, prior: NormalPrior, origin: Floats, steps: int, tolerance: float
) -> tuple[Floats, float, bool]:
    information = likelihood.prepare(origin)
    # With few customers the outer product is singular, and its diagonal stands in for the rest.
    padding = np.diag(information) * min(len(origin) / likelihood.customers, 1) + prior.sd**-2
    root = cholesky(information + np.diag(padding), check_finite=False)

    def log_posterior(parameters: Floats) -> tuple[float, Floats]:
        with np.errstate(all="ignore"):
            value, gradient = likelihood.evaluate(parameters)
        distance = (parameters - prior.mean) / prior.sd
        slope = solve_triangular(
            root, gradient - distance / prior.sd, trans="T", check_finite=False
        )
        return float(value - distance @ distance / 2), slope

    first_value, first_slope = log_posterior(origin)
    # L-BFGS takes a first step of length 1, so that is made the whole Newton step.
    reach = max(float(np.linalg.norm(first_slope)), 1e-9)

    def moved(step: Floats) -> Floats:
        return np.asarray(origin + solve_triangular(root, reach * step, check_finite=False))

    def loss(step: Floats) -> tuple[float, Floats]:
        value, slope = log_posterior(moved(step)) if step.any() else (first_value, first_slope)
        if not np.isfinite(value + slope.sum()):
            return reach**2 * 100, np.zeros(len(step))
        return first_value - value, -reach * slope

    options = {"maxiter": steps, "gtol": tolerance * reach, "ftol": 0, "maxcor": 40}
    found = minimize(loss, np.zeros(len(origin)), jac=True, method="L-BFGS-B", options=options)
    return moved(found.x), -found.fun, bool(np.abs(found.jac).max() <= tolerance * reach)


def covariance_root(
    likelihood: Likelihood, prior: NormalPrior, mode: Floats, pinned: Floats
) -> Floats:
    """R such that R R' is the posterior's covariance, with no spread along the `pinned` rows."""
    information = likelihood.prepare(mode)
    if likelihood.customers * len(mode) <= MOST_DIFFERENCES:
        nudges, gradient = 1e-5 * np.eye(len(mode)), likelihood.evaluate(mode)[1]
        hessian = np.array([gradient - likelihood.evaluate(mode + nudge)[1] for nudge in nudges])
        information = (hessian + hessian.T) / 2e-5
    scale = (np.abs(np.diag(information)) + prior.sd**-2) ** -0.5
    held = np.linalg.qr((pinned * scale).T)[0]
    values, vectors = np.linalg.eigh(information * np.outer(scale, scale))
    # The data can only narrow the prior.
    precision = (vectors * values.clip(0)) @ vectors.T + np.diag((scale / prior.sd) ** 2)
    root = cholesky(precision + 1e6 * held @ held.T)
    return np.asarray(scale[:, None] * solve_triangular(root, np.eye(len(mode))))
