"""The paper's Table 2 and Figure 2, as `summary.json` holds them."""

from typing import Any

import numpy as np
import pandas as pd

from outlay.estimators.purchases.paper.comparison import Scored, compare_models
from outlay.presets import sampling_of
from outlay.presets.paper import PaperPreset
from outlay.scenarios.schema import Model

BINS = 20
QUANTILES = {"min": 0, "low": 0.05, "median": 0.5, "high": 0.95, "max": 1}


def model_evaluation(preset: PaperPreset, model: Model) -> dict[str, Any]:
    found = compare_models(
        preset.posterior.spells, preset.by_segments, sampling_of(model), preset.execution
    )
    models: dict[str, dict[str, Any]] = {
        name: _fit(scored) for name, scored in found.scores.items()
    }
    for name, count in found.segments.items():
        models[name]["segments"] = count
    for name, errors in found.errors.items():
        mad, naive = errors._asdict(), found.errors["naive"]._asdict()
        rae = {key: value / naive[key] if naive[key] else None for key, value in mad.items()}
        models[name] = models.get(name, {}) | {"mad": mad, "rae": rae}
    return {
        "customers": found.customers,
        "spells": found.rows,
        "bin_days": found.bin_days,
        "last_purchases": found.held_out,
        "by_segments": {
            name: {str(count): _fit(scored) for count, scored in scores.items()}
            for name, scores in found.by_segments.items()
        },
        "models": models,
    }


def _fit(scored: Scored) -> dict[str, float]:
    return {
        "log_cpo": scored.ordinates.total,
        "high_pareto_k": scored.ordinates.unreliable_share,
        "r_hat": scored.r_hat,
    }


def response_distributions(coefficients: pd.DataFrame) -> dict[str, Any]:
    """Across customers, for each channel's linear and squared term."""
    distributions = {}
    for name, values in coefficients.filter(regex="^contacts_").items():
        counts, edges = np.histogram(values, BINS)
        quantiles = {key: float(values.quantile(share)) for key, share in QUANTILES.items()}
        distributions[str(name)] = quantiles | {"counts": counts.tolist(), "edges": edges.tolist()}
    return distributions
