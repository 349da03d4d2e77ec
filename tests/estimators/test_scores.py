import numpy as np
import pytest
from scipy.special import expit, ndtr, ndtri

from outlay.estimators import scores


def test_esp_corrects_for_who_chose_to_buy():
    random = np.random.default_rng(1)
    drivers, (selection, noise) = (
        random.standard_normal((40_000, 2)),
        random.standard_normal((2, 40_000)),
    )
    chance = expit(1.5 * drivers[:, 0])
    # Those who buy against the odds have a high draw, and it raises their spending too.
    revenue = (ndtr(-selection) < chance) * (100 + 10 * drivers[:, 1] + 15 * selection + 5 * noise)
    latest = np.array([[-1.5, 0], [0, 1], [2.5, -1]])
    chance = expit(1.5 * latest[:, 0])
    truth = chance * (100 + 10 * latest[:, 1]) + 15 * np.exp(-(ndtri(chance) ** 2) / 2) / np.sqrt(
        2 * np.pi
    )
    # 4 Monte Carlo errors, each about 0.35.
    np.testing.assert_allclose(scores.expected_spending(drivers, revenue, latest), truth, atol=1.4)


def test_esp_is_finite_where_everyone_buys_and_a_driver_is_constant():
    drivers = np.column_stack([np.arange(50.0), np.full(50, 0.1)])
    found = scores.expected_spending(drivers, 10 + 2 * drivers[:, 0], drivers)
    np.testing.assert_allclose(found, 10 + 2 * drivers[:, 0], atol=2)


def test_rfm_is_the_first_factors_score_and_rises_with_buying():
    random = np.random.default_rng(2)
    factor = random.standard_normal(2000)
    observed = (np.outer(factor, [-1, 1, 1]) + 0.5 * random.standard_normal((2000, 3))) * [
        30,
        2,
        900,
    ]
    weights = scores.factor_weights(observed)
    assert np.sign(weights).tolist() == [-1, 1, 1]
    assert scores.rfm(observed, weights).std() == pytest.approx(1)
    assert np.corrcoef(scores.rfm(observed, weights), factor)[0, 1] > 0.95
