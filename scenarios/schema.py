"""The scenario: data, economics, channels, budget and settings. `docs/scenario.md` has each key."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    field_validator,
    model_validator,
)

from outlay.scenarios.base import MOST_CONTACTS, Contacts, Day, Money, Section, Share
from outlay.scenarios.constraints import Constraints
from outlay.scenarios.data import Data

MOST_CHANNELS = 12
LONGEST_HORIZON_MONTHS = 120
LARGEST_GRID = 1e14
USUAL_MONTHLY_RATE, HIGHEST_MONTHLY_RATE, HIGHEST_ANNUAL_RATE = 0.0125, 0.03, 2.2

Rule = Literal["current", "status_quo", "regression", "optimal", "esp", "rfm", "joint", "cvar"]
# A scenario gives one key of each of these sets.
MARGINS = ("margin", "unit_margin")
DISCOUNT_RATES = ("monthly_discount_rate", "annual_discount_rate")
BUDGETS = ("annual", "share_of_recent", "target_roi", "target_marginal_roi", "match_current")


def grid_problem(most_contacts: list[int]) -> str | None:
    """Given each channel's most contacts a year."""
    if (policies := math.prod(most + 1 for most in most_contacts)) <= LARGEST_GRID:
        return None
    return (
        f"channels: their levels make {policies:.0e} policies for each customer, and the limit is "
        f"{LARGEST_GRID:.0e}. Lower max_contacts, or merge channels with includes"
    )


class Economics(Section):
    margin: float | None = Field(default=None, gt=0, le=1)
    unit_margin: PositiveFloat | None = None
    margin_column: str | None = None
    monthly_discount_rate: float | None = Field(default=None, ge=0, le=100)
    annual_discount_rate: float | None = Field(default=None, ge=0)
    horizon_months: int = Field(default=36, ge=1, le=LONGEST_HORIZON_MONTHS)

    @model_validator(mode="before")
    @classmethod
    def _usual_rate(cls, settings: Any) -> Any:
        if isinstance(settings, dict) and all(settings.get(key) is None for key in DISCOUNT_RATES):
            return settings | {"monthly_discount_rate": USUAL_MONTHLY_RATE}
        return settings

    @field_validator("monthly_discount_rate")
    @classmethod
    def _not_a_yearly_rate(cls, rate: float | None) -> float | None:
        if rate and rate > HIGHEST_MONTHLY_RATE:
            raise ValueError(
                f"{rate:g} a month is {(1 + rate) ** 12 - 1:,.0%} a year, and the most is "
                f"{HIGHEST_MONTHLY_RATE}. Give a yearly rate as economics.annual_discount_rate, "
                "where 10% is 0.1"
            )
        return rate

    @field_validator("annual_discount_rate")
    @classmethod
    def _not_in_percent(cls, rate: float | None) -> float | None:
        if rate and rate > HIGHEST_ANNUAL_RATE:
            raise ValueError(f"{rate:g} is {rate:,.0%} a year. Give a share, where 10% is 0.1")
        return rate

    @model_validator(mode="after")
    def _one_of_each(self) -> Self:
        return self._at_most_one(*MARGINS)._at_most_one(*DISCOUNT_RATES)

    @property
    def monthly_rate(self) -> float:
        if self.monthly_discount_rate is not None:
            return self.monthly_discount_rate
        return math.pow(1 + (self.annual_discount_rate or 0), 1 / 12) - 1


class Experiment(Section):
    """A 90% range for the rise in revenue, over no contact, at so many contacts a year."""

    lift: tuple[float, float]
    contacts: Annotated[PositiveFloat, Field(le=MOST_CONTACTS)]

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if not -1 < self.lift[0] <= self.lift[1] <= 10:
            raise ValueError("lift is [low, high], as shares above -1 and up to 10: 5% is 0.05")
        return self


class Channel(Section):
    unit_cost: Money
    unit_cost_column: str | None = None
    salaried: bool = False
    hours: float | None = Field(default=None, ge=0, le=1000)
    experiment: Experiment | None = None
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
        return self._at_most_one("assumed_lift", "experiment")

    @property
    def stated(self) -> Experiment | None:
        """The response, where it does not come from the log."""
        if self.assumed_lift and self.assumed_at:
            return Experiment.model_construct(lift=self.assumed_lift, contacts=self.assumed_at)
        return self.experiment


class Budget(Section):
    annual: Money | None = None
    share_of_recent: float | None = Field(default=None, ge=0, le=10)
    target_roi: float | None = Field(default=None, ge=0, le=1000)
    target_marginal_roi: float | None = Field(default=None, ge=0, le=1000)
    match_current: Literal[True] | None = None
    scale: float = Field(default=1, ge=0, le=100)

    @model_validator(mode="after")
    def _one_basis(self) -> Self:
        return self._at_most_one(*BUDGETS)

    @property
    def basis(self) -> str | None:
        """The key that sets it."""
        return next((key for key in BUDGETS if getattr(self, key) is not None), None)


