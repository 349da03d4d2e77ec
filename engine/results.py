"""What the commands return."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from outlay.estimators.arrays import Floats


@dataclass(frozen=True)
class ForecastResult:
    forecast: pd.DataFrame  # a row for each customer
    draws: pd.DataFrame  # a row for each posterior draw of the totals
    summary: dict[str, Any]

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """By file name, less its suffix."""
        return {"forecast": self.forecast}


@dataclass(frozen=True)
class PlanResult:
    plan: pd.DataFrame  # a row for each customer, under the scenario's rule
    plans: dict[str, pd.DataFrame]  # the same for every rule
    draws: pd.DataFrame  # a row for each posterior draw: each rule's total gain
    curve: pd.DataFrame  # a row for each budget
    calendar: pd.DataFrame  # a row for each customer and channel, and a column for each month
    reasons: pd.DataFrame  # a row for each customer
    overrides: pd.DataFrame  # a row for each overridden customer
    summary: dict[str, Any]

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """By file name, less its suffix."""
        tables = {f"plans/{rule}": table for rule, table in self.plans.items()}
        tables |= {"budget_curve": self.curve, "calendar": self.calendar, "reasons": self.reasons}
        tables |= {} if self.overrides.empty else {"override_costs": self.overrides}
        return tables | {"plan": self.plan}


@dataclass(frozen=True)
class Evaluation:
    plan: pd.DataFrame  # a row for each customer
    draws: pd.DataFrame  # of the totals: gain, change, first_year_change and actual profit
    summary: dict[str, Any]


@dataclass(frozen=True)
class CompareResult:
    table: pd.DataFrame  # a row for each scenario
    draws: pd.DataFrame  # a row for each posterior draw: each scenario's change from today
    plans: dict[str, pd.DataFrame]
    moves: pd.DataFrame  # a row for each customer whose contacts differ from the first scenario's
    summary: dict[str, Any]

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {"scenarios": self.table, "moves": self.moves}


@dataclass(frozen=True)
class DesignResult:
    assignment: pd.DataFrame  # a row for each customer in the test; empty if it is too small
    summary: dict[str, Any]

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {} if self.assignment.empty else {"assignment": self.assignment}


@dataclass(frozen=True)
class ReadingResult:
    arms: pd.DataFrame  # a row for each arm but the control
    summary: dict[str, Any]

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {"arms": self.arms}


@dataclass(frozen=True)
class ReviewResult:
    customers: pd.DataFrame  # a row for each: contacts due and made, and revenue
    summary: dict[str, Any]

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {"review": self.customers}


@dataclass(frozen=True)
class BacktestResult:
    holdout: pd.DataFrame  # a row for each customer: the forecast, and what they did
    plans: dict[str, pd.DataFrame]  # every rule's, as made at the cutoff
    coefficients: pd.DataFrame  # each customer's own, in the paper's model; otherwise empty
    summary: dict[str, Any]

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """By file name, less its suffix."""
        tables = {f"plans/{rule}": table for rule, table in self.plans.items()}
        tables["holdout"] = self.holdout
        return tables | ({} if self.coefficients.empty else {"coefficients": self.coefficients})


@dataclass(frozen=True)
class WalletResult:
    wallet: pd.DataFrame  # a row for each customer
    by_category: pd.DataFrame
    by_group: pd.DataFrame
    high_potential: pd.DataFrame
    cross_sell: pd.DataFrame
    attrition: pd.DataFrame
    parameters: pd.DataFrame
    factor_scores: pd.DataFrame
    draws: Floats  # customers, as in `wallet`, by joint draws of all that is outside
    summary: dict[str, Any]

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """By file name, less its suffix. A list is written even if nobody is on it."""
        tables = {"wallet": self.wallet, "wallet_by_category": self.by_category}
        tables |= {
            "high_potential": self.high_potential,
            "cross_sell": self.cross_sell,
            "attrition": self.attrition,
        }
        optional = {
            "wallet_by_group": self.by_group,
            "parameters": self.parameters,
            "factor_scores": self.factor_scores,
        }
        return tables | {name: table for name, table in optional.items() if len(table)}
