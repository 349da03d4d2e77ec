"""The benchmark, after Boatwright, Borle and Kadane (2003): timing in bins, then quantity given it.

    P(spell = n bins) ∝ rate**n / n!**dispersion                    (Conway-Maxwell-Poisson)
    log rate = dispersion * log(usual bins) + own intercept + design @ slopes
    growth in quantity ~ Eq. 5's terms + log(n + 1/2), with its own intercept

The design has Eq. 3's lags and the probit's covariates, so it sees all that the paper's model does.
"""

import math

import numpy as np

from outlay.estimators.arrays import Flags, Floats, Integers, owners
from outlay.estimators.execution import kernel
from outlay.estimators.purchases.paper import growth, propensity
from outlay.estimators.purchases.paper.chain import Chain
from outlay.estimators.purchases.paper.ordinates import BINS_A_SPELL, bin_days, bins
from outlay.estimators.purchases.paper.priors import Prior, Term
from outlay.estimators.purchases.paper.projection import NextPurchase
from outlay.estimators.purchases.paper.spells import LAGS, TIMING_LAGS, Spells

INTERCEPTS, DISPERSION, SLOPES = slice(0, 2), 2, 3
LOG_USUAL_BINS = math.log(BINS_A_SPELL)
# The distribution ends at twice the longest spell seen, plus this many bins.
SPARE_BINS = 10 * BINS_A_SPELL


@kernel
def _weights(log_rate: float, decay: Floats, seen: int, weights: Floats) -> int:
    """Fill the unnormalised chances until, past `seen`, they are negligible; return how many."""
    rate, weight, tail = math.exp(log_rate), 1.0, 0.0
    for count in range(len(weights)):
        weights[count] = weight
        tail += weight * (count >= seen)
        if count > seen and weight <= 1e-10 * tail:
            break
        weight *= rate * decay[count]
    return count + 1


@kernel
def count_likelihood(
    counts: Integers, completed: Flags, log_rate: Floats, dispersion: float, log_factorial: Floats
) -> Floats:
    """By row: the log likelihood, and its slopes in the log rate and in the dispersion."""
    decay = np.exp(-dispersion * (log_factorial[1:] - log_factorial[:-1]))
    result, weights = np.empty((3, len(counts))), np.empty(len(decay))
    for row in range(len(counts)):
        seen = counts[row]
        total = mean = spread = tail = tail_mean = tail_spread = 0.0
        for count in range(_weights(log_rate[row], decay, seen, weights) - 1, -1, -1):
            total += weights[count]
            mean += weights[count] * count
            spread += weights[count] * log_factorial[count]
            if count == seen:
                tail, tail_mean, tail_spread = total, mean, spread
        if completed[row] or not tail > 1e-300:
            value = seen * log_rate[row] - dispersion * log_factorial[seen]
            tail_mean, tail_spread = seen, log_factorial[seen]
        else:
            value, tail_mean, tail_spread = math.log(tail), tail_mean / tail, tail_spread / tail
        result[0, row] = value - math.log(total)
        result[1, row] = tail_mean - mean / total
        result[2, row] = spread / total - tail_spread
    return result


@kernel
def _draw_counts(
    log_rate: Floats, dispersion: float, log_factorial: Floats, random: np.random.Generator
) -> Integers:
    decay = np.exp(-dispersion * (log_factorial[1:] - log_factorial[:-1]))
    counts, weights = np.zeros(len(log_rate), np.int64), np.empty(len(decay))
    for row in range(len(counts)):
        size = _weights(log_rate[row], decay, 0, weights)
        left = random.random() * weights[:size].sum()
        while counts[row] < size - 1 and left > weights[counts[row]]:
            left -= weights[counts[row]]
            counts[row] += 1
    return counts


def _timing_term(counts: Integers) -> Floats:
    return np.asarray(np.log(counts + 0.5) - LOG_USUAL_BINS)


