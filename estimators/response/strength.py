"""How strongly each customer responds, as a multiple of the channel's curve.

strength = 1 + traits @ slopes + the customer's own part, kept between 0 and STRONGEST
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import ndtri, softmax

from outlay.estimators.arrays import Floats, Integers
from outlay.estimators.execution import kernel
from outlay.estimators.response.curve import Component, draw_mixture, update

STRONGEST = 3.0
SLOPE_SCALES = ((0.02, 0.72), (0.1, 0.22), (0.3, 0.06))  # prior sd, and its chance
SPREADS = np.linspace(0, 0.9, 19)
SPREAD_PRIOR_SD = 0.3
MOST_SLOPE_PASSES = 3


@dataclass(frozen=True)
class StrengthDraws:
    """All that it takes to make customers by draws, which would be too many to keep."""

    # By customer.
    traits: Floats
    score: Floats
    precision: Floats
    turn: Integers  # where in `noise` their draws begin
    # By draw.
    slopes: Floats  # traits first
    spread: Floats
    noise: Floats  # evenly spaced normal scores in a random order, twice over

    def take(self, customers: Integers) -> "StrengthDraws":
        return replace(
            self,
            traits=self.traits[customers],
            score=self.score[customers],
            precision=self.precision[customers],
            turn=self.turn[customers],
        )

    def values(self) -> Floats:
        own = (self.traits, self.score, self.precision, self.turn)
        return _strengths(*own, self.slopes, self.spread, self.noise)


@kernel
def _strengths(
    traits: Floats,
    score: Floats,
    precision: Floats,
    turn: Integers,
    slopes: Floats,
    spread: Floats,
    noise: Floats,
) -> Floats:
    values, one = np.empty((len(score), len(spread)), np.float32), np.float32(1)
    for customer in range(len(score)):
        own, shifted = values[customer], noise[turn[customer] :]
        for draw in range(len(own)):
            sd = spread[draw] / np.sqrt(one + precision[customer] * spread[draw] * spread[draw])
            own[draw] = one + sd * (score[customer] * sd + shifted[draw])
        for trait in range(len(slopes)):
            for draw in range(len(own)):
                own[draw] += traits[customer, trait] * slopes[trait, draw]
        for draw in range(len(own)):
            own[draw] = min(max(own[draw], np.float32(0)), np.float32(STRONGEST))
    return values


@dataclass(frozen=True)
class Strength:
    traits: Floats  # centred where the evidence is
    slopes: Component
    # Each customer's evidence on their own part: a normal likelihood's score and precision.
    score: Floats
    precision: Floats
    spread_chances: Floats

    def by_traits(self) -> Floats:
        return np.asarray((1 + self.traits @ self.slopes.mean).clip(0, STRONGEST))

    def mean(self) -> Floats:
        own = self.score * sum(
            chance * spread**2 / (1 + self.precision * spread**2)
            for spread, chance in zip(SPREADS, self.spread_chances, strict=True)
        )
        return np.asarray((self.by_traits() + own).clip(0, STRONGEST))

    def draw(self, count: int, random: np.random.Generator) -> StrengthDraws:
        """In any one draw, customers' noises are independent, as their turns are."""
        slopes = draw_mixture([self.slopes], count, random)
        spread = random.choice(SPREADS, count, p=self.spread_chances)
        noise = np.tile(normal_scores(count, random), 2)

        def single(*arrays: Floats) -> list[Floats]:
            return [np.ascontiguousarray(values, np.float32) for values in arrays]

        traits, score, precision = single(self.traits, self.score, self.precision)
        turn = random.integers(count, size=len(score), dtype=np.int32)
        return StrengthDraws(traits, score, precision, turn, *single(slopes.T, spread, noise))


def normal_scores(count: int, random: np.random.Generator) -> Floats:
    return np.asarray(ndtri((random.permutation(count) + 0.5) / count))


def uniform_strength(customers: int) -> Strength:
    nothing = Component(np.zeros(1), np.zeros((1, 1)), 0.0)
    zeros = np.zeros(customers)
    return Strength(zeros[:, None], nothing, zeros, zeros, 1.0 * (SPREADS == 0))


def shrink_slopes(estimate: Floats, noise: Floats) -> Component:
    """Each trait gets the prior variance that its own evidence supports (a few passes of EM)."""
    scales, chances = np.array(SLOPE_SCALES).T
    variance = np.full(len(estimate), chances @ scales**2)
    for _ in range(MOST_SLOPE_PASSES):
        for trait in range(len(estimate)):
            log_weights = []
            for scale, chance in SLOPE_SCALES:
                variance[trait] = scale**2
                log_weights.append(
                    update(estimate, noise, np.diag(variance), np.log(chance)).log_weight
                )
            variance[trait] = softmax(log_weights) @ scales**2
    return update(estimate, noise, np.diag(variance), 0.0)


def weigh_own_parts(score: Floats, information: Floats) -> tuple[Floats, Floats, Floats]:
    """Each customer's score and precision, and the posterior of the spread between customers.

    Inputs are customers by halves of their history. Only what both halves agree on is taken as
    strength: excess variance within a half may just as well be a wandering pace.
    """
    seen = (information > 1e-9).all(axis=1)
    own_score, own_precision = np.zeros((2, len(score)))
    if not seen.any():
        return own_score, own_precision, softmax(-((SPREADS / SPREAD_PRIOR_SD) ** 2) / 2)
    slope, weight = score[seen] / information[seen], information[seen]

    def precisions(log_noise: Floats) -> Floats:
        return np.asarray(1 / (np.exp(log_noise[0]) / weight + np.exp(log_noise[1])))

    def log_posterior(log_noise: Floats) -> Floats:
        precision = precisions(log_noise)
        shrink = 1 + np.outer(precision.sum(axis=1), SPREADS**2)
        shared = np.outer((precision * slope).sum(axis=1) ** 2, SPREADS**2) / shrink - np.log(
            shrink
        )
        alone = (np.log(precision) - precision * slope**2).sum()
        return np.asarray((alone + shared.sum(axis=0) - (SPREADS / SPREAD_PRIOR_SD) ** 2) / 2)

    best = minimize(
        lambda log_noise: -np.logaddexp.reduce(log_posterior(log_noise)),
        [0.0, -3.0],
        bounds=[(-1, 3), (-8, 3)],
    ).x
    precision = precisions(best)
    own_score[seen], own_precision[seen] = (precision * slope).sum(axis=1), precision.sum(axis=1)
    return own_score, own_precision, softmax(log_posterior(best))
