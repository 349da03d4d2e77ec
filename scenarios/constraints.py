"""The scenario's `[constraints]`. `docs/constraints.md` has each key."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PlainSerializer, PlainValidator, ValidationInfo, model_validator

from outlay.scenarios.base import Contacts, Money, Section
from outlay.scenarios.data import Origin, describe_source, files_of, read_origin

MOST_CONSTRAINTS = 200
Name = Annotated[str, Field(min_length=1)]


def _listed(value: object, info: ValidationInfo) -> list[str] | Origin:
    if isinstance(value, list | tuple):
        return [str(customer) for customer in value]
    return read_origin(value, info)


def _describe(source: list[str] | Origin) -> Any:
    return source if isinstance(source, list) else describe_source(source)


CustomerList = Annotated[list[str] | Origin, PlainValidator(_listed), PlainSerializer(_describe)]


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
    overrides: CustomerList | None = None
    per_customer: dict[Name, PerCustomer] = Field(default={}, max_length=MOST_CONSTRAINTS)
    total: dict[Name, Total] = Field(default={}, max_length=MOST_CONSTRAINTS)

    def files(self) -> list[Path]:
        lists = (self.do_not_contact, self.must_contact, self.overrides)
        return [path for own in lists if not isinstance(own, list) for path in files_of(own)]
