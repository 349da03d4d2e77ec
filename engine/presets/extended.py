"""The default preset: lapse and drift, with contacts acting through measured lifts."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from outlay.estimators.arrays import Floats
from outlay.estimators.execution import Execution
from outlay.estimators.purchases.covariates import standardise, with_covariates
from outlay.estimators.purchases.history import History, Purchases
from outlay.estimators.purchases.posterior import Posterior, sample_posterior
from outlay.estimators.purchases.projection import Paths, Summary, project
from outlay.planning.evidence import Evidence
from outlay.planning.lift_valuation import look_ahead, value_by_lifts
from outlay.planning.valuation import Outlook, Valuation
from outlay.presets import Preset, sampling_of
from outlay.reading.covariates import Covariates
from outlay.scenarios.schema import Economics, Model


@dataclass(frozen=True)
class ExtendedPreset(Preset):
    posterior: Posterior
    period_days: float

    def project(self, days: float, summarise: Callable[[Paths], Summary]) -> list[Summary]:
        return project(self.posterior, days, 1, self.period_days, summarise, self.execution)

    def look_ahead(self, economics: Economics) -> Outlook:
        return look_ahead(self.posterior, self.period_days, economics, self.execution)

    def valuation(self, outlook: Outlook, evidence: list[Evidence]) -> Valuation:
        lifts = [channel.lift for channel in evidence if channel.lift]
        return value_by_lifts(outlook, lifts, self.execution)

    def active_chance(self) -> Floats:
        return np.asarray(self.posterior.customers.active.mean(axis=1, dtype=float))

    def describe(self) -> dict[str, Any]:
        return {"purchases": "extended", "segments": 2}


def fit_extended(
    model: Model,
    purchases: Purchases,
    history: History,
    covariates: Covariates,
    execution: Execution,
) -> ExtendedPreset:
    """Size and industry are already in `history`, among the traits."""
    design = standardise(covariates.relationship, history)
    posterior = sample_posterior(
        with_covariates(history, design), design.names, sampling_of(model), execution
    )
    return ExtendedPreset(posterior, covariates, history.end, execution, purchases.period_days)
