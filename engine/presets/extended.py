"""The default preset: lapse, drift and seasons, with contacts acting through measured lifts."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from outlay.estimators.execution import Execution
from outlay.estimators.purchases.covariates import scaling_of, standardise
from outlay.estimators.purchases.extended.activity import Activity
from outlay.estimators.purchases.extended.posterior import Posterior, sample_posterior
from outlay.estimators.purchases.extended.projection import project
from outlay.estimators.purchases.extended.seasons import Months, Stated
from outlay.estimators.purchases.history import Purchases, Speeds
from outlay.estimators.purchases.paths import Paths, Summary
from outlay.planning.evidence import Evidence
from outlay.planning.lift_valuation import look_ahead, value_by_lifts
from outlay.planning.valuation import Outlook, Valuation
from outlay.presets import Preset, sampling_of
from outlay.presets.calendar import calendar_checks, describe_calendar
from outlay.reading.covariates import Covariates
from outlay.reading.logs import Logs
from outlay.reading.transactions import PurchaseLog
from outlay.scenarios.schema import LONGEST_HORIZON_MONTHS, Economics, Model
from outlay.verdicts import Check


@dataclass(frozen=True)
class ExtendedPreset(Preset):
    posterior: Posterior

    def project(self, days: float, summarise: Callable[[Paths], Summary]) -> Iterable[Summary]:
        return project(self.posterior, days, 1, summarise, self.execution)

    def look_ahead(self, economics: Economics) -> Outlook:
        return look_ahead(self.posterior, economics, self.execution)

    def valuation(self, outlook: Outlook, evidence: list[Evidence]) -> Valuation:
        lifts = [channel.lift for channel in evidence if channel.lift]
        return value_by_lifts(outlook, lifts, self.execution)

    def describe(self) -> dict[str, Any]:
        posterior = self.posterior
        names = [name for own in self.covariates.relationship for name in scaling_of(own).names]
        return {
            "purchases": "extended",
            "sweeps": posterior.sweeps,
            "covariate_slopes": dict(
                zip(names, posterior.effects.covariate_pace.tolist(), strict=True)
            ),
            **describe_calendar(posterior),
        }

    def own_checks(self, days: float) -> list[Check]:
        return calendar_checks(self.posterior)


def months_of(log: PurchaseLog) -> Months:
    first = log.periods.origin.to_period("M")
    starts = pd.period_range(first, log.ends.to_period("M") + LONGEST_HORIZON_MONTHS + 2)
    return Months(log.periods.index(starts.to_timestamp()).clip(0), first.month - 1)


def fit_extended(
    model: Model,
    logs: Logs,
    purchases: Purchases,
    speeds: Speeds,
    covariates: Covariates,
    execution: Execution,
) -> ExtendedPreset:
    """Size and industry are among the traits."""
    design = standardise(covariates.relationship, purchases)
    activity = Activity(purchases, speeds, design.lagged, design.frozen, logs.traits)
    seasons = np.ones(12) if model.seasonality == "none" else model.seasonality
    stated = Stated(
        None if isinstance(seasons, str) else np.array(seasons),
        None if model.yearly_growth == "auto" else model.yearly_growth,
    )
    months = months_of(logs.purchases)
    posterior = sample_posterior(activity, months, stated, sampling_of(model), execution)
    return ExtendedPreset(
        posterior, covariates, purchases.periods * purchases.period_days, execution
    )
