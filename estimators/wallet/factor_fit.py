"""Fitting Models B, C and A+, and choosing their number of factors by BIC.

A table of parameters has a row for each equation: its coefficients, its loadings and its log sd.
"""

from dataclasses import dataclass
from itertools import combinations
from typing import Literal

import numpy as np

from outlay.estimators.arrays import Floats, chunks
from outlay.estimators.wallet import censored, quadrature
from outlay.estimators.wallet.equations import Equations, observe
from outlay.estimators.wallet.maximise import ROUNDS, NormalPrior, covariance_root, maximise
from outlay.estimators.wallet.wallets import Wallets

Estimator = Literal["lattice", "halton"]
SCORES_A_CHUNK = 8_000_000


class FactorLikelihood:
    """Of the table's free cells."""

    def __init__(
        self, equations: Equations, wallets: Wallets, factors: int, estimator: Estimator
    ) -> None:
        self.design, self.customers = equations.design(wallets), len(wallets.inside)
        self.kind, values = observe(equations.name, wallets)
        self.offset, self.exact = values - equations.centre, self.kind == censored.EXACT
        loadings = np.full((len(equations.centre), factors), equations.loading_sd)
        spread = np.column_stack([equations.coefficient_sd, loadings, equations.log_sd_spread])
        self.free, self.means = spread > 0, np.zeros(spread.shape)
        self.means[:, -1] = equations.log_sd
        self.prior = NormalPrior(self.means[self.free], spread[self.free])
        self.adapts = estimator == "lattice" or not factors
        if not self.adapts:
            self.nodes = quadrature.halton(self.customers, factors)

    def table(self, parameters: Floats) -> Floats:
        table = self.means.copy()
        table[self.free] = parameters
        return table

    def seen(self, table: Floats) -> censored.Seen:
        columns = self.design.shape[1]
        excess = self.design @ table[:, :columns].T - self.offset * np.exp(-table[:, -1])
        return censored.Seen(self.kind, excess, table[:, columns:-1].copy(), table[:, -1].copy())

    def pulls(self, table: Floats) -> tuple[Floats, Floats, Floats]:
        """By customer: the log likelihood, its slopes in excess and loadings, and in the log sd."""
        values, pulls = censored.integrate(self.seen(table), self.nodes)
        return values, pulls, pulls[0] * self.offset * np.exp(-table[:, -1]) - self.exact

    def evaluate(self, parameters: Floats) -> tuple[float, Floats]:
        values, pulls, by_log_sd = self.pulls(self.table(parameters))
        ones = np.ones(self.customers)
        gradient = np.column_stack(
            [pulls[0].T @ self.design, (ones @ pulls[1:]).T, ones @ by_log_sd]
        )
        return float(values.sum()), gradient[self.free]

    def prepare(self, parameters: Floats) -> Floats:
        table = self.table(parameters)
        if self.adapts:
            self.nodes = quadrature.lattice(
                *censored.factor_modes(self.seen(table)), imputing=False
            )
        _, pulls, by_log_sd = self.pulls(table)
        product = np.zeros((len(parameters), len(parameters)))
        for rows in chunks(self.customers, max(SCORES_A_CHUNK // self.free.size, 1)):
            parts = (
                pulls[0, rows, :, None] * self.design[rows, None],
                np.moveaxis(pulls[1:, rows], 0, 2),
                by_log_sd[rows, :, None],
            )
            scores = (
                np.concatenate(parts, axis=2)
                .reshape(len(rows), -1)
                .compress(self.free.ravel(), axis=1)
            )
            product += scores.T @ scores
        return product


@dataclass(frozen=True)
class FactorFit:
    equations: Equations
    estimator: Estimator
    table: Floats
    log_likelihood: float
    parameters: int  # less the rotations, which change nothing
    customers: int
    converged: bool

    @property
    def loadings(self) -> slice:
        return slice(self.equations.coefficient_sd.shape[1], -1)

    @property
    def factors(self) -> int:
        return int(self.table[:, self.loadings].shape[1])

    @property
    def bic(self) -> float:
        return float(self.parameters * np.log(self.customers) - 2 * self.log_likelihood)

    def natural(self, tables: Floats) -> Floats:
        """As the paper writes them, and ending in the sd itself. Any leading axes are draws."""
        sd = np.exp(tables[..., -1:])
        result = np.concatenate([tables[..., :-1] * sd, sd], axis=-1)
        result[..., 0] += self.equations.centre
        return result


def fit_from(
    equations: Equations, wallets: Wallets, start: Floats, estimator: Estimator, near: bool = False
) -> FactorFit:
    """`near` says that the start is already close to the answer."""
    columns = equations.coefficient_sd.shape[1]
    factors = start.shape[1] - columns - 1
    likelihood = FactorLikelihood(equations, wallets, factors, estimator)
    mode = maximise(
        likelihood, likelihood.prior, start[likelihood.free], ROUNDS[2 * (near or not factors) :]
    )
    table, count = (
        likelihood.table(mode.parameters),
        len(mode.parameters) - factors * (factors - 1) // 2,
    )
    # Halton's own draws would not turn with the factors.
    if factors and likelihood.adapts and not near:
        axes = np.linalg.svd(table[:, columns:-1], full_matrices=False)[2].T
        turned = table[:, columns:-1] @ axes
        table[:, columns:-1] = turned * np.where(turned.sum(axis=0) < 0, -1, 1)
    return FactorFit(
        equations,
        estimator,
        table,
        mode.log_likelihood,
        count,
        likelihood.customers,
        mode.converged,
    )


def _with_more_factors(fit: FactorFit, wallets: Wallets, more: int) -> Floats:
    """A start whose new loadings follow what the residuals still have in common."""
    likelihood = FactorLikelihood(fit.equations, wallets, fit.factors, "lattice")
    seen = likelihood.seen(fit.table)
    nodes = quadrature.lattice(*censored.factor_modes(seen), imputing=False)
    residuals = censored.integrate(seen, nodes)[1][0]
    products = residuals.T @ residuals / len(residuals)
    scale = np.sqrt(np.diag(products) + 0.01)
    values, vectors = np.linalg.eigh(
        (products - np.diag(np.diag(products))) / np.outer(scale, scale)
    )
    loadings = (vectors * np.sqrt(values.clip(0.1)) / np.maximum(scale, 0.5)[:, None])[:, ::-1]
    return np.column_stack([fit.table[:, :-1], loadings[:, :more], fit.table[:, -1]])


def fit_factors(
    equations: Equations,
    wallets: Wallets,
    factors: int | None,
    estimator: Estimator,
    most: int = quadrature.MOST_FACTORS,
) -> list[FactorFit]:
    """From no factors up: to `factors`, or else until BIC stops falling (Appendix A) or `most`."""
    start = np.column_stack([0 * equations.coefficient_sd, equations.log_sd])
    fits = [fit_from(equations, wallets, start, estimator)]
    most = min(most if factors is None else factors, len(start) // 2)
    while fits[-1].factors < most and (len(fits) < 2 or fits[-1].bic < fits[-2].bic):
        start = _with_more_factors(fits[-1], wallets, 1 if factors is None else most)
        fits.append(fit_from(equations, wallets, start, estimator))
    return fits


def draw_tables(
    fit: FactorFit, wallets: Wallets, count: int, random: np.random.Generator
) -> Floats:
    """From the normal approximation to the posterior, with the factors' rotation held."""
    likelihood = FactorLikelihood(fit.equations, wallets, fit.factors, fit.estimator)
    mode = fit.table[likelihood.free]
    rotations = np.zeros((fit.factors * (fit.factors - 1) // 2, *fit.table.shape))
    for turn, pair in zip(
        rotations, combinations(range(fit.loadings.start, fit.table.shape[1] - 1), 2), strict=True
    ):
        turn[:, pair] = fit.table[:, pair[::-1]] * [1, -1]
    root = covariance_root(likelihood, likelihood.prior, mode, rotations[:, likelihood.free])
    return np.array(
        [
            likelihood.table(draw)
            for draw in mode + random.standard_normal((count, len(mode))) @ root.T
        ]
    )
