"""Draws of the parameters as the paper's Table 3 states them: its symbols, months and units."""

import math
from itertools import combinations

import numpy as np

from outlay.estimators.arrays import DAYS_A_MONTH, Floats
from outlay.estimators.purchases.covariates import Scaling, to_natural
from outlay.estimators.purchases.paper import coefficients, growth, regression
from outlay.estimators.purchases.paper.model import SEGMENT_NAMES, Model
from outlay.estimators.purchases.paper.spells import GROWTH_LAGS, LAGS, TIMING_LAGS, Spells

FLAGS = ("first_spell", "second_spell")


def in_natural_units(spells: Spells, model: Model, draws: Floats) -> dict[str, Floats]:
    """`draws` is draws by parameters. Flags for missing lags are left out."""
    named = _probit(spells, model, draws) if model.segments > 1 else {}
    for name, block in zip(SEGMENT_NAMES[model.segments], model.timing, strict=True):
        named |= {
            f"timing.{name}.{key}": value for key, value in _timing(spells, draws[:, block]).items()
        }
    for name, block in zip(SEGMENT_NAMES[len(model.growth)], model.growth, strict=True):
        named |= {
            f"quantity.{name}.{key}": value
            for key, value in _growth(spells, draws[:, block]).items()
        }
    return named


def _unstandardise(
    spells: Spells, lags: list[int], traits: list[Scaling], values: Floats
) -> dict[str, Floats]:
    units = spells.units
    by_kind = {
        "spell": (units.log_spell - math.log(DAYS_A_MONTH), units.log_spell_sd),
        "quantity": (units.log_quantity, units.log_quantity_sd),
    }
    scalings = [
        Scaling(LAGS[lag], *by_kind.get(LAGS[lag].split("_")[0], (0, 1)), 0) for lag in lags[1:]
    ]
    scalings += traits
    names = ["intercept", *(scaling.name for scaling in scalings)]
    columns = zip(names, to_natural(scalings) @ values.T, strict=True)
    return {name: column for name, column in columns if name not in FLAGS}


def _timing(spells: Spells, draws: Floats) -> dict[str, Floats]:
    places = [regression.SHAPE, regression.POWER, regression.CONCENTRATION]
    alpha, gamma, nu = np.exp(draws[:, places]).T
    slopes = _unstandardise(
        spells, TIMING_LAGS, [], draws[:, regression.COEFFICIENTS : regression.CONCENTRATION]
    )
    theta = (alpha / nu) ** (1 / gamma) * np.exp(-slopes.pop("intercept")) * DAYS_A_MONTH
    etas = {f"eta_{name}": np.exp(slope) for name, slope in slopes.items()}
    return {"alpha": alpha, "gamma": gamma, "nu": nu, "theta": theta, **etas}


def _growth(spells: Spells, draws: Floats) -> dict[str, Floats]:
    scale = spells.units.growth_sd
    slopes = _unstandardise(
        spells, GROWTH_LAGS, spells.trait_scalings, scale * draws[:, growth.COEFFICIENTS :]
    )
    noise, spread = scale * np.exp(draws[:, [growth.NOISE, growth.SPREAD]]).T
    return {
        "intercept": slopes.pop("intercept"),
        "intercept_sd": spread,
        **slopes,
        "variance": noise**2,
    }


def _probit(spells: Spells, model: Model, draws: Floats) -> dict[str, Floats]:
    names, natural = spells.varying_names, to_natural(spells.scalings)
    parts = [model.probit_parts(draw) for draw in draws]
    mean = natural @ np.array([part.mean[: len(names)] for part in parts]).T
    loadings = natural @ np.array([coefficients.loadings_of(part)[: len(names)] for part in parts])
    spread = np.linalg.norm(loadings, axis=2).T
    named = {f"segments.mean.{name}": values for name, values in zip(names, mean, strict=True)}
    named |= {f"segments.sd.{name}": values for name, values in zip(names, spread, strict=True)}
    for (one, first), (other, second) in combinations(enumerate(names), 2):
        covariance = (loadings[:, one] * loadings[:, other]).sum(axis=1)
        named[f"segments.correlation.{first}.{second}"] = covariance / (spread[one] * spread[other])
    if model.segments > 2:
        cuts = np.array([model.cuts(draw) for draw in draws]).T
        named |= {f"segments.cut_{place}": values for place, values in enumerate(cuts, 1)}
    return named
