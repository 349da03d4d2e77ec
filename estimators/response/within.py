"""Log-linear regression within customers and calendar weeks, by Poisson quasi-likelihood.

It needs only the mean to be right, so one routine serves purchase counts and amounts alike.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from outlay.estimators.arrays import Floats, Integers
from outlay.estimators.execution import kernel

SCALING_PASSES = 6
ROWS_A_BLOCK = 4096


@dataclass(frozen=True)
class Outcome:
    """`value` has mean `exposure * rate`, on some of the panel's rows."""

    rows: Integers
    customer: Integers
    calendar: Integers
    value: Floats
    exposure: Floats
    customers: int


@kernel
def group_sums(group: Integers, groups: int, weight: Floats, columns: Floats) -> Floats:
    sums = np.zeros((groups, columns.shape[1]))
    for row in range(len(group)):
        for column in range(columns.shape[1]):
            sums[group[row], column] += weight[row] * columns[row, column]
    return sums


@kernel
def _subtract(
    columns: Floats, customer: Integers, by_customer: Floats, calendar: Integers, by_week: Floats
) -> None:
    for row in range(len(columns)):
        for column in range(columns.shape[1]):
            columns[row, column] -= (
                by_customer[customer[row], column] + by_week[calendar[row], column]
            )


class Effects:
    """Removes customer and calendar effects exactly, by weighted least squares."""

    def __init__(self, outcome: Outcome, weight: Floats) -> None:
        self.outcome, self.weight = outcome, weight
        self.weeks = int(outcome.calendar.max()) + 1
        cells = (weight, (outcome.customer, outcome.calendar))
        self.overlap = sparse.csr_array(cells, shape=(outcome.customers, self.weeks))
        self.inverse_weight = 1 / np.maximum(self.overlap.sum(axis=1), 1e-12)[:, None]
        overlap = self.overlap.toarray()
        schur = np.diag(overlap.sum(axis=0)) - overlap.T @ (self.inverse_weight * overlap)
        self.inverse_schur = np.linalg.pinv(schur, rtol=1e-10, hermitian=True)

    def remove(self, columns: Floats) -> Floats:
        """Centre the columns in place, and return them."""
        outcome = self.outcome
        means = self.inverse_weight * self.by_customer(self.weight, columns)
        sums = group_sums(outcome.calendar, self.weeks, self.weight, columns)
        by_week = self.inverse_schur @ (sums - self.overlap.T @ means)
        means -= self.inverse_weight * (self.overlap @ by_week)
        _subtract(columns, outcome.customer, means, outcome.calendar, by_week)
        return columns

    def by_customer(self, weight: Floats, columns: Floats) -> Floats:
        return group_sums(self.outcome.customer, self.outcome.customers, weight, columns)


def _cross(left: Floats, weight: Floats, right: Floats) -> Floats:
    """left' diag(weight) right, in blocks that stay in the processor's cache."""
    total = np.zeros((left.shape[1], right.shape[1]))
    for first in range(0, len(weight), ROWS_A_BLOCK):
        rows = slice(first, first + ROWS_A_BLOCK)
        total += left[rows].T @ (right[rows] * weight[rows, None])
    return total


def _inverse(gram: Floats) -> Floats:
    """With a ridge too slight to matter unless a column has no variation of its own."""
    return np.asarray(np.linalg.inv(gram + 1e-3 * np.eye(len(gram))), dtype=float)


@dataclass(frozen=True)
class Estimate:
    """Of some columns' coefficients, with everything else partialled out."""

    coefficients: Floats
    information: Floats
    columns: Floats  # centred, but not yet partialled
    on_others: Floats  # their regression on the fit's columns


def _fitted_mean(outcome: Outcome, log_lift: Floats) -> Floats:
    """The lift times customer and calendar effects, by iterative proportional fitting."""
    mean: Floats = outcome.exposure * np.exp(log_lift)
    margins = [
        (group, np.bincount(group, outcome.value)) for group in (outcome.calendar, outcome.customer)
    ]
    for group, totals in margins * SCALING_PASSES:
        mean *= ((totals + 1e-6) / (np.bincount(group, mean) + 1e-6))[group]
    return mean


class WithinFit:
    """One Gauss-Newton step from a working lift, against which other columns can be tried.

    Controls never enter the exponential. There, their variance, which grows with the purchase
    rate, would take over part of the lift.
    """

    def __init__(
        self, outcome: Outcome, design: list[Floats], log_lift: Floats, explained: Floats
    ) -> None:
        """Arguments have the panel's rows. `explained` is the working lift in `design`'s terms."""
        self.outcome, rows = outcome, outcome.rows
        mean = _fitted_mean(outcome, log_lift[rows])
        self.effects = Effects(outcome, mean)
        self.columns = np.empty((len(rows), len(design)))
        for first in range(0, len(rows), ROWS_A_BLOCK):
            block = slice(first, first + ROWS_A_BLOCK)
            self.columns[block] = np.column_stack([column[rows[block]] for column in design])
        self.effects.remove(self.columns)
        self.gram = _cross(self.columns, mean, self.columns)
        working = explained[rows] + outcome.value / mean - 1
        self.working = self.effects.remove(working[:, None])[:, 0] * mean
        self.moments = self.working @ self.columns
        self.coefficients = _inverse(self.gram) @ self.moments
        self.residual = self.working - mean * (self.columns @ self.coefficients)

    def estimate(self, candidate: Floats, instead_of: slice = slice(0)) -> Estimate:
        """Try columns with the panel's rows, beside the fit's own or in place of some."""
        columns = self.effects.remove(candidate.take(self.outcome.rows, axis=0))
        weight = self.effects.weight
        others = np.delete(np.arange(len(self.gram)), instead_of)
        cross = _cross(self.columns, weight, columns)
        on_others = np.zeros_like(cross)
        on_others[others] = _inverse(self.gram[np.ix_(others, others)]) @ cross[others]
        information = _cross(columns, weight, columns) - cross.T @ on_others
        information += 1e-3 * np.eye(len(information))
        score = self.working @ columns - self.moments @ on_others
        return Estimate(np.linalg.solve(information, score), information, columns, on_others)

    def partialled(self, estimate: Estimate) -> Floats:
        return estimate.columns - self.columns @ estimate.on_others

    def customer_scores(self, estimate: Estimate) -> Floats:
        """Whitened, so that their sum of squares is the identity under a Poisson variance."""
        scores = self.effects.by_customer(self.residual, self.partialled(estimate))
        return scores @ inverse_root(estimate.information)


def inverse_root(information: Floats) -> Floats:
    values, vectors = np.linalg.eigh(information)
    return np.asarray((vectors / np.sqrt(np.maximum(values, 1e-6))) @ vectors.T)
