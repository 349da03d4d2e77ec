"""Every hand-written gradient against central differences, and densities against SciPy."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import integrate, stats

from outlay.estimators.arrays import starts_from
from outlay.estimators.purchases import drift, extended
from outlay.estimators.purchases.history import Purchases, jitter
from outlay.estimators.purchases.paper import regression
from outlay.estimators.purchases.posterior import prior_for


@pytest.fixture(scope="module")
def chain():
    random = np.random.default_rng(2)
    counts = random.integers(1, 9, 40)
    periods = np.concatenate(
        [np.sort(random.choice(700, count, replace=False)) for count in counts]
    )
    amounts = random.gamma(2, 30, len(periods)) * (random.random(len(periods)) > 0.1)
    history = jitter(Purchases(starts_from(counts), periods, amounts, 730, 1.0), random)
    history = replace(history, covariates=random.standard_normal((len(periods), 2)))
    chain = extended.ExtendedChain(history, prior_for(history, ["one", "other"]), random)
    chain.advance(45, warming=True)
    return chain


def test_prior(chain, assert_gradient):
    assert_gradient(chain.prior.log_density, chain.parameters)


def test_mixture(chain, assert_gradient):
    position = chain.parameters
    assert_gradient(lambda values: extended.mixture_likelihood(chain.state, values), position)


@pytest.mark.parametrize(
    ("name", "block"), [("timing", extended.TIMING), ("amounts", extended.AMOUNTS)]
)
def test_regression_with_frailties_integrated_out(chain, assert_gradient, name, block):
    rows, label = getattr(chain.state, name), chain.state.label
    assert_gradient(
        lambda values: regression.collapsed_log_likelihood(rows, values, label),
        chain.parameters[block],
    )


def test_lapse(chain, assert_gradient):
    spells = extended.OpenSpells(chain.state, chain.parameters)
    assert_gradient(spells.lapse_likelihood, chain.parameters[extended.LAPSE])


def test_drift(chain, assert_gradient):
    cells, random = chain.state.cells, np.random.default_rng(3)
    count, slope = len(cells.carry), np.array([0.4, 0.7])
    pull, rates, shapes = random.random(count), random.random((count, 2)), 2 + random.random(40)

    def log_density(position):
        growth = np.exp(np.outer(position, slope))
        value, gradient = drift.log_density(
            cells, position, growth, slope, pull, rates, shapes, 2.0
        )
        return value.sum(), gradient

    assert_gradient(log_density, random.standard_normal(count))


def test_collapsed_likelihood_is_the_generalised_gamma_integrated_over_the_frailty():
    spells, shape, power, scale, concentration = np.array([3.0, 11.0]), 1.7, 0.8, 6.0, 2.5
    rows = regression.Rows(
        np.array([0, 2]), np.log(spells), np.ones((2, 1)), np.zeros(2), np.ones(2)
    )
    parameters = np.log([shape, power, scale, concentration, 1.0])

    def joint(frailty):
        density = stats.gengamma.pdf(
            spells, shape, power, scale=scale * (shape * frailty) ** (-1 / power)
        )
        return (density * spells).prod() * stats.gamma.pdf(
            frailty, concentration, scale=1 / concentration
        )

    value, _ = regression.collapsed_log_likelihood(rows, parameters, np.zeros((2, 1), np.uint8))
    assert value == pytest.approx(np.log(integrate.quad(joint, 0, np.inf)[0]), rel=1e-7)
