"""What every part of a scenario shares."""

from pathlib import Path
from typing import Annotated, Self

import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, PlainValidator, ValidationInfo

MOST_CONTACTS = 365


def _source(value: object, info: ValidationInfo) -> Path | pd.DataFrame:
    if isinstance(value, pd.DataFrame):
        return value
    if isinstance(value, str | Path):
        return Path((info.context or {}).get("folder", "")) / value
    raise ValueError("give a file's path or a DataFrame")


def _describe_source(source: Path | pd.DataFrame) -> str:
    return str(source) if isinstance(source, Path) else "<DataFrame>"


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
