"""Cross-validation on the surveyed customers: which blend to use, and the paper's Table 3."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np

from outlay.estimators.arrays import Flags, Floats, Integers, chunks
from outlay.estimators.execution import Execution
from outlay.estimators.wallet import imputation
from outlay.estimators.wallet.imputation import Estimates
from outlay.estimators.wallet.wallets import Imputed, WalletModel, Wallets, share_of

FOLDS = 5
ENOUGH_HELD_OUT = 9000
QUARTERS, REWEIGHTINGS, LEAST_WEIGHT = 4, 200, 0.1
LEVELS = (0.05, 0.25, 0.5, 0.75, 0.95)
TOP_QUINTILE = 0.8


@dataclass(frozen=True)
class Validation:
    """Customers by views, over the categories that each held-out customer answered."""

    inside: Floats
    outside: Floats
    answered: Flags
    estimates: dict[str, Estimates]  # by model, and "blend" where several are used
    losses: dict[str, float]
    weights: dict[str, float]

    @property
    def used(self) -> str:
        return "blend" if len(self.weights) > 1 else next(iter(self.weights))


def cross_validate(
    models: dict[str, WalletModel],
    candidates: list[str],
    surveyed: Wallets,
    views: Floats,
    execution: Execution,
) -> Validation:
    """The last view must be the whole wallet. A large survey needs only its first folds."""
    order = execution.stream("folds").permutation(len(surveyed.inside))
    folds = np.array_split(order, FOLDS)[: -(-ENOUGH_HELD_OUT * FOLDS // len(order))]
    held = surveyed.take(np.concatenate(folds))
    known = ~np.isnan(held.outside)
    inside, outside = (np.where(known, values, 0) @ views.T for values in held[:2])

    training = [surveyed.take(np.setdiff1d(order, fold)) for fold in folds]
    largest = [wallets.largest_totals() for wallets in training]

    def refit(task: tuple[str, int]) -> WalletModel:
        name, fold = task
        return models[name].refit(training[fold], execution.stream(f"refit {name}", fold))

    tasks = list(product(models, range(len(folds))))
    refitted = dict(zip(tasks, execution.map(refit, tasks, "Validating wallets"), strict=True))

    def predict(weights: dict[str, float]) -> tuple[Estimates, Floats]:
        def work(task: tuple[int, Integers]) -> tuple[Estimates, Floats]:
            fold, customers = task
            wallets, used = surveyed.take(customers), [refitted[name, fold] for name in weights]
            blend = imputation.Blend(used, list(weights.values()), largest[fold])
            found = imputation.impute(
                blend, wallets.unasked(), execution.stream("held out", customers[0])
            )
            asked = ~np.isnan(wallets.outside)
            found = Imputed(
                found.chance * asked, found.mean * asked, found.draws * asked[:, :, None]
            )
            return imputation.estimate(found, views), found.draws.sum(axis=1)

        pieces = [
            (fold, members[rows])
            for fold, members in enumerate(folds)
            for rows in chunks(len(members), imputation.CUSTOMERS_A_CHUNK)
        ]
        estimates, totals = zip(*execution.map(work, pieces), strict=True)
        execution.progress("Choosing a wallet model", 1 / (len(models) + 1))
        return imputation.join(list(estimates)), np.concatenate(totals)

    found = {name: predict({name: 1.0}) for name in models}

    def losses_of(weights: dict[str, float]) -> Floats:
        counts = imputation.shares_of_draws(list(weights.values()))
        draws = np.hstack(
            [found[name][1][:, :count] for name, count in zip(weights, counts, strict=True)]
        )
        return _quantile_loss(draws, outside[:, -1])

    weights = _choose_weights(candidates, losses_of, execution)
    losses = {name: float(losses_of({name: 1.0}).mean()) for name in models}
    if len(weights) > 1:
        found["blend"], losses["blend"] = predict(weights), float(losses_of(weights).mean())
    return Validation(
        inside,
        outside,
        known @ views.T > 0,
        {name: pair[0] for name, pair in found.items()},
        losses,
        weights,
    )


def _choose_weights(
    candidates: list[str], losses_of: Callable[[dict[str, float]], Floats], execution: Execution
) -> dict[str, float]:
    """The best blend, averaged over reweightings of the customers so that luck does not pick it."""
    blends = (
        np.array(
            [
                parts
                for parts in product(range(QUARTERS + 1), repeat=len(candidates))
                if sum(parts) == QUARTERS
            ]
        )
        / QUARTERS
    )
    losses = np.array(
        execution.map(lambda blend: losses_of(dict(zip(candidates, blend, strict=True))), blends)
    )
    reweighted = losses @ execution.stream("blend").standard_exponential(
        (losses.shape[1], REWEIGHTINGS)
    )
    weights = blends[reweighted.argmin(axis=0)].mean(axis=0)
    weights *= weights >= LEAST_WEIGHT
    return {
        name: float(weight)
        for name, weight in zip(candidates, weights / weights.sum(), strict=True)
        if weight
    }


def _quantile_loss(draws: Floats, truth: Floats) -> Floats:
    """Pinball loss, on a scale that is money for small wallets and its log for large ones.

    It rewards both the median and the interval, and no single customer can decide it.
    """
    scale = truth.mean() or 1.0
    error = np.arcsinh(truth / scale) - np.arcsinh(imputation.quantiles(draws, LEVELS) / scale)
    return np.asarray(np.mean(error * (np.array(LEVELS)[:, None] - (error < 0)), axis=0))


def coverage(truth: Floats, low: Floats, high: Floats) -> float:
    """Draws are single precision, so an interval that ends on the truth may miss it by rounding."""
    return float(np.mean((truth >= low * (1 - 1e-6)) & (truth <= high * (1 + 1e-6))))


def high_potential(inside: Floats, outside: Floats) -> Flags:
    """In the top quintile by wallet, with a share below the firm's share of all the money."""
    total = inside + outside
    return np.asarray(
        (total > np.quantile(total, TOP_QUINTILE)) & (inside * total.sum() < total * inside.sum())
    )


