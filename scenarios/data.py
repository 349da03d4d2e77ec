"""The scenario's `[data]`: where the tables are, and how to read them."""

import codecs
import datetime
import re
import zoneinfo
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeAlias
from urllib.parse import unquote

import pandas as pd
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    SecretStr,
    ValidationError,
    ValidationInfo,
    field_serializer,
    field_validator,
    model_validator,
)

from outlay.scenarios.base import Day, Section, Share
from outlay.scenarios.simulation import Simulation

SQLITE_URL = re.compile(r"(sqlite[+\w]*:///)(?!file:|:memory:)([^?]+)(.*)")


def _known_encoding(name: str) -> str:
    try:
        "text".encode(name)  # not every codec is one of text
        return codecs.lookup(name).name
    except LookupError:
        raise ValueError("name an encoding such as utf-8 or cp1252") from None


def _whole_date(form: str) -> str:
    example = datetime.datetime(2024, 12, 1, tzinfo=datetime.UTC)
    with suppress(ValueError, re.error):
        if datetime.datetime.strptime(example.strftime(form), form).date() == example.date():
            return form
    raise ValueError('give a format such as "%d/%m/%Y"')


def _known_zone(name: str) -> str:
    try:
        return str(zoneinfo.ZoneInfo(name))
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError('name a time zone such as "Europe/Berlin"') from None


def _beside_the_scenario(path: object, info: ValidationInfo) -> Path:
    if not isinstance(path, str | Path):
        raise ValueError("give a file's path or a DataFrame")
    # A URL taken for a path would be printed, password and all.
    if re.search(r"\w\w:/.*@|://", str(path)):
        raise ValueError('give a file\'s path, or a database as { url = "...", query = "..." }')
    return Path((info.context or {}).get("folder", "")) / path


class Spelling(Section):
    """For what a table leaves ambiguous. A table's own keys come before those of `[data]`."""

    encoding: Annotated[str, AfterValidator(_known_encoding)] | None = None
    date_format: Annotated[str, AfterValidator(_whole_date)] | None = None
    decimal: Literal[".", ","] | None = None
    time_zone: Annotated[str, AfterValidator(_known_zone)] | None = None


class Source(Spelling):
    """What is said of one file or query alone."""

    columns: dict[str, str] | None = None
    kind: Literal["sales", "returns"] | None = None


class File(Source):
    file: Annotated[Path, BeforeValidator(_beside_the_scenario)]
    sheet: str | None = None
    header: list[str] | None = Field(default=None, min_length=1)  # for a file that has none


class Query(Source):
    url: SecretStr
    query: str = Field(min_length=1)

    @field_validator("url")
    @classmethod
    def _sqlite_beside_the_scenario(cls, url: SecretStr, info: ValidationInfo) -> SecretStr:
        if not (parts := SQLITE_URL.fullmatch(url.get_secret_value())):
            return url
        # A %20 is a space in a URL, but may also be part of a real name.
        path = _beside_the_scenario(parts[2], info)
        path = path if path.exists() else _beside_the_scenario(unquote(parts[2]), info)
        return SecretStr(f"{parts[1]}{path}{parts[3]}")

    @property
    def file(self) -> Path | None:
        """That of an SQLite database."""
        parts = SQLITE_URL.fullmatch(self.url.get_secret_value())
        return Path(parts[2]) if parts else None

    @field_serializer("url")
    def _without_secrets(self, url: SecretStr) -> str:
        # Drivers take a password in many places, so all but the kind of database is hidden.
        kind = re.match(r"[\w+]+://", url.get_secret_value())
        return f"sqlite:///{self.file}" if self.file else f"{kind[0] if kind else ''}***"


Origin: TypeAlias = Path | pd.DataFrame | File | Query


def read_origin(value: object, info: ValidationInfo) -> Origin:
    if isinstance(value, pd.DataFrame | File | Query):
        return value
    if not isinstance(value, Mapping):
        return _beside_the_scenario(value, info)
    kind = Query if {"url", "query"} & set(value) else File
    try:
        return kind.model_validate(value, context=info.context)
    except ValidationError as failure:
        error = min(failure.errors(), key=lambda error: error["type"] != "extra_forbidden")
        problem = error["msg"].removeprefix("Value error, ")
        if error["type"] == "extra_forbidden":
            problem = f"unknown key. Use some of: {', '.join(kind.model_fields)}"
        raise ValueError(f"{error['loc'][0]}: {problem}") from None


def _origins(value: object, info: ValidationInfo) -> Origin | list[Origin]:
    if isinstance(value, list | tuple) and value:
        return [read_origin(item, info) for item in value]
    return read_origin(value, info)


def describe_source(source: Origin | list[Origin]) -> Any:
    if isinstance(source, list):
        return [describe_source(origin) for origin in source]
    if isinstance(source, File | Query):
        return source.model_dump(mode="json", exclude_none=True)
    return str(source) if isinstance(source, Path) else "<DataFrame>"


# One table: a file, a sheet, a query or a DataFrame, or a list of them to stack.
TableSource = Annotated[
    Origin | list[Origin], PlainValidator(_origins), PlainSerializer(describe_source)
]


