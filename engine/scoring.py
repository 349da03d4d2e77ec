"""Customers who were not in a fit, or who have bought since, under that fit's population."""

from dataclasses import replace

import numpy as np

from outlay.errors import InputError
from outlay.estimators.arrays import Floats
from outlay.estimators.execution import one_blas_thread
from outlay.estimators.purchases.covariates import Covariate, standardise, with_covariates
from outlay.estimators.purchases.history import History, jitter
from outlay.estimators.purchases.posterior import draw_customers
from outlay.fitting import Estimates
from outlay.presets import sampling_of
from outlay.presets.extended import ExtendedPreset
from outlay.reading.covariates import relationship_covariates
from outlay.reading.logs import Logs, read_logs
from outlay.reading.traits import encode_like
from outlay.scenarios.schema import Scenario


@one_blas_thread
def score_customers(scenario: Scenario, fitted: Estimates) -> Estimates:
    """The scenario names their tables. The result is good for a forecast, and for no plan."""
    if not isinstance(preset := fitted.preset, ExtendedPreset):
        raise InputError('model.purchases: only an "extended" fit can score other customers.')
    logs, posterior = read_logs(scenario, fitted=fitted.logs.purchases), preset.posterior
    purchases, random = logs.purchases.purchases(fitted.measure), preset.execution.stream("jitter")
    history = jitter(purchases, random, posterior.history.usual_spell)
    given = {covariate.name: covariate for covariate in relationship_covariates(logs)}
    unknown = np.full(len(history.day), np.nan), np.full(history.customers, np.nan)
    known = preset.covariates.relationship
    covariates = [given.get(own.name, Covariate(own.name, *unknown)) for own in known]
    history = with_covariates(history, standardise(covariates, history, like=known))
    history = _with_offsets(history, logs, posterior.history, fitted.logs)
    draws = draw_customers(
        history, posterior.population, sampling_of(scenario.model), preset.execution
    )
    posterior = replace(posterior, history=history, customers=draws)
    return replace(fitted, logs=logs, preset=replace(preset, posterior=posterior))


def _with_offsets(history: History, logs: Logs, fitted: History, fitted_logs: Logs) -> History:
    """What their traits say of pace and size, as the fit's customers' did. Average if unknown."""
    if not (logs.customers and fitted_logs.customers and fitted_logs.traits.size):
        return history
    own = encode_like(
        logs.customers.table,
        logs.purchases.buyers,
        fitted_logs.customers,
        fitted_logs.purchases.buyers,
    )

    def with_intercept(traits: Floats) -> Floats:
        return np.column_stack([np.ones(len(traits)), traits])

    offsets = np.column_stack([fitted.log_pace, fitted.log_size])
    slopes = np.linalg.lstsq(with_intercept(fitted_logs.traits), offsets, rcond=1e-8)[0]
    pace, size = np.ascontiguousarray((with_intercept(own) @ slopes).T)
    return replace(history, log_pace=pace, log_size=size)
