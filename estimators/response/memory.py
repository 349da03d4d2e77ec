"""How long a contact is remembered, and the stock of contacts that a customer carries."""

import math
from dataclasses import dataclass

import numpy as np

from outlay.estimators.arrays import DAYS_A_MONTH, DAYS_A_YEAR, Floats, Integers
from outlay.estimators.events import Events
from outlay.estimators.execution import kernel

PHASES = 24


@dataclass(frozen=True)
class Memory:
    """Half of a contact's effect arrives within `half_life` days."""

    shape: str
    half_life: float

    def at(self, days: Floats) -> Floats:
        age: Floats = days / self.half_life
        if self.shape == "plateau":
            return np.asarray(np.exp(-((0.459 * age) ** 3)))
        if self.shape == "delayed":
            return np.asarray(age * np.exp(-1.678 * age))
        return np.asarray(0.5**age)

    def weights(self, period_days: float) -> Floats:
        """The stock, in contacts a month, that one contact leaves 1, 2, ... periods later."""
        lags = math.ceil(8 * self.half_life / period_days)
        within = (np.arange(8 * lags) + 0.5) * period_days / 8
        weights = self.at(within).reshape(lags, 8).mean(axis=1)
        weights = weights[: np.flatnonzero(weights > 0.003 * weights.max())[-1] + 1]
        return np.asarray(weights / weights.sum() * DAYS_A_MONTH / period_days)

    @property
    def log_prior(self) -> float:
        """Likely 8 to 96 days, and plain decay twice as likely as another shape."""
        return -0.5 * (math.log(self.half_life / 28) / 0.75) ** 2 + math.log(2) * (
            self.shape == "decay"
        )


USUAL_MEMORY = Memory("decay", 28)
MEMORIES = (
    *(Memory("decay", days) for days in (4, 8, 13, 19, 28, 40, 60, 90)),
    *(Memory("plateau", days) for days in (7, 14, 21, 30, 42, 60, 90)),
    *(Memory("delayed", days) for days in (14, 24, 40, 65)),
)


@kernel
def stock(events: Events, weights: Floats, start: Integers, period: Integers) -> Floats:
    """The stock at each row's period, from events in earlier periods. Rows are in time order."""
    result = np.zeros(len(period))
    path = np.empty(period.max() + 1 if len(period) else 0)
    for customer in range(len(start) - 1):
        if start[customer] == start[customer + 1]:
            continue
        first, end = period[start[customer]], period[start[customer + 1] - 1] + 1
        path[first:end] = 0.0
        for event in range(events.start[customer], events.start[customer + 1]):
            begins, size = events.period[event] + 1, events.size[event]
            low, high = max(first, begins), min(end, begins + len(weights))
            if low < high:
                target, source = path[low:high], weights[low - begins : high - begins]
                for lag in range(high - low):
                    target[lag] += size * source[lag]
        for row in range(start[customer], start[customer + 1]):
            result[row] = path[period[row]]
    return result


def cycle_stock(weights: Floats, period_days: float, most: int) -> Floats:
    """The stock through a cycle of 0 to `most` evenly spaced contacts a year: levels by phases."""
    stocks = np.zeros((most + 1, PHASES))
    accumulated = np.concatenate([[0], np.cumsum(weights)])
    lags = np.arange(len(accumulated))
    for contacts in range(1, most + 1):
        gap = DAYS_A_YEAR / contacts / period_days
        # Averaging within each phase keeps the mean stock exact however short the memory.
        edges = np.arange((math.ceil(len(weights) / gap) + 1) * PHASES + 1) * gap / PHASES
        slices = np.diff(np.interp(edges, lags, accumulated)).reshape(-1, PHASES)
        stocks[contacts] = slices.sum(axis=0) * PHASES / gap
    return stocks
