"""Recursive prediction: each simulated purchase becomes the next one's lags (Eqs. 9-10).

The open spell ends as its own lagged covariates say. Every later one has a single probit index,
which is where a contact policy enters.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from outlay.estimators.arrays import Floats, Integers, chunks
from outlay.estimators.execution import Execution, kernel
from outlay.estimators.purchases.paper import growth
from outlay.estimators.purchases.paper.frequency import frozen_index
from outlay.estimators.purchases.paper.model import draw_open_spells, timing_rows
from outlay.estimators.purchases.paper.posterior import PaperPosterior
from outlay.estimators.purchases.paper.regression import COEFFICIENTS, CONCENTRATION, POWER, SHAPE
from outlay.estimators.purchases.paper.spells import GROWTH_LAGS, LAGS, TIMING_LAGS, Units
from outlay.estimators.purchases.paths import Horizon, Paths, Summary

CUSTOMERS_A_CHUNK = 32


class NextPurchase(NamedTuple):
    """Customers by draws."""

    spell: Floats  # in days since the last purchase
    quantity: Floats


class Simulated(NamedTuple):
    """Customers by draws by index, and for quantity by steps of time too."""

    purchases: Floats
    silence: Floats
    floored: Floats  # 1 where the random walk of Eq. 5 had to be stopped above zero
    quantity: Floats

    def paths(self) -> Paths:
        """At the first index. A path needs its own quantities, so both kinds are the same."""
        purchases, silence, _, quantity = (values[:, :, 0] for values in self)
        return Paths(np.ones(silence.shape), purchases, purchases, silence, quantity, quantity)


class _Population(NamedTuple):
    """By draw, and all but the cuts by segment."""

    cuts: Floats
    shape: Floats
    power: Floats
    noise: Floats
    timing: Floats  # weights on LAGS
    growth: Floats


class _Customers(NamedTuple):
    lags: Floats
    elapsed: Floats
    spell: Floats
    quantity: Floats
    frailty: Floats
    level: Floats  # of growth: the intercept, size and industry
    knots: Floats


def next_purchases(posterior: PaperPosterior, execution: Execution) -> NextPurchase:
    spells, model, effects = posterior.spells, posterior.model, posterior.customers
    timing = timing_rows(spells).take(~spells.completed)
    design = spells.growth_rows().table[spells.open_row, :-1]
    probit, last = spells.probit[spells.open_row], spells.quantity[spells.open_row]
    random, everyone = execution.stream("next purchases"), np.arange(spells.customers)
    result = NextPurchase(*np.empty((2, spells.customers, len(posterior.population))))
    for draw, parameters in enumerate(posterior.population):
        index = (probit * effects.coefficients[:, draw]).sum(axis=1)
        label, log_spell = draw_open_spells(
            model, parameters, timing, index, effects.frailty[:, draw], random
        )
        table, place = model.growth_table(parameters), label % len(model.growth)
        means = design @ table[:, growth.COEFFICIENTS :].T + effects.intercept[:, draw]
        step = random.normal(means[everyone, place], np.exp(table[place, growth.NOISE]))
        result.spell[:, draw] = np.exp(np.minimum(log_spell, 50))
        result.quantity[:, draw] = last + spells.units.growth_sd * step
    return result


@kernel
def _shift(lags: Floats, log_spell: float, quantity: float, units: Units) -> None:
    """To the spell after a purchase. The order is that of LAGS."""
    lags[2], lags[1] = lags[1], (log_spell - units.log_spell) / units.log_spell_sd
    lags[5], lags[4] = lags[4], lags[3]
    lags[3] = (math.log(quantity) - units.log_quantity) / units.log_quantity_sd
    lags[7], lags[6] = lags[6], 0.0


@kernel
def _simulate(
    population: _Population,
    known: _Customers,
    units: Units,
    horizon: Horizon,
    result: Simulated,
    random: np.random.Generator,
) -> None:
    segments, lags = population.shape.shape[1], np.empty(known.lags.shape[1])
    # Every index meets the same chances, so that their differences are not noise.
    most = int(horizon.days / horizon.period_days) + 2
    normals, log_cores = np.empty((most, 2)), np.empty((most, segments))
    for path in range(known.spell.size):
        customer, draw = divmod(path, known.spell.shape[1])
        drawn = 0
        for knot in range(known.knots.shape[2]):
            lags[:] = known.lags[customer]
            log_spell, quantity = (
                math.log(known.spell[customer, draw]),
                known.quantity[customer, draw],
            )
            latest, made = -known.elapsed[customer], 0
            ahead = max(known.spell[customer, draw] + latest, 0.0)
            while ahead < horizon.days:
                if quantity < units.least_quantity:
                    quantity, result.floored[customer, draw, knot] = units.least_quantity, 1.0
                step = min(int(ahead / horizon.step_days), result.quantity.shape[3] - 1)
                result.quantity[customer, draw, knot, step] += quantity
                _shift(lags, log_spell, quantity, units)
                if made == drawn:
                    normals[made, 0], normals[made, 1] = (
                        random.standard_normal(),
                        random.standard_normal(),
                    )
                    for label in range(segments):
                        shape = population.shape[draw, label]
                        core = random.standard_gamma(shape) / (
                            shape * known.frailty[customer, draw, label]
                        )
                        log_cores[made, label] = math.log(core) / population.power[draw, label]
                    drawn += 1
                label, latent = 0, known.knots[customer, draw, knot] + normals[made, 0]
                for cut in range(segments - 1):
                    label += latent > population.cuts[draw, cut]
                log_spell = log_cores[made, label]
                rise = (
                    known.level[customer, draw, label]
                    + population.noise[draw, label] * normals[made, 1]
                )
                for lag in range(len(lags)):
                    log_spell += population.timing[draw, label, lag] * lags[lag]
                    rise += population.growth[draw, label, lag] * lags[lag]
                log_spell, quantity = max(log_spell, -20.0), quantity + units.growth_sd * rise
                made, latest = made + 1, ahead
                # A log shows one purchase a period at most.
                ahead = max(ahead + math.exp(log_spell), made * horizon.period_days)
            result.purchases[customer, draw, knot] = made
            result.silence[customer, draw, knot] = horizon.days - latest


def simulate(
    posterior: PaperPosterior,
    days: float,
    steps: int,
    summarise: Callable[[Simulated], Summary],
    execution: Execution,
    knots: Floats | None = None,
) -> list[Summary]:
    """Summaries chunk by chunk: at each draw's `knots` of the index, or else at the frozen one."""
    spells, model, draws = posterior.spells, posterior.model, posterior.population
    regression_of = np.arange(model.segments) % len(model.growth)
    timing = np.array([model.timing_table(draw) for draw in draws])
    quantity = np.array([model.growth_table(draw)[regression_of] for draw in draws])
    on_lags, on_traits = np.split(quantity[..., growth.COEFFICIENTS :], [len(GROWTH_LAGS)], axis=2)
    population = _Population(
        cuts=posterior.cuts,
        shape=np.exp(timing[..., SHAPE]),
        power=np.exp(timing[..., POWER]),
        noise=np.exp(quantity[..., growth.NOISE]),
        timing=timing[..., COEFFICIENTS:CONCENTRATION] @ np.eye(len(LAGS))[TIMING_LAGS],
        growth=on_lags @ np.eye(len(LAGS))[GROWTH_LAGS],
    )
    horizon = Horizon(float(spells.end), float(days), days / steps, spells.period_days)
    first = next_purchases(posterior, execution)

    def chunk(customers: Integers) -> Summary:
        row, effects = spells.open_row[customers], posterior.customers
        level = np.einsum("ct,dst->cds", spells.traits[customers], on_traits)
        level += effects.intercept[customers][..., regression_of]
        if knots is None:
            index = frozen_index(posterior, customers)[..., None]
        else:
            index = np.tile(knots, (len(customers), 1, 1))
        known = _Customers(
            spells.lags[row],
            spells.length[row],
            first.spell[customers],
            first.quantity[customers],
            effects.frailty[customers],
            np.ascontiguousarray(level),
            np.ascontiguousarray(index),
        )
        purchases, silence, floored = np.zeros((3, *index.shape))
        result = Simulated(purchases, silence, floored, np.zeros((*index.shape, steps)))
        random = execution.stream("paths", customers[0])
        _simulate(population, known, spells.units, horizon, result, random)
        return summarise(result)

    return execution.map(chunk, chunks(spells.customers, CUSTOMERS_A_CHUNK), "Projecting")
