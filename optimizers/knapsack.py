"""The 0/1 and multiple-choice knapsacks, each with a proven bound.

The budget is priced by bisection. Choices that are clear at that price are fixed, CP-SAT settles
a core of the closest calls, and the core grows until the gap closes or the work runs out.
"""

import math
from dataclasses import dataclass

import numpy as np
from ortools.sat.python import cp_model

from outlay.optimizers.arrays import Counts, Values

FIRST_CORE = 60
LARGEST_TOTAL = 2**53


@dataclass(frozen=True)
class Selection:
    choice: Counts  # each group's option, as an index into all the options; -1 for none
    value: float
    cost: int
    bound: float  # no selection within the budget is worth more
    price: float  # what one more unit of budget would add

    @property
    def gap(self) -> float:
        """The share of the bound that may have been missed; 0 proves the optimum."""
        return (self.bound - self.value) / self.bound if self.bound > 0 else 0.0


@dataclass(frozen=True)
class Limits:
    gap: float = 1e-7
    work: float = 10.0  # CP-SAT's deterministic seconds, so that a limited run repeats


@dataclass(frozen=True)
class _Options:
    """Sorted by group, and no group is empty."""

    group: Counts
    value: Values
    cost: Counts

    def take(self, kept: Counts) -> "_Options":
        return _Options(self.group[kept], self.value[kept], self.cost[kept])

    def best_at(self, price: float) -> Counts:
        """Each group's first best option when cost is charged at this price."""
        starts = np.flatnonzero(np.diff(self.group, prepend=-1))
        net = self.value - price * self.cost
        best = np.repeat(np.maximum.reduceat(net, starts), np.diff(starts, append=len(net)))
        winners = np.flatnonzero(net == best)
        return winners[np.searchsorted(winners, starts)]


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
    """The multiple-choice knapsack: at most one option from each group. Costs are whole numbers."""
    if budget < 0 or (costs < 0).any() or not np.isfinite(values).all():
        raise ValueError("The budget and costs must not be negative, and values must be finite.")
    useful = np.flatnonzero((values > 0) & (costs <= budget))
    if not len(useful):
        return Selection(np.full(groups, -1), 0.0, 0, 0.0, 0.0)
    # In units of the costs' common divisor the budget rounds down, which tightens the bound.
    unit = max(int(np.gcd.reduce(costs[useful])), 1)
    # Taking nothing becomes each group's first option.
    origin = np.concatenate([np.full(groups, -1), useful])
    owner = np.concatenate([np.arange(groups), group[useful]])
    order = np.argsort(owner, kind="stable")
    origin = origin[order]
    options = _Options(
        owner[order], np.append(values, 0.0)[origin], np.append(costs, 0)[origin] // unit
    )
    if options.cost[options.best_at(0)].sum(dtype=float) > LARGEST_TOTAL:
        raise ValueError("The costs add up past 2**53; give them in a larger unit.")

    price, chosen = _price_budget(options, budget // unit)
    chosen, bound = _close_gap(options, chosen, budget // unit, price, limits or Limits())
    value = float(options.value[chosen].sum())
    cost = int(options.cost[chosen].sum()) * unit
    return Selection(origin[chosen], value, cost, max(bound, value), price / unit)


def _price_budget(options: _Options, budget: int) -> tuple[float, Counts]:
    """The price at which the best choices just fit, and a selection within the budget."""
    dear = options.best_at(0)
    if options.cost[dear].sum() <= budget:
        return 0.0, dear
    low, high = 0.0, 2 * float((options.value / np.maximum(options.cost, 1)).max())
    cheap, live = options.best_at(high), np.arange(len(options.value))
    while high - low > 1e-13 * high:
        # A group's choice only gets cheaper as the price rises, so the rest can be dropped.
        group, cost = options.group[live], options.cost[live]
        live = live[(cost >= options.cost[cheap][group]) & (cost <= options.cost[dear][group])]
        price = (low + high) / 2
        chosen = live[options.take(live).best_at(price)]
        if options.cost[chosen].sum() <= budget:
            high, cheap = price, chosen
        else:
            low, dear = price, chosen
    # Groups tied at the price move up for as long as the money lasts.
    spent = options.cost[cheap].sum() + np.cumsum(options.cost[dear] - options.cost[cheap])
    return high, np.where(spent <= budget, dear, cheap)


def _close_gap(
    options: _Options, base: Counts, budget: int, price: float, limits: Limits
) -> tuple[Counts, float]:
    net = options.value - price * options.cost
    best_net = net[options.best_at(price)]
    relaxed = float(best_net.sum() + price * budget)
    # No selection that holds an option can be worth more than `relaxed` less its regret.
    regret = best_net[options.group] - net
    regret[base] = np.inf
    whole = bool((options.value == np.round(options.value)).all())
    base_value = float(options.value[base].sum())

    def tightened(bound: float) -> float:
        return math.floor(bound * (1 + 1e-12)) if whole else bound

    chosen, value, bound = base, base_value, tightened(relaxed)
    size, work = FIRST_CORE, limits.work
    contenders = np.flatnonzero(regret <= relaxed - value)
    contenders = contenders[np.argsort(regret[contenders], kind="stable")]
    while bound - value > limits.gap * bound and work > 0:
        contenders = contenders[regret[contenders] <= relaxed - value]
        core, rest = contenders[:size], contenders[size:]
        # Half the work is kept back while a larger core might still hold something better.
        allowed = work / 2 if len(rest) and work > limits.work / 8 else work
        found, most_gained, used = _solve_core(
            options, base, chosen, core, budget, whole, allowed, limits.gap * bound / 2
        )
        if options.value[found].sum() > value:
            chosen, value = found, float(options.value[found].sum())
        beyond = relaxed - regret[rest[0]] if len(rest) else value
        bound = min(bound, tightened(max(base_value + most_gained, beyond, value)))
        if not len(rest):
            break
        size, work = 3 * size, work - used
    return chosen, bound


def _solve_core(
    options: _Options,
    base: Counts,
    incumbent: Counts,
    core: Counts,
    budget: int,
    whole: bool,
    work: float,
    tolerance: float,
) -> tuple[Counts, float, float]:
    """The best swaps from `base` to core options, a bound on what they gain, and the work used."""
    if not len(core):
        return base, 0.0, 0.0
    groups = options.group[core]
    gains = options.value[core] - options.value[base[groups]]
    extra_costs = options.cost[core] - options.cost[base[groups]]
    largest = max(float(np.abs(gains).max()), 1e-100)
    scale = 1.0 if whole and largest < 1e12 else 1e10 / largest

    model = cp_model.CpModel()
    swaps = [model.new_bool_var("") for _ in core]
    rivals: dict[int, list[cp_model.IntVar]] = {}
    for swap, group, option in zip(swaps, groups, core, strict=True):
        rivals.setdefault(group, []).append(swap)
        model.add_hint(swap, bool(incumbent[group] == option))
    for members in rivals.values():
        model.add_at_most_one(members)
    weighted = cp_model.LinearExpr.weighted_sum
    model.add(weighted(swaps, extra_costs.tolist()) <= budget - int(options.cost[base].sum()))
    # Gains round up, so that the solver's bound holds for the true values too.
    model.maximize(weighted(swaps, np.ceil(gains * scale).astype(np.int64).tolist()))

    solver = cp_model.CpSolver()
    solver.parameters.num_workers = 1
    solver.parameters.max_deterministic_time = work
    solver.parameters.absolute_gap_limit = tolerance * scale
    solver.parameters.catch_sigint_signal = False
    if solver.solve(model) not in (cp_model.OPTIMAL, cp_model.FEASIBLE):
        return base, float(gains.clip(0).sum()), work
    taken = core[[solver.boolean_value(swap) for swap in swaps]]
    chosen = base.copy()
    chosen[options.group[taken]] = taken
    return chosen, solver.best_objective_bound / scale, solver.deterministic_time
