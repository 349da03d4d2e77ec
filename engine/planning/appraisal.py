"""Any allocation of contacts in money, by Eq. 1, on the draws."""

from dataclasses import dataclass
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np
import pandas as pd

from outlay.estimators.arrays import Flags, Floats, Integers
from outlay.planning.budget import Allocation
from outlay.planning.money import Rates, annuity, month_weights
from outlay.planning.valuation import Chunk, Outlook, Valuation, Volumes
from outlay.uncertainty import quantiles


@dataclass(frozen=True)
class Totals:
    """Over all customers. Gains are draws."""

    contacts: Allocation
    annual_cost: float
    charged: float  # the part of that cost which gain is net of
    gain: Floats
    first_year_gain: Floats
    years: float  # the present value of 1 a year

    @property
    def roi(self) -> Floats | None:
        return self.gain / (self.annual_cost * self.years) if self.annual_cost else None

    @property
    def customers(self) -> int:
        return int(self.contacts.total.any(axis=1).sum())


@dataclass(frozen=True)
class Appraisal(Totals):
    table: pd.DataFrame  # a row for each buyer
    clv: float
    outcome: Floats  # CLV with lapse and amounts drawn too


class Flows(NamedTuple):
    """Draws by months, undiscounted."""

    volume: Floats
    margin: Floats
    extra_margin: Floats  # over no contact
    outcome: Floats  # the volume, with lapse and amounts drawn too


@dataclass(frozen=True)
class Appraiser:
    channels: list[str]
    valuation: Valuation
    outlook: Outlook
    rates: Rates
    planned: Flags
    today: Allocation

    def charged(self, contacts: Allocation) -> Integers:
        """Held contacts are taken to earn just what they cost, and any more than today nothing."""
        return (contacts.ordinary - self.today.ordinary * ~self.planned).clip(0)

    @cached_property
    def held_cost(self) -> Floats:
        """What each customer's held contacts take from their CLV, whether or not they are cut."""
        held = self.today.total - self.today.ordinary * self.planned
        return self.rates.spend(held) * annuity(self.rates.economics)

    def _extra(self, chunk: Chunk, volumes: Volumes) -> tuple[Floats, Floats]:
        margin, baseline = self.rates.margin[chunk.customers], chunk.baseline
        extra = (volumes.expected - baseline.expected).astype(float)
        first_year = volumes.first_year - baseline.first_year
        return margin * extra.mean(axis=1), np.array([margin @ extra, margin @ first_year])

    def extra(self, policies: Integers) -> tuple[Floats, Floats]:
        """Margin over no contact: each customer's mean, and draws of its total and first year's."""
        parts = self.valuation.by_chunk(lambda chunk: self._extra(chunk, chunk.under(policies)))
        means, totals = zip(*parts, strict=True)
        return np.concatenate(means), np.sum(totals, axis=0)

    def totals(self, contacts: Allocation) -> Totals:
        return self._totals(contacts, self.extra(contacts.ordinary[:, self.planned])[1])

    def _totals(self, contacts: Allocation, extra: Floats) -> Totals:
        rates, years = self.rates, annuity(self.rates.economics)
        cost = round(float(rates.spend(contacts.total).sum()), 6)
        charged = float(rates.spend(self.charged(contacts)).sum())
        gain = extra[0] - charged * years
        first_year = extra[1] - charged * annuity(rates.economics, 12)
        return Totals(contacts, cost, charged, gain, first_year, years)

    def appraise(self, contacts: Allocation) -> Appraisal:
        rates, policies = self.rates, contacts.ordinary[:, self.planned]
        charge = rates.spend(self.charged(contacts)) * annuity(rates.economics)
        cost = charge + self.held_cost

        def value(chunk: Chunk) -> tuple[Floats, ...]:
            volumes, margin = chunk.under(policies), rates.margin[chunk.customers]
            ends = margin * quantiles(volumes.sampled)
            return *self._extra(chunk, volumes), ends, margin @ volumes.sampled

        means, totals, ends, outcome = zip(*self.valuation.by_chunk(value), strict=True)
        extra = np.concatenate(means)
        clv, (low, high) = self._untouched + extra - cost, np.hstack(ends) - cost
        columns = {
            "selected": contacts.total.any(axis=1),
            **self._by_channel("contacts", contacts.total),
            "annual_cost": rates.spend(contacts.total),
            "clv": clv,
            "clv_low": np.minimum(low, clv),
            "clv_high": np.maximum(high, clv),
            "gain": extra - charge,
        }
        tied = list(self._by_channel("deal_contacts", contacts.deals).items())
        columns |= dict(tied[place] for place in np.flatnonzero(self.today.deals.any(axis=0)))
        return Appraisal(
            **vars(self._totals(contacts, np.sum(totals, axis=0))),
            table=pd.DataFrame(columns),
            clv=float(clv.sum()),
            outcome=np.sum(outcome, axis=0) - cost.sum(),
        )

    def _by_channel(self, prefix: str, counts: Integers) -> dict[str, Integers]:
        return {f"{prefix}_{name}": own for name, own in zip(self.channels, counts.T, strict=True)}

    @cached_property
    def _untouched(self) -> Floats:
        """Each customer's mean margin with no contact."""
        return self.rates.margin * self.valuation.untouched

    def mean_clv(self, policies: Integers, extra: Floats) -> Floats:
        return np.asarray(self._untouched + extra - self.cost_of(policies) - self.held_cost)

    def cost_of(self, policies: Integers) -> Floats:
        yearly = (policies * self.rates.costs[:, self.planned]).sum(axis=1)
        return np.asarray(yearly * annuity(self.rates.economics))

    def flows(self, contacts: Allocation) -> Flows:
        """Each draw's first and later years are spread over months as the customer's mean is."""
        policies, weights = contacts.ordinary[:, self.planned], month_weights(self.rates.economics)

        def add_up(chunk: Chunk) -> Floats:
            customers, baseline = chunk.customers, chunk.baseline
            early, late = (
                piece / np.maximum(piece @ own, 1e-100)[:, None]
                for piece, own in zip(
                    np.split(self.outlook.profile[customers].astype(float) + 1e-30, [12], axis=1),
                    np.split(weights, [12]),
                    strict=True,
                )
            )

            def spread(whole: Floats, first_year: Floats, scale: Floats) -> Floats:
                later = (whole - first_year).T @ (scale * late)
                return np.hstack([first_year.T @ (scale * early), later])

            whole, first_year, _ = chunk.under(policies)
            margin = self.rates.margin[customers, None]
            extra = whole - baseline.expected, first_year - baseline.first_year
            return np.array(
                [
                    spread(whole, first_year, np.ones(1)),
                    spread(whole, first_year, margin),
                    spread(*extra, margin),
                ]
            )

        volume, margin, extra = reduce(np.add, self.valuation.by_chunk(add_up))
        # Each draw's own purchases, scaled from contacts as they were to these.
        by_draw = volume @ weights / np.maximum(self.outlook.total, 1e-100)
        outcome = self.outlook.sampled * by_draw[:, None]
        centred = volume.mean(axis=0) / np.maximum(outcome.mean(axis=0), 1e-100)
        return Flows(volume, margin, extra, outcome * centred)
