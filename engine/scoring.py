"""Customers who were not in a fit, or who have bought since, under that fit's population."""

from dataclasses import replace

import numpy as np

from outlay.errors import InputError
from outlay.estimators.arrays import Floats
from outlay.estimators.execution import one_blas_thread
from outlay.estimators.purchases.covariates import Covariate, standardise
from outlay.estimators.purchases.extended.activity import Activity
from outlay.estimators.purchases.history import Speeds
from outlay.fitting import Estimates
from outlay.presets.extended import ExtendedPreset, months_of
from outlay.reading.covariates import relationship_covariates
from outlay.reading.logs import Logs, read_logs, read_tables
from outlay.reading.traits import encode_like
from outlay.scenarios.schema import Scenario


@one_blas_thread
def score_customers(scenario: Scenario, fitted: Estimates) -> Estimates:
    """The scenario names their tables. The result is good for a forecast, and for no plan."""
    if not isinstance(preset := fitted.preset, ExtendedPreset):
        raise InputError('model.purchases: only an "extended" fit can score other customers.')
    traits = fitted.logs.customers.account["traits"] if fitted.logs.customers else []
    tables = read_tables(scenario, ("transactions", "contacts", "customers"), traits)
    logs, posterior = read_logs(scenario, tables, fitted.logs.purchases), preset.posterior
    purchases = logs.purchases.purchases(fitted.measure)
    given = {covariate.name: covariate for covariate in relationship_covariates(logs)}
    unknown = np.full(len(purchases.period), np.nan), np.full(purchases.customers, np.nan)
    known = preset.covariates.relationship
    covariates = [given.get(own.name, Covariate(own.name, *unknown)) for own in known]
    design, values = standardise(covariates, purchases, like=known), _traits(logs, fitted.logs)
    activity = Activity(purchases, Speeds.steady(purchases), design.lagged, design.frozen, values)
    posterior = replace(posterior, activity=activity, months=months_of(logs.purchases))
    return replace(fitted, logs=logs, preset=replace(preset, posterior=posterior))


def _traits(logs: Logs, fitted: Logs) -> Floats:
    """In the fit's columns. Average if unknown."""
    if not (logs.customers and fitted.customers and fitted.traits.size):
        return np.zeros((len(logs.purchases.buyers), fitted.traits.shape[1]))
    return encode_like(
        logs.customers.table, logs.purchases.buyers, fitted.customers, fitted.purchases.buyers
    )
