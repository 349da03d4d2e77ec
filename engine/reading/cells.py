"""Text, dates and numbers from a table's column. One format holds for a file's whole column."""

import datetime
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from decimal import Decimal
from numbers import Real
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from outlay.errors import InputError
from outlay.estimators.arrays import Flags
from outlay.reading import date_forms, number_forms
from outlay.reading.table import SAMPLE_ROWS as SAMPLE_ROWS
from outlay.reading.table import AmbiguousError, Mask, Part, Table
from outlay.reading.table import Column as Column
from outlay.scenarios.base import YEARS

Meaning = TypeVar("Meaning")

STRAY_AMOUNT_RATIO = 100
NO_TIME = pd.Timedelta(0)
UNKNOWN = ("", "-", "?", "na", "n/a", "#n/a", "nan", "null", "unknown", "don't know", "refused")
NO = (
    *("", "0", "0.0", "false", "f", "no", "n", "none", "null", "na", "n/a", "nan", "-"),
    *("nein", "non", "falsch", "unchecked"),
)
YES = ("1", "1.0", "-1", "true", "t", "yes", "y", "x", "ja", "oui", "si", "wahr", "checked")
NOT_A_DATE = "Write every date in one format, such as 2024-12-31, or set data.date_format."
NOT_A_NUMBER = (
    "is not a number. Write it plainly, as in 1234.50, with one decimal mark for the column "
    "(data.decimal)."
)


def from_text(values: Column, change: Callable[[Column], Column]) -> Column:
    """`change`, applied to the cells as text, and only once to each level of a categorical."""
    if not isinstance(values.dtype, pd.CategoricalDtype):
        return change(as_text(values))
    levels = pd.concat([as_text(pd.Series(values.cat.categories)), pd.Series([""], dtype=str)])
    changed = change(levels.reset_index(drop=True)).array
    return pd.Series(changed.take(values.cat.codes.to_numpy()), values.index, copy=False)


def as_text(values: Column) -> Column:
    """Trimmed, with missing cells empty. Whole floats lose their ".0"."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        return from_text(values, lambda written: written)
    if values.dtype == object:
        values = pd.Series([_whole(cell) for cell in values], values.index, object)
    elif (
        pd.api.types.is_float_dtype(values)
        and (values.dropna().abs() < 2**53).all()
        and (values.dropna() % 1 == 0).all()
    ):
        values = values.astype("Int64")
    return values.astype(str).fillna("").str.strip()


def of_one_type(values: Column) -> Column:
    """Numbers stay numbers where they are all there is: as text, 1.125 could be read two ways."""
    if values.dtype != object:
        return values
    written, typed = as_text(values), _typed(values, Real, Decimal)
    if not 0 < len(typed) == (written != "").sum():
        return written
    return pd.to_numeric(typed).convert_dtypes().reindex(values.index)


def _whole(cell: object) -> object:
    if isinstance(cell, Decimal):
        return int(cell) if cell.is_finite() and cell == int(cell) else cell
    return int(cell) if isinstance(cell, float) and cell.is_integer() and cell < 2**53 else cell


def blank(values: Column) -> Mask:
    if pd.api.types.is_numeric_dtype(values) or pd.api.types.is_datetime64_any_dtype(values):
        return values.isna()
    return from_text(values, lambda written: written == "")


def shapes(written: Column) -> Column:
    """With each run of digits as 9, and of letters as a."""
    digits = written.str.replace(r"\d+", "9", regex=True)
    return digits.str.replace(r"[^ -@\[-`{-~]+", "a", regex=True)


def labels_of(values: Column, most: int) -> "Column | None":
    """A column's distinct cells as text, less the empty one; None if it has more than `most`."""
    if values.head(SAMPLE_ROWS).nunique() > most + 1:
        return None
    labels = as_text(pd.Series(values.unique())).drop_duplicates()
    return labels[labels != ""] if (labels != "").sum() <= most else None


def text(table: Table, column: str) -> Column:
    return as_text(table.column(column))


def fold(labels: Iterable[str]) -> Column:
    """Labels match whatever their case, their form of Unicode and any closing full stop."""
    forms = (unicodedata.normalize("NFKC", label).casefold() for label in labels)
    return pd.Series([form.strip().removesuffix(".") for form in forms], dtype=str)


def by_label(meanings: Mapping[str, Meaning]) -> dict[str, Meaning]:
    """Keyed so that folded cells find them."""
    return dict(zip(fold(meanings), meanings.values(), strict=True))


def by_folded(table: Table, column: str, read: Callable[[Column], Column]) -> Column:
    """What `read` makes of each cell's folded label. It sees each label once."""
    written = _Distinct(table.column(column))
    return written.on_rows(read(fold(written.values)))


