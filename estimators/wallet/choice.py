"""Fitting the wallet model asked for, or all of them and then the blend that validates best."""

from dataclasses import dataclass

import numpy as np

from outlay.estimators.arrays import Floats
from outlay.estimators.execution import Execution
from outlay.estimators.wallet import baselines, equations, factor_fit, tobit
from outlay.estimators.wallet.factor_model import FactorModel
from outlay.estimators.wallet.imputation import Blend
from outlay.estimators.wallet.quadrature import MOST_FACTORS
from outlay.estimators.wallet.validation import Validation, cross_validate
from outlay.estimators.wallet.wallets import WalletModel, Wallets

# The slowest first. Blending in the naive model shrinks the others where the records say little.
CANDIDATES = ["C", "B", "A+", "A", "naive"]
YARDSTICKS = ["log_linear", "naive"]
# Enough for a standard error to within 4%.
DRAWS_FOR_ERRORS = 400
# As one candidate among several, B stops at the paper's two factors: a third costs as much as all
# the rest together. A+ always has two.
FEW_FACTORS = 2
# More would only slow the fit. Every respondent still keeps what they reported.
MOST_RESPONDENTS = 25_000


@dataclass(frozen=True)
class Settings:
    model: str = "auto"
    factors: int | None = None  # by BIC if None
    estimator: factor_fit.Estimator = "lattice"
    modal: bool = False


@dataclass(frozen=True)
class WalletFit:
    models: dict[str, WalletModel]
    searches: dict[str, list[factor_fit.FactorFit]]  # every number of factors that was tried
    validation: Validation
    blend: Blend


def fit_model(
    name: str, surveyed: Wallets, settings: Settings, execution: Execution
) -> tuple[WalletModel, list[factor_fit.FactorFit]]:
    random = execution.stream(f"wallet {name}")
    if name == "naive":
        return baselines.fit_naive(surveyed, random), []
    if name == "log_linear":
        return baselines.fit_log_linear(surveyed, random), []
    if name == "A":
        return tobit.fit_tobits(surveyed, DRAWS_FOR_ERRORS, random), []
    factors = FEW_FACTORS if name == "A+" and settings.factors is None else settings.factors
    most = FEW_FACTORS if name == "B" and settings.model == "auto" else MOST_FACTORS
    fits = factor_fit.fit_factors(
        equations.specify(name, surveyed), surveyed, factors, settings.estimator, most
    )
    best = min(fits, key=lambda fit: fit.bic) if factors is None else fits[-1]
    tables = factor_fit.draw_tables(best, surveyed, DRAWS_FOR_ERRORS, random)
    # A+ has no inside equations, so its likeliest factors would be zero for everyone.
    return FactorModel(best, tables, settings.modal and name != "A+"), fits


def fit_wallets(
    surveyed: Wallets, views: Floats, settings: Settings, execution: Execution
) -> WalletFit:
    largest, order = surveyed.largest_totals(), Execution().stream("respondents")
    surveyed = surveyed.take(np.sort(order.permutation(len(surveyed.inside))[:MOST_RESPONDENTS]))
    candidates = CANDIDATES if settings.model == "auto" else [settings.model]
    names = list(dict.fromkeys([*candidates, *YARDSTICKS]))
    fitted = execution.map(
        lambda name: fit_model(name, surveyed, settings, execution), names, "Fitting wallets"
    )
    models = {name: model for name, (model, _) in zip(names, fitted, strict=True)}
    searches = {name: fits for name, (_, fits) in zip(names, fitted, strict=True) if fits}
    validation = cross_validate(models, candidates, surveyed, views, execution)
    used = [models[name] for name in validation.weights]
    return WalletFit(
        models,
        searches,
        validation,
        Blend(used, list(validation.weights.values()), largest),
    )
