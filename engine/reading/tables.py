"""A CSV file, Parquet file or DataFrame as a table whose errors name file, row and column."""

import csv
import hashlib
import io
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, NoReturn

import charset_normalizer
import numpy as np
import pandas as pd
import pyarrow

from outlay.errors import InputError, read_bytes
from outlay.scenarios.data import Data

HEADER_SEARCH_LINES = 30
# Text that a spreadsheet would run, after any apostrophes that already guard it.
FORMULA_START = r"'*[=+\-@\t\r]"


@dataclass(frozen=True)
class Table:
    role: str
    name: str
    frame: pd.DataFrame  # indexed by the row numbers that a user sees
    headers: dict[str, str]  # our column names to the user's
    sha256: str

    def has(self, column: str) -> bool:
        return column in self.headers

    def only(self, kept: "pd.Series[bool]") -> "Table":
        return replace(self, frame=self.frame[kept])

    def column(self, column: str) -> "pd.Series[Any]":
        if not self.has(column):
            found = ", ".join(map(str, self.frame.columns))
            raise InputError(
                f'{self.name}: no column "{column}" among: {found}. Rename one, or set '
                f'{column} = "its header" under [data.columns.{self.role}].'
            )
        return self.frame[self.headers[column]]

    def refuse(self, column: str, bad: "pd.Series[bool]", problem: str) -> NoReturn:
        """Name the first of the bad rows."""
        row = int(bad.index.to_numpy()[bad.argmax()])
        value = self.column(column).loc[row]
        shown = "an empty cell" if pd.isna(value) or value == "" else f'"{str(value)[:60]}"'
        others = f" {bad.sum() - 1:,} more rows have this fault." if bad.sum() > 1 else ""
        raise InputError(
            f'{self.name}, row {row}, column "{self.headers[column]}": {shown} {problem}{others}'
        )


def _plain(header: object) -> str:
    return re.sub(r"[\W_]", "", str(header)).casefold()


def read_table(
    role: str,
    source: Path | pd.DataFrame,
    data: Data,
    columns: Mapping[str, str | None] | None = None,
) -> Table:
    """`columns` maps our names to any stated headers, for a table that is not under `[data]`."""
    stated = columns or dict(getattr(data.columns, role))
    if isinstance(source, pd.DataFrame):
        name, frame = f"the {role} DataFrame", _numbered(source)
        content = pd.util.hash_pandas_object(frame.astype(str), index=False).to_numpy().tobytes()
    else:
        name, content = str(source), read_bytes(source)
        if source.suffix.lower() in (".parquet", ".pq"):
            frame = _read_parquet(name, content)
        elif source.suffix.lower() in (".xlsx", ".xls", ".gz", ".zip"):
            raise InputError(f"{name}: only CSV and Parquet can be read. Save it as one of those.")
        else:
            id_header = _plain(stated["customer_id"] or "customer_id")
            frame = _read_csv(name, _decode(name, content, data.encoding), id_header)
    headers = {}
    for column, header in stated.items():
        matches = [found for found in frame.columns if _plain(found) == _plain(header or column)]
        matches = [found for found in matches if found == header] or matches
        if len(matches) > 1:
            raise InputError(
                f'{name}: {len(matches)} columns could be "{column}". Rename all but one.'
            )
        if matches:
            headers[column] = matches[0]
        elif header:
            raise InputError(
                f'{name}: no column "{header}" among: {", ".join(frame.columns)}. '
                f"Correct data.columns.{role}.{column}."
            )
    return Table(role, name, frame, headers, hashlib.sha256(content).hexdigest())


def _numbered(frame: pd.DataFrame) -> pd.DataFrame:
    named_index = all(name is not None and name not in frame.columns for name in frame.index.names)
    frame = frame.reset_index(drop=not named_index).rename(columns=str)
    return frame.set_axis(np.arange(1, len(frame) + 1))


def _read_parquet(name: str, content: bytes) -> pd.DataFrame:
    try:
        # Nullable types keep long integer ids exact beside missing ones.
        return _numbered(
            pd.read_parquet(pyarrow.BufferReader(content), dtype_backend="numpy_nullable")
        )
    except (pyarrow.ArrowException, OSError):
        raise InputError(f"{name}: not a whole Parquet file. Export it again.") from None


def _decode(name: str, content: bytes, encoding: str | None) -> str:
    allowed = [encoding] if encoding else ["utf_8", "utf_16", "cp1252"]
    match = charset_normalizer.from_bytes(content, cp_isolation=allowed).best()
    if match is None:
        raise InputError(
            f"{name}: not text in {' or '.join(allowed)}. Set data.encoding, or save it as UTF-8."
        )
    return str(match)


def _find_header(text: str, id_header: str) -> tuple[int, str, list[str]]:
    """The place, separator and cells of the first line naming the ids, or else of line 1."""
    lines: list[tuple[int, str, list[str]]] = []
    for line in islice(io.StringIO(text[:1_000_000], newline=None), HEADER_SEARCH_LINES):
        try:
            separator = csv.Sniffer().sniff(line, delimiters=",;\t|").delimiter
        except csv.Error:
            separator = ","
        cells = next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), [])
        lines.append((len(lines), separator, [cell.strip() for cell in cells]))
    return next((line for line in lines if id_header in map(_plain, line[2])), lines[0])


def _read_csv(name: str, text: str, id_header: str) -> pd.DataFrame:
    if not text.strip():
        raise InputError(f"{name}: the file is empty. Export it again.")
    line, separator, headers = _find_header(text, id_header)
    cure = "Put quotes around any value that holds the separator, and close every quote."
    try:
        # The spare column takes a trailing separator, and shows a row that has shifted.
        frame = pd.read_csv(
            io.StringIO(text, newline=None),
            sep=separator,
            header=None,
            names=range(len(headers) + 1),
            skiprows=line,
            dtype=str,
            keep_default_na=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        raise InputError(f"{name}: {str(error).split('error: ')[-1].strip()}. {cure}") from None
    frame = frame.set_axis(np.arange(len(frame)) + line + 1).iloc[1:].fillna("")
    shifted, frame = frame.iloc[:, -1].str.strip() != "", frame.iloc[:, :-1]
    if shifted.any():
        raise InputError(f"{name}, row {shifted.idxmax()}: more cells than the header has. {cure}")
    for place, header in enumerate(headers):
        if _plain(header) == id_header:  # take off the guard that our own CSV files put on
            frame[place] = frame[place].str.replace(f"^'({FORMULA_START})", r"\1", regex=True)
    return frame[(frame != "").any(axis=1)].set_axis(headers, axis=1)