def folded(table: Table, column: str) -> Column:
    return by_folded(table, column, lambda labels: labels)


def among(values: "Column | pd.Index", known: "Column | pd.Index") -> Flags:
    """As `isin`, which takes seconds over a million known texts."""
    return np.asarray(pd.Index(known).unique().get_indexer(pd.Index(values)) >= 0)


def label_codes(table: Table, column: str) -> Column:
    """A number for each label, whatever its case, and -1 for an empty cell."""
    return by_folded(
        table, column, lambda labels: pd.Series(pd.factorize(labels.where(labels != ""))[0])
    )


def matches(values: Column, pattern: str) -> Mask:
    """Whole cells, in any case."""
    return from_text(values, lambda written: written.str.fullmatch(pattern, case=False))


def dates(
    table: Table, column: str, date_format: str | None, spared: "Mask | None" = None
) -> Column:
    """Rows that are `spared` may be unreadable, and are then missing."""
    needed = table.rows_where(True) if spared is None else ~spared
    days = pd.concat(
        _in_zone(rows, column, _dates(rows, column, part.date_format or date_format, needed), part)
        for part, rows in table.by_part(column)
    )
    unlikely = ~days.between(f"{YEARS[0]}-01-01", f"{YEARS[-1]}-12-31") & needed
    if unlikely.any():
        problem = (
            f"is not a date from {YEARS[0]} to {YEARS[-1]}. Correct it, or leave it out under "
            f"[data.exclude.{table.role}]."
        )
        table.refuse(column, unlikely, problem)
    return days


def _dates(table: Table, column: str, date_format: str | None, needed: Mask) -> Column:
    values = table.column(column)
    if pd.api.types.is_datetime64_any_dtype(values):
        days: Column = values.dt.tz_localize(None).astype("datetime64[s]").dt.normalize()
        return days
    typed = _typed(values, datetime.date)
    written = _Distinct(from_text(_without(values, typed), date_forms.without_time))
    readings = date_forms.readings(written.values, date_format)
    form = written.choose(
        table, column, readings, needed, f"is not a date. {NOT_A_DATE}", "data.date_format"
    )
    days = written.on_rows(readings[form])
    if typed.empty:
        return days
    given = pd.to_datetime(typed.astype(str).str[:10], format="%Y-%m-%d").astype("datetime64[s]")
    if form in date_forms.IN_ANY_ORDER and days.notna().any() and (given.dt.day <= 12).all():
        problem = (
            "is text, while every date with a day up to 12 was converted, so a spreadsheet has "
            "probably swapped their days and months. Give the file as it was first exported."
        )
        table.refuse(column, days.notna(), problem)
    return pd.Series(pd.concat([days, given]), values.index)


def _in_zone(table: Table, column: str, days: Column, part: Part) -> Column:
    """Without a time zone, days stay as written, unless that puts monthly totals a month back."""
    turn_of_month = days.dropna().drop_duplicates().add(pd.Timedelta(days=1)).dt.day <= 2
    if days.isna().all() or not (part.time_zone or turn_of_month.all()):
        return days
    written = _Distinct(table.column(column))
    time, offset = map(written.on_rows, date_forms.clock(written.values))
    if part.time_zone:
        instants = (days + time - offset.fillna(NO_TIME)).dt.tz_localize("UTC")
        local = instants.dt.tz_convert(part.time_zone).dt.tz_localize(None)
        moved: Column = local.dt.normalize().astype("datetime64[s]")
        # Times with no offset are local already, unless they are all local midnights in UTC.
        midnights = (local.dt.ceil("min") == local.dt.round("D"))[local.notna()].all()
        return moved.where(local.notna() & (offset.notna() | midnights), days)
    hours = time.where(days.notna()).dt.total_seconds() / 3600
    first, in_utc = days.dt.day == 1, ~(offset.abs() > NO_TIME)
    # A month's first midnight east of Greenwich, or its last second west of it.
    shifted = days.dt.is_month_end & (hours >= 10) & (hours % 0.25 == 0) & in_utc
    shifted |= first & (hours < 12) & (hours % 1 > 0.98) & in_utc
    if (
        shifted.any()
        and (shifted | (first & (hours == 0)) | days.isna()).all()
        and hours.nunique() <= 2
    ):
        problem = (
            "looks like a day of another month, stored in UTC. Set data.time_zone to the firm's "
            'own, such as "Europe/Berlin", or to "UTC" if the days are right as written.'
        )
        table.refuse(column, shifted, problem, AmbiguousError)
    return days


