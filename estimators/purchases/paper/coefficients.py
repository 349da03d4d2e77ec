"""Block: each customer's own probit coefficients, with a full covariance (Eq. 8).

    coefficients_i = mean + loadings @ effects_i,    effects_i ~ N(0, I)

A row of loadings is a signed scale times a unit vector, made by normalising standard normals. With
three more normals in a row than there are rows, that is a half-normal prior on each standard
deviation and LKJ(2) on the correlations, without the funnel that a log scale has near zero.

Parameters are the means, the log gaps between cuts, the scales, and the normals. The design's
first columns have a coefficient for each customer, and any others only a mean.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from outlay.estimators import hamiltonian
from outlay.estimators.arrays import Floats, Integers
from outlay.estimators.execution import kernel
from outlay.estimators.purchases.paper import segments
from outlay.estimators.purchases.paper.priors import Term
from outlay.estimators.special import draw_gaussian

SPARE_DIMENSIONS = 3
LEAPFROG_STEPS = 16
# The mass is the prior's precision plus the information over this. Effects absorb most of a move
# in the population, so the posterior is that much wider than the information alone suggests.
STIFFNESS = 12.0


class Layout(NamedTuple):
    columns: int
    varying: int
    cuts: int

    @property
    def dimensions(self) -> int:
        return self.varying + SPARE_DIMENSIONS


class Parts(NamedTuple):
    """Views of a parameter vector, or of its gradient."""

    mean: Floats
    log_gaps: Floats
    scales: Floats
    normals: Floats


class Rows(NamedTuple):
    start: Integers
    design: Floats


def terms(names: list[str], layout: Layout) -> list[Term]:
    varying = names[: layout.varying]
    return [
        *(Term(f"segments.{name}", 0, 1) for name in names),
        *(Term(f"segments.log_gap_{gap}", 0, 0.7) for gap in range(1, layout.cuts)),
        *(
            Term(f"segments.scale.{name}", 0, 0.5 if place else 1)
            for place, name in enumerate(varying)
        ),
        *(
            Term(f"segments.normal.{name}.{dimension}", 0, 1)
            for name in varying
            for dimension in range(layout.dimensions)
        ),
    ]


@kernel
def split(vector: Floats, layout: Layout) -> Parts:
    gaps = layout.columns + max(layout.cuts - 1, 0)
    scales, dimensions = gaps + layout.varying, layout.varying + SPARE_DIMENSIONS
    normals = vector[scales : scales + layout.varying * dimensions]
    return Parts(
        vector[: layout.columns],
        vector[layout.columns : gaps],
        vector[gaps:scales],
        normals.reshape(layout.varying, dimensions),
    )


@kernel
def cut_points(parts: Parts, count: int) -> Floats:
    """Centred on zero, so that reversing the segments only changes the index's sign."""
    cuts, total = np.zeros(count), 0.0
    for cut in range(1, count):
        cuts[cut] = cuts[cut - 1] + math.exp(parts.log_gaps[cut - 1])
        total += cuts[cut]
    for cut in range(count):
        cuts[cut] -= total / count
    return cuts


@kernel
def _length(vector: Floats) -> float:
    return math.sqrt(_dot(vector, vector))


@kernel
def _dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for place in range(len(first)):
        total += first[place] * second[place]
    return total


@kernel
def loadings_of(parts: Parts) -> Floats:
    """Padded with a row of zeros for each column that does not vary."""
    loadings = np.zeros((len(parts.mean), parts.normals.shape[1]))
    for row in range(len(parts.scales)):
        factor = parts.scales[row] / _length(parts.normals[row])
        for dimension in range(loadings.shape[1]):
            loadings[row, dimension] = factor * parts.normals[row, dimension]
    return loadings


@kernel
def own_coefficients(parts: Parts, effects: Floats) -> Floats:
    own: Floats = np.dot(effects, loadings_of(parts).T)
    for customer in range(len(own)):
        for column in range(own.shape[1]):
            own[customer, column] += parts.mean[column]
    return own


@kernel
def index_of(rows: Rows, own: Floats) -> Floats:
    index = np.empty(len(rows.design))
    for customer in range(len(own)):
        for row in range(rows.start[customer], rows.start[customer + 1]):
            total = 0.0
            for column in range(own.shape[1]):
                total += rows.design[row, column] * own[customer, column]
            index[row] = total
    return index


@kernel
def likelihood(
    rows: Rows, layout: Layout, ratio: Floats, position: Floats, gradient: Floats
) -> Floats:
    """Each row's likelihood with its label summed out. Fills the gradient of their log product.

    `position` is the parameters and then every customer's effects.
    """
    parts, slopes = split(position, layout), split(gradient, layout)
    customers, count = len(rows.start) - 1, len(rows.design)
    first_effect = len(position) - customers * parts.normals.shape[1]
    effects = position[first_effect:].reshape(customers, -1)
    index = index_of(rows, own_coefficients(parts, effects))
    mixed, slope = np.empty(count), np.empty((count, layout.cuts))
    segments.mix_rows(
        index, cut_points(parts, layout.cuts), ratio, mixed, slope, np.empty_like(ratio)
    )

    gradient[:first_effect] = 0.0
    pull, by_cut = np.zeros((customers, layout.columns)), np.zeros(layout.cuts)
    for customer in range(customers):
        for row in range(rows.start[customer], rows.start[customer + 1]):
            total = 0.0
            for cut in range(layout.cuts):
                total += slope[row, cut]
                by_cut[cut] += slope[row, cut]
            for column in range(layout.columns):
                pull[customer, column] += total * rows.design[row, column]
        for column in range(layout.columns):
            slopes.mean[column] += pull[customer, column]
    for gap in range(layout.cuts - 1):
        for cut in range(layout.cuts):
            rise = (cut > gap) - (layout.cuts - 1 - gap) / layout.cuts
            slopes.log_gaps[gap] -= by_cut[cut] * rise * math.exp(parts.log_gaps[gap])
    np.dot(pull, loadings_of(parts), gradient[first_effect:].reshape(customers, -1))
    by_loading = np.dot(pull.T, effects)
    for row in range(layout.varying):
        length = _length(parts.normals[row])
        along = slopes.scales[row] = _dot(by_loading[row], parts.normals[row]) / length
        for dimension in range(effects.shape[1]):
            across = by_loading[row, dimension] - along * parts.normals[row, dimension] / length
            slopes.normals[row, dimension] = across * parts.scales[row] / length
    return mixed


