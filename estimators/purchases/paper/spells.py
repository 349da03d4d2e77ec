"""A row for the spell after each purchase, with its lags. Each customer's last row is open."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from outlay.estimators.arrays import Floats, Integers, owners, positions, take_customers, take_rows
from outlay.estimators.purchases import covariates
from outlay.estimators.purchases.history import History, Purchases
from outlay.estimators.purchases.paper import growth

# Lags are standardised logs. One from before the first purchase is 0, and the flags say so.
LAGS = (
    "intercept",
    *("spell_lag_1", "spell_lag_2", "quantity_lag_1", "quantity_lag_2", "quantity_lag_3"),
    *("first_spell", "second_spell"),
)
TIMING_LAGS = [0, 1, 2, 3, 4, 6, 7]  # Eq. 3
GROWTH_LAGS = [0, 1, 2, 4, 5, 6, 7]  # Eq. 5


class Trait(NamedTuple):
    """A column of Eq. 5 that stays with the customer: size, or a flag for an industry."""

    name: str
    values: Floats  # NaN where unknown


class Units(NamedTuple):
    """What standardises the rows."""

    log_spell: float
    log_spell_sd: float
    log_quantity: float
    log_quantity_sd: float
    growth_sd: float
    least_quantity: float
    grain: float  # the least step between quantities


@dataclass(frozen=True)
class Spells:
    start: Integers
    day: Floats  # of the purchase that starts the spell
    quantity: Floats  # of that purchase
    length: Floats  # in days; so far, for an open spell
    lags: Floats
    # The probit's: an intercept, the covariates, and then a flag if any of those can be unknown.
    probit: Floats
    frozen_probit: Floats  # by customer, with the channels' columns at zero
    recent_contacts: Floats  # customers by channels, a year
    scalings: list[covariates.Scaling]  # the channels' come first
    traits: Floats  # by customer, standardised
    trait_scalings: list[covariates.Scaling]
    units: Units
    usual_spell: float
    period_days: float

    end: float

    @property
    def customers(self) -> int:
        return len(self.start) - 1

    @property
    def open_row(self) -> Integers:
        return self.start[1:] - 1

    @property
    def completed(self) -> np.typing.NDArray[np.bool_]:
        return positions(self.start) < np.repeat(np.diff(self.start) - 1, np.diff(self.start))

    @property
    def varying_names(self) -> list[str]:
        return ["intercept", *(name for scaling in self.scalings for name in scaling.names)]

    @property
    def probit_names(self) -> list[str]:
        return [*self.varying_names, "contacts_unknown"][: self.probit.shape[1]]

    @property
    def growth_names(self) -> list[str]:
        return [*(LAGS[lag] for lag in GROWTH_LAGS), *(trait.name for trait in self.trait_scalings)]

    def growth_rows(self) -> growth.Rows:
        """An open spell has no growth yet: leave its row out, or ignore its outcome."""
        outcome = np.diff(self.quantity, append=0) * self.completed / self.units.growth_sd
        columns = self.lags[:, GROWTH_LAGS], self.traits[owners(self.start)], outcome
        # A normal narrower than half the grain would be rewarded for sitting on whole numbers.
        least_noise = max(self.units.grain / 2 / self.units.growth_sd, 0.01)
        return growth.Rows(self.start, np.ascontiguousarray(np.column_stack(columns)), least_noise)

    def take(self, customers: Integers) -> "Spells":
        start, rows = take_customers(self.start, customers)
        part = self._with_rows(start, rows)
        return replace(
            part,
            frozen_probit=self.frozen_probit[customers],
            recent_contacts=self.recent_contacts[customers],
            traits=self.traits[customers],
        )

    def until(self, open_row: Integers, elapsed: Floats) -> "Spells":
        """As they stood when each customer's `open_row` had lasted `elapsed` days."""
        kept = np.arange(len(self.day)) <= open_row[owners(self.start)]
        part = self._with_rows(take_rows(self.start, kept), np.flatnonzero(kept))
        part.length[part.open_row] = np.maximum(elapsed, 1e-9)
        return part

    def _with_rows(self, start: Integers, rows: Integers) -> "Spells":
        return replace(
            self,
            start=start,
            day=self.day[rows],
            quantity=self.quantity[rows],
            length=self.length[rows],
            lags=self.lags[rows],
            probit=self.probit[rows],
        )


def build_spells(
    purchases: Purchases,
    history: History,
    contacts: list[covariates.Covariate],
    relationship: list[covariates.Covariate],
    traits: list[Trait],
) -> Spells:
    """Times come from `history`, and quantities from `purchases`."""
    quantity, drivers = purchases.amount, [*contacts, *relationship]
    place, ends = positions(history.start), history.start[1:] - 1
    least = float(quantity[quantity > 0].min())
    log_spell, log_quantity = np.log(history.spell), np.log(np.maximum(quantity, least))
    seen, steps = np.delete(log_spell, ends), np.delete(np.diff(quantity, append=0), ends)
    units = Units(
        float(seen.mean()),
        max(float(seen.std()), 0.01),
        float(log_quantity.mean()),
        max(float(log_quantity.std()), 0.01),
        max(float(steps.std()), 0.01 * float(quantity.mean())),
        least,
        float(np.diff(np.unique(quantity)).min()) if np.ptp(quantity) else 0.0,
    )
    spell = (log_spell - units.log_spell) / units.log_spell_sd
    size = (log_quantity - units.log_quantity) / units.log_quantity_sd
    ones = np.ones(len(place))
    lags = [np.roll(spell, back) * (place >= back) for back in (1, 2)]
    lags += [np.roll(size, back) * (place >= back) for back in (0, 1, 2)]

    design = covariates.standardise(drivers, purchases)
    unknown = np.isnan([ones, *(driver.lagged for driver in drivers)]).any(axis=0)
    flag = [unknown] if unknown.any() else []
    probit = np.column_stack([ones, design.lagged, *flag])
    frozen = np.column_stack([ones[ends], design.frozen, *(0 * ends for _ in flag)])
    frozen[:, 1 : 1 + sum(len(scaling.names) for scaling in design.scalings[: len(contacts)])] = 0
    scalings = [
        covariates.scaling_of(covariates.Covariate(*trait, trait.values)) for trait in traits
    ]
    coded = [scaling.columns(trait.values) for scaling, trait in zip(scalings, traits, strict=True)]
    return Spells(
        start=history.start,
        day=history.day,
        quantity=quantity,
        length=history.spell,
        lags=np.column_stack([ones, *lags, place == 0, place == 1]),
        probit=np.ascontiguousarray(probit),
        frozen_probit=frozen,
        recent_contacts=12
        * np.reshape([channel.frozen for channel in contacts], (-1, len(ends))).T,
        scalings=design.scalings,
        traits=np.hstack([np.empty((len(ends), 0)), *coded]),
        trait_scalings=scalings,
        units=units,
        usual_spell=history.usual_spell,
        period_days=purchases.period_days,
        end=history.end,
    )
