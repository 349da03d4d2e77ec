"""Knapsacks with one option from each customer and any number of limits, with a proven bound.

The limits are priced. Choices that are clear at those prices are fixed, CP-SAT settles a core of
the closest calls, and the core grows until the gap closes or the work runs out.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from outlay.optimizers.arrays import Counts, Values
from outlay.optimizers.core import settle_core
from outlay.optimizers.options import Candidates, ConflictError, Options, Rows
from outlay.optimizers.pricing import Priced, RowPricer, price_one_row
from outlay.optimizers.repair import repair

FIRST_CORE, CORE_FOR_A_ROW = 60, 6
FIRST_MOVES, MOST_MOVES = 1000, 2_000_000
# With no selection yet, or only a poor one, the search goes on for this much work.
WORK_WHILE_FAR, POOR_GAP = 5.0, 2e-3
LARGEST_TOTAL = 2**53
VALUES_A_BLOCK = 1 << 20


@dataclass(frozen=True)
class Selection:
    choice: Counts  # each customer's option
    value: float
    used: Counts  # of each row
    bound: float  # no selection within the limits is worth more
    prices: Values  # what one more unit of each row would add

    @property
    def gap(self) -> float:
        """The share of the bound that may have been missed; 0 proves the optimum."""
        return (self.bound - self.value) / (max(abs(self.bound), abs(self.value)) or 1.0)


@dataclass(frozen=True)
class Limits:
    gap: float = 1e-7
    work: float = 10.0  # CP-SAT's deterministic seconds, so that a limited run repeats


class Knapsack:
    def __init__(self, options: Options, weights: sparse.csr_array) -> None:
        """`weights`, whole numbers, are rows by (customers by channels)."""
        weights = sparse.csr_array(weights, dtype=np.int64, copy=True)
        weights.eliminate_zeros()
        most = np.maximum.reduceat(options.policy, options.start[:-1]).ravel()
        self.ample = abs(weights) @ most.astype(float)
        if (self.ample > LARGEST_TOTAL).any():
            raise ValueError("The costs add up past 2**53; give them in a larger unit.")
        # In units of a row's common divisor its capacity rounds down, which tightens the bound.
        parts = np.split(weights.data, weights.indptr[1:-1])[: weights.shape[0]]
        self.divisor = np.array([np.gcd.reduce(part) or 1 for part in parts], dtype=np.int64)
        weights.data //= np.repeat(self.divisor, np.diff(weights.indptr))
        self.options, self.rows = options, Rows(weights, options.customers)

    @cached_property
    def _pricer(self) -> RowPricer:
        return RowPricer(self.options, self.rows)

    def solve(self, capacity: Counts, limits: Limits) -> Selection:
        options = self.options
        room = np.minimum(capacity, self.ample.astype(np.int64)) // self.divisor
        prices: Values = np.zeros(len(room))
        chosen, bound = options.best, -np.inf
        if (self.rows.used(options.policy[chosen]) > room).any():
            if len(room) == 1:
                priced = price_one_row(options, self.rows, int(room[0]))
            else:
                priced = self._pricer.price(room, limits.gap / 20)
            prices, (chosen, bound) = priced.prices, self._close_gap(priced, room, limits)
        value, used = float(options.value[chosen].sum()), self.rows.used(options.policy[chosen])
        return Selection(
            chosen, value, used * self.divisor, max(bound, value), prices / self.divisor
        )

    def _close_gap(self, priced: Priced, room: Counts, limits: Limits) -> tuple[Counts, float]:
        options, rows, (prices, base) = self.options, self.rows, priced
        best = options.best_at(contact_prices := rows.contact_prices(prices))
        relaxed = options.value[best].sum() + prices @ (room - rows.used(options.policy[best]))
        # No selection that holds an option can be worth more than `relaxed` less its regret.
        regret = options.regrets(contact_prices, best)
        regret[base] = np.inf
        others, base_value = len(regret) - len(base), options.value[base].sum()

        def closest(count: int) -> Counts:
            return _least(regret, min(count, others))

        def tightened(bound: float) -> float:
            whole = math.isfinite(bound) and self._whole_values
            return math.floor(bound + 1e-12 * abs(bound)) if whole else float(bound)

        count = FIRST_MOVES + 100 * len(room)
        while (chosen := repair(options, rows, room, base, closest(count))) is None:
            if count >= min(others, MOST_MOVES):
                break
            count *= 10
        value = -np.inf if chosen is None else options.value[chosen].sum()
        bound, size, spent = tightened(relaxed), FIRST_CORE + CORE_FOR_A_ROW * (len(room) - 1), 0.0
        while bound - value > limits.gap * abs(bound):
            far = chosen is None or (limits.work and bound - value > POOR_GAP * abs(bound))
            work = max(limits.work, WORK_WHILE_FAR * bool(far))
            if spent >= work:
                break
            contenders = closest(size + 1)
            core, rest = np.split(contenders[regret[contenders] <= relaxed - value], [size])
            # Half the work is kept back while a larger core might still hold something better.
            allowed = (work - spent) / (2 if len(rest) and spent < 7 / 8 * work else 1)
            hint, tolerance = base if chosen is None else chosen, limits.gap * abs(bound) / 2
            found = settle_core(options, rows, room, base, hint, core, allowed, tolerance)
            if found.chosen is not None and options.value[found.chosen].sum() > value:
                chosen, value = found.chosen, options.value[found.chosen].sum()
            beyond = relaxed - regret[rest[0]] if len(rest) else value
            bound = min(bound, tightened(max(base_value + found.most_gained, beyond, value)))
            if not len(rest):
                break
            size, spent = 3 * size, spent + found.work
        if chosen is None:
            involved = (prices > 0) | (rows.used(options.policy[base]) > room)
            raise ConflictError(np.flatnonzero(involved).tolist(), proven=bound == -np.inf)
        return chosen, bound

    @cached_property
    def _whole_values(self) -> bool:
        return bool((self.options.value == np.round(self.options.value)).all())


def _least(values: Values, count: int) -> Counts:
    """Their places, in order. Going by blocks saves an index as long as all the values."""
    blocks = []
    for first in range(0, len(values), VALUES_A_BLOCK):
        own = values[first : first + VALUES_A_BLOCK]
        blocks.append(first + np.argpartition(own, min(count, len(own) - 1))[:count])
    kept = np.concatenate(blocks)
    return kept[np.lexsort((kept, values[kept]))[:count]]


def select_items(
    values: Values, costs: Counts, budget: int, limits: Limits | None = None
) -> Selection:
    """The 0/1 knapsack: item i is taken where `choice[i] >= 0`."""
    return select_options(np.arange(len(values)), values, costs, len(values), budget, limits)


def select_options(
    group: Counts,
    values: Values,
    costs: Counts,
    groups: int,
    budget: int,
    limits: Limits | None = None,
) -> Selection:
    """At most one option from each group, as an index into all of them, or -1 for none."""
    if budget < 0 or (costs < 0).any() or not np.isfinite(values).all():
        raise ValueError("The budget and costs must not be negative, and values must be finite.")
    useful = np.flatnonzero((values > 0) & (costs <= budget))
    unit = max(int(np.gcd.reduce(costs[useful])), 1)
    # Taking nothing becomes each group's first option, and cost stands in for contacts.
    owner = np.concatenate([np.arange(groups), group[useful]])
    origin = np.concatenate([np.full(groups, -1), useful])[np.argsort(owner, kind="stable")]
    options = Candidates(
        np.sort(owner), np.append(costs, 0)[origin, None] // unit, np.append(values, 0.0)[origin]
    ).grouped(groups)
    knapsack = Knapsack(options, sparse.csr_array(np.full((1, groups), unit)))
    found = knapsack.solve(np.array([budget]), limits or Limits())
    return replace(found, choice=origin[found.choice])
