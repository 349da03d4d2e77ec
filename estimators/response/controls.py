"""What the firm may have reacted to when it made a contact, and so must be held constant.

Past purchases and amounts enter as surprises: what was seen, less what the response fitted so
far expects. Raw purchases would hold the response itself, and controlling for them would distort
it. Surprises do move with the response, though, which `Controls.carry` puts into its columns.
"""

from typing import NamedTuple

import numpy as np

from outlay.estimators.arrays import Floats, Integers
from outlay.estimators.execution import kernel
from outlay.estimators.response.memory import Memory, stock
from outlay.estimators.response.panel import Panel
from outlay.estimators.response.within import group_sums

LARGEST_AMOUNT_SURPRISE = 5


class _Surprise(NamedTuple):
    half_life: float
    scale: Floats  # for each customer


@kernel
def _add_decayed_sums(
    start: Integers,
    period: Integers,
    seen: Floats,
    expected: Floats,
    columns: Floats,
    kept: Floats,
    scale: Floats,
    total: Floats,
) -> None:
    """Add the decayed sums of earlier `columns` times (`seen` less `expected`) to `total`.

    `expected` accrues in every period between rows. `kept` is the share left after each lag.
    """
    running = np.empty(columns.shape[1])
    accrual = kept[1] / (1.0 - kept[1])
    for customer in range(len(scale)):
        running[:] = 0.0
        weight = scale[customer] / kept[1]
        for row in range(start[customer] + 1, start[customer + 1]):
            left = kept[period[row] - period[row - 1]]
            net = seen[row - 1] * left - expected[row - 1] * accrual * (1.0 - left)
            for column in range(len(running)):
                running[column] = running[column] * left + net * columns[row - 1, column]
                total[row, column] += weight * running[column]


class Controls:
    def __init__(self, panel: Panel, speed: Floats, size: Floats, stocks: list[Floats]) -> None:
        """`speed` and `size` are the lifts fitted so far; `stocks` has each channel's."""
        self.panel, paid = panel, 1.0 * (panel.amount > 0)
        self.rate = panel.scaled_to(panel.bought * panel.exposure, panel.exposure, speed)
        self.odd_amount = panel.amount / panel.scaled_to(panel.amount, paid, size) - paid
        self.count = np.maximum(panel.total(panel.bought), 1)
        exposure = np.maximum(panel.total(panel.exposure), 1)
        self.daily_rate = self.count / exposure / panel.purchases.period_days

        def scaled(half_lives: tuple[float, ...], scale: Floats | float) -> list[_Surprise]:
            # Over the count, a surprise cancels the bias of removing a customer's own mean
            # (Nickell 1981). Over their usual level, it follows a change in their pace.
            return [
                _Surprise(half_life, scale / divisor)
                for half_life in half_lives
                for divisor in (self.count, 1 + self.daily_rate * half_life)
            ]

        self.surprises = scaled((7, 20, 56, 160), 1.0)
        self.levels: list[Floats] = []
        for channel_stock in stocks:
            # A firm reacts more to the customers whom it contacts more.
            level = panel.total(channel_stock * panel.exposure) / exposure
            level = np.log(level / np.average(level, weights=exposure) + 0.2)
            self.levels.append(level - np.average(level, weights=self.count))
            self.surprises += scaled((56, 250), self.levels[-1])

    def _add(
        self, surprise: _Surprise, seen: Floats, expected: Floats, columns: Floats, total: Floats
    ) -> Floats:
        panel = self.panel
        lags = np.arange(panel.purchases.periods + 1) * panel.purchases.period_days
        kept = 0.5 ** (lags / surprise.half_life)
        _add_decayed_sums(
            panel.start, panel.period, seen, expected, columns, kept, surprise.scale, total
        )
        return total

    def columns(self) -> list[Floats]:
        """Surprises in purchases, and then in amounts; tenure; trends; and inbound contacts."""
        panel, purchases, days = self.panel, self.panel.purchases, self.panel.purchases.period_days
        ones = np.ones((len(panel.period), 1))

        def column(surprise: _Surprise, seen: Floats, expected: Floats) -> Floats:
            return self._add(surprise, seen, expected, ones, np.zeros_like(ones))[:, 0]

        columns = [column(surprise, panel.bought, self.rate) for surprise in self.surprises]
        odd_amount = np.minimum(self.odd_amount, LARGEST_AMOUNT_SURPRISE)
        for half_life in (28, 160):
            columns.append(
                column(_Surprise(half_life, 1 / self.count), odd_amount, np.zeros_like(odd_amount))
            )
        tenure = (panel.period - purchases.period[purchases.start[panel.customer]]) * days
        usual_spell = 1 / self.daily_rate[panel.customer]
        columns += [0.5 ** (tenure / life) for life in (28, 112, usual_spell / 3, usual_spell)]
        # Customers whom a channel favours may be on another trend than the rest.
        time = 2 * panel.period / purchases.periods - 1
        columns += [
            level[panel.customer] * time**power for level in self.levels for power in (1, 2)
        ]
        if len(panel.contacts.inbound.period):
            for half_life in (7, 28):
                weights = Memory("decay", half_life).weights(days)
                inbound = stock(panel.contacts.inbound, weights, panel.start, panel.period)
                columns.append(np.log1p(inbound))
        return columns

    def echo(self, rhythm: Floats) -> float:
        """The further purchases that follow one surprise; negative if customers make up for it."""
        echoes = sum(
            coefficient * scale * self.daily_rate * half_life / np.log(2)
            for (half_life, scale), coefficient in zip(self.surprises, rhythm, strict=False)
        )
        return float(np.average(echoes, weights=self.count))

    def carry(self, rhythm: Floats, columns: Floats) -> Floats:
        """What a lift shaped like each column does to the log rate, directly and by surprises.

        Customers who buy like clockwork make up for each surprise, so the second part can
        outweigh the first. `rhythm` is how the rate answers to each of the first surprises.
        """
        panel, weight = self.panel, self.rate * self.panel.exposure
        means = group_sums(panel.customer, len(panel.start) - 1, weight, columns)
        means /= np.maximum(panel.total(weight), 1e-9)[:, None]
        centred = columns - np.repeat(means, np.diff(panel.start), axis=0)
        scales: dict[float, Floats] = {}
        for (half_life, scale), coefficient in zip(self.surprises, rhythm, strict=False):
            scales[half_life] = scales.get(half_life, 0) + coefficient * scale
        total = columns.copy()
        for half_life, scale in scales.items():
            self._add(_Surprise(half_life, scale), np.zeros(len(total)), self.rate, centred, total)
        return total
