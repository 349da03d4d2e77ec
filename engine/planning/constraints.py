"""Constraints as arrays: limits on each customer, and on totals over groups of them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse

from outlay.estimators.arrays import Flags, Floats, Integers
from outlay.optimizers.region import Region, Span
from outlay.planning.money import units_in_one, whole_units
from outlay.scenarios.base import MOST_CONTACTS
from outlay.scenarios.schema import MOST_CHANNELS

BUDGET = "budget"
# Deal contacts come on top of a channel's most.
UNLIMITED = 10 * MOST_CONTACTS * MOST_CHANNELS


class Limit(NamedTuple):
    """On each customer. Several may share a name."""

    name: str
    span: Span


class Total(NamedTuple):
    """On each group's contacts a year, weighted."""

    name: str
    unit: str
    group: Integers  # each customer's, or -1
    labels: list[str | None]
    weights: Floats  # customers by channels
    floors: Floats  # by group; NaN for none
    caps: Floats


class Row(NamedTuple):
    name: str
    group: str | None
    side: Literal["min", "max"]
    limit: float
    unit: str
    scale: float  # whole units in one of those; negative for a floor

    def __str__(self) -> str:
        whose = "" if self.group is None else f"{self.group}: "
        bound = "at least" if self.side == "min" else "at most"
        unit = "" if self.unit == "spend" else f" {self.unit}"
        return f"{self.name} ({whose}{bound} {self.limit:,.10g}{unit} a year)"


class Shared(NamedTuple):
    """The totals, as weights @ contacts <= capacity in whole numbers. The budget is first."""

    rows: list[Row]
    weights: sparse.csr_array


@dataclass(frozen=True)
class Constraints:
    costs: Floats  # customers by channels
    limits: list[Limit]
    totals: list[Total]

    @property
    def names(self) -> list[str]:
        names = [limit.name for limit in self.limits] + [total.name for total in self.totals]
        return list(dict.fromkeys(names))

    def without(self, name: str) -> "Constraints":
        return replace(
            self,
            limits=[limit for limit in self.limits if limit.name != name],
            totals=[total for total in self.totals if total.name != name],
        )

    @cached_property
    def shared(self) -> Shared:
        everyone, none = np.zeros(len(self.costs), dtype=np.int64), np.array([np.nan])
        budget = Total(BUDGET, "spend", everyone, [None], self.costs, none, np.array([np.inf]))
        rows, blocks = [], []
        for total in (budget, *self.totals):
            units = units_in_one(total.weights)
            customer, channel = np.nonzero(total.weights * (total.group >= 0)[:, None])
            cells = (total.group[customer], customer * self.costs.shape[1] + channel)
            sides: list[tuple[Literal["min", "max"], Floats, float]]
            sides = [("max", total.caps, units), ("min", total.floors, -units)]
            for side, limits, scale in sides:
                if not len(groups := np.flatnonzero(~np.isnan(limits))):
                    continue
                # Use rounds up and capacity down, so that rounding never breaks a limit.
                weights = whole_units(total.weights[customer, channel], scale, up=True)
                matrix = sparse.csr_array((weights, cells), (len(limits), self.costs.size))
                blocks.append(matrix[groups])
                rows += [
                    Row(total.name, total.labels[at], side, float(limits[at]), total.unit, scale)
                    for at in groups
                ]
        return Shared(rows, sparse.csr_array(sparse.vstack(blocks)))

    def rows(self, annual: float) -> list[Row]:
        budget, *others = self.shared.rows
        return [budget._replace(limit=annual), *others]

    def capacity(self, annual: float) -> Integers:
        scaled = np.array([row.limit * row.scale for row in self.rows(annual)])
        return whole_units(scaled, 1, up=False)

    def used(self, contacts: Integers) -> Integers:
        return np.asarray(self.shared.weights @ contacts.ravel())

    def region(self, free: Flags, fixed: Integers) -> Region:
        """For contacts in the `free` channels, on top of those that are `fixed`."""
        spans = []
        for _, span in self.limits:
            made = fixed[:, span.channels].sum(axis=1)
            spans.append(Span(span.channels[free], span.low - made, span.high - made))
        return Region.within(spans, np.full((len(self.costs), free.sum()), MOST_CONTACTS))

    def breaches(self, contacts: Integers) -> dict[str, Flags]:
        """By limit: the customers whose contacts break it."""
        breaches: dict[str, Flags] = {}
        for name, span in self.limits:
            broken = ~span.allows(np.arange(len(contacts)), contacts)
            breaches[name] = breaches.get(name, False) | broken
        return breaches

    def broken_by(self, contacts: Integers, annual: float) -> list[str]:
        over = self.used(contacts) > self.capacity(annual)
        return [
            *(
                f"{name} ({customers.sum():,} customers)"
                for name, customers in self.breaches(contacts).items()
                if customers.any()
            ),
            *(str(row) for row, broken in zip(self.rows(annual), over, strict=True) if broken),
        ]