class Wallet(Section):
    kind: Literal["spend", "balance"] | None = None
    revenue_per_balance: PositiveFloat | None = None
    groups: dict[str, Annotated[list[str], Field(min_length=1)]] = {}
    factors: int | None = Field(default=None, ge=0, le=3)
    estimator: Literal["lattice", "halton"] = "lattice"
    factor_scores: Literal["posterior", "mode"] = "posterior"
    since: Day | None = None
    least_fall: float = Field(default=0.05, gt=0, lt=1)

    @model_validator(mode="after")
    def _balances_only(self) -> Self:
        if self.revenue_per_balance and self.kind != "balance":
            raise ValueError('revenue_per_balance needs kind = "balance"')
        return self


def _or_else(wanted: str) -> WrapValidator:
    """One message for a key of several types, where pydantic would give each type's."""

    def validate(value: Any, handler: ValidatorFunctionWrapHandler) -> Any:
        try:
            return handler(value)
        except ValidationError:
            raise ValueError(f"give {wanted}") from None

    return WrapValidator(validate)


Seasonality = Annotated[
    Literal["auto", "none"] | Annotated[list[PositiveFloat], Field(min_length=12, max_length=12)],
    _or_else('"auto", "none", or 12 numbers above zero: each month\'s sales a day, from January'),
]
Growth = Annotated[
    Literal["auto"] | Annotated[float, Field(ge=-0.9, le=1)],
    _or_else('"auto", or a share from -0.9 to 1, such as 0.05 for 5% a year'),
]


class Model(Section):
    purchases: Literal["extended", "paper"] = "extended"
    segments: Literal[1, 2, 3, 4, "auto"] = 2
    wallet: Literal["auto", "naive", "log_linear", "A", "A+", "B", "C"] = "auto"
    chains: int = Field(default=4, ge=2, le=16)
    warmup: int = Field(default=200, ge=50, le=100_000)
    sweeps: int = Field(default=400, ge=20, le=100_000)
    draws: int = Field(default=100, ge=20, le=1000)
    doublings: int = Field(default=3, ge=0, le=5)
    seasonality: Seasonality = "auto"
    yearly_growth: Growth = "auto"

    @model_validator(mode="before")
    @classmethod
    def _longer_for_the_paper(cls, settings: Any) -> Any:
        """Its parameters are themselves a result, and need more sweeps than a forecast does."""
        is_paper = isinstance(settings, dict) and settings.get("purchases") == "paper"
        return {"warmup": 300, "sweeps": 1000, "doublings": 2} | settings if is_paper else settings

    @model_validator(mode="after")
    def _own_keys(self) -> Self:
        if self.purchases == "extended" and self.segments != 2:
            raise ValueError('segments belong to the paper\'s model; set purchases = "paper"')
        if self.purchases == "paper" and (self.seasonality, self.yearly_growth) != ("auto", "auto"):
            raise ValueError('seasonality and yearly_growth need purchases = "extended"')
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
    tail: float = Field(default=0.1, ge=0.01, le=1)
    caution: Share = 1
    start: Day | None = None
    owner_column: str | None = None


class Scenario(Section):
    seed: NonNegativeInt = 1
    data: Data
    economics: Economics = Economics()
    channels: dict[Annotated[str, Field(min_length=1)], Channel] = Field(
        default={}, max_length=MOST_CHANNELS
    )
    budget: Budget = Budget()
    constraints: Constraints = Constraints()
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
            stated = channel.stated or channel.current_contacts is not None
            if stated and self.model.purchases == "paper":
                raise ValueError(
                    f"channels.{name}: the paper's model learns every channel from the contact "
                    "log. Remove assumed_lift, experiment and current_contacts, or set "
                    'model.purchases = "extended"'
                )
        return self

    @model_validator(mode="after")
    def _searchable(self) -> Self:
        stated = [own.max_contacts or 0 for own in self.channels.values() if own.stated]
        if problem := grid_problem(stated):
            raise ValueError(problem)
        return self

    @property
    def has_contact_log(self) -> bool:
        if firm := self.data.simulation:
            return firm.contact_log and firm.firm not in ("bank", "pareto")
        return self.data.contacts is not None

    def files(self) -> list[Path]:
        """Every input."""
        return self.data.files() + self.constraints.files()

    def customer_columns(self) -> list[str]:
        """Those that its settings name."""
        costs = [channel.unit_cost_column for channel in self.channels.values()]
        named = [self.economics.margin_column, self.plan.owner_column, *costs]
        return [*filter(None, named), *self.constraints.columns()]

    def resolved(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True)
