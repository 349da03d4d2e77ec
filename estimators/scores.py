"""The scores that the selection paper sets against CLV: ESP, and RFM (its Eqs. 14-15)."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit, ndtri

from outlay.estimators.arrays import Floats

# In rows' worth of information. It keeps both fits finite where nearly everyone buys.
RIDGE = 1.0


def _standardised(values: Floats, like: Floats) -> Floats:
    spread = like.std(axis=0)
    varies = spread > 1e-9 * np.abs(like).max(axis=0)
    return np.asarray((values - like.mean(axis=0)) / np.where(varies, spread, np.inf))


def logit(design: Floats, happened: Floats) -> Floats:
    """Coefficients under a weak ridge."""

    def loss(coefficients: Floats) -> tuple[float, Floats]:
        index = design @ coefficients
        value = (
            RIDGE * coefficients @ coefficients / 20 - log_expit(index * (2 * happened - 1)).sum()
        )
        return value, RIDGE * coefficients / 10 + (expit(index) - happened) @ design

    return np.asarray(minimize(loss, np.zeros(design.shape[1]), jac=True, method="L-BFGS-B").x)


def expected_spending(drivers: Floats, revenue: Floats, latest_drivers: Floats) -> Floats:
    """The chance of buying times revenue given a purchase, for the period after `latest_drivers`.

    A row of `drivers` is a customer as a past period began, and `revenue` is what they spent in it.
    Those who bought are a selected sample, so their regression has Lee's (1983) form of Heckman's
    correction, which suits a logit first stage.
    """
    past, latest = (
        np.insert(_standardised(rows, drivers), 0, 1, axis=1) for rows in (drivers, latest_drivers)
    )
    bought = revenue > 0
    incidence = logit(past, 1.0 * bought)

    def corrected(design: Floats) -> tuple[Floats, Floats]:
        chance = expit(design @ incidence).clip(1e-6, 1 - 1e-6)
        mills_ratio = np.exp(-(ndtri(chance) ** 2) / 2) / np.sqrt(2 * np.pi) / chance
        return chance, np.column_stack([design, mills_ratio])

    buyers = corrected(past[bought])[1]
    penalty = RIDGE * np.diag(np.arange(buyers.shape[1]) > 0)
    coefficients = np.linalg.solve(buyers.T @ buyers + penalty, revenue[bought] @ buyers)
    chance, design = corrected(latest)
    return np.asarray(chance * np.maximum(design @ coefficients, 0))


def factor_weights(observed: Floats) -> Floats:
    """Score weights of the first principal factor of recency, frequency and money.

    `observed` is customers by those three. The factor is signed so that it rises with buying.
    """
    standard = _standardised(observed, observed)
    values, vectors = np.linalg.eigh(standard.T @ standard / len(standard))
    weights = vectors[:, -1] / np.sqrt(max(values[-1], 1e-12))
    return np.asarray(weights if weights @ [-1, 1, 1] > 0 else -weights)


def rfm(predicted: Floats, weights: Floats) -> Floats:
    """Eq. 14, on standardised predictions."""
    return _standardised(predicted, predicted) @ weights
