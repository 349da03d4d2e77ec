"""The default model's likelihood against its simulator, and its sampler against both.

Parameters drawn from the prior are an exact posterior draw for the data that they generate. A
correct step keeps them one, so no function of them may change in expectation (Geweke 2004).
"""

import numpy as np
import pytest

from outlay.estimators.arrays import starts_from
from outlay.estimators.execution import Execution
from outlay.estimators.metropolis import Reference, Walker, run_walkers
from outlay.estimators.purchases.extended.activity import Activity, Influences, Usual
from outlay.estimators.purchases.extended.likelihood import Likelihood
from outlay.estimators.purchases.extended.mode import information
from outlay.estimators.purchases.extended.parameters import draw_prior, log_prior
from outlay.estimators.purchases.history import Purchases, Speeds
from outlay.simulators.model import PARAMETERS, draw_purchases

USUAL = Usual(60.0, 100.0, 4.5, 200.0, 1.0, 1.0, np.inf)
MONTE_CARLO_ERRORS = 4.1  # the largest of about 50 normal scores passes 998 times in 1000


def simulated_likelihood(parameters, customers, days, random):
    """On a calendar that runs by turns slow and fast."""
    month = np.arange(days) // 30
    pace, none = 0.4 * np.sin(np.arange(month[-1] + 1)), np.zeros(0)
    speed = np.tile(np.exp(pace)[month], (customers, 1))
    first_day = random.integers(days // 2, size=customers)
    customer, day, amount, _ = draw_purchases(parameters, USUAL, first_day, speed, random)
    purchases = Purchases(starts_from(np.bincount(customer)), day, amount, days, 1.0)
    traits = np.zeros((customers, 0))
    activity = Activity(purchases, Speeds.steady(purchases), traits[customer], traits, traits)
    likelihood = Likelihood(activity, USUAL, month)
    rows = likelihood.rows(Influences(pace, 0 * pace, none, none, none, none))
    return purchases, lambda values: likelihood.by_group(values, rows)


def test_the_likelihood_is_that_of_the_simulator():
    """Only then do its slopes at the truth average zero."""
    truth = np.concatenate(list(PARAMETERS.values()))
    _, by_group = simulated_likelihood(truth, 8000, 720, np.random.default_rng(1))

    def standard_slopes(point):
        nudges = 1e-5 * np.eye(len(point))
        scores = np.array([by_group(point + nudge) - by_group(point - nudge) for nudge in nudges])
        return np.abs(scores.sum(axis=1)) / np.sqrt(np.diag(information(scores)))

    assert standard_slopes(truth).max() < MONTE_CARLO_ERRORS
    assert standard_slopes(truth + 0.03).max() > MONTE_CARLO_ERRORS


def geweke_scores(replicates, weight):
    random, changes = np.random.default_rng(7), []
    prior = np.array([draw_prior(random) for _ in range(2000)])
    reference = Reference(prior.mean(axis=0), np.diag(prior.var(axis=0)))
    while len(changes) < replicates:
        truth = draw_prior(random)
        purchases, by_group = simulated_likelihood(truth, 5, 120, random)
        # Choosing among data sets leaves each one's posterior as it is.
        if not (len(purchases.amount) < 40 and purchases.amount.min() > 1e-6):
            continue

        def log_density(values, by_group=by_group):
            prior = log_prior(values)
            return prior + weight * by_group(values).sum() if prior > -np.inf else prior

        walker = Walker(log_density, truth, random)
        walker.reach = 0.25
        ends = np.array([truth, walker.advance(reference, 60)[-1]])
        standard = (ends - reference.mean) / prior.std(axis=0)
        fit = [np.tanh((by_group(end).sum() - by_group(reference.mean).sum()) / 20) for end in ends]
        changes.append(np.diff(np.column_stack([standard, standard**2, fit]), axis=0)[0])
    spread = np.std(changes, axis=0)
    assert (spread[: len(truth)] > 0.2).all(), "a sampler that stood still would pass"
    return np.abs(np.mean(changes, axis=0)) / spread * np.sqrt(replicates)


@pytest.mark.slow
def test_steps_keep_the_joint_distribution():
    assert geweke_scores(1500, weight=1).max() < MONTE_CARLO_ERRORS


@pytest.mark.slow
def test_the_test_catches_a_likelihood_counted_twice():
    assert geweke_scores(500, weight=2).max() > MONTE_CARLO_ERRORS


def walk_a_gamma(steps):
    """Three independent Gamma(3, 1), from a reference that is off centre and too narrow."""

    def log_density(values):
        return (2 * np.log(values) - values).sum() if values.min() > 0 else -np.inf

    walkers = [Walker(log_density, np.ones(3), np.random.default_rng(seed)) for seed in range(4)]
    reference = Reference(np.full(3, 2.0), np.eye(3))
    return run_walkers(
        walkers, reference, steps, lambda traces: {"first": traces[..., 0]}, Execution(), ""
    )


def test_walkers_find_a_skewed_law_from_a_poor_reference():
    traces, mixing = walk_a_gamma((400, 3000, 3000))
    error = 4 / np.sqrt(mixing["first"].ess)  # 4 Monte Carlo errors, in standard deviations
    assert traces[..., 0].mean() == pytest.approx(3, abs=error * np.sqrt(3))
    assert traces[..., 0].var() == pytest.approx(3, abs=error * 6)


def test_walkers_run_on_until_they_mix_but_no_further_than_allowed():
    traces, mixing = walk_a_gamma((100, 20, 5000))
    assert 20 < traces.shape[1] < 5000
    assert mixing["first"].r_hat < 1.05
    assert walk_a_gamma((100, 10, 22))[0].shape[1] == 22
