"""Text, dates and numbers from a table's column. One format holds for a whole column."""

import re
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from outlay.reading.tables import Table

Column: TypeAlias = "pd.Series[Any]"

DATE_FORMATS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%Y-%m", "%y-%m-%d"),
    *(
        f"%{first}{mark}%{second}{mark}%{year}"
        for first, second in ("dm", "md")
        for mark in "/.-"
        for year in "Yy"
    ),
    *("%d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"),
)
# The day is taken as written, in the zone where it was recorded.
TIME_OF_DAY = r"[T ]+\d{1,2}:\d\d.*$"
YEARS = range(1971, 2200)
STRAY_AMOUNT_RATIO = 100
UNKNOWN = ("", "-", "?", "na", "n/a", "#n/a", "nan", "null", "unknown", "don't know", "refused")


def as_text(values: Column) -> Column:
    """Trimmed, with missing cells empty. Whole floats lose their ".0"."""
    if (
        pd.api.types.is_float_dtype(values)
        and (values.dropna().abs() < 2**53).all()
        and (values.dropna() % 1 == 0).all()
    ):
        values = values.astype("Int64")
    return values.astype(str).fillna("").str.strip()


def text(table: Table, column: str) -> Column:
    return as_text(table.column(column))


def _one_reading(
    table: Table,
    column: str,
    written: Column,
    readers: dict[str, Callable[[Column], Column]],
    unreadable: str,
    key: str,
) -> Column:
    """The column under the reader that fits it all, unless two fit and disagree."""
    codes, distinct = pd.factorize(written)
    readings = {name: read(pd.Series(distinct)) for name, read in readers.items()}

    def on_rows(values: Column) -> Column:
        return values.take(codes).set_axis(written.index)

    fitting = {name: values for name, values in readings.items() if values.notna().all()}
    if not fitting:
        closest = max(readings.values(), key=lambda values: values.count())
        table.refuse(column, on_rows(closest.isna()), unreadable)
    (name, values), *others = fitting.items()
    for other_name, other in others:
        if (values != other).any():
            problem = f'can be read in two ways. Set {key} to "{name}" or "{other_name}".'
            table.refuse(column, on_rows(values != other), problem)
    return on_rows(values)


def dates(table: Table, column: str, date_format: str | None) -> Column:
    days: Column
    values = table.column(column)
    cure = "Write every date in one format, such as 2024-12-31, or set data.date_format."
    if pd.api.types.is_datetime64_any_dtype(values):
        days = values.dt.tz_localize(None).dt.normalize()
    else:

        def reader(form: str) -> Callable[[Column], Column]:
            return lambda cells: pd.to_datetime(cells, format=form, errors="coerce")

        # Only the stated format is tried, beside ISO dates, which another file may well have.
        forms = (
            (re.sub(r"[T ]+%[HI].*", "", date_format), DATE_FORMATS[0])
            if date_format
            else DATE_FORMATS
        )
        written = as_text(values).str.replace(TIME_OF_DAY, "", regex=True)
        readers = {form: reader(form) for form in forms}
        days = _one_reading(
            table, column, written, readers, f"is not a date. {cure}", "data.date_format"
        )
    unlikely = ~days.dt.year.isin(YEARS)
    if unlikely.any():
        table.refuse(column, unlikely, f"is not a date from {YEARS[0]} to {YEARS[-1]}. {cure}")
    return days.astype("datetime64[s]")


def numbers(table: Table, column: str, decimal: str | None) -> Column:
    values = table.column(column)
    problem = "is not a number. Write it plainly, as in 1234.50, with no unit or currency sign."
    if not pd.api.types.is_numeric_dtype(values):

        def reader(mark: str) -> Callable[[Column], Column]:
            group = "," if mark == "." else "."
            whole = rf"([1-9][0-9]{{0,2}}([{group}][0-9]{{3}})+|[0-9]+)"
            pattern = rf"[-+]?({whole}([{mark}][0-9]*)?|[{mark}][0-9]+)([eE][-+]?[0-9]+)?"
            return lambda cells: (
                cells.where(cells.str.fullmatch(pattern))
                .str.replace(group, "")
                .str.replace(mark, ".")
                .astype(float)
            )

        readers = {mark: reader(mark) for mark in decimal or ".,"}
        values = _one_reading(table, column, as_text(values), readers, problem, "data.decimal")
    result = pd.Series(values.to_numpy(dtype=float, na_value=np.nan), index=values.index)
    unusable = ~(result.abs() < 1e15)
    if unusable.any():
        table.refuse(column, unusable, problem)
    return result


def has_stray_amount(amounts: Column) -> bool:
    """An id or barcode typed as an amount would be most of any total."""
    if amounts.count() < 2:
        return False
    largest, runner_up = amounts.nlargest(2)
    return bool(largest > STRAY_AMOUNT_RATIO * runner_up > 0 and 2 * largest > amounts.sum())
