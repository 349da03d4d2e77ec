"""What customers' traits say about their pace and order size, before their own purchases do."""

from dataclasses import replace

import numpy as np

from outlay.estimators.arrays import Floats, Integers, owners
from outlay.estimators.purchases.history import History

PENALTIES = (3, 30, 300, 3000, 1e9)
# A customer's mean is as telling about the traits as it is noisy at about this many purchases.
HALF_WEIGHT_PURCHASES = 2


def with_traits(history: History, traits: Floats) -> History:
    """The history with each customer's pace and size offsets. `traits` is customers by columns."""
    if not traits.shape[1]:
        return history
    completed = history.spell.copy()
    completed[history.start[1:] - 1] = 0
    log_spell, log_amount = (
        _predict_log_mean(owners(history.start), values, traits)
        for values in (completed, history.amount)
    )
    return replace(history, log_pace=-log_spell, log_size=log_amount)


def _predict_log_mean(customer: Integers, values: Floats, traits: Floats) -> Floats:
    """Centred ridge predictions, each without its own customer so that none counts twice."""
    counts = np.bincount(customer, values > 0)
    weight = counts / (counts + HALF_WEIGHT_PURCHASES)
    target = np.log(np.maximum(np.bincount(customer, values), 1e-300) / np.maximum(counts, 1))
    target = (counts > 0) * (target - np.average(target, weights=weight))
    traits = traits - np.average(traits, axis=0, weights=weight)
    weighted = traits * weight[:, None]

    def leave_one_out(penalty: float) -> Floats:
        spread = traits @ np.linalg.inv(weighted.T @ traits + penalty * np.eye(traits.shape[1]))
        leverage = (spread * weighted).sum(axis=1)
        return np.asarray((spread @ (target @ weighted) - leverage * target) / (1 - leverage))

    return min(
        map(leave_one_out, PENALTIES), key=lambda guess: float(weight @ (target - guess) ** 2)
    )
