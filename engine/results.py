"""What the commands return."""

from dataclasses import dataclass
from typing import Any

import pandas as pd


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
    summary: dict[str, Any]

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """By file name, less its suffix."""
        return {f"plans/{rule}": table for rule, table in self.plans.items()} | {"plan": self.plan}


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
