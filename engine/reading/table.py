"""A user's table, whose errors name file, row and column."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn, TypeAlias

import pandas as pd

from outlay.errors import InputError
from outlay.scenarios.data import AllColumns

Column: TypeAlias = "pd.Series[Any]"
Mask: TypeAlias = "pd.Series[bool]"

# Where files are stacked, a row's label is its number plus this much for each earlier file.
ROWS_A_PART = 10**9
SAMPLE_ROWS = 5000


class AmbiguousError(InputError):
    """A column can be read in two ways."""


@dataclass(frozen=True)
class Part:
    """One of the files, sheets or queries that a table was read from."""

    name: str
    date_format: str | None
    decimal: str | None
    time_zone: str | None = None
    kind: str | None = None  # of a purchase log's rows, where the scenario states it


@dataclass(frozen=True)
class Table:
    role: str
    name: str
    frame: pd.DataFrame  # indexed by the row numbers that a user sees; text may be categorical
    headers: dict[str, str]  # our column names to the user's
    sha256: str
    parts: tuple[Part, ...]
    excluded: dict[str, pd.DataFrame] = field(default_factory=dict)  # rows set aside, by reason

    def has(self, column: str) -> bool:
        return column in self.headers

    def only(self, kept: Mask) -> "Table":
        return self if kept.all() else replace(self, frame=self.frame[kept])

    def without(self, reason: str, dropped: Mask) -> "Table":
        """The rows dropped stay in the account."""
        if not dropped.any():
            return self
        rows = pd.concat([self.excluded.get(reason), self.frame[dropped]])
        return replace(self.only(~dropped), excluded=self.excluded | {reason: rows})

    def emptied(self) -> "Table":
        """Its name and hash, once its rows have been read and are only in the way."""
        return replace(self, frame=pd.DataFrame(), excluded={})

    def narrowed(self, *columns: str) -> "Table":
        """Only those of these columns that it has, which are cheap to copy."""
        headers = {column: self.headers[column] for column in columns if self.has(column)}
        frame = self.frame[list(dict.fromkeys(headers.values()))]
        return replace(self, frame=frame, headers=headers)

    def with_columns(self, headers: dict[str, str]) -> "Table":
        """Names for more of its headers, so that their cells can be read."""
        return replace(self, headers=self.headers | headers)

    def head(self) -> "Table":
        """Enough rows to show how it is laid out."""
        return replace(self, frame=self.frame.head(SAMPLE_ROWS))

    def holding(self, values: Column) -> "Table":
        """That column alone, under its own header."""
        return replace(self, frame=values.to_frame(), headers={str(values.name): str(values.name)})

    def others(self) -> list[str]:
        """The headers that are none of our columns, and that only one column has."""
        single = self.frame.columns.drop_duplicates(keep=False)
        return [header for header in single if header and header not in self.headers.values()]

    def rows_where(self, everywhere: bool) -> Mask:
        return pd.Series(everywhere, index=self.frame.index, dtype=bool)

    def part_numbers(self) -> "pd.Series[int]":
        return self.frame.index.to_series() // ROWS_A_PART

    def of_returns(self) -> Mask:
        """The rows of the parts that hold returns."""
        numbers = [number for number, part in enumerate(self.parts) if part.kind == "returns"]
        return self.part_numbers().isin(numbers) if numbers else self.rows_where(False)

    def by_part(self, column: str) -> Iterator[tuple[Part, "Table"]]:
        """That column alone, file by file."""
        narrow = replace(self, frame=self.column(column).to_frame())
        if len(self.parts) == 1:
            yield self.parts[0], narrow
            return
        numbers = self.part_numbers()
        for number, part in enumerate(self.parts):
            yield part, narrow.only(numbers == number)

    def column(self, column: str) -> Column:
        if not self.has(column):
            found = ", ".join(map(str, self.frame.columns))[:500]
            cure = "Rename one"
            if self.role in AllColumns.model_fields:
                cure += f', or set {column} = "its header" under [data.columns.{self.role}]'
            raise InputError(f'{self.name}: no column "{column}" among: {found}. {cure}.')
        return self.frame[self.headers[column]]

    def refuse_if_empty(self) -> None:
        if self.frame.empty:
            raise InputError(f"{self.name}: there are no rows under the header. Export it again.")

    def refuse(
        self, column: str, bad: Mask, problem: str, error: type[InputError] = InputError
    ) -> NoReturn:
        raise error(self.fault(column, bad, problem))

    def fault(self, column: str, bad: Mask, problem: str) -> str:
        """Names the first of the bad rows."""
        label = int(bad.index.to_numpy()[bad.argmax()])
        value = self.column(column).loc[label]
        part, row = divmod(label, ROWS_A_PART)
        shown = "an empty cell" if pd.isna(value) or value == "" else f'"{str(value)[:60]}"'
        others = f" {bad.sum() - 1:,} more rows have this fault." if bad.sum() > 1 else ""
        return (
            f'{self.parts[part].name}, row {row}, column "{self.headers[column]}": {shown} '
            f"{problem}{others}"
        )


def hash_with(sha256: str, settings: dict[str, Any]) -> str:
    """A file read with no settings keeps the hash that any other tool gives it."""
    stated = {key: value for key, value in settings.items() if value}
    decided = json.dumps([sha256, stated], sort_keys=True)
    return hashlib.sha256(decided.encode()).hexdigest() if stated else sha256
