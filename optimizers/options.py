"""Each customer's options, of which exactly one is taken, and the limits that they share."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from outlay.optimizers.arrays import Counts, Flags, Values, exact_kernel


class ConflictError(ValueError):
    """No selection meets these shared limits, or these customers have no option."""

    def __init__(
        self, rows: Sequence[int] = (), customers: Sequence[int] = (), proven: bool = True
    ) -> None:
        super().__init__("The limits cannot all be met.")
        self.rows, self.customers, self.proven = list(rows), list(customers), proven


class Candidates(NamedTuple):
    """Policies and their values, in any order of customers."""

    customer: Counts
    policy: Counts
    value: Values

    def where(self, kept: Flags) -> "Candidates":
        return Candidates(self.customer[kept], self.policy[kept], self.value[kept])

    def best_values(self, customers: int) -> Values:
        best = np.full(customers, -np.inf)
        np.maximum.at(best, self.customer, self.value)
        return best

    @staticmethod
    def join(parts: Sequence["Candidates"]) -> "Candidates":
        return Candidates(*(np.concatenate(column) for column in zip(*parts, strict=True)))

    def grouped(self, customers: int) -> "Options":
        """Each customer's keep their order, in which the first wins a tie."""
        counts = np.bincount(self.customer, minlength=customers)
        if not counts.all():
            raise ConflictError(customers=np.flatnonzero(counts == 0).tolist())
        if not np.isfinite(self.value).all():
            raise ValueError("Values must be finite.")
        in_order = (self.customer[1:] >= self.customer[:-1]).all()
        order = slice(None) if in_order else np.argsort(self.customer, kind="stable")
        return Options(
            np.append(0, np.cumsum(counts)),
            np.ascontiguousarray(self.policy[order]),
            np.ascontiguousarray(self.value[order], dtype=float),
        )


@exact_kernel
def _net(policy: Counts, value: Values, price: Values, option: int) -> float:
    net = value[option]
    for channel in range(policy.shape[1]):
        net -= price[channel] * policy[option, channel]
    return float(net)


@exact_kernel
def _best(
    start: Counts, policy: Counts, value: Values, customers: Counts, prices: Values
) -> Counts:
    chosen = np.empty(len(customers), np.int64)
    for place, customer in enumerate(customers):
        best, price = -np.inf, prices[place]
        for option in range(start[customer], start[customer + 1]):
            net = _net(policy, value, price, option)
            if net > best:
                best, chosen[place] = net, option
    return chosen


@exact_kernel
def _regrets(start: Counts, policy: Counts, value: Values, prices: Values, best: Counts) -> Values:
    regret = np.empty(len(value))
    for customer, price in enumerate(prices):
        most = _net(policy, value, price, best[customer])
        for option in range(start[customer], start[customer + 1]):
            regret[option] = most - _net(policy, value, price, option)
    return regret


@dataclass(frozen=True)
class Options:
    start: Counts  # customer i's are start[i]:start[i + 1]
    policy: Counts  # options by channels
    value: Values

    @property
    def customers(self) -> int:
        return len(self.start) - 1

    @staticmethod
    def join(parts: Sequence["Options"]) -> "Options":
        """Of one run of customers after another."""
        counts = np.concatenate([np.diff(part.start) for part in parts])
        return Options(
            np.append(0, np.cumsum(counts)),
            np.concatenate([part.policy for part in parts]),
            np.concatenate([part.value for part in parts]),
        )

    def listed(self) -> Candidates:
        owners = np.repeat(np.arange(self.customers, dtype=np.int32), np.diff(self.start))
        return Candidates(owners, self.policy, self.value)

    def owner(self, options: Counts) -> Counts:
        return np.searchsorted(self.start, options, side="right") - 1

    def best_at(self, prices: Values, customers: Counts | None = None) -> Counts:
        """Each one's first best option. `prices`, of a contact, are those customers by channels."""
        customers = np.arange(self.customers) if customers is None else customers
        return _best(self.start, self.policy, self.value, customers, np.ascontiguousarray(prices))

    @cached_property
    def best(self) -> Counts:
        return self.best_at(np.zeros((self.customers, self.policy.shape[1])))

    @cached_property
    def spread(self) -> float:
        return float(np.ptp(self.value)) or 1.0

    def regrets(self, prices: Values, best: Counts) -> Values:
        """How far each option falls short of its customer's `best`, at these prices."""
        return _regrets(self.start, self.policy, self.value, prices, best)


@dataclass(frozen=True)
class Rows:
    """Shared limits: weights @ contacts <= capacity, in whole numbers. A floor is negated."""

    weights: sparse.csr_array  # rows by (customers by channels)
    customers: int

    @cached_property
    def by_cell(self) -> sparse.csr_array:
        return sparse.csr_array(self.weights.T)

    @cached_property
    def unit(self) -> Values:
        """Each row's mean weight, which makes rows in different units comparable."""
        total, count = abs(self.weights).sum(axis=1), np.diff(self.weights.indptr)
        return np.asarray(np.maximum(total / np.maximum(count, 1), 1))

    def used(self, policies: Counts) -> Counts:
        return np.asarray(self.weights @ policies.ravel().astype(np.int64))

    def contact_prices(self, prices: Values) -> Values:
        """Customers by channels, from a price for each row."""
        shape = (self.customers, self.weights.shape[1] // self.customers)
        return np.asarray(self.by_cell @ prices, dtype=float).reshape(shape)

    def extra_use(self, customers: Counts, change: Counts) -> sparse.csr_array:
        """Rows by these changes to these customers' contacts."""
        channels = change.shape[1]
        cells = (customers[:, None] * channels + np.arange(channels)).ravel()
        placed = sparse.csr_array(
            (change.ravel(), cells, channels * np.arange(len(change) + 1)),
            shape=(len(change), self.weights.shape[1]),
        )
        return sparse.csr_array((placed @ self.by_cell).T)
