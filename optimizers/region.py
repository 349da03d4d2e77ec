"""Each customer's own limits on contacts, and the policies that they leave."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from outlay.optimizers.arrays import Counts, Flags, Objective, Values
from outlay.optimizers.options import Candidates

MOST_FOR_A_CUSTOMER, MOST_IN_ALL = 50_000, 30_000_000
POLICIES_A_BLOCK = 100_000


class Span(NamedTuple):
    """Limits, for each customer, on the sum of their contacts in some channels."""

    channels: Flags
    low: Counts
    high: Counts

    def allows(self, customers: Counts, policies: Counts) -> Flags:
        total = policies[:, self.channels].sum(axis=1)
        return np.asarray((self.low[customers] <= total) & (total <= self.high[customers]))


@dataclass(frozen=True)
class Region:
    low: Counts  # customers by channels
    high: Counts
    spans: list[Span]  # those over several channels, or none

    @staticmethod
    def within(spans: list[Span], high: Counts) -> "Region":
        low, high, wide = np.zeros_like(high), high.copy(), []
        for span in spans:
            high[:, span.channels] = np.minimum(high[:, span.channels], span.high[:, None])
            if span.channels.sum() == 1:
                low[:, span.channels] = np.maximum(low[:, span.channels], span.low[:, None])
            else:
                wide.append(span)
        return Region(low, high, wide)

    @cached_property
    def needed(self) -> Counts:
        """In each channel, the most that any minimum can call for."""
        needed = self.low
        for span in self.spans:
            needed = np.maximum(needed, np.outer(span.low, span.channels))
        return np.minimum(needed, self.high)

    def same_as(self, other: "Region") -> bool:
        """For two regions made from the same limits."""
        own, others = (
            [one.low, one.high, *(part for span in one.spans for part in span)]
            for one in (self, other)
        )
        return all(np.array_equal(*pair) for pair in zip(own, others, strict=True))

    def allows(self, customers: Counts, policies: Counts) -> Flags:
        allowed = np.ones(len(customers), dtype=bool)
        for block in np.arange(0, len(customers), POLICIES_A_BLOCK):
            rows = slice(block, block + POLICIES_A_BLOCK)
            own, tried = customers[rows], policies[rows]
            inside = (self.low[own] <= tried) & (tried <= self.high[own])
            spans = (span.allows(own, tried) for span in self.spans)
            allowed[rows] = np.all([*inside.T, *spans], axis=0)
        return allowed

    def candidates(
        self, customers: Counts, top: Counts, objective: Objective
    ) -> tuple[Candidates, bool]:
        """Every allowed policy up to `top`, the least first; and False if some were skipped."""
        low = self.low[customers]
        width = np.minimum(np.maximum(top, self.needed), self.high)[customers] - low
        levels = _thinned((width + 1).clip(0))
        sizes = levels.prod(axis=1)
        ends = np.cumsum(sizes)
        cuts = np.flatnonzero(np.diff(ends // POLICIES_A_BLOCK)) + 1
        parts = []
        for block in np.split(np.arange(len(customers)), cuts):
            owner = np.repeat(block, sizes[block])
            place = np.arange(len(owner)) - np.repeat(
                np.cumsum(sizes[block]) - sizes[block], sizes[block]
            )
            policies = np.empty((len(owner), low.shape[1]), dtype=np.int16)
            for channel in range(low.shape[1]):
                place, level = np.divmod(place, levels[:, channel][owner])
                stride = width[:, channel] / np.maximum(levels[:, channel] - 1, 1)
                policies[:, channel] = low[:, channel][owner] + np.rint(level * stride[owner])
            owner = customers[owner].astype(np.int32)
            for span in self.spans:
                allowed = span.allows(owner, policies)
                owner, policies = owner[allowed], policies[allowed]
            parts.append(Candidates(owner, policies, objective(owner, policies)))
        return Candidates.join(parts), bool((levels > width).all())

    def mend(self, policies: Counts, top: Counts, objective: Objective) -> Counts:
        """Replace each policy that is not allowed with the best one, up to `top`, that is."""
        everyone = np.arange(len(policies))
        allowed = self.allows(everyone, policies)
        if allowed.all():
            return policies
        kept = Candidates(everyone, policies, np.zeros(len(policies))).where(allowed)
        found, _ = self.candidates(everyone[~allowed], top, objective)
        options = Candidates.join([kept, found]).grouped(len(policies))
        return options.policy[options.best]

    def nearest(self, wanted: Counts) -> Counts:
        return self.mend(wanted.clip(self.low, self.high.clip(0)), wanted, closeness_to(wanted))


def closeness_to(wanted: Counts) -> Objective:
    """Minus a chi-square distance, under which a cut falls on all in proportion."""

    def closeness(customers: Counts, policies: Counts) -> Values:
        own = wanted[customers]
        return -np.asarray(((policies - own) ** 2 / (own + 0.5)).sum(axis=-1), dtype=float)

    return closeness


def _thinned(levels: Counts) -> Counts:
    """Fewer levels in the longest channels, where there would be too many policies."""
    most, sizes = MOST_FOR_A_CUSTOMER, levels.prod(axis=1, dtype=float)
    while np.minimum(sizes, most).sum() > MOST_IN_ALL and most > 2 ** levels.shape[1]:
        most = most * 3 // 4
    while len(crowded := np.flatnonzero((sizes > most) & (levels.max(axis=1, initial=0) > 2))):
        longest = levels[crowded].argmax(axis=1)
        levels[crowded, longest] = np.maximum(levels[crowded, longest] * 4 // 5, 2)
        sizes[crowded] = levels[crowded].prod(axis=1, dtype=float)
    return levels
