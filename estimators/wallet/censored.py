"""The censored-Gaussian factor likelihood that Models B, C and A+ share (Eqs. 3 and 5).

    latent = centre + sd * (design @ coefficients + loadings @ factors + N(0, 1))

Each equation's latent is seen exactly, known to be above or below a value, or not seen at all.
Everything here is in units of the equation's sd.
"""

import math
from typing import NamedTuple

import numpy as np

from outlay.estimators.arrays import Floats, Integers
from outlay.estimators.execution import kernel
from outlay.estimators.special import LOG_ROOT_TWO_PI, log_normal_cdf
from outlay.estimators.wallet.quadrature import Nodes

UNSEEN, ABOVE, BELOW, EXACT = 0, 1, -1, 2
NEWTON_STEPS = 5


class Seen(NamedTuple):
    """Customers by equations, and what each equation has of its own."""

    kind: Integers
    excess: Floats  # of the latent's mean, with factors at zero, over the value
    loadings: Floats
    log_sd: Floats


@kernel
def _weigh(
    seen: Seen, nodes: Nodes, customer: int, factors: Floats, log_weight: Floats, slope: Floats
) -> None:
    """Fill one customer's nodes, their joint log density, and each equation's slope there."""
    which, count = customer % len(nodes.points), len(log_weight)
    constant = 0.0
    for node in range(count):
        log_weight[node] = nodes.log_volume[which, node]
    for factor in range(len(factors)):
        constant += math.log(nodes.root[customer, factor, factor]) - LOG_ROOT_TWO_PI
        factors[factor] = nodes.centre[customer, factor]
        for other in range(factor + 1):
            scale = nodes.root[customer, factor, other]
            for node in range(count):
                factors[factor, node] += scale * nodes.points[which, other, node]
        for node in range(count):
            log_weight[node] -= 0.5 * factors[factor, node] ** 2
    for equation in range(seen.kind.shape[1]):
        kind = seen.kind[customer, equation]
        if kind == UNSEEN:
            continue
        excess = seen.excess[customer, equation]
        for node in range(count):
            slope[equation, node] = excess
        for factor in range(len(factors)):
            loading = seen.loadings[equation, factor]
            for node in range(count):
                slope[equation, node] += loading * factors[factor, node]
        if kind == EXACT:
            constant -= seen.log_sd[equation] + LOG_ROOT_TWO_PI
            for node in range(count):
                log_weight[node] -= 0.5 * slope[equation, node] ** 2
                slope[equation, node] *= -1.0
        else:
            side = float(kind)
            for node in range(count):
                value, rise = log_normal_cdf(side * slope[equation, node])
                log_weight[node] += value
                slope[equation, node] = side * rise
    for node in range(count):
        log_weight[node] += constant


@kernel
def weigh_nodes(seen: Seen, nodes: Nodes) -> tuple[Floats, Floats]:
    """Where the nodes are, as customers by factors by nodes, and their log weights."""
    (customers, factors), count = nodes.centre.shape, nodes.points.shape[2]
    places, log_weight = np.empty((customers, factors, count)), np.empty((customers, count))
    slope = np.empty((len(seen.loadings), count))
    for customer in range(customers):
        _weigh(seen, nodes, customer, places[customer], log_weight[customer], slope)
    return places, log_weight


@kernel
def integrate(seen: Seen, nodes: Nodes) -> tuple[Floats, Floats]:
    """Each customer's log likelihood, and its slopes in each excess and then the loadings."""
    (customers, factors), count = nodes.centre.shape, nodes.points.shape[2]
    values, pulls = np.empty(customers), np.zeros((1 + factors, customers, len(seen.loadings)))
    places, weight = np.empty((factors, count)), np.empty(count)
    slope = np.empty((len(seen.loadings), count))
    for customer in range(customers):
        _weigh(seen, nodes, customer, places, weight, slope)
        top, total = weight.max(), 0.0
        for node in range(count):
            weight[node] = math.exp(weight[node] - top)
            total += weight[node]
        values[customer] = top + math.log(total)
        for equation in range(len(slope)):
            if seen.kind[customer, equation] == UNSEEN:
                continue
            pull = 0.0
            for node in range(count):
                slope[equation, node] *= weight[node]
                pull += slope[equation, node]
            pulls[0, customer, equation] = pull / total
            for factor in range(factors):
                pull = 0.0
                for node in range(count):
                    pull += slope[equation, node] * places[factor, node]
                pulls[1 + factor, customer, equation] = pull / total
    return values, pulls


@kernel
def _derivatives(kind: Integers, excess: Floats) -> tuple[Floats, Floats]:
    slope, bend = np.zeros(excess.shape), np.zeros(excess.shape)
    for customer in range(len(kind)):
        for equation in range(kind.shape[1]):
            side, at = kind[customer, equation], excess[customer, equation]
            if side == EXACT:
                slope[customer, equation], bend[customer, equation] = -at, 1.0
            elif side != UNSEEN:
                rise = log_normal_cdf(side * at)[1]
                slope[customer, equation] = side * rise
                bend[customer, equation] = min(max(rise * (rise + side * at), 0.0), 1.0)
    return slope, bend


def factor_modes(seen: Seen) -> tuple[Floats, Floats]:
    """Each customer's likeliest factors (Eq. B1), and the inverse of the curvature there."""
    customers, factors = len(seen.kind), seen.loadings.shape[1]
    mode = np.zeros((customers, factors))
    covariance: Floats = np.zeros((customers, factors, factors))
    squares = (seen.loadings[:, :, None] * seen.loadings[:, None, :]).reshape(
        len(seen.loadings), factors**2
    )
    for _ in range(NEWTON_STEPS if factors else 0):
        slope, bend = _derivatives(seen.kind, seen.excess + mode @ seen.loadings.T)
        covariance = np.linalg.inv((bend @ squares).reshape(covariance.shape) + np.eye(factors))
        mode = mode + np.einsum("cfg,cg->cf", covariance, slope @ seen.loadings - mode)
    return mode, covariance
