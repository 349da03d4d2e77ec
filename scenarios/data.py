"""The scenario's `[data]`: where the tables are, and how to read them."""

import codecs
import datetime
import re
from contextlib import suppress
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from outlay.scenarios.base import Section, Source
from outlay.scenarios.simulation import Simulation


def _known_encoding(name: str) -> str:
    try:
        return codecs.lookup(name).name
    except LookupError:
        raise ValueError("name an encoding such as utf-8 or cp1252") from None


def _whole_date(form: str) -> str:
    example = datetime.datetime(2024, 12, 1, tzinfo=datetime.UTC)
    with suppress(ValueError, re.error):
        if datetime.datetime.strptime(example.strftime(form), form).date() == example.date():
            return form
    raise ValueError('give a format such as "%d/%m/%Y"')


class TransactionColumns(Section):
    customer_id: str | None = None
    date: str | None = None
    amount: str | None = None
    quantity: str | None = None
    unit_price: str | None = None
    category: str | None = None
    tier: str | None = None


class ContactColumns(Section):
    customer_id: str | None = None
    date: str | None = None
    channel: str | None = None
    count: str | None = None
    direction: str | None = None
    opportunity: str | None = None


class CustomerColumns(Section):
    customer_id: str | None = None
    size: str | None = None
    industry: str | None = None


class HoldingColumns(Section):
    customer_id: str | None = None
    category: str | None = None
    inside: str | None = None
    date: str | None = None


class SurveyColumns(HoldingColumns):
    outside: str | None = None


class Columns(Section):
    transactions: TransactionColumns = TransactionColumns()
    contacts: ContactColumns = ContactColumns()
    customers: CustomerColumns = CustomerColumns()
    holdings: HoldingColumns = HoldingColumns()
    survey: SurveyColumns = SurveyColumns()


class Data(Section):
    transactions: Source | None = None
    contacts: Source | None = None
    customers: Source | None = None
    holdings: Source | None = None
    survey: Source | None = None
    simulation: Simulation | None = None
    as_of: datetime.date | None = None
    window_months: int | None = Field(default=None, ge=1, le=480)
    returns: Literal["net", "ignore"] = "net"
    tiers: list[str] | None = Field(default=None, min_length=2)
    web_labels: list[str] = ["web", "website", "online", "internet", "portal"]
    encoding: Annotated[str, AfterValidator(_known_encoding)] | None = None
    date_format: Annotated[str, AfterValidator(_whole_date)] | None = None
    decimal: Literal[".", ","] | None = None
    columns: Columns = Columns()

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if self.transactions is None and self.holdings is None and self.simulation is None:
            raise ValueError('name the purchase log, as in transactions = "orders.csv"')
        for table in Columns.model_fields:
            self._at_most_one(table, "simulation")
        return self
