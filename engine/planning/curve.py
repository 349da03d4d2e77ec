"""The budget curve: the `joint` plan at each budget, and the budget that meets a target."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from outlay.errors import InputError
from outlay.estimators.arrays import Floats
from outlay.planning.appraisal import Appraiser, Totals
from outlay.planning.budget import Allowance
from outlay.planning.money import annuity
from outlay.planning.planner import Choice, Planner
from outlay.scenarios.schema import Budget
from outlay.uncertainty import interval

TARGETS = ("target_roi", "target_marginal_roi", "match_current")
STEPS = 24
PRECISION = 2e-5  # of a budget that is solved for, as a share of the largest useful one
BEST_TODAY = "Today's contacts are best."


class Point(NamedTuple):
    """Kept small, as there are dozens: its contacts are compact, and it has no stage."""

    choice: Choice
    totals: Totals
    marginal_roi: float


@dataclass(frozen=True)
class Curve:
    planner: Planner
    appraiser: Appraiser
    _points: dict[float, Point | None] = field(default_factory=dict)

    @cached_property
    def today(self) -> Totals:
        return self.appraiser.totals(self.appraiser.today)

    @cached_property
    def unlimited(self) -> Point:
        """The best plan of all. Money beyond its cost is wasted."""
        return self._point(np.inf, self.planner.joint(np.inf))

    def _point(self, annual: float, choice: Choice) -> Point:
        planner, totals, today = self.planner, self.appraiser.totals(choice.contacts), self.today
        better = today.gain.mean() > totals.gain.mean()
        if better and not planner.constraints.broken_by(today.contacts.total, annual):
            choice, totals = replace(choice, contacts=today.contacts, note=BEST_TODAY), today
        assert choice.prices is not None
        price = choice.prices[0] * planner.constraints.shared.rows[0].scale
        contacts = choice.contacts.compact()
        choice = replace(choice, contacts=contacts, stage=None)
        totals = replace(totals, contacts=contacts)
        return Point(choice, totals, float(price / annuity(planner.rates.economics)))

    def at(self, annual: float) -> Point | None:
        """None where the constraints need more."""
        if annual not in self._points:
            choice = self.planner.try_joint(annual)
            self._points[annual] = self._point(annual, choice) if choice else None
        return self._points[annual]

    def settle(self, annual: float, budget: Budget) -> Choice:
        """The plan to follow, solved more finely than the curve's other points."""
        fine = self.planner.joint(annual, self.planner.thorough)
        point = self._point(annual, fine)
        # Plans are chosen on tables, so on the draws a finer one can just miss a target.
        if annual not in self._points or self._meets(budget)(point):
            self._points[annual] = point
        choice = (self._points[annual] or point).choice
        return replace(choice, contacts=choice.contacts.widened(), stage=fine.stage)

    @cached_property
    def _grid(self) -> list[float]:
        """Round budgets that the constraints allow, up to the one past which money is wasted."""
        planner, largest = self.planner, self.unlimited.totals.annual_cost
        rough = max(largest, 1e-6) / STEPS
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(
            power * size for size in (1, 1.5, 2, 2.5, 3, 4, 5, 7.5, 10) if power * size >= rough
        )
        deals = float(planner.rates.spend(planner.today.deals).sum())
        steps = step * np.arange(math.floor(deals / step) + 1, math.ceil(largest / step))
        budgets = [largest]
        for annual in [*steps[::-1].round(9).tolist(), deals]:
            if self.at(annual) is None:
                break
            budgets.append(annual)
        return sorted(set(budgets))

    def _meets(self, budget: Budget) -> Callable[[Point], bool]:
        def meets(point: Point) -> bool:
            if budget.target_roi is not None:
                return point.totals.roi is None or bool(
                    point.totals.roi.mean() >= budget.target_roi
                )
            if budget.target_marginal_roi is not None:
                return point.marginal_roi >= budget.target_marginal_roi
            return not budget.match_current or point.totals.gain.mean() >= self.today.gain.mean()

        return meets

    def meet(self, budget: Budget) -> Allowance:
        """The most that meets a target for ROI, or the least that matches today's profit."""
        grid, meets = self._grid, self._meets(budget)

        def good(annual: float) -> bool:
            return (point := self.at(annual)) is not None and meets(point)

        def narrow(inside: float, outside: float, holds: Callable[[float], bool]) -> float:
            while abs(inside - outside) > PRECISION * grid[-1]:
                middle = (inside + outside) / 2
                inside, outside = (middle, outside) if holds(middle) else (inside, middle)
            return inside

        found = [annual for annual in grid if good(annual)]
        if not found and not budget.match_current:
            least = narrow(grid[0], 0, lambda annual: self.at(annual) is not None)
            grid, found = [least, *grid], [least] * good(least)
        if found:
            annual = found[0] if budget.match_current else found[-1]
            place, edges = grid.index(annual), [0, *grid, grid[-1]]
            annual = narrow(annual, edges[place if budget.match_current else place + 2], good)
        if not found or not (budget.match_current or self._spends(annual)):
            raise InputError(f"budget.{budget.basis}: no plan meets this. {self._best(budget)}")
        basis = {
            "target_roi": f"the most at which ROI is at least {budget.target_roi}",
            "target_marginal_roi": (
                f"the most at which marginal ROI is at least {budget.target_marginal_roi}"
            ),
            "match_current": "the least at which expected profit matches today's",
        }
        return Allowance(annual, basis[str(budget.basis)])

    def _spends(self, annual: float) -> bool:
        return (point := self.at(annual)) is not None and point.totals.charged > 0

    def _best(self, budget: Budget) -> str:
        points = [point for point in self._points.values() if point]
        if budget.match_current:
            short = self.today.gain.mean() - self.unlimited.totals.gain.mean()
            return f"Within the constraints, the best falls {short:,.0f} short of today."
        returns = [
            point.marginal_roi if budget.target_roi is None else point.totals.roi.mean()
            for point in points
            if point.totals.roi is not None
        ]
        return f"The highest that was found is {max(returns, default=0):.2f}."

    def table(self, chosen: float) -> pd.DataFrame:
        """The grid, the chosen budget, today's spend, and one budget past the last useful one."""
        grid, today = self._grid, self.today
        beyond = 2 * grid[-1] - grid[max(len(grid) - 3, 0)]
        budgets = sorted({*grid, chosen, today.annual_cost, beyond})
        points = {annual: point for annual in budgets if (point := self.at(annual))}
        totals = [point.totals for point in points.values()]
        rows = []
        for place, (annual, point) in enumerate(points.items()):
            own = point.totals
            spread = _spread(totals[max(place - 1, 0)], totals[min(place + 1, len(totals) - 1)])
            figures = {
                "gain": own.gain,
                "change": own.gain - today.gain,
                "first_year_change": own.first_year_gain - today.first_year_gain,
                "roi": np.full(1, np.nan) if own.roi is None else own.roi,
                "marginal_roi": point.marginal_roi
                + (1 + point.marginal_roi) * spread * (annual < grid[-1]),
            }
            row = {"budget": annual, "annual_cost": own.annual_cost, "customers": own.customers}
            for name, draws in figures.items():
                mean, low, high = interval(draws).values()
                row |= {name: mean, f"{name}_low": low, f"{name}_high": high}
            rows.append(row | {"beats_current": float(np.mean(figures["change"] > 0))})
        return pd.DataFrame(rows)


def _spread(lower: Totals, higher: Totals) -> Floats:
    """Draws of what the money between two plans brings in, relative to its mean, less 1."""
    step = higher.gain - lower.gain
    gross = step.mean() + (higher.charged - lower.charged) * higher.years
    return np.asarray((step - step.mean()) / gross if gross > 0 else 0 * step)
