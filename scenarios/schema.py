"""The scenario: data, economics, channels, budget and settings. `docs/scenario.md` has each key."""

import codecs
import datetime
import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import pandas as pd
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PlainSerializer,
    PlainValidator,
    PositiveFloat,
    ValidationInfo,
    model_validator,
)

MOST_CONTACTS = 365
MOST_CHANNELS = 12
LONGEST_HORIZON_MONTHS = 120

Rule = Literal["current", "status_quo", "regression", "optimal", "esp", "rfm", "joint"]


def _source(value: object, info: ValidationInfo) -> Path | pd.DataFrame:
    if isinstance(value, pd.DataFrame):
        return value
    if isinstance(value, str | Path):
        return Path((info.context or {}).get("folder", "")) / value
    raise ValueError("give a file's path or a DataFrame")


def _describe_source(source: Path | pd.DataFrame) -> str:
    return str(source) if isinstance(source, Path) else "<DataFrame>"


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


Source = Annotated[Path | pd.DataFrame, PlainValidator(_source), PlainSerializer(_describe_source)]
Share = Annotated[float, Field(ge=0, le=1)]
Contacts = Annotated[int, Field(ge=0, le=MOST_CONTACTS)]
Money = Annotated[float, Field(ge=0, le=1e12)]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        arbitrary_types_allowed=True,
        coerce_numbers_to_str=True,
    )

    def _at_most_one(self, first: str, second: str) -> Self:
        if getattr(self, first) is not None and getattr(self, second) is not None:
            raise ValueError(f"give {first} or {second}, not both")
        return self


_LOG_KEYS = {"years", "purchases_a_year", "order_value", "response", "contact_log"}
# The field firm takes every key, and the others these beside `customers` and `seed`.
_OWN_KEYS = {"paper": {"years"}, "bank": {"survey_share"}, "model": _LOG_KEYS}
# The papers' sizes.
_OWN_DEFAULTS: dict[object, dict[str, float]] = {
    "paper": {"customers": 238, "years": 7},
    "bank": {"customers": 34_142, "survey_share": 0.70169},
}


class Simulation(Section):
    """A simulated firm."""

    firm: Literal["field", "model", "paper", "bank"] = "field"
    customers: int = Field(default=2000, ge=10, le=1_000_000)
    years: float = Field(default=4, ge=0.25, le=10)
    seed: NonNegativeInt = 1
    purchases_a_year: float = Field(default=4, gt=0, le=100)
    order_value: PositiveFloat = 2400
    response: Literal["timing", "amounts", "split", "none"] = "timing"
    contact_log: bool = True
    memory: Literal["fade", "window", "quick", "slow"] = "fade"
    yearly_churn: float = Field(default=0.12, ge=0, lt=1)
    drift: float = Field(default=0, ge=0, le=1)
    inbound_share: Share = 0
    deal_share: Share = 0
    rare_contacts: NonNegativeInt = 0
    wallets: bool = False
    survey_share: Share = 0.3

    @model_validator(mode="before")
    @classmethod
    def _own_defaults(cls, settings: Any) -> Any:
        if not isinstance(settings, dict):
            return settings
        return _OWN_DEFAULTS.get(str(settings.get("firm")), {}) | settings

    @model_validator(mode="after")
    def _own_keys(self) -> Self:
        for key, field in type(self).model_fields.items():
            taken = key in {"firm", "customers", "seed", *_OWN_KEYS.get(self.firm, [key])}
            if not taken and getattr(self, key) != field.default:
                raise ValueError(f'{key} does not apply to firm = "{self.firm}"')
        return self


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


class Economics(Section):
    margin: float | None = Field(default=None, gt=0, le=1)
    unit_margin: PositiveFloat | None = None
    monthly_discount_rate: float = Field(default=0.0125, ge=0, le=0.1)
    horizon_months: int = Field(default=36, ge=1, le=LONGEST_HORIZON_MONTHS)

    @model_validator(mode="after")
    def _one_margin(self) -> Self:
        return self._at_most_one("margin", "unit_margin")


