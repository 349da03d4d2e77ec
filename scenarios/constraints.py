"""The scenario's `[constraints]`. `docs/constraints.md` has each key."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PlainSerializer, PlainValidator, ValidationInfo, model_validator

from outlay.scenarios.base import Contacts, Money, Section
from outlay.scenarios.data import Labels, Origin, describe_source, files_of, read_origin

MOST_CONSTRAINTS = 200
Name = Annotated[str, Field(min_length=1)]


def _listed(value: object, info: ValidationInfo) -> list[str] | Origin:
    if isinstance(value, list | tuple):
        return [str(customer) for customer in value]
    return read_origin(value, info)


def _describe(source: Sequence[str | Origin] | Origin) -> Any:
    if not isinstance(source, Sequence):
        return describe_source(source)
    return [item if isinstance(item, str) else describe_source(item) for item in source]


CustomerList = Annotated[list[str] | Origin, PlainValidator(_listed), PlainSerializer(_describe)]


def _several(value: object, info: ValidationInfo) -> list[str | Origin] | Origin:
    if not isinstance(value, list | tuple):
        return read_origin(value, info)
    return [read_origin(item, info) if _is_table(item) else str(item) for item in value]


def _is_table(item: object) -> bool:
    if isinstance(item, str):  # taken for an id, a file's name would bar nobody
        return re.search(r"\.(csv|tsv|txt|xls[xmb]?|ods|parquet|gz)$", item, re.I) is not None
    return isinstance(item, Mapping | Origin)


# One table, or any number of ids and tables.
OptOutLists = Annotated[
    list[str | Origin] | Origin, PlainValidator(_several), PlainSerializer(_describe)
]


def lists_of(source: Sequence[str | Origin] | Origin | None) -> list[list[str] | Origin]:
    """Each table, and the ids that stand on their own as one more."""
    if not isinstance(source, Sequence):
        return [] if source is None else [source]
    ids = [item for item in source if isinstance(item, str)]
    tables = [item for item in source if not isinstance(item, str)]
    return [*tables, *[ids] * bool(ids or not tables)]


class OptOutColumn(Section):
    labels: Labels | None = None  # those that bar
    channels: list[str] | None = Field(default=None, min_length=1)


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
    do_not_contact: OptOutLists | None = None
    opt_out_columns: dict[Name, OptOutColumn] = {}
    must_contact: CustomerList | None = None
    overrides: CustomerList | None = None
    per_customer: dict[Name, PerCustomer] = Field(default={}, max_length=MOST_CONSTRAINTS)
    total: dict[Name, Total] = Field(default={}, max_length=MOST_CONSTRAINTS)

    def files(self) -> list[Path]:
        lists = [*lists_of(self.do_not_contact), self.must_contact, self.overrides]
        return [path for own in lists if not isinstance(own, list) for path in files_of(own)]

    def columns(self) -> list[str]:
        """Those of the customers table that these limits name."""
        each, totals = self.per_customer.values(), self.total.values()
        named = [column for scope in (*each, *totals) for column in scope.where]
        bounds = [
            *(own.min for own in each),
            *(own.max for own in each),
            *(own.by for own in totals),
        ]
        return named + [bound for bound in bounds if isinstance(bound, str)]
