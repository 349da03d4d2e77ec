"""Contact policies move only the probit's index, so values at a few knots of it serve them all.

Knots are evenly spaced in the mean segment that the index implies, in which value is smooth.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from outlay.estimators.arrays import Floats, Integers
from outlay.estimators.execution import kernel
from outlay.estimators.purchases.paper.posterior import PaperPosterior

KNOTS = 7  # odd, as each parabola spans three
NODES = 256
REACH = 6.0  # beyond the outer cuts, where the segment is certain


class Knots(NamedTuple):
    """By draw: the knots, and the place among them of evenly spaced nodes of the index."""

    at: Floats
    first_node: Floats
    node_step: Floats
    place: Floats


def find_knots(posterior: PaperPosterior) -> Knots:
    cuts = posterior.cuts
    nodes = np.linspace(
        cuts.min(axis=1, initial=0) - REACH, cuts.max(axis=1, initial=0) + REACH, NODES
    ).T
    mean_segment = ndtr(nodes[:, :, None] - cuts[:, None, :]).sum(axis=2)
    place = np.ascontiguousarray((KNOTS - 1) * mean_segment / max(cuts.shape[1], 1))
    index = [np.interp(np.arange(KNOTS), *pair) for pair in zip(place, nodes, strict=True)]
    return Knots(np.array(index), nodes[:, 0].copy(), nodes[:, 1] - nodes[:, 0], place)


@kernel
def _between(values: Floats, place: float) -> float:
    place = min(max(place, 0.0), len(values) - 1.000001)
    below = int(place)
    return float(values[below] + (place - below) * (values[below + 1] - values[below]))


@kernel
def _curve(values: Floats, place: float) -> float:
    """By parabolas: value is convex, so straight lines would overstate it."""
    middle = min(int(place / 2) * 2 + 1, KNOTS - 2)
    offset, below, at, above = (
        place - middle,
        values[middle - 1],
        values[middle],
        values[middle + 1],
    )
    return float(at + offset * (above - below + offset * (above + below - 2 * at)) / 2)


@kernel
def at_index(knots: Knots, values: Floats, index: Floats) -> Floats:
    """`values` is customers by draws by knots, and `index` customers by draws."""
    result = np.empty(index.shape)
    for cell in range(index.size):
        customer, draw = divmod(cell, index.shape[1])
        node = (index[customer, draw] - knots.first_node[draw]) / knots.node_step[draw]
        result[customer, draw] = _curve(values[customer, draw], _between(knots.place[draw], node))
    return result


@kernel
def mean_over_grid(
    knots: Knots, values: Floats, index: Floats, shifts: Floats, columns: Integers
) -> Floats:
    """Customers by policies. A row of `columns` picks a policy's shift in each channel."""
    result = np.zeros((len(index), len(columns)))
    for cell in range(index.size):
        customer, draw = divmod(cell, index.shape[1])
        own, place, value = shifts[customer, draw], knots.place[draw], values[customer, draw]
        start, per_node = (
            index[customer, draw] - knots.first_node[draw],
            1.0 / knots.node_step[draw],
        )
        for policy in range(len(columns)):
            total = start
            for channel in range(columns.shape[1]):
                total += own[columns[policy, channel]]
            result[customer, policy] += _curve(value, _between(place, total * per_node))
    result /= index.shape[1]
    return result