class Channel(Section):
    unit_cost: Money
    includes: list[str] | None = Field(default=None, min_length=1)
    assumed_lift: tuple[float, float] | None = None
    assumed_at: PositiveFloat | None = None
    current_contacts: Annotated[NonNegativeFloat, Field(le=MOST_CONTACTS)] | None = None
    max_contacts: Contacts | None = None

    @model_validator(mode="after")
    def _whole_assumption(self) -> Self:
        if (self.assumed_lift is None) != (self.assumed_at is None):
            raise ValueError("give assumed_lift and assumed_at together")
        if self.assumed_lift and not -0.5 < self.assumed_lift[0] <= self.assumed_lift[1] <= 2:
            raise ValueError(
                "assumed_lift is [low, high], as shares above -0.5 and up to 2: 5% is 0.05"
            )
        return self


class Budget(Section):
    annual: Money | None = None
    share_of_recent: float | None = Field(default=None, ge=0, le=10)

    @model_validator(mode="after")
    def _one_basis(self) -> Self:
        return self._at_most_one("annual", "share_of_recent")


class Wallet(Section):
    kind: Literal["spend", "balance"] | None = None
    revenue_per_balance: PositiveFloat | None = None
    groups: dict[str, Annotated[list[str], Field(min_length=1)]] = {}
    factors: int | None = Field(default=None, ge=0, le=3)
    estimator: Literal["lattice", "halton"] = "lattice"
    factor_scores: Literal["posterior", "mode"] = "posterior"
    since: datetime.date | None = None
    least_fall: float = Field(default=0.05, gt=0, lt=1)

    @model_validator(mode="after")
    def _balances_only(self) -> Self:
        if self.revenue_per_balance and self.kind != "balance":
            raise ValueError('revenue_per_balance needs kind = "balance"')
        return self


class Model(Section):
    purchases: Literal["extended", "paper"] = "extended"
    segments: Literal[1, 2, 3, 4, "auto"] = 2
    wallet: Literal["auto", "naive", "log_linear", "A", "A+", "B", "C"] = "auto"
    chains: int = Field(default=4, ge=2, le=16)
    warmup: int = Field(default=200, ge=50, le=100_000)
    sweeps: int = Field(default=400, ge=20, le=100_000)
    draws: int = Field(default=100, ge=20, le=1000)

    @model_validator(mode="before")
    @classmethod
    def _longer_for_the_paper(cls, settings: Any) -> Any:
        """Its parameters are themselves a result, and need more sweeps than a forecast does."""
        is_paper = isinstance(settings, dict) and settings.get("purchases") == "paper"
        return {"warmup": 300, "sweeps": 1000} | settings if is_paper else settings

    @model_validator(mode="after")
    def _two_segments(self) -> Self:
        if self.purchases == "extended" and self.segments != 2:
            raise ValueError(
                'the extended model has 2 segments; for others, set purchases = "paper"'
            )
        return self


class Search(Section):
    population: int = Field(default=200, ge=4, le=5000)
    crossover: Share = 0.8
    mutation: Share = 0.25
    stop: Literal["optimum", "paper"] = "optimum"


class Plan(Section):
    rule: Rule = "joint"
    selection: Literal["knapsack", "rank"] = "knapsack"
    objective: Literal["gain", "clv"] = "gain"
    act_on_evidence: bool = True
    search: Search = Search()


class Scenario(Section):
    seed: NonNegativeInt = 1
    data: Data
    economics: Economics = Economics()
    channels: dict[Annotated[str, Field(min_length=1)], Channel] = Field(
        default={}, max_length=MOST_CHANNELS
    )
    budget: Budget = Budget()
    wallet: Wallet = Wallet()
    model: Model = Model()
    plan: Plan = Plan()

    def channel_of_label(self) -> dict[str, str]:
        """Labels match whatever their case."""
        channels: dict[str, str] = {}
        for name, channel in self.channels.items():
            for label in channel.includes or [name]:
                other = channels.setdefault(label.strip().casefold(), name)
                if other != name:
                    raise ValueError(
                        f'channels {other} and {name} both include "{label}"; keep one'
                    )
        return channels

    @model_validator(mode="after")
    def _distinct_labels(self) -> Self:
        self.channel_of_label()
        return self

    @model_validator(mode="after")
    def _within_the_model(self) -> Self:
        if self.model.purchases == "extended" and not self.plan.act_on_evidence:
            raise ValueError('plan.act_on_evidence = false needs model.purchases = "paper"')
        for name, channel in self.channels.items():
            stated = channel.assumed_lift or channel.current_contacts is not None
            if stated and self.model.purchases == "paper":
                raise ValueError(
                    f"channels.{name}: the paper's model learns every channel from the contact "
                    "log. "
                    'Remove assumed_lift and current_contacts, or set model.purchases = "extended"'
                )
        return self

    def resolved(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True)
