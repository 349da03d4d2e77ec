"""What the wallet models take and give."""

from typing import NamedTuple, Protocol

import numpy as np

from outlay.estimators.arrays import Flags, Floats, Integers

# Every customer's outcomes cycle through the same draws of the parameters, so that totals over
# customers carry that uncertainty.
PARAMETER_DRAWS = 64


class Wallets(NamedTuple):
    """A row for each customer."""

    inside: Floats  # by category
    outside: Floats  # by category; NaN where unknown
    traits: Floats  # standardised

    def take(self, customers: Integers | Flags) -> "Wallets":
        return Wallets(*(values[customers] for values in self))

    def largest_totals(self) -> Floats:
        return np.asarray(np.nan_to_num(self.inside + self.outside).max(axis=0))

    def unasked(self) -> "Wallets":
        return self._replace(outside=np.full(self.inside.shape, np.nan))


class Imputed(NamedTuple):
    """Of what is outside, as customers by categories."""

    chance: Floats  # that there is any
    mean: Floats
    draws: Floats  # and by joint draws


class WalletModel(Protocol):
    def impute(self, wallets: Wallets, draws: int, random: np.random.Generator) -> Imputed:
        """Only where outside is unknown need the result mean anything."""

    def refit(self, wallets: Wallets, random: np.random.Generator) -> "WalletModel":
        """The same model on some of its customers. Its uncertainty may be carried over."""


def share_of(inside: Floats, outside: Floats) -> Floats:
    """Zero where there is no wallet at all."""
    total = inside + outside
    return np.divide(inside, total, out=np.zeros(total.shape), where=total > 0)


def log_of_positive(values: Floats) -> Floats:
    """NaN elsewhere."""
    return np.log(values, out=np.full(values.shape, np.nan), where=values > 0)


def typical_logs(logs: Floats) -> tuple[Floats, float]:
    """Each column's mean, pooled with the others' where it has few values, and their common sd."""
    seen, values = ~np.isnan(logs), np.nan_to_num(logs)
    pooled = values.sum() / max(seen.sum(), 1)
    means = (values.sum(axis=0) + 2 * pooled) / (seen.sum(axis=0) + 2)
    return means, float(np.sqrt((((values - means) ** 2 * seen).sum() + 1) / (seen.sum() + 1)))
