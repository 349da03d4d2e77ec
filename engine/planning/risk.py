"""A plan for finance: its chances, its cash by year, and what it depends on."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from outlay.estimators.arrays import Floats
from outlay.optimizers.tail import tail_mean
from outlay.planning.appraisal import Appraisal, Appraiser, Flows
from outlay.planning.money import annuity, discounted, month_weights, payments
from outlay.scenarios.schema import Economics, Scenario
from outlay.uncertainty import interval

SWING = 0.2


@dataclass(frozen=True)
class Finances:
    scenario: Scenario
    appraiser: Appraiser
    plan: Appraisal
    today: Appraisal

    @cached_property
    def flows(self) -> Flows:
        return self.appraiser.flows(self.plan.contacts)

    @cached_property
    def flows_today(self) -> Flows:
        return self.appraiser.flows(self.today.contacts)

    @cached_property
    def _freed(self) -> Floats:
        """By channel, a year's salaried cost that is saved. Time beyond today's must be bought."""
        rates = self.appraiser.rates
        before, after = (
            rates.by_channel(self.appraiser.charged(rule.contacts))
            for rule in (self.today, self.plan)
        )
        return np.asarray((before - after).clip(0) * rates.salaried)

    def summary(self) -> dict[str, Any]:
        found = {
            "risk": self._risk(),
            "cash_flow": self._by_year(),
            "sensitivity": self._sensitivity(),
        }
        return found | ({"cash": self._cash()} if self.appraiser.rates.salaried.any() else {})

    def _risk(self) -> dict[str, Any]:
        plan, economics, flows = self.plan, self.scenario.economics, self.flows
        change, tail = plan.gain - self.today.gain, self.scenario.plan.tail
        weights, months = month_weights(economics), economics.horizon_months
        paid = plan.charged * payments(economics) * discounted(economics, 1.0 * np.arange(months))
        behind = np.cumsum(flows.extra_margin * weights - paid, axis=1) < 0
        month = np.where(behind[:, -1], np.inf, (behind * np.arange(1, months + 1)).max(axis=1) + 1)
        marks = np.quantile(month, [0.5, 0.05, 0.95], method="higher")
        cost = (plan.charged + self.appraiser.held_cost.sum() / plan.years) * annuity(economics, 12)
        rate = flows.margin.mean(axis=0) / np.maximum(flows.volume.mean(axis=0), 1e-100)
        actual = flows.outcome[:, :12] @ (rate * weights)[:12] - cost
        return {
            "beats_current": float(np.mean(change > 0)),
            "pays_back": float(np.mean(plan.gain > 0)) if plan.charged else None,
            "tail": tail,
            "tail_change": tail_mean(change, tail),
            "payback_month": {
                name: int(mark) if np.isfinite(mark) and plan.charged else None
                for name, mark in zip(("median", "low", "high"), marks, strict=True)
            },
            "actual_first_year_profit": interval(actual),
            "actual_profit": interval(plan.outcome, plan.clv),
        }

    def _cash(self) -> dict[str, Any]:
        plan, today, freed = self.plan, self.today, float(self._freed.sum())
        change = plan.gain - today.gain - freed * plan.years
        first_year = plan.first_year_gain - today.first_year_gain
        return {
            "freed_time": freed,
            "change": interval(change),
            "first_year_change": interval(
                first_year - freed * annuity(self.scenario.economics, 12)
            ),
            "beats_current": float(np.mean(change > 0)),
        }

    def _by_year(self) -> list[dict[str, Any]]:
        """Undiscounted, but for `present_value`."""
        plan, economics, rows = self.plan, self.scenario.economics, []
        weights = month_weights(economics)
        for year, share in enumerate(payments(economics)[::12]):
            months = slice(12 * year, 12 * year + 12)
            extra, cost = self.flows.extra_margin[:, months], plan.charged * share
            before = (
                self.flows_today.extra_margin[:, months].sum(axis=1) - self.today.charged * share
            )
            net = extra.sum(axis=1) - cost
            paid = cost * discounted(economics, np.array(12.0 * year))
            rows.append(
                {
                    "year": year + 1,
                    "months": extra.shape[1],
                    "extra_margin": float(extra.sum(axis=1).mean()),
                    "contact_cost": float(cost),
                    "gain": interval(net),
                    "present_value": float(extra.mean(axis=0) @ weights[months] - paid),
                    "freed_time": float(self._freed.sum() * share),
                    "cash_change": interval(net - before - self._freed.sum() * share),
                }
            )
        return rows

    def _sensitivity(self) -> list[dict[str, Any]]:
        """The same plan, if one assumption is wrong."""
        economics = self.scenario.economics
        rate = economics.monthly_rate
        rates = (rate / 2, 2 * rate) if rate else (Economics().monthly_rate,)
        cases = {
            "As planned": (1.0, 1.0, rate),
            "Response half as strong": (0.5, 1, rate),
            f"Margin {SWING:.0%} lower": (1 - SWING, 1, rate),
            f"Margin {SWING:.0%} higher": (1 + SWING, 1, rate),
            f"Unit costs {SWING:.0%} lower": (1, 1 - SWING, rate),
            f"Unit costs {SWING:.0%} higher": (1, 1 + SWING, rate),
            **{f"Discount rate {100 * other:.3g}% a month": (1, 1, other) for other in rates},
        }
        rows = []
        for name, (earnings, costs, discount) in cases.items():
            terms = economics.model_copy(update={"monthly_discount_rate": discount})
            gain, before = (
                earnings * flows.extra_margin @ month_weights(terms)
                - costs * rule.charged * annuity(terms)
                for flows, rule in ((self.flows, self.plan), (self.flows_today, self.today))
            )
            rows.append(
                {
                    "case": name,
                    "gain": interval(gain),
                    "change": interval(gain - before),
                    "beats_current": float(np.mean(gain > before)),
                }
            )
        return rows
