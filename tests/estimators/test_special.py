import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from outlay.estimators.special import (
    digamma,
    draw_gamma_above,
    draw_gaussian,
    log_gamma_survival,
    normal_cdf_and_density,
)


@given(st.floats(-30, 30))
def test_normal_cdf_matches_scipy(x):
    cdf, density = normal_cdf_and_density(x)
    assert cdf == pytest.approx(special.ndtr(x), rel=1e-6, abs=1e-15)
    assert density == pytest.approx(stats.norm.pdf(x), rel=1e-4, abs=1e-14)


def test_gaussian_draws_have_the_stated_precision():
    random, precision = (
        np.random.default_rng(1),
        np.array([[4.0, 1, -1], [1, 2, 0.5], [-1, 0.5, 3]]),
    )
    draws = np.tile([1.0, -2, 3], (4000, 1))
    for draw in draws:
        draw_gaussian(precision.copy(), draw, random)
    white = (draws - np.linalg.solve(precision, [1, -2, 3])) @ np.linalg.cholesky(precision)
    errors = 4 / np.sqrt(len(draws))  # 4 Monte Carlo errors
    np.testing.assert_allclose(white.mean(axis=0), 0, atol=errors)
    np.testing.assert_allclose(np.cov(white.T), np.eye(3), atol=errors * np.sqrt(2))


@given(st.floats(1e-4, 1e6))
def test_digamma_matches_scipy(x):
    assert digamma(x) == pytest.approx(special.digamma(x), rel=1e-10, abs=1e-10)


@given(st.floats(0.02, 300), st.floats(1e-8, 600))
def test_gamma_survival_matches_scipy(shape, x):
    expected = np.log(special.gammaincc(shape, x))
    assert log_gamma_survival(shape, x) == pytest.approx(expected, rel=1e-9, abs=1e-10)


def test_gamma_survival_holds_where_scipy_underflows():
    # For shape 2 the survival is (1 + x) exp(-x).
    assert log_gamma_survival(2.0, 5000.0) == pytest.approx(np.log(5001) - 5000, rel=1e-13)


@pytest.mark.parametrize(
    ("shape", "floor"), [(0.3, 0.01), (0.3, 2.0), (4.0, 3.0), (4.0, 5.5), (40.0, 90.0)]
)
def test_truncated_gamma_has_the_right_distribution(shape, floor):
    random = np.random.default_rng(1)
    draws = np.array([draw_gamma_above(shape, floor, random) for _ in range(4000)])
    uniform = special.gammaincc(shape, draws) / special.gammaincc(shape, floor)
    assert stats.kstest(uniform, "uniform").pvalue > 1e-4  # about 4 Monte Carlo errors
