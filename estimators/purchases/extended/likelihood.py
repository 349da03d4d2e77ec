"""Customers' beliefs followed through their purchases, and the likelihood that this gives."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from outlay.estimators.arrays import Floats, Integers
from outlay.estimators.execution import inlined, kernel
from outlay.estimators.purchases.extended import beliefs
from outlay.estimators.purchases.extended.activity import (
    Activity,
    Influences,
    Rows,
    Usual,
    build_rows,
)
from outlay.estimators.purchases.extended.lanes import LANES, Lanes, forget, new_lanes, set_law

# Each row's score is uncorrelated with the others', so sums of rows give the information too.
GROUPS = 2048
NOTHING = np.empty(0)


@inlined
def load_row(lanes: Lanes, lane: int, rows: Floats, row: int) -> None:
    """In the order of `activity.ROW`."""
    lanes.amount[lane], lanes.log_silent[lane] = rows[row, 0], rows[row, 1]
    lanes.log_through[lane], lanes.days[lane] = rows[row, 2], rows[row, 3]
    lanes.tenure[lane], lanes.entry[lane] = rows[row, 4], rows[row, 5]
    lanes.quicker[lane], lanes.riskier[lane] = rows[row, 6], rows[row, 7]


@kernel
def follow(
    lanes: Lanes, rows: Rows, first: Integers, counts: Integers, sums: Floats, means: Floats
) -> None:
    """Take each lane through its rows, from `first`; `counts` must not rise from lane to lane.

    Log densities are added to `sums` by group, and each row's mean amount is put in `means`.
    Either may be empty, to go without.
    """
    forget(lanes)
    again = len(first)
    for repeats in range(counts[0]):
        bought = again
        while again and counts[again - 1] == repeats + 1:
            again -= 1
        for lane in range(bought):
            load_row(lanes, lane, rows.table, first[lane] + repeats)
        beliefs.expect_amount(lanes, repeats, bought)
        for lane in range(bought if len(means) else 0):
            means[first[lane] + repeats] = lanes.mean_amount[lane]
        if len(sums):
            beliefs.score_amount(lanes, bought)
        beliefs.observe_amount(lanes, bought)
        beliefs.expect_spell(lanes, repeats, bought)
        beliefs.observe_spell(lanes, again)
        for lane in range(bought if len(sums) else 0):
            sums[(first[lane] + repeats) & (GROUPS - 1)] += lanes.log_density[lane]
    beliefs.observe_silence(lanes, rows.clock, rows.period_days, len(first))
    for lane in range(len(first) if len(sums) else 0):
        sums[(first[lane] + counts[lane] - 1) & (GROUPS - 1)] += lanes.log_density[lane]


@kernel
def _by_group(
    record: Lanes,
    parameters: Floats,
    usual: Usual,
    rows: Rows,
    first: Integers,
    counts: Integers,
    means: Floats,
) -> Floats:
    sums = np.zeros(GROUPS)
    set_law(record[0], 0, LANES, parameters, usual)
    for lane in range(0, len(first), LANES):
        block = slice(lane, lane + LANES)
        follow(record[0], rows, first[block], counts[block], sums, means)
    return sums


@dataclass(frozen=True)
class Likelihood:
    activity: Activity
    usual: Usual
    month: Integers  # each period's place in the monthly effects

    @cached_property
    def _longest_first(self) -> tuple[Integers, Integers]:
        start = self.activity.purchases.start
        order = np.argsort(-np.diff(start), kind="stable")
        return start[order], np.diff(start)[order]

    def rows(self, effects: Influences) -> Rows:
        return build_rows(self.activity, self.usual, effects, self.month)

    def by_group(self, parameters: Floats, rows: Rows, means: Floats = NOTHING) -> Floats:
        """The log likelihood in GROUPS parts. Fills any `means` as `follow` does."""
        return _by_group(new_lanes(), parameters, self.usual, rows, *self._longest_first, means)
