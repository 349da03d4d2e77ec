"""The posterior's mode and curvature, from finite differences of the likelihood.

The outer products of the slopes by group, called scores, are a cheap stand-in for the curvature.
"""

from dataclasses import dataclass

import numpy as np

from outlay.estimators.arrays import Floats
from outlay.estimators.execution import Execution
from outlay.estimators.metropolis import Reference
from outlay.estimators.purchases.extended.activity import Rows
from outlay.estimators.purchases.extended.likelihood import Likelihood
from outlay.estimators.purchases.extended.parameters import (
    PRECISION,
    from_line,
    line_prior,
    stretch,
)

NUDGE = 1e-6
MOST_STEPS, SCORING_STEPS, MOST_HALVINGS = 80, 6, 20
CLOSE_ENOUGH = 0.1  # in squared standard errors


@dataclass(frozen=True)
class Surface:
    """The likelihood of fixed rows. Points are parameters on the whole real line."""

    likelihood: Likelihood
    rows: Rows
    execution: Execution

    def at(self, point: Floats) -> Floats:
        return self.likelihood.by_group(from_line(point), self.rows)

    def height(self, point: Floats) -> float:
        return line_prior(point)[0] + float(self.at(point).sum())

    def scores(self, point: Floats, base: Floats) -> Floats:
        """Parameters by groups. `base` is the likelihood at the point."""
        nudged = self.execution.map(self.at, point + NUDGE * np.eye(len(point)))
        return np.asarray((nudged - base) / NUDGE)

    def climb(self, point: Floats) -> Floats:
        """By Fisher scoring, and then by BFGS."""
        base, step, slope = self.at(point), 0 * point, 0 * point
        for count in range(MOST_STEPS):
            prior, prior_slope, prior_curvature = line_prior(point)
            scores, before = self.scores(point, base), slope
            slope = scores.sum(axis=1) + prior_slope
            if count < SCORING_STEPS:
                curvature = information(scores) + np.diag(prior_curvature)
            elif (change := before - slope) @ step > 0:
                bend = curvature @ step
                curvature += np.outer(change, change) / (change @ step)
                curvature -= np.outer(bend, bend) / (bend @ step)
            step = np.linalg.solve(curvature, slope)
            if step @ slope < CLOSE_ENOUGH:
                break
            # Far from the mode, a long step along a weak direction can strand a share at its end.
            damping = 1.0
            while np.abs(step).max() > 1:
                step = np.linalg.solve(curvature + damping * np.eye(len(step)), slope)
                damping *= 3
            for _ in range(MOST_HALVINGS):
                moved = self.at(point + step)
                if line_prior(point + step)[0] + moved.sum() > prior + base.sum():
                    break
                step /= 2
            else:
                break
            point, base = point + step, moved
        return point

    def reference(self, point: Floats) -> Reference:
        """Laplace's approximation about the mode, in the parameters, no wider than the prior."""
        base, size, parameters = self.at(point), len(point), from_line(point)
        scale, curvature = stretch(parameters), line_prior(point)[2]
        rough = information(self.scores(point, base)) + np.diag(curvature)
        axes = 0.05 * np.linalg.cholesky(np.linalg.inv(rough)).T * scale
        one, other = np.tril_indices(size)
        rises = np.array(
            self.execution.map(
                lambda moved: (self.likelihood.by_group(moved, self.rows) - base).sum(),
                parameters + np.vstack([axes, axes[one] + axes[other]]),
            )
        )
        bend = np.zeros((size, size))
        bend[one, other] = bend[other, one] = rises[one] + rises[other] - rises[size:]
        values, vectors = np.linalg.eigh(bend)
        along = np.linalg.solve(axes, vectors)
        prior = np.maximum(PRECISION, curvature / scale**2 / 2)
        return Reference(
            parameters, np.linalg.inv(along * values.clip(0) @ along.T + np.diag(prior))
        )


def information(scores: Floats) -> Floats:
    centred = scores - scores.mean(axis=1, keepdims=True)
    return np.asarray(centred @ centred.T)
