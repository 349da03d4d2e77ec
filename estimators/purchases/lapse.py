"""Block: after each purchase, a customer may never buy again."""

import numpy as np
from scipy.special import expit

from outlay.estimators.arrays import Floats, Integers


def log_likelihood(
    design: Floats, open_spell: Integers, log_survival: Floats, coefficients: Floats
) -> tuple[float, Floats]:
    """Completed spells did not lapse; an open one lapsed or has outlasted its time so far."""
    log_odds = np.minimum(design @ coefficients, 600)
    odds = np.exp(log_odds)
    value = np.logaddexp(log_odds[open_spell], log_survival).sum() - np.log(1 + odds).sum()
    residual = -odds / (1 + odds)
    residual[open_spell] += expit(log_odds[open_spell] - log_survival)
    return float(value), residual @ design


def active_chance(open_design: Floats, log_survival: Floats, coefficients: Floats) -> Floats:
    """The chance that each open spell will end in a purchase."""
    return np.asarray(expit(log_survival - open_design @ coefficients))
