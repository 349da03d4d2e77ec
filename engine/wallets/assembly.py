"""The result of `outlay wallet`, and the part of it that a plan reports."""

from typing import Any

import numpy as np
import pandas as pd

from outlay.estimators.arrays import Floats
from outlay.estimators.execution import Execution, one_blas_thread
from outlay.estimators.wallet.validation import table_3, targeting
from outlay.reading.barring import Barred
from outlay.results import WalletResult
from outlay.scenarios.schema import Scenario
from outlay.summary import refuse_if_failed, summarise_inputs
from outlay.uncertainty import interval
from outlay.wallets.attrition import earlier_date, find_attrition
from outlay.wallets.estimates import factor_scores, loading_map, mapped_model, parameter_table
from outlay.wallets.inputs import WalletInputs
from outlay.wallets.study import BANDS, WalletStudy, cross_sell, study_wallets


def describe(scenario: Scenario, study: WalletStudy, totals: Floats) -> dict[str, Any]:
    """`totals` are draws of all that is outside."""
    inputs, validation = study.inputs, study.fit.validation
    inside = float(inputs.array(inputs.inside).sum())
    outside = interval(totals, float(study.estimates.mean[:, -1].sum()))
    models = {}
    for name, loss in validation.losses.items():
        whole = table_3(validation, name, inputs.views)[-1]
        models[name] = {"weight": validation.weights.get(name), "loss": loss, **whole}
    return {
        "kind": scenario.wallet.kind or "spend",
        "customers": len(inputs.customers),
        "surveyed": len(inputs.answers),
        "categories": inputs.categories,
        "unknown_categories": [
            name for key, name in inputs.names.items() if key not in inputs.covered
        ],
        "traits": inputs.traits.names,
        "inside": inside,
        "outside": outside,
        "share": inside / ((inside + outside["mean"]) or 1),
        "model": validation.used,
        "held_out": len(validation.inside),
        "models": models,
    }


@one_blas_thread
def assemble_wallets(
    scenario: Scenario,
    inputs: WalletInputs,
    accounts: dict[str, Any],
    barred: Barred,
    execution: Execution,
) -> WalletResult:
    """Those who may not be contacted at all are on none of the lists of whom to approach."""
    channels = max(len(scenario.channels), 1)
    left_out = inputs.customers[
        np.flatnonzero(barred.flags(inputs.customers, channels).all(axis=1))
    ]
    since = earlier_date(inputs, scenario.wallet)  # refuse a bad date before the fit, not after
    study, (draws,) = study_wallets(scenario, inputs, execution, lambda draws: [draws])
    summary = summarise_inputs(scenario, inputs.holdings.last, accounts | inputs.accounts)
    summary["checks"] = [check.entry() for check in (*study.checks, *barred.checks)]
    summary["barred"] = barred.summary(inputs.customers, channels)
    summary["hashes"] |= barred.hashes
    refuse_if_failed(summary)
    whole, by_category, model = study.whole(), study.by_category(), mapped_model(study)
    attrition, fell = find_attrition(study, draws, scenario.wallet, since, left_out, execution)
    scores = factor_scores(study, model, execution) if model else pd.DataFrame()
    whole["high_potential"] &= ~whole["customer_id"].isin(left_out)
    candidates = cross_sell(by_category[~by_category["customer_id"].isin(left_out)])
    validation = study.fit.validation
    chosen = whole[whole["high_potential"]].sort_values(
        "outside", ascending=False, kind="stable", ignore_index=True
    )
    views = [
        *(("category", name) for name in inputs.categories),
        *(("group", name) for name in inputs.groups),
        ("whole", "wallet"),
    ]
    summary["wallet"] = describe(scenario, study, draws.sum(axis=0, dtype=float)) | {
        "bic": {
            name: {str(fit.factors): fit.bic for fit in fits}
            for name, fits in study.fit.searches.items()
        },
        "validation": {
            name: [
                {"view": kind, "name": view, **row}
                for (kind, view), row in zip(
                    views, table_3(validation, name, inputs.views), strict=True
                )
            ]
            for name in validation.estimates
        },
        "segments": segment_totals(whole),
        "high_potential": {
            "customers": len(chosen),
            "outside": float(chosen["outside"].sum()),
            **targeting(whole["high_potential"].to_numpy(), whole["outside"].to_numpy()),
        },
        "cross_sell": {
            "rows": len(candidates),
            "customers": candidates["customer_id"].nunique(),
            "outside": float(candidates["outside"].sum()),
        },
        "attrition": fell,
        "factor_map": loading_map(study, model) if model else None,
    }
    return WalletResult(
        whole,
        by_category,
        study.by_group(),
        chosen,
        candidates,
        attrition,
        parameter_table(study),
        scores,
        draws,
        summary,
    )


def segment_totals(whole: pd.DataFrame) -> dict[str, Any]:
    names = [
        f"wallet{size}_share{share}"
        for size in range(1, BANDS + 1)
        for share in range(1, BANDS + 1)
    ]
    sums = (
        whole.assign(customers=1)
        .groupby("segment")[["customers", "inside", "outside"]]
        .sum()
        .reindex(names, fill_value=0)
    )
    return dict(zip(names, sums.to_dict("records"), strict=True))
