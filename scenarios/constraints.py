"""The scenario's `[constraints]`. `docs/constraints.md` has each key."""

from pathlib import Path
from typing import Annotated, Literal, Self

import pandas as pd
from pydantic import Field, PlainSerializer, PlainValidator, ValidationInfo, model_validator

from outlay.scenarios.base import Contacts, Money, Section, Source, describe_source, read_source

MOST_CONSTRAINTS = 200
Name = Annotated[str, Field(min_length=1)]


def _listed(value: object, info: ValidationInfo) -> list[str] | Path | pd.DataFrame:
    if isinstance(value, list | tuple):
        return [str(customer) for customer in value]
    return read_source(value, info)


CustomerList = Annotated[
    list[str] | Path | pd.DataFrame,
    PlainValidator(_listed),
    PlainSerializer(lambda value: value if isinstance(value, list) else describe_source(value)),
]


class Range(Section):
    min: float | None = None
    max: float | None = None


class Scope(Section):
    where: dict[str, bool | str | list[str] | Range] = {}
    channels: list[str] | None = Field(default=None, min_length=1)

    @model_validator(mode="after")
    def _limits_something(self) -> Self:
        if all(getattr(self, key) is None for key in ("min", "max", "max_change")):
            raise ValueError("give min, max or max_change")
        return self


class PerCustomer(Scope):
    """Contacts a year. Text names a column of the customers table."""

    min: Contacts | Name | None = None
    max: Contacts | Name | None = None
    max_change: Contacts | None = None


class Total(Scope):
    """A year, over these customers, or over each group of them."""

    by: Name | None = None
    unit: Literal["contacts", "hours", "spend"] = "contacts"
    min: Money | dict[str, Money] | None = None
    max: Money | dict[str, Money] | None = None
    max_change: float | None = Field(default=None, ge=0, le=10)

    @model_validator(mode="after")
    def _groups_need_a_column(self) -> Self:
        if self.by is None and dict in (type(self.min), type(self.max)):
            raise ValueError('limits for each group need their column, as in by = "owner"')
        return self


class Constraints(Section):
    do_not_contact: CustomerList | None = None
    must_contact: CustomerList | None = None
    overrides: Source | None = None
    per_customer: dict[Name, PerCustomer] = Field(default={}, max_length=MOST_CONSTRAINTS)
    total: dict[Name, Total] = Field(default={}, max_length=MOST_CONSTRAINTS)
