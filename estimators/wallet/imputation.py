"""Imputing from a blend of models, and summing draws up by category, by group and in all."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from outlay.estimators.arrays import Floats, Integers
from outlay.estimators.execution import Execution
from outlay.estimators.wallet.wallets import Imputed, WalletModel, Wallets

Summary = TypeVar("Summary")


# A median's Monte Carlo error adds to its own, so a small base gets as many draws as it can afford.
DRAWS, MOST_DRAWS, DRAWS_IN_ALL = 400, 3200, 2_000_000

CUSTOMERS_A_CHUNK = 256
# Nothing is imputed beyond this many times the category's largest surveyed total, or the
# customer's own inside amount. In a rare category, a wide log could otherwise mean billions.
FURTHEST_MULTIPLE = 10


class Blend(NamedTuple):
    models: list[WalletModel]
    weights: list[float]  # adding up to 1
    largest: Floats  # by category, among those on whom the models were fitted


class Estimates(NamedTuple):
    """Of what is outside, as customers by views. A view is a sum over some categories."""

    chance: Floats
    mean: Floats
    low: Floats
    median: Floats
    high: Floats


def shares_of_draws(weights: list[float], draws: int = DRAWS) -> list[int]:
    return [int(count) for count in np.diff(np.round(np.cumsum([0, *weights]) * draws))]


def impute(
    blend: Blend, wallets: Wallets, random: np.random.Generator, count: int = DRAWS
) -> Imputed:
    """Each model gives its share of the draws. Reported amounts are kept as they are."""
    known, reported = ~np.isnan(wallets.outside), np.nan_to_num(wallets.outside)
    result = Imputed(
        1.0 * (reported > 0),
        reported,
        np.repeat(reported[:, :, None].astype(np.float32), count, axis=2),
    )
    wanted = np.asarray(~known.all(axis=1))
    if wanted.any():
        models, weights, largest = blend
        ceiling = FURTHEST_MULTIPLE * np.maximum(largest, wallets.inside[wanted])

        parts = [
            model.impute(wallets.take(wanted), share, random)
            for model, share in zip(models, shares_of_draws(weights, count), strict=True)
        ]
        chance, mean, draws = zip(*parts, strict=True)
        blended = (
            np.average(chance, 0, weights),
            np.average(mean, 0, weights),
            np.concatenate(draws, axis=2),
        )
        np.minimum(blended[1], ceiling, out=blended[1])
        np.minimum(blended[2], ceiling[:, :, None].astype(np.float32), out=blended[2])
        for whole, values in zip(result, blended, strict=True):
            whole[~known] = values[~known[wanted]]
    return result


def impute_everyone(
    blend: Blend,
    wallets: Wallets,
    summarise: Callable[[Integers, Imputed], Summary],
    execution: Execution,
    stage: str,
) -> Iterator[Summary]:
    count = min(max(DRAWS_IN_ALL // len(wallets.inside), DRAWS), MOST_DRAWS)

    def job_for(customers: Integers) -> Callable[[], Summary]:
        own, random = wallets.take(customers), execution.stream(stage, customers[0])
        return partial(_summarised, summarise, customers, blend, own, random, count)

    return execution.by_partition(job_for, len(wallets.inside), stage, CUSTOMERS_A_CHUNK)


def _summarised(
    summarise: Callable[[Integers, Imputed], Summary],
    customers: Integers,
    blend: Blend,
    wallets: Wallets,
    random: np.random.Generator,
    count: int,
) -> Summary:
    return summarise(customers, impute(blend, wallets, random, count))


def quantiles(draws: Floats, levels: tuple[float, ...]) -> Floats:
    """Along the last axis, by a whole sort, which is quicker here than numpy's selection."""
    ordered = np.sort(draws, axis=-1)
    places = np.array(levels) * (draws.shape[-1] + 1) - 1
    below = np.floor(places).astype(int)
    between = ordered[..., below] + (places - below) * (
        ordered[..., below + 1] - ordered[..., below]
    )
    return np.asarray(np.moveaxis(between, -1, 0))


def estimate(imputed: Imputed, views: Floats) -> Estimates:
    """`views` is views by categories, with a 1 for each category in the view."""
    draws = views.astype(np.float32) @ imputed.draws
    alone = views.sum(axis=1) == 1
    chance = np.where(
        alone, imputed.chance @ views.T, np.count_nonzero(draws, axis=2) / draws.shape[2]
    )
    return Estimates(
        chance.clip(0, 1), imputed.mean @ views.T, *quantiles(draws, (0.05, 0.5, 0.95))
    )


def join(parts: list[Estimates]) -> Estimates:
    return Estimates(*(np.concatenate(values) for values in zip(*parts, strict=True)))
