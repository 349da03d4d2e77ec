"""What every part of a scenario shares."""

import datetime
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

MOST_CONTACTS = 365
YEARS = range(1971, 2200)


def within_years(day: datetime.date) -> datetime.date:
    if day.year not in YEARS:
        raise ValueError(f"{day} is out of range. Give a date from {YEARS[0]} to {YEARS[-1]}")
    return day


Day = Annotated[datetime.date, AfterValidator(within_years)]
Share = Annotated[float, Field(ge=0, le=1)]
Contacts = Annotated[int, Field(ge=0, le=MOST_CONTACTS)]
Money = Annotated[float, Field(ge=0, le=1e12)]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        hide_input_in_errors=True,  # which may hold a password
        allow_inf_nan=False,
        arbitrary_types_allowed=True,
        coerce_numbers_to_str=True,
    )

    def _at_most_one(self, *keys: str) -> Self:
        if len(given := [key for key in keys if getattr(self, key) is not None]) > 1:
            raise ValueError(f"give {given[0]} or {given[1]}, not both")
        return self
