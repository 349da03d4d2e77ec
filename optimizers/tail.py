"""The plan that is best in its worst draws (CVaR), by cutting planes over the shared draws.

CVaR is the least of many weighted means over the draws. The best plan under any one weighting
bounds it from above, and a small linear programme picks the weighting to try next.
"""

from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from scipy.optimize import linprog

from outlay.optimizers.arrays import Values

Plan = TypeVar("Plan")
MOST_ROUNDS, GAP = 25, 1e-4


class Trial(NamedTuple, Generic[Plan]):
    plan: Plan
    draws: Values
    slack: float = 0.0  # the most that another plan could add, under the same weighting


def tail_mean(draws: Values, tail: float) -> float:
    """The mean of the worst share of the draws."""
    weights = np.clip(tail * len(draws) - np.arange(len(draws)), 0, 1)
    return float(np.sort(draws) @ weights / weights.sum())


def maximise_tail(
    best_under: Callable[[Values], Trial[Plan]],
    known: list[Trial[Plan]],
    tail: float,
    caution: float,
) -> tuple[Plan, float]:
    """Of caution * CVaR + (1 - caution) * the mean: the best plan found, and how far short."""

    def score(trial: Trial[Plan]) -> float:
        return caution * tail_mean(trial.draws, tail) + (1 - caution) * float(trial.draws.mean())

    trials, bound, count = list(known), np.inf, len(known[0].draws)
    scale = float(np.abs(known[0].draws).mean()) or 1.0
    least = (1 - caution) / count
    for _ in range(MOST_ROUNDS):
        # The weighting under which the best plan so far is worth the least.
        found = linprog(
            np.append(np.zeros(count), 1),
            np.array([[*trial.draws / scale, -1] for trial in trials]),
            np.zeros(len(trials)),
            [np.append(np.ones(count), 0)],
            [1],
            [(least, least + caution / (tail * count))] * count + [(None, None)],
        )
        weights = found.x[:-1].clip(0)
        trials.append(best_under(weights))
        worth = max(float(trial.draws @ weights) for trial in trials)
        bound = min(bound, worth + trials[-1].slack)
        if min(worth - found.fun * scale, bound - max(map(score, trials))) <= GAP * scale / 10:
            break
    best = max(trials, key=score)
    return best.plan, max(bound - score(best), 0.0)
