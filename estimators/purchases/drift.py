"""Block: a customer's pace wanders, as a standard AR(1) over epochs.

Only epochs in which a spell starts have a state, called a cell here. A customer's cells move
together by Hamiltonian Monte Carlo, with the frailty integrated out and the Fisher information
as the mass matrix: one cell at a time, the slow swings would take a hundred sweeps to mix.
"""

import math
from typing import NamedTuple

import numpy as np

from outlay.estimators.arrays import Floats, Integers, owners, starts_from
from outlay.estimators.execution import kernel
from outlay.estimators.purchases import regression
from outlay.estimators.purchases.history import EPOCH_DAYS

PERSISTENCE = 0.9
LEAPFROG_STEPS = 2


class Cells(NamedTuple):
    start: Integers
    of_row: Integers
    carry: Floats  # correlation with the cell before; 0 for a customer's first
    precision: Floats  # of the innovation


def find_cells(start: Integers, day: Floats) -> Cells:
    """`day` is when each row's spell began."""
    epoch = np.floor(day / EPOCH_DAYS)
    gap = np.diff(epoch, prepend=0.0)
    gap[start[:-1]] = np.inf
    opens = gap > 0
    carry = PERSISTENCE ** gap[opens]
    cell_start = starts_from(np.bincount(owners(start)[opens]))
    return Cells(cell_start, np.cumsum(opens) - 1, carry, 1 / (1 - carry**2))


def sum_of_squares(cells: Cells, drift: Floats) -> float:
    """Of the standardised innovations."""
    return float((drift - cells.carry * np.roll(drift, 1)) ** 2 @ cells.precision)


@kernel
def _sum_by_cell(
    cells: Cells, present: Floats, scaled: regression.Standardised, shapes: Floats, rates: Floats
) -> None:
    for row in range(len(present)):
        cell, label = cells.of_row[row], scaled.segment[row, 0]
        shapes[cell, label] += present[row]
        rates[cell, label] += present[row] * scaled.value[row, 0]


@kernel
def _factorise(cells: Cells, information: Floats, lower: Floats, pivot: Floats) -> None:
    """L D L' of the prior precision plus `information`: fills L's subdiagonal and 1 / D."""
    count = len(information)
    for cell in range(count):
        diagonal = information[cell] + cells.precision[cell]
        if cell + 1 < count:
            diagonal += cells.carry[cell + 1] ** 2 * cells.precision[cell + 1]
        off_diagonal = -cells.carry[cell] * cells.precision[cell]
        lower[cell] = off_diagonal * pivot[cell - 1] if cell else 0.0
        pivot[cell] = 1.0 / (diagonal - lower[cell] * off_diagonal)


@kernel
def _solve(lower: Floats, pivot: Floats, vector: Floats, noise: Floats) -> Floats:
    """P^-1 `vector`, plus a draw from N(0, P^-1) if `noise` is standard normal and not empty."""
    result = np.empty(len(vector))
    running = 0.0
    for cell in range(len(vector)):
        running = vector[cell] - lower[cell] * running
        result[cell] = running * pivot[cell]
    for cell in range(len(noise)):
        result[cell] += noise[cell] * math.sqrt(pivot[cell])
    for cell in range(len(vector) - 2, -1, -1):
        result[cell] -= lower[cell + 1] * result[cell + 1]
    return result


@kernel
def log_density(
    cells: Cells,
    drift: Floats,
    growth: Floats,
    slope: Floats,
    pull: Floats,
    rates: Floats,
    frailty_shape: Floats,
    concentration: float,
) -> tuple[Floats, Floats]:
    """Each customer's log density and its gradient. `growth` is how far `rates` have moved."""
    value, gradient = np.empty(len(frailty_shape)), np.empty(len(drift))
    for customer in range(len(value)):
        first, last = cells.start[customer], cells.start[customer + 1]
        frailty_rate, total, previous = concentration, 0.0, 0.0
        for cell in range(first, last):
            push = 0.0
            for label in range(len(slope)):
                rate = rates[cell, label] * growth[cell, label]
                frailty_rate += rate
                push += rate * slope[label]
            gradient[cell] = push
        frailty = frailty_shape[customer] / frailty_rate
        for cell in range(first, last):
            innovation = drift[cell] - cells.carry[cell] * previous
            spring = innovation * cells.precision[cell]
            total += pull[cell] * drift[cell] - 0.5 * spring * innovation
            gradient[cell] = pull[cell] - frailty * gradient[cell] - spring
            if cell > first:
                gradient[cell - 1] += cells.carry[cell] * spring
            previous = drift[cell]
        value[customer] = total - frailty_shape[customer] * math.log(frailty_rate)
    return value, gradient


def draw(
    cells: Cells,
    drift: Floats,
    rows: regression.Rows,
    parameters: Floats,
    label: Integers,
    random: np.random.Generator,
) -> Floats:
    """New drift for every cell. The frailties must be redrawn before they are used again."""
    table = np.exp(regression.by_segment(parameters, rows.design.shape[1])[:, :2])
    slope = table[:, regression.POWER] * np.exp(parameters[regression.DRIFT_SCALE])
    concentration = np.exp(parameters[regression.CONCENTRATION])
    counts, rates = np.zeros((2, len(drift), len(table)))
    _sum_by_cell(
        cells, rows.present, regression.standardise(rows, parameters, label), counts, rates
    )
    shape = table[:, regression.SHAPE]
    rates = rates @ np.diag(shape)
    pull = counts @ (shape * slope)
    lengths = np.diff(cells.start)

    def total(values: Floats) -> Floats:
        return np.add.reduceat(values, cells.start[:-1])

    frailty_shape = concentration + total(counts @ shape)
    lower, pivot, no_noise = np.empty(len(drift)), np.empty(len(drift)), np.empty(0)
    _factorise(cells, counts @ (shape * slope**2), lower, pivot)
    # Integrating the frailty out frees the customer's level: a rank-one term (Sherman-Morrison).
    level = _solve(lower, pivot, pull, no_noise)
    level_variance = 1 / np.maximum(frailty_shape - total(pull * level), 1e-9)

    def evaluate(position: Floats) -> tuple[Floats, Floats, Floats]:
        growth = np.exp((position - drift)[:, None] @ slope[None, :])
        value, gradient = log_density(
            cells, position, growth, slope, pull, rates, frailty_shape, concentration
        )
        along_level = np.repeat(total(gradient * level) * level_variance, lengths)
        return value, gradient, _solve(lower, pivot, gradient, no_noise) + level * along_level

    velocity = _solve(lower, pivot, np.zeros(len(drift)), random.standard_normal(len(drift)))
    velocity += level * np.repeat(random.normal(0, np.sqrt(level_variance)), lengths)
    size = np.repeat(random.uniform(0.3, 1.0, len(lengths)), lengths)
    position, work = drift, np.zeros(len(drift))
    with np.errstate(all="ignore"):
        for index in range(LEAPFROG_STEPS + 1):
            value, gradient, acceleration = evaluate(position)
            if index == 0:
                before = value
            kick = size if 0 < index < LEAPFROG_STEPS else size / 2
            acceleration *= kick
            work += kick * gradient * (velocity + acceleration / 2)
            if index < LEAPFROG_STEPS:
                velocity += acceleration
                position = position + size * velocity
        accept = -random.standard_exponential(len(lengths)) < value - before - total(work)
    return np.where(np.repeat(accept, lengths), position, drift)
