"""The timing regression's gradients against central differences, and its density against SciPy."""

import numpy as np
import pytest
from scipy import integrate, stats

from outlay.estimators.purchases.paper import regression
from outlay.estimators.purchases.paper.priors import Prior, Term


def test_prior(assert_gradient):
    prior = Prior.of([Term("slope", 1, 2), Term("log_scale", 0, 0.5, log_half_normal=True)])
    assert_gradient(prior.log_density, np.array([0.3, -0.4]))


def test_regression_with_frailties_integrated_out(assert_gradient):
    random = np.random.default_rng(2)
    start, design = np.array([0, 4, 4, 5, 12]), random.standard_normal((12, 2))
    rows = regression.Rows(start, random.normal(1, 1, 12), design)
    assert_gradient(
        lambda values: regression.collapsed_log_likelihood(rows, values), random.normal(0, 0.4, 5)
    )


def test_collapsed_likelihood_is_the_generalised_gamma_integrated_over_the_frailty():
    spells, shape, power, scale, concentration = np.array([3.0, 11.0]), 1.7, 0.8, 6.0, 2.5
    rows = regression.Rows(np.array([0, 2]), np.log(spells), np.ones((2, 1)))

    def joint(frailty):
        density = stats.gengamma.pdf(
            spells, shape, power, scale=scale * (shape * frailty) ** (-1 / power)
        )
        return (density * spells).prod() * stats.gamma.pdf(
            frailty, concentration, scale=1 / concentration
        )

    value, _ = regression.collapsed_log_likelihood(
        rows, np.log([shape, power, scale, concentration])
    )
    assert value == pytest.approx(np.log(integrate.quad(joint, 0, np.inf)[0]), rel=1e-7)
