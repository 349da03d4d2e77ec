"""A channel's response curve: log lift, piecewise linear in the stock, and its shrinking prior.

Coefficients are the log lifts at the knots, for timing and then for amounts.
"""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, softmax

from outlay.estimators.arrays import Floats
from outlay.estimators.execution import kernel
from outlay.estimators.response.memory import Memory, cycle_stock
from outlay.estimators.response.within import Estimate, inverse_root

KNOT_QUANTILES = (0.2, 0.45, 0.7, 0.85, 0.95, 0.99)

# A curve is the sum of three parts, each absent, small or large: on timing, on amounts, and a
# split of orders, which raises one by what it takes from the other and so earns nothing.
AMPLITUDES = (0.0, 0.12, 0.35)
PART_CHANCES = ((0.5, 0.3, 0.2), (0.65, 0.22, 0.13), (0.85, 0.09, 0.06))
PART_LOADINGS = ((1, 0), (0, 1), (1, -1))


def find_knots(stock: Floats, one_contact: float) -> Floats:
    """Quantiles of the stock where a contact is still felt."""
    felt = np.append(stock[stock > 0.05 * one_contact], one_contact)
    knots = np.quantile(felt[:: max(1, len(felt) // 20_000)], KNOT_QUANTILES)
    return np.asarray(knots[np.diff(knots, prepend=0) > 0.03 * knots])


@kernel
def basis(stock: Floats, knots: Floats, strength: Floats) -> Floats:
    """Hat functions at the knots, zero at no contact and flat past the last, times `strength`."""
    columns = np.zeros((len(stock), len(knots)))
    for row in range(len(stock)):
        upper = 0
        for knot in range(len(knots) - 1):
            upper += stock[row] > knots[knot]
        low = knots[upper - 1] if upper else 0.0
        share = min((stock[row] - low) / (knots[upper] - low), 1.0)
        columns[row, upper] = share * strength[row]
        if upper:
            columns[row, upper - 1] = (1.0 - share) * strength[row]
    return columns


def interpolate(stock: Floats, knots: Floats, log_lift: Floats) -> Floats:
    return np.asarray(np.interp(stock, np.append(0, knots), np.append(0, log_lift)))


def main_shapes(knots: Floats) -> Floats:
    """Knots by shapes: a saturating curve, and a straight one."""
    saturating = -np.expm1(-knots / knots[len(knots) // 2])
    return np.column_stack([saturating, knots / knots[-1]])[:, : len(knots)]


def smooth_covariance(knots: Floats) -> Floats:
    """Curves that saturate early or late, may turn down, and wander a little besides."""
    level = knots / knots[len(knots) // 2]
    saturating = np.array([-np.expm1(-level / scale) for scale in (0.3, 0.8, 2.0)])
    straight = knots / knots[-1]
    wander = np.minimum.outer(straight, straight)
    return np.asarray(
        0.45 * saturating.T @ saturating + 0.5 * np.outer(straight, straight) + 0.003 * wander
    )


@dataclass(frozen=True)
class Curve:
    """What the data alone say about a channel, if this is its memory."""

    memory: Memory
    knots: Floats
    estimate: Floats
    covariance: Floats

    def cycle_basis(self, period_days: float, most: int) -> Floats:
        """Contacts a year, by phases of their cycle, by knots."""
        stocks = cycle_stock(self.memory.weights(period_days), period_days, most)
        return basis(stocks.ravel(), self.knots, np.ones(stocks.size)).reshape(*stocks.shape, -1)

    def revenue_lift(self, contacts: int, period_days: float) -> tuple[float, float]:
        """The log lift at this many contacts a year and its standard error, without shrinkage.

        The main shapes stand in for the knots, whose noise would hide the level.
        """
        both = np.hstack([np.eye(len(self.knots))] * 2)
        precision = np.linalg.inv(both @ self.covariance @ both.T)
        shapes = main_shapes(self.knots)
        covariance = np.linalg.inv(shapes.T @ precision @ shapes)
        contrast = self.cycle_basis(period_days, contacts)[-1].mean(axis=0) @ shapes
        lift = contrast @ covariance @ shapes.T @ precision @ both @ self.estimate
        return float(lift), float(np.sqrt(contrast @ covariance @ contrast))


def combine(memory: Memory, knots: Floats, estimates: list[Estimate], dispersion: Floats) -> Curve:
    """Join the timing and amount estimates; `dispersion` is their scores' 2 x 2 covariance."""
    roots = np.vstack([inverse_root(estimate.information) for estimate in estimates])
    covariance = roots @ roots.T * np.kron(dispersion, np.ones((len(knots), len(knots))))
    return Curve(
        memory, knots, np.concatenate([part.coefficients for part in estimates]), covariance
    )


@dataclass(frozen=True)
class Component:
    """One normal posterior, and the log of its prior chance times its Bayes factor."""

    mean: Floats
    covariance: Floats
    log_weight: float


def update(estimate: Floats, noise: Floats, prior: Floats, log_chance: float) -> Component:
    """The posterior under a centred normal prior, weighed against no effect at all."""
    total = noise + prior
    gain = np.linalg.solve(total, prior).T
    mean = gain @ estimate
    log_factor = np.linalg.solve(noise, estimate) @ mean
    log_factor += np.linalg.slogdet(noise)[1] - np.linalg.slogdet(total)[1]
    covariance = gain @ noise
    return Component(mean, (covariance + covariance.T) / 2, log_chance + float(log_factor) / 2)


class CurvePosterior:
    """A mixture over which of a curve's parts exist, and how large they are."""

    def __init__(self, curve: Curve) -> None:
        self.curve = curve
        smooth = smooth_covariance(curve.knots)
        self.components = []
        loadings = np.array(PART_LOADINGS)
        for sizes in itertools.product(range(len(AMPLITUDES)), repeat=len(loadings)):
            parts = loadings.T * np.take(AMPLITUDES, sizes)
            chance = np.prod([PART_CHANCES[part][size] for part, size in enumerate(sizes)])
            prior = np.kron(parts @ parts.T, smooth)
            self.components.append(update(curve.estimate, curve.covariance, prior, np.log(chance)))
        log_weights = [component.log_weight for component in self.components]
        self.log_weight = float(logsumexp(log_weights)) + curve.memory.log_prior
        self.chances = softmax(log_weights)
        mean = self.chances @ np.array([component.mean for component in self.components])
        self.timing, self.amounts = np.split(mean, 2)

    def draw_revenue(self, count: int, random: np.random.Generator) -> Floats:
        """Draws of the log lift in revenue at the knots."""
        draws = draw_mixture(self.components, count, random)
        return np.asarray(draws.reshape(count, 2, len(self.curve.knots)).sum(axis=1))


def allocate(log_weights: list[float], count: int, random: np.random.Generator) -> list[int]:
    """Share out draws by systematic sampling, which adds less noise than a multinomial."""
    edges = np.floor(np.cumsum(softmax(log_weights)) * count + random.uniform(1e-6, 1 - 1e-6))
    return [int(share) for share in np.diff(edges, prepend=0)]


def draw_mixture(components: list[Component], count: int, random: np.random.Generator) -> Floats:
    """In antithetic pairs within each component, so that the mean holds little noise."""
    draws = []
    shares = allocate([component.log_weight for component in components], count, random)
    for component, share in zip(components, shares, strict=True):
        values, vectors = np.linalg.eigh(component.covariance)
        noise = random.standard_normal(((share + 1) // 2, len(values))) * np.sqrt(values.clip(0))
        draws.append(component.mean + np.vstack([noise, -noise])[:share] @ vectors.T)
    return random.permutation(np.vstack(draws))
