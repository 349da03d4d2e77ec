"""Hamiltonian Monte Carlo for one block of parameters, scaled by its own curvature."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from outlay.estimators.arrays import Floats

LogDensity = Callable[[Floats], tuple[float, Floats]]

# Three steps of this size turn past a quarter circle, which over-relaxes the Gibbs sweep.
LEAPFROG_STEPS = 3
LARGEST_STEP = 0.8
TARGET_ACCEPTANCE = 0.8


@dataclass(frozen=True)
class Tuning:
    """`scale @ scale.T` is the inverse mass matrix."""

    scale: Floats
    step_size: float


def curvature_scale(log_density: LogDensity, position: Floats) -> Floats:
    """The inverse root of the Hessian, made positive where the density is not concave."""
    nudge = 1e-5
    gradient = log_density(position)[1]
    hessian = np.array(
        [log_density(position + nudge * axis)[1] - gradient for axis in np.eye(len(position))]
    )
    values, vectors = np.linalg.eigh((hessian + hessian.T) / (2 * nudge))
    return np.asarray(vectors / np.sqrt(np.maximum(np.abs(values), 1.0)))


def step(
    log_density: LogDensity, position: Floats, tuning: Tuning, random: np.random.Generator
) -> tuple[Floats, float]:
    """The next position, and the chance with which the proposal was accepted."""
    size = tuning.step_size * random.uniform(0.7, 1.15)
    momentum = random.standard_normal(len(position))
    value, gradient = log_density(position)
    energy = momentum @ momentum / 2 - value
    proposal = position
    with np.errstate(all="ignore"):
        for _ in range(LEAPFROG_STEPS):
            momentum = momentum + size / 2 * (gradient @ tuning.scale)
            proposal = proposal + size * (tuning.scale @ momentum)
            value, gradient = log_density(proposal)
            momentum = momentum + size / 2 * (gradient @ tuning.scale)
        error = float(momentum @ momentum / 2 - value - energy)
    acceptance = acceptance_chance(error)
    return (proposal if random.random() < acceptance else position), acceptance


def acceptance_chance(energy_error: float) -> float:
    return math.exp(min(0.0, -energy_error)) if math.isfinite(energy_error) else 0.0


def adapt(tuning: Tuning, acceptance: float, rate: float) -> Tuning:
    """Move the step size toward the target acceptance. For warm-up only."""
    size = tuning.step_size * math.exp(rate * (acceptance - TARGET_ACCEPTANCE))
    return replace(tuning, step_size=min(size, LARGEST_STEP))
