"""The selection paper's model as a preset, with its Table 3 and Figure 2."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from outlay.estimators.execution import Execution
from outlay.estimators.purchases.covariates import to_natural
from outlay.estimators.purchases.history import Purchases, jitter
from outlay.estimators.purchases.paper.comparison import Scored, choose_segments, score_segments
from outlay.estimators.purchases.paper.model import specify
from outlay.estimators.purchases.paper.posterior import PaperPosterior, sample_paper
from outlay.estimators.purchases.paper.projection import simulate
from outlay.estimators.purchases.paper.spells import build_spells
from outlay.estimators.purchases.paths import Paths, Summary
from outlay.planning.evidence import Evidence
from outlay.planning.index_valuation import look_ahead, value_by_index
from outlay.planning.valuation import Outlook, Valuation
from outlay.presets import Preset, sampling_of
from outlay.presets.paper_checks import random_walk_check, replay_check
from outlay.reading.covariates import Covariates
from outlay.scenarios.schema import Economics, Model, Plan
from outlay.uncertainty import interval
from outlay.verdicts import Check


@dataclass(frozen=True)
class PaperPreset(Preset):
    posterior: PaperPosterior
    replay: Check
    by_segments: dict[int, Scored]  # where they were chosen by log CPO
    sweeps: int

    def project(self, days: float, summarise: Callable[[Paths], Summary]) -> Iterable[Summary]:
        return simulate(
            self.posterior,
            days,
            1,
            lambda found: summarise(found.paths()),
            self.execution,
        )

    def look_ahead(self, economics: Economics) -> Outlook:
        return look_ahead(self.posterior, economics, self.execution)

    def valuation(self, outlook: Outlook, evidence: list[Evidence]) -> Valuation:
        supported = {
            list(self.covariates.contacts).index(place): channel.supported_contacts
            for place, channel in enumerate(evidence)
            if channel.planned
        }
        return value_by_index(outlook, self.posterior, supported, self.execution)

    def describe(self) -> dict[str, Any]:
        posterior = self.posterior
        parameters = {
            name: interval(draws.ravel())
            | {
                "sd": float(draws.std()),
                # The paper's test, which for a multiplier is against 1.
                "significant": bool(
                    np.prod(np.quantile(draws, [0.025, 0.975]) - (".eta_" in name)) > 0
                ),
                "r_hat": posterior.convergence[name].r_hat,
                "ess": posterior.convergence[name].ess,
            }
            for name, draws in posterior.parameters.items()
        }
        described = {
            "purchases": "paper",
            "sweeps": self.sweeps,
            "segments": posterior.model.segments,
            "segment_shares": posterior.segment_shares,
            "parameters": parameters,
        }
        totals = {str(count): scored.ordinates.total for count, scored in self.by_segments.items()}
        return described | ({"log_cpo": totals} if totals else {})

    def overrule(self, evidence: list[Evidence], plan: Plan) -> list[Evidence]:
        modelled = self.covariates.contacts if self.posterior.model.segments > 1 else {}
        overruled = []
        for place, channel in enumerate(evidence):
            if place not in modelled:
                channel = replace(channel, overruled="held")
            elif not plan.act_on_evidence:
                channel = replace(channel, overruled="optimised")
            overruled.append(channel)
        return overruled

    def own_checks(self, days: float) -> list[Check]:
        return [
            self.replay,
            random_walk_check(self.posterior, days, self.execution),
        ]

    def coefficients(self) -> pd.DataFrame:
        """Each buyer's posterior mean probit coefficients in natural units: Figure 2's data."""
        spells = self.posterior.spells
        names = spells.varying_names if self.posterior.model.segments > 1 else []
        own = self.posterior.customers.coefficients.mean(axis=1, dtype=float)[
            :, : len(spells.varying_names)
        ]
        return pd.DataFrame(own @ to_natural(spells.scalings).T, columns=spells.varying_names)[
            names
        ]


def fit_paper(
    model: Model,
    purchases: Purchases,
    covariates: Covariates,
    execution: Execution,
) -> PaperPreset:
    history = jitter(purchases, execution.stream("jitter"))
    contacts, sampling = list(covariates.contacts.values()), sampling_of(model)
    spells = build_spells(purchases, history, contacts, covariates.relationship, covariates.traits)
    scores = score_segments(spells, True, sampling, execution) if model.segments == "auto" else {}
    count = choose_segments(scores) if model.segments == "auto" else model.segments
    posterior = sample_paper(spells, specify(spells, count), sampling, execution)
    replay = replay_check(posterior, execution)
    return PaperPreset(posterior, covariates, history.end, execution, replay, scores, model.sweeps)
