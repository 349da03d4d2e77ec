"""The paper's two yardsticks: everyone is average, and a regression of ln(outside + 1)."""

from dataclasses import dataclass

import numpy as np

from outlay.estimators.arrays import Floats
from outlay.estimators.wallet.features import Features, learn_features
from outlay.estimators.wallet.wallets import PARAMETER_DRAWS, Imputed, Wallets


def _filled(values: Floats, random: np.random.Generator) -> Floats:
    """Each NaN takes the value of someone who answered in that category."""
    filled = values.copy()
    for column in filled.T:
        blank = np.isnan(column)
        column[blank] = random.choice(column[~blank] if not blank.all() else [0.0], blank.sum())
    return filled


def _resample(rows: Floats, customers: int, draws: int, random: np.random.Generator) -> Floats:
    """Whole rows, so that categories keep their dependence."""
    return rows.astype(np.float32)[random.integers(len(rows), size=(customers, draws))].swapaxes(
        1, 2
    )


@dataclass(frozen=True)
class NaiveModel:
    answers: Floats

    def refit(self, wallets: Wallets, random: np.random.Generator) -> "NaiveModel":
        return fit_naive(wallets, random)

    def impute(self, wallets: Wallets, draws: int, random: np.random.Generator) -> Imputed:
        count = len(wallets.inside)
        chance, mean = (
            np.tile(values.mean(axis=0), (count, 1)) for values in (self.answers > 0, self.answers)
        )
        return Imputed(chance, mean, _resample(self.answers, count, draws, random))


def fit_naive(wallets: Wallets, random: np.random.Generator) -> NaiveModel:
    return NaiveModel(_filled(wallets.outside, random))


@dataclass(frozen=True)
class LogLinearModel:
    features: Features
    coefficients: Floats  # columns by categories
    draws: Floats
    residuals: Floats
    # Scales the fitted values to the answers' total. The residuals are far from normal, so the
    # lognormal's own correction would overstate it many times.
    scale: Floats

    def refit(self, wallets: Wallets, random: np.random.Generator) -> "LogLinearModel":
        return fit_log_linear(wallets, random)

    def impute(self, wallets: Wallets, draws: int, random: np.random.Generator) -> Imputed:
        design = self.features.design(wallets)[:, : self.features.paper_columns]
        index = np.moveaxis(design @ self.draws, 0, 2)[:, :, np.arange(draws) % len(self.draws)]
        drawn = np.expm1(
            index.astype(np.float32) + _resample(self.residuals, len(design), draws, random)
        ).clip(0)
        return Imputed(
            (drawn > 0).mean(axis=2), np.exp(design @ self.coefficients) * self.scale, drawn
        )


def fit_log_linear(wallets: Wallets, random: np.random.Generator) -> LogLinearModel:
    features, logs = learn_features(wallets), np.log1p(wallets.outside)
    design = features.design(wallets)[:, : features.paper_columns]
    coefficients = np.zeros((design.shape[1], logs.shape[1]))
    draws = np.zeros((PARAMETER_DRAWS, *coefficients.shape))
    for category, outcome in enumerate(logs.T):
        rows, outcome = design[~np.isnan(outcome)], outcome[~np.isnan(outcome)]
        inverse = np.linalg.inv(rows.T @ rows + np.diag(np.arange(rows.shape[1]).clip(1e-6, 1)))
        fitted = coefficients[:, category] = inverse @ (outcome @ rows)
        noise = np.sqrt(((outcome - rows @ fitted) ** 2).sum() / max(len(outcome), 1))
        shocks = (
            random.standard_normal((PARAMETER_DRAWS, len(fitted))) @ np.linalg.cholesky(inverse).T
        )
        draws[:, :, category] = fitted + noise * shocks
    index, asked = design @ coefficients, ~np.isnan(logs)
    scale = np.nansum(wallets.outside, axis=0) / np.maximum(
        (np.exp(index) * asked).sum(axis=0), 1e-9
    )
    return LogLinearModel(features, coefficients, draws, _filled(logs - index, random), scale)