@kernel
def _leapfrog(
    rows: Rows,
    layout: Layout,
    ratio: Floats,
    precision: Floats,
    strides: Floats,
    position: Floats,
    momentum: Floats,
) -> tuple[Floats, Floats]:
    """Move `position` and `momentum`; return the rows' likelihoods at the start and the end."""
    gradient = np.empty(len(position))
    before = after = likelihood(rows, layout, ratio, position, gradient)
    for step in range(LEAPFROG_STEPS + 1):
        moving = step < LEAPFROG_STEPS
        kick = 1.0 if step and moving else 0.5
        for place in range(len(position)):
            force = gradient[place] - precision[place] * position[place]
            momentum[place] += kick * strides[place] * force
            position[place] += moving * strides[place] * momentum[place]
        if moving:
            after = likelihood(rows, layout, ratio, position, gradient)
    return before, after


def move(
    rows: Rows,
    layout: Layout,
    ratio: Floats,
    parameters: Floats,
    effects: Floats,
    prior_sd: Floats,
    tuning: hamiltonian.Tuning,
    random: np.random.Generator,
) -> float:
    """One Hamiltonian step on parameters and effects together, in place; returns its chance.

    `tuning.scale` is a diagonal here.
    """
    position = np.append(parameters, effects)
    precision = np.append(prior_sd**-2, np.ones(effects.size))
    momentum = random.standard_normal(len(position))
    strides = tuning.scale * tuning.step_size * random.uniform(0.7, 1.15)
    with np.errstate(all="ignore"):
        error = -(momentum @ momentum + precision @ position**2) / 2
        before, after = _leapfrog(rows, layout, ratio, precision, strides, position, momentum)
        error += (momentum @ momentum + precision @ position**2) / 2 - np.log(after / before).sum()
    acceptance = hamiltonian.acceptance_chance(float(error))
    if random.random() < acceptance:
        parameters[:], effects.flat[:] = np.split(position, [len(parameters)])
    return acceptance


def inverse_root_mass(
    rows: Rows, layout: Layout, parameters: Floats, slope: Floats, prior_sd: Floats
) -> Floats:
    """From the rows' slopes, whose squares estimate their information."""
    parts, information = split(parameters, layout), np.zeros(len(parameters))
    weight = slope.sum(axis=1) ** 2
    of = split(information, layout)
    of.mean[:] = weight @ rows.design**2
    of.log_gaps[:] = (slope**2).sum() * np.exp(2 * parts.log_gaps) / 2
    of.scales[:] = of.mean[: layout.varying]
    # The scales wander after warm-up, so none is taken to be near zero.
    variance = parts.scales**2 + 0.05
    of.normals[:] = (of.scales * variance / layout.dimensions)[:, None]
    own = np.add.reduceat(
        weight * (rows.design[:, : layout.varying] ** 2 @ variance), rows.start[:-1]
    )
    mass = [
        prior_sd**-2 + information / STIFFNESS,
        np.repeat(1 + own / STIFFNESS / 2, layout.dimensions),
    ]
    return np.asarray(np.concatenate(mass) ** -0.5)


def cross_products(rows: Rows) -> Floats:
    """Each customer's design, times itself."""
    parts = np.split(rows.design, rows.start[1:-1])
    return np.array([part.T @ part for part in parts])


@kernel
def _draw_effects(information: Floats, pull: Floats, random: np.random.Generator) -> None:
    for customer in range(len(pull)):
        for dimension in range(pull.shape[1]):
            information[customer, dimension, dimension] += 1.0
        draw_gaussian(information[customer], pull[customer], random)


def draw_effects(
    rows: Rows,
    products: Floats,
    parts: Parts,
    cuts: Floats,
    index: Floats,
    label: Integers,
    random: np.random.Generator,
) -> Floats:
    """Given the labels, through Albert and Chib's (1993) latent normals around `index`."""
    edges = np.concatenate([[-np.inf], cuts, [np.inf]])
    low, high = edges[label] - index, edges[label + 1] - index
    side = np.where(low > 0, -1.0, 1.0)  # the lower tail keeps its precision
    low, high = ndtr(side * low), ndtr(side * high)
    chance = (low + random.random(len(index)) * (high - low)).clip(1e-300, 1 - 1e-16)
    residual = index + side * ndtri(chance) - rows.design @ parts.mean
    loadings = loadings_of(parts)
    pull: Floats = np.add.reduceat(rows.design * residual[:, None], rows.start[:-1]) @ loadings
    _draw_effects(loadings.T @ products @ loadings, pull, random)
    return pull


def recentre(parts: Parts, effects: Floats, prior_sd: Floats, random: np.random.Generator) -> None:
    """Redraw the means in place, with every customer's coefficients held."""
    loadings = loadings_of(parts)
    weighted = loadings.T * prior_sd[: len(loadings)] ** -2
    shift = effects.sum(axis=0) - weighted @ parts.mean
    draw_gaussian(weighted @ loadings + len(effects) * np.eye(len(shift)), shift, random)
    parts.mean[:] += loadings @ shift
    effects -= shift
