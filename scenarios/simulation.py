"""The settings of a simulated firm."""

from typing import Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, model_validator

from outlay.scenarios.base import Section, Share

_LOG_KEYS = {"years", "purchases_a_year", "order_value", "response", "contact_log"}
_CLOCK_KEYS = {"regularity", "seasonality", "growth"}
# Beside `customers` and `seed`. The field firm takes every key but those of the clock.
_OWN_KEYS = {
    "paper": {"years"},
    "bank": {"survey_share"},
    "model": _LOG_KEYS,
    "pareto": {"years", "purchases_a_year", "order_value", "yearly_churn", *_CLOCK_KEYS},
}
# The papers' sizes.
_OWN_DEFAULTS: dict[object, dict[str, float]] = {
    "paper": {"customers": 238, "years": 7},
    "bank": {"customers": 34_142, "survey_share": 0.70169},
}


class Simulation(Section):
    """A simulated firm."""

    firm: Literal["field", "model", "paper", "bank", "pareto"] = "field"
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
    owners: int = Field(default=0, ge=0, le=1000)
    wallets: bool = False
    survey_share: Share = 0.3
    regularity: float = Field(default=1, ge=0.2, le=1000)
    seasonality: float = Field(default=0, ge=0, le=2)
    growth: float = Field(default=0, ge=-0.5, le=0.5)

    @model_validator(mode="before")
    @classmethod
    def _own_defaults(cls, settings: Any) -> Any:
        if not isinstance(settings, dict):
            return settings
        return _OWN_DEFAULTS.get(str(settings.get("firm")), {}) | settings

    @model_validator(mode="after")
    def _own_keys(self) -> Self:
        for key, field in type(self).model_fields.items():
            own = _OWN_KEYS.get(self.firm, {key} - _CLOCK_KEYS)
            taken = key in {"firm", "customers", "seed", *own}
            if not taken and getattr(self, key) != field.default:
                raise ValueError(f'{key} does not apply to firm = "{self.firm}"')
        return self