def origins_of(source: Origin | list[Origin]) -> list[Origin]:
    return source if isinstance(source, list) else [source]


def files_of(source: Origin | list[Origin] | None) -> list[Path]:
    origins = [] if source is None else origins_of(source)
    paths = [origin.file if isinstance(origin, File | Query) else origin for origin in origins]
    return [path for path in paths if isinstance(path, Path)]


def _as_labels(value: object) -> list[object]:
    labels = value if isinstance(value, list | tuple) else [value]
    return [str(label).lower() if isinstance(label, bool) else label for label in labels]


Labels = Annotated[list[str], BeforeValidator(_as_labels)]


class Filters(Section):
    """Labels, by their table and their column's header."""

    transactions: dict[str, Labels] = {}
    contacts: dict[str, Labels] = {}
    customers: dict[str, Labels] = {}
    holdings: dict[str, Labels] = {}
    survey: dict[str, Labels] = {}


class TransactionColumns(Section):
    customer_id: str | None = None
    date: str | None = None
    amount: str | None = None
    quantity: str | None = None
    unit_price: str | None = None
    category: str | None = None
    tier: str | None = None
    order_id: str | None = None
    status: str | None = None
    cancelled: str | None = None
    document_type: str | None = None
    currency: str | None = None


class ContactColumns(Section):
    customer_id: str | None = None
    date: str | None = None
    channel: str | None = None
    count: str | None = None
    direction: str | None = None
    opportunity: str | None = None
    status: str | None = None


class CustomerColumns(Section):
    customer_id: str | None = None
    size: str | None = None
    industry: str | None = None


class HoldingColumns(Section):
    customer_id: str | None = None
    category: str | None = None
    inside: str | None = None
    date: str | None = None
    currency: str | None = None


class SurveyColumns(HoldingColumns):
    outside: str | None = None


class Columns(Section):
    transactions: TransactionColumns = TransactionColumns()
    contacts: ContactColumns = ContactColumns()
    customers: CustomerColumns = CustomerColumns()
    holdings: HoldingColumns = HoldingColumns()
    survey: SurveyColumns = SurveyColumns()


class IdMapColumns(Section):
    customer_id: str | None = None
    other_id: str | None = None


class OrderLineColumns(Section):
    order_id: str | None = None
    amount: str | None = None
    quantity: str | None = None
    unit_price: str | None = None
    category: str | None = None
    tier: str | None = None


class AllColumns(Columns):
    id_map: IdMapColumns = IdMapColumns()
    order_lines: OrderLineColumns = OrderLineColumns()


Log = Literal["transactions", "contacts"]


class Data(Spelling):
    transactions: TableSource | None = None
    contacts: TableSource | None = None
    customers: TableSource | None = None
    holdings: TableSource | None = None
    survey: TableSource | None = None
    id_map: TableSource | None = None
    order_lines: TableSource | None = None
    simulation: Simulation | None = None
    as_of: Day | None = None
    window_months: int | None = Field(default=None, ge=1, le=480)
    grain: dict[Log, Literal["day", "week", "month"]] = {}
    complete: list[Log] = []
    returns: Literal["net", "ignore"] | None = None
    deductions: dict[str, Literal["subtract", "fraction", "percent", "ignore"]] = {}
    fill_down: Labels = []
    traits: Labels | None = None
    ids: Literal["exact", "loose"] | None = None
    amount_per: Literal["line", "order"] | None = None
    duplicates: dict[str, Literal["keep", "drop"]] = {}
    credit_notes: dict[str, Labels] = {}
    anonymous_ids: Labels | None = None
    uses_id_map: dict[str, bool] = {}
    least_matched_share: Share = 0.2
    tiers: list[str] | None = Field(default=None, min_length=2)
    web_labels: list[str] = ["web", "website", "online", "internet", "portal"]
    directions: dict[str, Literal["outbound", "inbound"]] = {}
    columns: AllColumns = AllColumns()
    include: Filters = Filters()
    exclude: Filters = Filters()

    @field_validator("duplicates", mode="before")
    @classmethod
    def _for_every_table(cls, value: object) -> object:
        return dict.fromkeys(Columns.model_fields, value) if isinstance(value, str) else value

    @field_validator("duplicates")
    @classmethod
    def _known_tables(cls, choices: dict[str, Any]) -> dict[str, Any]:
        if not choices.keys() <= Columns.model_fields.keys():
            raise ValueError(f"its keys are tables: {', '.join(Columns.model_fields)}")
        return choices

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if self.transactions is None and self.holdings is None and self.simulation is None:
            raise ValueError('name the purchase log, as in transactions = "orders.csv"')
        if self.order_lines is not None and self.transactions is None:
            raise ValueError('order_lines need their orders, as in transactions = "orders.csv"')
        for table in AllColumns.model_fields:
            self._at_most_one(table, "simulation")
        return self

    def files(self) -> list[Path]:
        """Every input file, an SQLite database included."""
        return [path for role in AllColumns.model_fields for path in files_of(getattr(self, role))]
