"""The fitted models' parameters, loadings and factor scores, as tables."""

from typing import Any

import numpy as np
import pandas as pd

from outlay.estimators.arrays import Floats, chunks
from outlay.estimators.execution import Execution
from outlay.estimators.wallet.equations import DECISIONS
from outlay.estimators.wallet.factor_model import FactorModel
from outlay.estimators.wallet.imputation import CUSTOMERS_A_CHUNK
from outlay.estimators.wallet.tobit import TobitModel
from outlay.wallets.study import WalletStudy

COLUMNS = ["model", "decision", "category", "term", "estimate", "standard_error"]


def parameter_table(study: WalletStudy) -> pd.DataFrame:
    """Slopes are for one unit of their term, and intercepts for the average customer."""
    inputs, rows = study.inputs, []
    traits = [("intercept", 1.0), *zip(inputs.traits.names, inputs.traits.scales, strict=True)]
    for name, model in study.fit.models.items():
        if isinstance(model, FactorModel):
            features, decisions = model.fit.equations.features, DECISIONS[name]
            extra = [f"factor_{number + 1}" for number in range(model.fit.factors)] + ["sd"]
            tables = model.fit.natural(np.concatenate([model.fit.table[None], model.tables]))
        elif isinstance(model, TobitModel):
            features, decisions, extra = model.features, DECISIONS["A+"], ["sd", "correlation"]
            tables = _by_equation(np.concatenate([model.mode[None], model.draws]))
        else:
            continue
        terms = (
            traits
            + (features.terms(inputs.traits.names, inputs.categories) if features else [])
            + [(term, 1.0) for term in extra]
        )
        errors = tables[1:].std(axis=0)
        for equation, column in zip(*np.nonzero(errors > 1e-12), strict=True):
            (term, scale), (decision, category) = (
                terms[column],
                divmod(equation, len(inputs.covered)),
            )
            rows.append(
                (
                    name,
                    decisions[decision],
                    inputs.categories[category],
                    term,
                    tables[0, equation, column] / scale,
                    errors[equation, column] / scale,
                )
            )
    return pd.DataFrame(rows, columns=COLUMNS)


def _by_equation(tables: Floats) -> Floats:
    selection, outcome = np.split(tables[..., :-2], 2, axis=2)
    spread = np.stack([np.exp(tables[..., -2]), np.tanh(tables[..., -1])], axis=2)
    return np.concatenate(
        [
            np.concatenate([selection, 0 * spread], axis=2),
            np.concatenate([outcome, spread], axis=2),
        ],
        axis=1,
    )


def mapped_model(study: WalletStudy) -> FactorModel | None:
    """The one whose factors are shown: C, as in the paper, wherever it has any."""
    models = (study.fit.models.get(name) for name in ("C", "B", "A+"))
    return next(
        (model for model in models if isinstance(model, FactorModel) and model.fit.factors), None
    )


def loading_map(study: WalletStudy, model: FactorModel) -> dict[str, Any]:
    """Figure 2. Standardised, so that two loadings' product is their decisions' correlation."""
    loadings, name = model.fit.table[:, model.fit.loadings], model.fit.equations.name
    standard = (loadings / np.sqrt(1 + (loadings**2).sum(axis=1, keepdims=True))).reshape(
        len(DECISIONS[name]), -1, model.fit.factors
    )
    by_decision = {
        decision: dict(zip(study.inputs.categories, rows.tolist(), strict=True))
        for decision, rows in zip(DECISIONS[name], standard, strict=True)
    }
    return {"model": name, "loadings": by_decision}


def factor_scores(study: WalletStudy, model: FactorModel, execution: Execution) -> pd.DataFrame:
    wallets = study.inputs.everyone()
    parts = execution.map(
        lambda customers: model.factors(wallets.take(customers)).scores,
        chunks(len(wallets.inside), CUSTOMERS_A_CHUNK),
    )
    columns = [f"factor_{number + 1}" for number in range(model.fit.factors)]
    return pd.DataFrame(np.concatenate(parts), study.inputs.customers, columns).reset_index()
