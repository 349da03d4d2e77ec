"""Model A: a Type II Tobit for each category (Eq. 1), from Heckman's two-step start.

Parameters are the selection coefficients, the outcome's, its log sd, and atanh of the correlation.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr

from outlay.estimators.arrays import Floats
from outlay.estimators.special import LOG_ROOT_TWO_PI
from outlay.estimators.wallet import two_part
from outlay.estimators.wallet.features import Features, learn_features
from outlay.estimators.wallet.maximise import ROUNDS, Mode, NormalPrior, covariance_root, maximise
from outlay.estimators.wallet.wallets import (
    PARAMETER_DRAWS,
    Imputed,
    Wallets,
    log_of_positive,
    typical_logs,
)

# A Tobit is cheap, and its correlation is so weakly identified that a looser search stops short.
TOLERANCE = 0.002


def _log_cdf_and_slope(index: Floats) -> tuple[Floats, Floats]:
    log_cdf = log_ndtr(index)
    return log_cdf, np.exp(-(index**2) / 2 - LOG_ROOT_TWO_PI - log_cdf)


class Probit:
    def __init__(self, design: Floats, happened: Floats) -> None:
        self.signed, self.customers = design * np.where(happened, 1, -1)[:, None], len(design)

    def evaluate(self, parameters: Floats) -> tuple[float, Floats]:
        value, slope = _log_cdf_and_slope(self.signed @ parameters)
        return float(value.sum()), slope @ self.signed

    def prepare(self, parameters: Floats) -> Floats:
        scores = self.signed * _log_cdf_and_slope(self.signed @ parameters)[1][:, None]
        return np.asarray(scores.T @ scores)


class Tobit:
    def __init__(self, selection: Floats, design: Floats, outcome: Floats) -> None:
        """`outcome` is NaN for those not selected."""
        seen = ~np.isnan(outcome)
        self.probit, self.absent = Probit(selection, seen), Probit(selection[~seen], seen[~seen])
        self.selection, self.design, self.outcome = selection[seen], design[seen], outcome[seen]
        self.customers, self.split = len(outcome), selection.shape[1]

    def _selected(self, parameters: Floats) -> tuple[float, Floats]:
        """Their log likelihood, and its slopes in the two indices and the last two parameters."""
        (log_sd, turn), index = parameters[-2:], self.selection @ parameters[: self.split]
        residual = (self.outcome - self.design @ parameters[self.split : -2]) / np.exp(log_sd)
        cosh, sinh = np.cosh(turn), np.sinh(turn)
        value, slope = _log_cdf_and_slope(index * cosh + residual * sinh)
        pull = residual - slope * sinh
        slopes = [
            slope * cosh,
            pull / np.exp(log_sd),
            pull * residual - 1,
            slope * (index * sinh + residual * cosh),
        ]
        return float((value - residual**2 / 2 - log_sd - LOG_ROOT_TWO_PI).sum()), np.array(slopes)

    def evaluate(self, parameters: Floats) -> tuple[float, Floats]:
        (value, slopes), absent = (
            self._selected(parameters),
            self.absent.evaluate(parameters[: self.split]),
        )
        gradient = [
            slopes[0] @ self.selection + absent[1],
            slopes[1] @ self.design,
            slopes[2:].sum(axis=1),
        ]
        return value + absent[0], np.concatenate(gradient)

    def prepare(self, parameters: Floats) -> Floats:
        slopes = self._selected(parameters)[1].T
        scores = np.hstack(
            [slopes[:, :1] * self.selection, slopes[:, 1:2] * self.design, slopes[:, 2:]]
        )
        product = scores.T @ scores
        product[: self.split, : self.split] += self.absent.prepare(parameters[: self.split])
        return np.asarray(product)

    def two_step(self, prior: NormalPrior) -> Floats:
        first = NormalPrior(*(values[: self.split] for values in prior))
        selection = maximise(self.probit, first, first.mean, ROUNDS[2:]).parameters
        index = self.selection @ selection
        mills = _log_cdf_and_slope(index)[1]
        design = np.column_stack([self.design, mills])
        mean, precision = (
            np.delete(values[self.split :], -2) for values in (prior.mean, prior.sd**-2)
        )
        fitted = np.linalg.solve(
            design.T @ design + np.diag(precision), self.outcome @ design + precision * mean
        )
        squares = (
            (self.outcome - design @ fitted) ** 2 + fitted[-1] ** 2 * mills * (mills + index)
        ).sum()
        sd = np.sqrt((squares + np.exp(2 * prior.mean[-2])) / (len(index) + 1))
        return np.concatenate(
            [selection, fitted[:-1], [np.log(sd), np.arctanh(np.clip(fitted[-1] / sd, -0.9, 0.9))]]
        )

    def fit(self, prior: NormalPrior) -> Mode:
        return maximise(self, prior, self.two_step(prior), ROUNDS[2:], TOLERANCE)


@dataclass(frozen=True)
class TobitModel:
    features: Features
    mode: Floats  # categories by parameters
    draws: Floats
    converged: bool

    def refit(self, wallets: Wallets, random: np.random.Generator) -> "TobitModel":
        mode, _, converged = _fit(self.features, wallets, 0, random)
        return TobitModel(
            self.features, mode, self.draws[:PARAMETER_DRAWS] - self.mode + mode, converged
        )

    def impute(self, wallets: Wallets, draws: int, random: np.random.Generator) -> Imputed:
        design = self.features.design(wallets)

        def latents(tables: Floats) -> tuple[two_part.Latents, Floats]:
            coefficients = np.concatenate(np.split(tables[..., :-2], 2, axis=2), axis=1)
            sd = np.tile(np.exp(tables[..., -2]), 2)
            return two_part.Latents(
                design @ coefficients.swapaxes(1, 2), np.empty((*sd.shape, 0)), sd
            ), np.tanh(tables[..., -1])

        no_factors, picks = np.empty((len(design), 0, 1)), np.zeros((len(design), draws), np.int64)
        chance, mean = two_part.expect(
            *latents(self.mode[None]), no_factors, np.ones((len(design), 1))
        )
        return Imputed(
            chance,
            mean,
            two_part.sample(*latents(self.draws[:PARAMETER_DRAWS]), no_factors, picks, random),
        )


def fit_tobits(wallets: Wallets, draws: int, random: np.random.Generator) -> TobitModel:
    features = learn_features(wallets)
    return TobitModel(features, *_fit(features, wallets, draws, random))


def _fit(
    features: Features, wallets: Wallets, draws: int, random: np.random.Generator
) -> tuple[Floats, Floats, bool]:
    """Under weak priors, without which a small survey sends it to infinity."""
    logs = log_of_positive(wallets.outside)
    design, (centres, sd) = features.design(wallets), typical_logs(logs)
    spreads = features.prior_sd(own=0.5, other=0.25)
    spreads[:, features.paper_columns :] = 0
    tables = np.zeros((1 + draws, len(centres), 2 * design.shape[1] + 2))
    converged = True
    for category, spread in enumerate(spreads):
        used, asked = spread > 0, ~np.isnan(wallets.outside[:, category])
        mean = np.zeros(2 * used.sum() + 2)
        mean[[used.sum(), -2]] = centres[category], np.log(sd)
        prior = NormalPrior(mean, np.concatenate([spread[used], sd * spread[used], [0.4, 0.3]]))
        rows = design[np.ix_(asked, used)]
        tobit = Tobit(rows, rows, logs[asked, category])
        mode, _, settled = tobit.fit(prior)
        values = np.tile(mode, (len(tables), 1))
        if draws:
            root = covariance_root(tobit, prior, mode, np.empty((0, len(mode))))
            values[1:] += random.standard_normal((draws, len(mode))) @ root.T
        tables[:, category, np.concatenate([used, used, [True, True]])] = values
        converged &= settled
    return tables[0], tables[1:], converged
