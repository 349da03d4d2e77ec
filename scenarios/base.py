"""What every part of a scenario shares."""

from pathlib import Path
from typing import Annotated, Self

import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, PlainValidator, ValidationInfo

MOST_CONTACTS = 365


def read_source(value: object, info: ValidationInfo) -> Path | pd.DataFrame:
    if isinstance(value, pd.DataFrame):
        return value
    if isinstance(value, str | Path):
        return Path((info.context or {}).get("folder", "")) / value
    raise ValueError("give a file's path or a DataFrame")


def describe_source(source: Path | pd.DataFrame) -> str:
    return str(source) if isinstance(source, Path) else "<DataFrame>"


Source = Annotated[
    Path | pd.DataFrame, PlainValidator(read_source), PlainSerializer(describe_source)
]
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

    def _at_most_one(self, *keys: str) -> Self:
        if len(given := [key for key in keys if getattr(self, key) is not None]) > 1:
            raise ValueError(f"give {given[0]} or {given[1]}, not both")
        return self