class BenchmarkChain(Chain):
    def __init__(self, spells: Spells, random: np.random.Generator) -> None:
        names = [*(LAGS[lag] for lag in TIMING_LAGS[1:]), *spells.probit_names[1:]]
        timing = [
            Term("timing.intercept", 0, 1),
            Term("timing.log_spread", 0, 1, log_half_normal=True),
            Term("timing.log_dispersion", 0, 1.5),
            *(Term(f"timing.{name}", 0, 0.3) for name in names),
        ]
        prior = Prior.of([*timing, *growth.terms("quantity", ["spell", *spells.growth_names])])
        parameters = 0.01 * random.standard_normal(len(prior.sd))
        parameters[[propensity.SPREAD, DISPERSION]] -= 2, 0.5
        super().__init__(prior, parameters, random)
        self.timing, self.growth = slice(len(timing)), slice(len(timing), None)
        self.spells, self.counts, self.completed = spells, bins(spells), spells.completed
        self.owner = owners(spells.start)
        self.design = np.column_stack([spells.lags[:, TIMING_LAGS[1:]], spells.probit[:, 1:]])
        self.log_factorial = np.cumsum(
            np.log(np.arange(2 * self.counts.max() + SPARE_BINS).clip(1))
        )
        rows = spells.growth_rows()
        self.growth_rows = rows._replace(
            table=np.column_stack([_timing_term(self.counts), rows.table])
        )
        self.members = self.growth_rows.take(self.completed)
        self.effects: Floats = np.zeros(spells.customers)
        self.intercept: Floats = np.zeros(spells.customers)

    def _log_rate(self, values: Floats, effects: Floats) -> Floats:
        own = (
            propensity.own_index(values[INTERCEPTS], effects)
            + np.exp(values[DISPERSION]) * LOG_USUAL_BINS
        )
        return np.asarray(own[self.owner] + self.design @ values[SLOPES:])

    def _rows(self, values: Floats, effects: Floats) -> Floats:
        log_rate, dispersion = self._log_rate(values, effects), np.exp(values[DISPERSION])
        return count_likelihood(
            self.counts, self.completed, log_rate, dispersion, self.log_factorial
        )

    def likelihood(self, values: Floats) -> tuple[float, Floats]:
        value, by_rate, by_dispersion = self._rows(values, self.effects)
        intercepts = propensity.gradient(
            self.spells.start, values[INTERCEPTS], self.effects, by_rate
        )
        dispersion = (by_dispersion.sum() + LOG_USUAL_BINS * by_rate.sum()) * np.exp(
            values[DISPERSION]
        )
        return float(value.sum()), np.concatenate([intercepts, [dispersion], by_rate @ self.design])

    def sweep(self) -> None:
        values, random, start = self.parameters[self.timing], self.random, self.spells.start
        information = (
            np.diff(start)
            * BINS_A_SPELL
            * np.exp(2 * values[propensity.SPREAD] - values[DISPERSION])
        )
        proposal = random.normal(self.effects, 2 / np.sqrt(1 + information))
        with np.errstate(invalid="ignore"):
            rise = np.add.reduceat(
                self._rows(values, proposal)[0] - self._rows(values, self.effects)[0], start[:-1]
            )
        accept = (
            -random.standard_exponential(len(rise)) < rise + (self.effects**2 - proposal**2) / 2
        )
        self.effects = propensity.interweave(
            values[INTERCEPTS],
            np.where(accept, proposal, self.effects),
            self.prior.sd[INTERCEPTS],
            random,
        )
        self.move("timing", self.timing, self.likelihood)
        self.intercept = growth.draw(
            self.members, self.parameters[self.growth], self.prior.sd[self.growth], random
        )

    def row_log_likelihood(self) -> Floats:
        quantity = growth.left_out_log_density(
            self.growth_rows, self.parameters[self.growth], self.completed
        )
        return np.asarray(
            self._rows(self.parameters[self.timing], self.effects)[0] + quantity * self.completed
        )

    def next_purchase(self) -> NextPurchase:
        """One draw for each customer, whose open spell must have only just begun."""
        spells, row, random = self.spells, self.spells.open_row, self.random
        timing, quantity = self.parameters[self.timing], self.parameters[self.growth]
        log_rate = self._log_rate(timing, self.effects)[row]
        counts = _draw_counts(log_rate, np.exp(timing[DISPERSION]), self.log_factorial, random)
        design = np.column_stack([_timing_term(counts), self.growth_rows.table[row, 1:-1]])
        mean = design @ quantity[growth.COEFFICIENTS :] + self.intercept
        step = spells.units.growth_sd * random.normal(mean, np.exp(quantity[growth.NOISE]))
        return NextPurchase(
            (counts + random.random(len(row))) * bin_days(spells), spells.quantity[row] + step
        )