def targeting(chosen: Flags, outside: Floats) -> dict[str, float | None]:
    captured = float(outside[chosen].sum() / (outside.sum() or 1))
    return {
        "targeted": float(chosen.mean()),
        "captured": captured,
        "lift": captured / float(chosen.mean()) if chosen.any() else None,
    }


def table_3(validation: Validation, model: str, views: Floats) -> list[dict[str, float | None]]:
    """By view. As in the paper, a sum's hit rates are the means of its categories' rates.

    The first views must be the categories themselves.
    """
    found, naive = validation.estimates[model], validation.estimates["naive"]
    says, has = found.chance > 0.5, validation.outside > 0
    count, asked = views.shape[1], validation.answered
    outcomes = {
        "hit_rate": says == has,
        "false_positive": says & ~has,
        "false_negative": ~says & has,
    }
    rates = {
        name: views
        @ ((flags & asked).sum(axis=0) / asked.sum(axis=0).clip(1))[:count]
        / views.sum(axis=1)
        for name, flags in outcomes.items()
    }
    rows = []
    for view in range(len(views)):
        rows_asked = asked[:, view]
        inside, truth = validation.inside[rows_asked, view], validation.outside[rows_asked, view]
        _, mean, low, median, high = (values[rows_asked, view] for values in found)
        row: dict[str, float | None] = {name: float(values[view]) for name, values in rates.items()}
        for measure, yardstick in _deviations(inside, truth, naive.mean[rows_asked, view]).items():
            row[f"naive_mad_{measure}"] = yardstick
            for name, guess in (("median", median), ("mean", mean)):
                row[f"{measure}_cut_by_{name}"] = (
                    1 - _deviations(inside, truth, guess)[measure] / yardstick
                    if yardstick
                    else None
                )
        if len(truth):
            row["coverage"] = coverage(truth, low, high)
            row["bias"] = float(mean.sum() / truth.sum() - 1) if truth.any() else None
            row |= targeting(high_potential(inside, mean), truth)
        rows.append(row)
    return rows


def _deviations(inside: Floats, truth: Floats, guess: Floats) -> dict[str, float]:
    """Mean absolute ones. A share is judged only where something is inside."""
    errors = {
        "total": guess - truth,
        "share": (share_of(inside, guess) - share_of(inside, truth))[inside > 0],
    }
    return {name: float(np.abs(error).sum() / max(len(error), 1)) for name, error in errors.items()}
