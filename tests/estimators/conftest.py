import numpy as np
import pytest

from outlay.estimators.arrays import starts_from
from outlay.estimators.purchases.covariates import Covariate
from outlay.estimators.purchases.history import Purchases, jitter
from outlay.estimators.purchases.paper.spells import Trait, build_spells


@pytest.fixture(scope="session")
def assert_gradient():
    def against_central_differences(function, position):
        steps = 1e-5 * np.eye(len(position))
        numerical = [
            (function(position + step)[0] - function(position - step)[0]) / 2e-5 for step in steps
        ]
        np.testing.assert_allclose(function(position)[1], numerical, rtol=1e-5, atol=1e-5)

    return against_central_differences


@pytest.fixture(scope="session")
def spells():
    """Six customers, one of whom bought once, with a channel and a trait."""
    random, counts = np.random.default_rng(2), np.array([5, 1, 9, 3, 7, 6])
    days = np.concatenate([np.sort(random.choice(700, count, replace=False)) for count in counts])
    purchases = Purchases(starts_from(counts), days, random.gamma(9, 3, len(days)), 730, 1.0)
    visits = Covariate("visits", random.gamma(2, 0.4, len(days)), random.random(6), squared=True)
    visits.lagged[purchases.start[:-1]] = np.nan
    size = Trait("size", random.standard_normal(6))
    return build_spells(purchases, jitter(purchases, random), [visits], [], [size])
