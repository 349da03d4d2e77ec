"""What each constraint costs, and why each customer gets the contacts that they do."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from outlay.estimators.arrays import Floats, Integers
from outlay.optimizers.frontier import cost_of
from outlay.optimizers.options import Candidates, Rows
from outlay.optimizers.region import Region
from outlay.planning.comparison import Comparison
from outlay.planning.constraints import Limit
from outlay.planning.groundwork import Problem

NEGLIGIBLE = 1e-6


class Forgone(NamedTuple):
    """By customer: the gain from lifting a limit, and from easing it by one contact."""

    lifted: Floats
    eased: Floats
    otherwise: Integers  # their policy once it is lifted


@dataclass(frozen=True)
class Explainer:
    """Prices are those of the `joint` plan, whichever rule is followed."""

    problem: Problem
    comparison: Comparison
    customers: pd.Index

    @cached_property
    def _prices(self) -> Floats:
        prices = self.comparison.plans["joint"].choice.prices
        assert prices is not None
        return prices

    @cached_property
    def _rows(self) -> Rows:
        return Rows(self.problem.planner.weights, len(self.customers))

    @cached_property
    def _forgone(self) -> dict[str, Forgone]:
        names = dict.fromkeys(limit.name for limit in self.problem.planner.constraints.limits)
        found = self.problem.response.valuation.execution.map(self._forgone_by, names)
        return dict(zip(names, found, strict=True))

    def _forgone_by(self, name: str) -> Forgone:
        planner, stage, everyone = self.problem.planner, self.comparison.stage, len(self.customers)
        constraints, prices = planner.constraints, self._rows.contact_prices(self._prices)
        own = [limit for limit in constraints.limits if limit.name == name]
        eased = [
            Limit(name, span._replace(low=span.low - 1, high=span.high + 1)) for _, span in own
        ]

        def region(limits: list[Limit]) -> Region:
            return replace(constraints, limits=limits).region(planner.planned, stage.held.total)

        def net(customers: Integers, policies: Integers) -> Floats:
            return planner.gains.objective(customers, policies) - cost_of(
                prices, customers, policies
            )

        tight, loose = region(own), region(constraints.without(name).limits)
        top, places = np.maximum(planner.top(loose), planner.top(stage.region)), np.arange(everyone)
        touched = ~(tight.allows(places, top) & tight.allows(places, loose.low))
        chosen = self.comparison.plans["joint"].choice.contacts.ordinary[:, planner.planned]
        found = loose.candidates(places[touched], top, net)[0]
        found = Candidates.join([Candidates(places, chosen, net(places, chosen)), found])
        within, nearly = (
            found.where(one.allows(found.customer, found.policy)).best_values(everyone)
            for one in (tight, region(eased))
        )
        options = found.grouped(everyone)
        return Forgone(
            options.value[options.best] - within, nearly - within, options.policy[options.best]
        )

    def constraints(self) -> list[dict[str, Any]]:
        constraints, comparison = self.problem.planner.constraints, self.comparison
        used = constraints.used(comparison.plans[comparison.rule].choice.contacts.total)
        entries: list[dict[str, Any]] = []
        rows = constraints.rows(comparison.allowance.annual)
        measured = np.diff(self.problem.planner.weights.indptr) > 0
        for row, use, price, known in zip(rows, used, self._prices, measured, strict=True):
            amount = float(use / row.scale)
            entries.append(
                {
                    **{key: value for key, value in row._asdict().items() if key != "scale"},
                    "used": amount,
                    "binding": bool(price > 0 if known else abs(amount - row.limit) < 1),
                    "shadow_price": float(price * abs(row.scale)) if known else None,
                }
            )
        for name, forgone in self._forgone.items():
            bound = int((forgone.lifted > NEGLIGIBLE).sum())
            entries.append(
                {
                    "name": name,
                    "customers": bound,
                    "binding": bound > 0,
                    "shadow_price": float(forgone.eased.sum()),
                    "cost": float(forgone.lifted.sum()),
                }
            )
        return entries

    def overrides(self) -> pd.DataFrame:
        """For each overridden customer: the contacts set, those it displaced, and the loss."""
        if "overrides" not in self._forgone:
            return pd.DataFrame()
        planner, forgone = self.problem.planner, self._forgone["overrides"]
        set_by_hand = np.zeros(planner.rates.costs.shape, dtype=bool)
        for name, span in planner.constraints.limits:
            if name == "overrides":
                set_by_hand |= np.outer(span.low == span.high, span.channels)
        contacts = self.comparison.plans["joint"].choice.contacts
        otherwise = contacts.with_policies(planner.planned, forgone.otherwise).total
        columns: dict[str, Any] = {"customer_id": self.customers}
        for place, name in enumerate(self.problem.scenario.channels):
            columns[f"contacts_{name}"] = contacts.total[:, place]
            columns[f"otherwise_{name}"] = otherwise[:, place]
        # What an unmeasured channel earns is unknown, and so is the cost of overriding it.
        known = set_by_hand[:, planner.planned].any(axis=1)
        table = pd.DataFrame(columns | {"gain_forgone": np.where(known, forgone.lifted, np.nan)})
        return table.iloc[np.flatnonzero(set_by_hand.any(axis=1))].sort_values(
            "gain_forgone", ascending=False, kind="stable", ignore_index=True
        )

    def reasons(self) -> pd.DataFrame:
        """By channel: today's contacts, the gain from one more, and what stands in its way."""
        problem, rule = self.problem, self.comparison.rule
        planner, everyone = problem.planner, np.arange(len(self.customers))
        contacts = self.comparison.plans[rule].choice.contacts
        policies, total = contacts.ordinary[:, planner.planned], contacts.total
        gain = planner.gains.objective(everyone, policies)
        columns: dict[str, Any] = {}
        rows = planner.constraints.shared.rows
        names = np.array([row.name + f" ({row.group})" * bool(row.group) for row in rows], object)
        # The dearest shared limit on each contact, and the floor that pays the most for it.
        charges = self._rows.by_cell.multiply(self._prices).tocsr()
        place = 0
        for channel, evidence in enumerate(problem.response.evidence):
            step, name = np.eye(total.shape[1], dtype=np.int64)[channel], evidence.name
            why = np.full(len(everyone), "unmeasured", dtype=object)
            columns[f"today_{name}"] = problem.response.today.total[:, channel]
            if evidence.planned:
                more, fewer = (
                    planner.gains.objective(everyone, (policies + move).clip(0)) - gain
                    for move in (step[planner.planned], -step[planner.planned])
                )
                own = charges[place :: policies.shape[1]]
                why[:] = names[own.argmax(axis=1)] if rule == "joint" else f"the {rule} rule"
                why[more <= 0] = "would not pay"
                beyond = policies[:, place] >= problem.terms.most[place]
                why[beyond] = "no clear rise" if evidence.no_clear_rise else "beyond the evidence"
                floored = (fewer > 0) & (own.min(axis=1).toarray().ravel() < 0)
                why[floored] = names[own.argmin(axis=1)][floored]
                columns[f"next_gain_{name}"], place = more, place + 1
            for moved in (total - step * (total > 0), total + step):
                for limit, breached in reversed(planner.constraints.breaches(moved).items()):
                    why[breached] = limit
            columns[f"set_by_{name}"] = pd.array(why, str)
        return pd.DataFrame({"customer_id": self.customers, **columns})