def numbers(table: Table, column: str, decimal: str | None, spared: "Mask | None" = None) -> Column:
    """Rows that are `spared` may be unreadable, and are then missing."""
    needed = table.rows_where(True) if spared is None else ~spared
    currencies: list[str] = []
    values = pd.concat(
        _numbers(rows, column, part.decimal or decimal, needed, currencies)
        for part, rows in table.by_part(column)
    ).reindex(needed.index)
    usable = values.abs() < 1e15
    if (~usable & needed).any():
        table.refuse(column, ~usable & needed, NOT_A_NUMBER)
    return values.where(usable)


def perhaps_numbers(table: Table, header: str) -> Column:
    """Of a column that need not hold any: missing where a cell is none, or may be either of two."""
    values = table.frame[header].rename(header)
    with suppress(InputError):
        if not (pd.api.types.is_bool_dtype(values) or values.dtype.kind == "M"):
            return numbers(table.holding(values), header, None, table.rows_where(True))
    return pd.Series(np.nan, values.index)


def _numbers(
    table: Table, column: str, decimal: str | None, needed: Mask, currencies: list[str]
) -> Column:
    """`currencies` gathers those of all the table's parts."""
    values = table.column(column)
    if pd.api.types.is_numeric_dtype(values):
        return pd.Series(values.to_numpy(dtype=float, na_value=np.nan), index=values.index)
    typed = _typed(values, Real, Decimal)
    written = _Distinct(_without(values, typed))
    digits, currency = number_forms.undress(written.values)
    readings = number_forms.readings(digits, decimal or ".,")
    mark = written.choose(table, column, readings, needed, NOT_A_NUMBER, "data.decimal")
    if (currency != "").any():
        named = written.on_rows(currency)[needed]
        currencies += named[named != ""].unique().tolist()
        if len(set(currencies)) > 1:
            foreign = ~named.isin(["", currencies[0]])
            table.refuse(column, foreign, in_another_currency(table, currencies[0]))
    read = written.on_rows(readings[mark])
    return read if typed.empty else pd.concat([read, typed.astype(float)]).reindex(values.index)


def in_another_currency(table: Table, usual: str) -> str:
    return (
        f"is in another currency than {usual}. Convert every amount to one currency, or keep one "
        f"under [data.include.{table.role}]."
    )


def _typed(values: Column, *kinds: type[Any]) -> Column:
    """The cells that a spreadsheet or database gave as dates or numbers, and not as text."""
    if values.dtype != object:
        return values.iloc[:0]
    given = values.dropna()
    return given[np.array([isinstance(cell, kinds) for cell in given], dtype=bool)]


def _without(values: Column, typed: Column) -> Column:
    return values if typed.empty else values.drop(typed.index)


class _Distinct:
    """A column's distinct cells as text, so that each is parsed once."""

    def __init__(self, values: Column) -> None:
        self.codes, distinct = pd.factorize(values, use_na_sentinel=False)
        self.values, self.rows = as_text(pd.Series(distinct)), values.index

    def on_rows(self, values: Column) -> Column:
        return pd.Series(values.array.take(self.codes), self.rows, copy=False)

    def choose(
        self,
        table: Table,
        column: str,
        readings: dict[str, Column],
        needed: Mask,
        unreadable: str,
        key: str,
    ) -> str:
        """The reading that fits best, unless it leaves out a needed row or another fits as well."""
        needed = needed.reindex(self.rows)
        wanted = np.bincount(self.codes[needed.to_numpy()], minlength=len(self.values)) > 0
        fits = {name: (read[wanted].count(), read.count()) for name, read in readings.items()}
        best = max(fits, key=fits.__getitem__)
        if fits[best][0] < wanted.sum():
            bad = self.on_rows(readings[best].isna()) & needed
            if key == "data.date_format" and self.on_rows(self.values == "")[bad].all():
                unreadable = (
                    "is not a date. If such rows are subtotals, leave them out under "
                    f'[data.exclude.{table.role}] with {column} = [""]. If it is the date of the '
                    "row above, list the column in data.fill_down."
                )
            table.refuse(column, bad, unreadable)
        for name, other in readings.items():
            differs = (other != readings[best]) & other.notna() & readings[best].notna()
            if fits[name] == fits[best] and differs.any():
                problem = f'can be read in two ways. Set {key} to "{best}" or "{name}".'
                table.refuse(column, self.on_rows(differs), problem, AmbiguousError)
        return best


def has_stray_amount(amounts: Column) -> bool:
    """An id or barcode typed as an amount would be most of any total."""
    if amounts.count() < 2:
        return False
    largest, runner_up = amounts.nlargest(2)
    return bool(largest > STRAY_AMOUNT_RATIO * runner_up > 0 and 2 * largest > amounts.sum())
