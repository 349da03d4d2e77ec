"""Covariates of a spell, standardised, and their coefficients in natural units."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from outlay.estimators.arrays import Floats
from outlay.estimators.purchases.history import Purchases


@dataclass(frozen=True)
class Covariate:
    name: str
    lagged: Floats  # for the spell after each purchase; NaN where unknown
    frozen: Floats  # for each customer, over the horizon
    squared: bool = False  # whether its square enters too


class Scaling(NamedTuple):
    """The square is of the standardised value, so that the two are nearly uncorrelated."""

    name: str
    mean: float
    sd: float
    square_sd: float  # 0 where there is no square

    @property
    def names(self) -> list[str]:
        return [self.name, f"{self.name}_squared"][: 1 + bool(self.square_sd)]

    def columns(self, values: Floats) -> Floats:
        """An unknown value counts as average."""
        standard = (values - self.mean) / self.sd
        square = [(standard**2 - 1) / self.square_sd] if self.square_sd else []
        return np.asarray(np.nan_to_num(np.column_stack([standard, *square])))


def scaling_of(covariate: Covariate) -> Scaling:
    known = covariate.lagged[~np.isnan(covariate.lagged)]
    mean, sd = float(known.mean()), float(known.std()) or 1.0
    curved = covariate.squared and len(np.unique(known)) > 2
    return Scaling(covariate.name, mean, sd, float(np.std(((known - mean) / sd) ** 2)) * curved)


class Design(NamedTuple):
    scalings: list[Scaling]
    lagged: Floats
    frozen: Floats

    @property
    def names(self) -> list[str]:
        return [name for scaling in self.scalings for name in scaling.names]


def standardise(
    covariates: list[Covariate], purchases: Purchases, like: list[Covariate] | None = None
) -> Design:
    """On their own scales, or else on those of the same covariates in another log."""
    scalings = [scaling_of(covariate) for covariate in like or covariates]
    pairs = list(zip(scalings, covariates, strict=True))
    lagged = [scaling.columns(covariate.lagged) for scaling, covariate in pairs]
    frozen = [scaling.columns(covariate.frozen) for scaling, covariate in pairs]
    return Design(
        scalings,
        np.hstack([np.empty((len(purchases.period), 0)), *lagged]),
        np.hstack([np.empty((purchases.customers, 0)), *frozen]),
    )


def to_natural(scalings: list[Scaling]) -> Floats:
    """The matrix that takes an intercept and standardised coefficients to natural units."""
    matrix = np.eye(1 + sum(len(scaling.names) for scaling in scalings))
    place = 1
    for _, mean, sd, square_sd in scalings:
        matrix[[0, place], place] = -mean / sd, 1 / sd
        if square_sd:
            expanded = np.array([mean**2 - sd**2, -2 * mean, 1]) / (sd**2 * square_sd)
            matrix[[0, place, place + 1], place + 1] = expanded
        place += 1 + bool(square_sd)
    return matrix
