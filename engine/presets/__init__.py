"""What forecasts and plans need from a fitted purchase model, whichever preset it is."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from outlay.estimators.execution import Execution
from outlay.estimators.purchases.extended.posterior import Posterior
from outlay.estimators.purchases.paper.posterior import PaperPosterior
from outlay.estimators.purchases.paths import Paths, Summary
from outlay.estimators.purchases.sampling import Sampling
from outlay.planning.evidence import Evidence
from outlay.planning.valuation import Outlook, Valuation
from outlay.reading.covariates import Covariates
from outlay.scenarios.schema import Economics, Model, Plan
from outlay.verdicts import Check


def sampling_of(model: Model) -> Sampling:
    return Sampling(
        model.chains, model.warmup, model.sweeps, min(model.draws, model.sweeps), model.doublings
    )


@dataclass(frozen=True)
class Preset(ABC):
    posterior: Posterior | PaperPosterior
    covariates: Covariates
    log_days: float
    execution: Execution

    @abstractmethod
    def project(self, days: float, summarise: Callable[[Paths], Summary]) -> Iterable[Summary]:
        """Chunk by chunk, in one step of time, with contacts as they were."""

    @abstractmethod
    def look_ahead(self, economics: Economics) -> Outlook:
        """Over its horizon, at its discount rate."""

    @abstractmethod
    def valuation(self, outlook: Outlook, evidence: list[Evidence]) -> Valuation:
        """Of the planned channels."""

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """For `summary.json`."""

    def overrule(self, evidence: list[Evidence], plan: Plan) -> list[Evidence]:
        return evidence

    def own_checks(self, days: float) -> list[Check]:
        """On a forecast over `days`."""
        return []
