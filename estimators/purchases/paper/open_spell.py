"""Block: the spell since a customer's last purchase, given the time that it has lasted."""

import math

import numpy as np

from outlay.estimators.arrays import Floats, Integers
from outlay.estimators.execution import kernel
from outlay.estimators.purchases.paper.regression import POWER, SHAPE
from outlay.estimators.special import draw_gamma_above, log_gamma_survival


@kernel
def log_survival(table: Floats, elapsed: Floats, frailty: Floats) -> Floats:
    """log P(the spell lasts this long). Its standardised length and frailty are by segment."""
    result = np.empty(elapsed.shape)
    for label in range(len(table)):
        shape = math.exp(table[label, SHAPE])
        for customer in range(len(frailty)):
            floor = shape * frailty[customer, label] * elapsed[customer, label]
            result[customer, label] = log_gamma_survival(shape, floor)
    return result


@kernel
def draw_log_stretch(
    table: Floats, label: Integers, elapsed: Floats, frailty: Floats, random: np.random.Generator
) -> Floats:
    """The log of the whole spell over the part of it already seen."""
    result = np.empty(len(frailty))
    for customer in range(len(frailty)):
        segment = label[customer]
        shape = math.exp(table[segment, SHAPE])
        floor = max(shape * frailty[customer, segment] * elapsed[customer, segment], 1e-300)
        whole = draw_gamma_above(shape, floor, random)
        result[customer] = math.log(whole / floor) / math.exp(table[segment, POWER])
    return result
