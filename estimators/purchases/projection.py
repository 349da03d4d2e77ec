"""Future purchases and revenue: one simulated path for each customer and posterior draw."""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from outlay.estimators.arrays import Floats, Integers, chunks
from outlay.estimators.execution import Execution, kernel
from outlay.estimators.purchases import extended, regression
from outlay.estimators.purchases.drift import PERSISTENCE
from outlay.estimators.purchases.history import EPOCH_DAYS, TIMING_TERMS, spell_terms
from outlay.estimators.purchases.posterior import CustomerDraws, Posterior
from outlay.estimators.purchases.regression import COEFFICIENTS, POWER, SHAPE

Summary = TypeVar("Summary")

CUSTOMERS_A_CHUNK = 64
NEGLIGIBLE_CHANCE = 1e-5


class Paths(NamedTuple):
    """Customers by draws, and for revenue by steps of time too; none of it discounted."""

    purchases: Floats  # weighted by the chance of not having lapsed
    counted: Floats  # purchases with lapse drawn
    silence: Floats  # days from the latest purchase to the horizon's end, weighted likewise
    expected: Floats  # revenue, weighted likewise, at mean amounts
    sampled: Floats  # revenue with lapse and amounts drawn: the predictive distribution

    def by_month(self) -> tuple[Floats, Floats]:
        """Where steps are months: each customer's mean, and draws of the sampled total."""
        return self.expected.mean(axis=1), self.sampled.sum(axis=0)


class _Population(NamedTuple):
    timing: Floats
    drift_scale: Floats
    amounts: Floats
    lapse: Floats
    paid_share: float
    largest_amount: float
    usual_spell: float


class _Customers(NamedTuple):
    repeats: Integers
    first_day: Floats
    last_day: Floats
    pace: Floats
    size: Floats


class Horizon(NamedTuple):
    today: float
    days: float
    step_days: float
    period_days: float


@kernel
def _simulate(
    population: _Population,
    draws: CustomerDraws,
    known: _Customers,
    horizon: Horizon,
    paths: Paths,
    random: np.random.Generator,
) -> None:
    for draw in range(len(population.lapse)):
        timing, amounts = population.timing[draw], population.amounts[draw]
        spell_shape, power = np.exp(timing[:, SHAPE]), np.exp(timing[:, POWER])
        amount_shape, amount_scale = np.exp(amounts[:, SHAPE]), np.exp(amounts[:, COEFFICIENTS])
        for customer in range(len(known.repeats)):
            pace, size = known.pace[customer], known.size[customer]
            chance, ahead = float(draws.active[customer, draw]), draws.wait[customer, draw] / pace
            label, drift = int(draws.next_heavy[customer, draw]), float(draws.drift[customer, draw])
            epoch = math.floor(known.last_day[customer] / EPOCH_DAYS)
            fate = random.random()  # the sampled customer stays while the chance exceeds this
            made, latest = 0, known.last_day[customer] - horizon.today
            paths.silence[customer, draw] = horizon.days - latest
            while ahead < horizon.days and chance > NEGLIGIBLE_CHANCE:
                step = min(int(ahead / horizon.step_days), paths.expected.shape[2] - 1)
                mean = size * amount_scale[label] / draws.amount_frailty[customer, draw]
                # The frailty's tail has no mean for a customer with few amounts.
                mean = min(mean, population.largest_amount)
                paths.purchases[customer, draw] += chance
                paths.counted[customer, draw] += fate < chance
                paths.silence[customer, draw] -= chance * (ahead - latest)

                paths.expected[customer, draw, step] += chance * mean * population.paid_share
                if fate < chance and random.random() < population.paid_share:
                    noise = random.standard_gamma(amount_shape[label]) / amount_shape[label]
                    paths.sampled[customer, draw, step] += mean * noise
                made, latest = made + 1, ahead

                day = horizon.today + ahead
                terms = spell_terms(
                    known.repeats[customer] + made,
                    known.first_day[customer],
                    day,
                    population.usual_spell,
                )
                log_odds = 0.0
                for term in range(len(terms)):
                    log_odds += terms[term] * population.lapse[draw, term]
                chance /= 1.0 + math.exp(log_odds)
                passed = math.floor(day / EPOCH_DAYS) - epoch
                if passed:
                    carry = PERSISTENCE**passed
                    drift = carry * drift + math.sqrt(1.0 - carry**2) * random.standard_normal()
                    epoch += passed
                label = int(random.random() < draws.heavy_share[customer, draw])
                rate = spell_shape[label] * draws.timing_frailty[customer, draw]
                log_spell = (
                    math.log(random.standard_gamma(spell_shape[label]) / rate) / power[label]
                )
                log_spell += timing[label, COEFFICIENTS] + timing[label, -1] * terms[-1]
                spell = math.exp(log_spell - population.drift_scale[draw] * drift) / pace
                # A log shows one purchase a period at most.
                ahead = max(ahead + spell, made * horizon.period_days)


def project(
    posterior: Posterior,
    days: float,
    steps: int,
    period_days: float,
    summarise: Callable[[Paths], Summary],
    execution: Execution,
) -> list[Summary]:
    """Summaries of the paths over `days` in equal `steps`, chunk by chunk, in customers' order."""
    history, draws = posterior.history, posterior.population

    def tables(block: slice, terms: int) -> Floats:
        return np.array([regression.by_segment(draw[block], terms) for draw in draws])

    population = _Population(
        timing=tables(extended.TIMING, len(TIMING_TERMS)),
        drift_scale=np.exp(draws[:, extended.DRIFT_SCALE]),
        amounts=tables(extended.AMOUNTS, 1),
        lapse=draws[:, extended.LAPSE].copy(),
        paid_share=posterior.amounts.paid_share,
        largest_amount=max(posterior.amounts.largest, float(history.amount.max())),
        usual_spell=history.usual_spell,
    )
    horizon = Horizon(float(history.end), float(days), days / steps, float(period_days))

    def simulate(customers: Integers) -> Summary:
        shape = (len(customers), len(draws))
        paths = Paths(*np.zeros((3, *shape)), *np.zeros((2, *shape, steps)))
        first, last = history.start[customers], history.start[customers + 1] - 1
        effects = CustomerDraws(*(values[customers] for values in posterior.customers))
        random = execution.stream("paths", customers[0])
        pace, size = np.exp(history.log_pace[customers]), np.exp(history.log_size[customers])
        known = _Customers(last - first, history.day[first], history.day[last], pace, size)
        _simulate(population, effects, known, horizon, paths, random)
        return summarise(paths)

    return execution.map(simulate, chunks(history.customers, CUSTOMERS_A_CHUNK), "Projecting")
