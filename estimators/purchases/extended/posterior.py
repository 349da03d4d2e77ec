"""The `extended` preset's draws: of the population's parameters, and of the calendar."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from outlay.estimators.arrays import DAYS_A_MONTH, Floats, positions, sample_customers
from outlay.estimators.diagnostics import Convergence
from outlay.estimators.execution import Execution
from outlay.estimators.metropolis import Reference, Walker, run_walkers
from outlay.estimators.purchases.extended.activity import ROW, Activity, Influences, Usual, usual_in
from outlay.estimators.purchases.extended.effects import learn_effects
from outlay.estimators.purchases.extended.likelihood import Likelihood
from outlay.estimators.purchases.extended.mode import Surface
from outlay.estimators.purchases.extended.parameters import NAMES, in_natural_units, log_prior
from outlay.estimators.purchases.extended.seasons import (
    Calendar,
    Months,
    Patterns,
    Stated,
    courses,
    patterns_of,
)
from outlay.estimators.purchases.sampling import Sampling

MOST_ROWS = 60_000
AMOUNT_JITTER = 0.03
STEPS_A_SWEEP = 3


@dataclass(frozen=True)
class Posterior:
    """Draws run chain after chain. Customers need none: their beliefs follow from their rows."""

    activity: Activity
    months: Months
    usual: Usual
    effects: Influences
    calendar: Calendar
    patterns: Patterns
    population: Floats
    corrections: Floats  # by draw, to every amount
    chains: int
    sweeps: int
    convergence: dict[str, Convergence]

    @property
    def parameters(self) -> dict[str, Floats]:
        """As chains by kept draws."""
        return in_natural_units(self.population.reshape(self.chains, -1, len(NAMES)), self.usual)


def sample_posterior(
    activity: Activity, months: Months, stated: Stated, settings: Sampling, execution: Execution
) -> Posterior:
    """Needs at least one repeat purchase and one positive amount."""
    purchases = activity.purchases
    # The same customers under any seed, so that the seed moves nothing but Monte Carlo error.
    fixed = Execution().stream("sample")
    chosen = sample_customers(np.diff(purchases.start), MOST_ROWS, fixed)
    usual = usual_in(purchases)
    sample = _with_jitter(activity.take(chosen), fixed)
    likelihood = Likelihood(sample, usual, months.of_periods(purchases.periods))
    log_months = purchases.periods * purchases.period_days / DAYS_A_MONTH
    priors = courses(months, purchases.periods, round(log_months), stated)
    mode = learn_effects(likelihood, priors, execution)
    rows = mode.surface.rows

    def log_density(parameters: Floats) -> float:
        prior = log_prior(parameters)
        return prior + likelihood.by_group(parameters, rows).sum() if prior > -np.inf else prior

    reference = mode.surface.reference(mode.mode)
    walkers = [
        _start(log_density, reference, execution.stream("chain", chain))
        for chain in range(settings.chains)
    ]
    warmup, fewest = STEPS_A_SWEEP * settings.warmup, STEPS_A_SWEEP * settings.sweeps
    steps = warmup, fewest, fewest << settings.doublings
    report = partial(in_natural_units, usual=usual)
    traces, mixing = run_walkers(walkers, reference, steps, report, execution, "Fitting purchases")
    kept = traces[:, replace(settings, sweeps=traces.shape[1]).kept].reshape(-1, len(NAMES))
    series = list(zip(Calendar._fields, priors, mode.shrunk, strict=False))
    calendar = Calendar(
        *(prior.project(found, len(kept), execution.stream(name)) for name, prior, found in series)
    )
    patterns = patterns_of(months, stated, priors, mode.shrunk)
    sweeps = traces.shape[1] // STEPS_A_SWEEP
    return Posterior(
        activity,
        months,
        usual,
        mode.effects,
        calendar,
        patterns,
        kept,
        _corrections(mode.surface, kept, execution.stream("corrections")),
        settings.chains,
        sweeps,
        mixing,
    )


def _with_jitter(activity: Activity, random: np.random.Generator) -> Activity:
    """Without a little noise, a list price paid again and again has unbounded likelihood."""
    amount = activity.purchases.amount
    amount = amount * random.lognormal(-(AMOUNT_JITTER**2) / 2, AMOUNT_JITTER, len(amount))
    return replace(activity, purchases=replace(activity.purchases, amount=amount))


def _corrections(surface: Surface, population: Floats, random: np.random.Generator) -> Floats:
    """Where amounts break the model's law its mean is off, and repeat purchases say how far.

    Their sum is set against that of the means foretold one purchase ahead, and shrunk by its error.
    """
    likelihood, amounts = surface.likelihood, surface.rows.table[:, ROW.index("amount")]
    likelihood.by_group(population.mean(axis=0), surface.rows, means := np.empty(len(amounts)))
    repeat = (positions(likelihood.activity.purchases.start) > 0) & (amounts > 0)
    if repeat.sum() < 2:
        return np.ones(len(population))
    amounts, means = amounts[repeat], means[repeat].clip(max=amounts.max())
    ratio = amounts.sum() / means.sum()
    error = np.linalg.norm(amounts - ratio * means) / amounts.sum()
    weight = max(1 - error**2 / (np.log(ratio) ** 2 + 1e-12), 0)
    doubt = random.lognormal(0, np.sqrt(weight) * error, len(population))
    return np.asarray(ratio**weight * doubt / doubt.mean())


def _start(
    log_density: Callable[[Floats], float], reference: Reference, random: np.random.Generator
) -> Walker:
    """Chains start further apart than the posterior's draws lie, or R-hat would say little."""
    offset = 1.5 * reference.root @ random.standard_normal(len(reference.mean))
    for place, axis in enumerate(np.diag(offset)):
        if log_prior(reference.mean + axis) == -np.inf:
            offset[place] = 0
    return Walker(log_density, reference.mean + offset, random)
