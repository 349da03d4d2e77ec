"""What the calendar, covariates and traits do, learned at the parameters' mode.

Each round climbs to the mode, takes the likelihood as normal in the effects, and shrinks them.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from outlay.estimators.arrays import Floats, Integers
from outlay.estimators.execution import Execution
from outlay.estimators.purchases.extended.activity import Influences, with_honeymoon
from outlay.estimators.purchases.extended.likelihood import Likelihood
from outlay.estimators.purchases.extended.mode import MOST_HALVINGS, NUDGE, Surface, information
from outlay.estimators.purchases.extended.parameters import from_line, line_prior, starting_point
from outlay.estimators.purchases.extended.seasons import Course
from outlay.estimators.purchases.extended.shrinkage import Part, Shrunk

MOST_ROUNDS = 12
LONGEST_STEP = 1.5
SETTLED = 0.25  # a round's step, in squared standard errors for each effect
HONEYMOON_DAYS, HONEYMOON_SCALE = (20, 90, 360), 0.5
SLOPE_SCALES = (0.03, 0.1, 0.3)

Priors = list[tuple[list[Part], Integers]]


class Learned(NamedTuple):
    effects: Influences
    shrunk: list[Shrunk]  # in the order of `Influences`
    surface: Surface  # given the effects
    mode: Floats


class _Normal(NamedTuple):
    """A log likelihood's slope and information."""

    slope: Floats
    information: Floats

    def freeing(self, curvature: Floats) -> "_Normal":
        """In the later terms, with the first ones free to follow under priors so curved."""
        free, joint = len(curvature), self.information
        follows = np.linalg.solve(joint[:free, :free] + np.diag(curvature), joint[:free, free:])
        return _Normal(
            self.slope[free:] - self.slope[:free] @ follows,
            joint[free:, free:] - joint[free:, :free] @ follows,
        )

    def last(self, count: int) -> "_Normal":
        """With the other terms held still."""
        return _Normal(self.slope[-count:], self.information[-count:, -count:])


def learn_effects(likelihood: Likelihood, courses: list[Course], execution: Execution) -> Learned:
    activity = likelihood.activity
    widths = [activity.covariates.shape[1], *[activity.traits.shape[1]] * 3]
    priors: Priors = [(list(course.parts.values()), course.seen) for course in courses]
    priors += [([Part(np.eye(width), SLOPE_SCALES)], np.arange(width)) for width in widths]
    ends = np.cumsum([len(seen) for _, seen in priors])

    def effects_of(values: Floats) -> Influences:
        blocks = np.split(values, ends[:-1])
        monthly = [course.by_month(own) for course, own in zip(courses, blocks, strict=False)]
        return Influences(*monthly, *blocks[len(courses) :])

    def surface_of(values: Floats) -> Surface:
        return Surface(likelihood, likelihood.rows(effects_of(values)), execution)

    values = np.zeros(count := ends[-1])
    surface = surface_of(values)
    mode = surface.climb(starting_point())
    for _ in range(MOST_ROUNDS):
        base = surface.at(mode)
        nudged = [effects_of(values + nudge) for nudge in NUDGE * np.eye(count)]
        slope, joint = _expand(surface, mode, base, nudged)
        for _ in range(MOST_HALVINGS):
            shrunk, step, distance = _step(priors, _Normal(slope, joint), mode, values)
            surface, alone = surface_of(values + step), _Normal(slope, joint).last(count)
            bend = alone.slope @ step + (base - surface.at(mode)).sum()
            if (
                2 * bend < 3 * step @ alone.information @ step + 1
                and abs(step).max() < LONGEST_STEP
            ):
                break
            joint = 2 * joint  # the scores understated the curvature
        values, mode = values + step, surface.climb(mode)
        if distance < SETTLED * count:
            break
    # The first climb knew nothing of the effects, and may have settled on a lesser peak.
    mode = max(mode, surface.climb(starting_point()), key=surface.height)
    return Learned(effects_of(values), shrunk, surface, mode)


def _expand(surface: Surface, mode: Floats, base: Floats, nudged: list[Influences]) -> _Normal:
    """In the parameters, a honeymoon's terms, and the effects."""
    likelihood, parameters = surface.likelihood, from_line(mode)
    builders = [
        partial(with_honeymoon, surface.rows, days, *nudge)
        for days in HONEYMOON_DAYS
        for nudge in NUDGE * np.eye(2)
    ]
    builders += [partial(likelihood.rows, effects) for effects in nudged]
    moved = surface.execution.map(lambda build: likelihood.by_group(parameters, build()), builders)
    scores = np.vstack([surface.scores(mode, base), (moved - base) / NUDGE])
    slope = scores.sum(axis=1)
    slope[: len(mode)] += line_prior(mode)[1]
    # Scores miss the curvature of a month in which purchases were due and none came.
    overdue = np.append(np.zeros(len(slope) - len(nudged)), -slope[-len(nudged) :]).clip(0)
    return _Normal(slope, information(scores) + np.diag(overdue))


def _step(
    priors: Priors, normal: _Normal, mode: Floats, values: Floats
) -> tuple[list[Shrunk], Floats, float]:
    """Each kind of effect in turn; the whole step; and its length in squared standard errors.

    One cohort's ageing looks like the calendar's doing, and a going concern's flat sales like a
    honeymoon offset by growth. So each kind is read with and without one, and the lesser is kept.
    """
    normal = normal.freeing(line_prior(mode)[2])
    plain = normal.last(len(values))
    readings = plain, normal.freeing(np.full(2 * len(HONEYMOON_DAYS), HONEYMOON_SCALE**-2))
    shrunk, step, first = [], np.zeros(len(values)), 0
    for parts, seen in priors:
        own = slice(first, first := first + len(seen))
        found = [
            Shrunk(
                parts,
                seen,
                joint[own, own],
                slope[own] - joint[own] @ step + joint[own, own] @ values[own],
            )
            for slope, joint in readings
        ]
        means = [reading.by_part().sum(axis=0)[seen] for reading in found]
        lesser = int(np.argmin([mean @ plain.information[own, own] @ mean for mean in means]))
        shrunk.append(found[lesser])
        step[own] = means[lesser] - values[own]
    return shrunk, step, float(step @ plain.information @ step)
