"""Dates as people and spreadsheets write them."""

import re

import pandas as pd

from outlay.reading.table import Column

SERIAL, ISO_WEEK = "serial", "%G-W%V"
SERIAL_ZERO = pd.Timestamp("1899-12-30")
# The order of these parts shows only in the values.
IN_ANY_ORDER = tuple(
    mark.join(order.split())
    for order in ("%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%y %m %d")
    for mark in "/.-"
)
PLAIN = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%Y年%m月%d日", SERIAL, ISO_WEEK),
    *("%Y-%m", "%Y/%m", "%Y%m", "%m/%Y", "%m.%Y", "%m-%Y"),
    *(
        form.replace("%b", month)
        for form in (
            *("%d %b %Y", "%d-%b-%Y", "%d/%b/%Y", "%d%b%Y", "%d. %b %Y", "%d %b, %Y", "%Y-%b-%d"),
            *("%d %b %y", "%d-%b-%y", "%b %d, %Y", "%b %d %Y", "%b %Y", "%b-%Y", "%b-%y"),
        )
        for month in ("%b", "%B")
    ),
)
# The day is taken as written, in the zone where it was recorded.
TIME_OF_DAY = r"(,? +(at )?|T)\d\d?:\d\d.*|:\d\d:\d\d:\d\d.*|T\d{4}.*|Z$|[+-]\d\d:\d\d$| [+-]\d{4}$"
WEEKDAY = r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +"
# Days mistaken for two-digit years would scatter a log over three decades.
MOST_YEARS_FROM_THE_MIDDLE = 12
SAMPLE = 100


def without_time(written: Column) -> Column:
    return written.str.replace(TIME_OF_DAY, "", regex=True)


def readings(written: Column, stated: str | None) -> dict[str, Column]:
    """By format, with NaT where a cell does not fit it."""
    stated_readings = {}
    if stated:
        days = _read(written, re.sub(r",?[T ]+%[HI].*| ?%[zZ]", "", stated))
        stated_readings = {stated: days}
        if days.notna().all():
            return stated_readings
    written = (
        written.str.replace(WEEKDAY, "", regex=True)
        .str.replace(r"(\d)(st|nd|rd|th)\b", r"\1", regex=True)
        .str.replace(r"(?i)\bsept\b", "Sep", regex=True)
    )
    # Beside a stated format, another file may still have one that leaves no doubt.
    forms = PLAIN if stated else (*PLAIN, *IN_ANY_ORDER)
    likely = [form for form in forms if _read(written.head(SAMPLE), form).notna().any()]
    return stated_readings | {form: _guess(written, form) for form in likely or forms[:1]}


def _guess(written: Column, form: str) -> Column:
    days = _read(written, form)
    if "%y" not in form or days.isna().all():
        return days
    years = days.dt.year
    return days.where((years - years.median()).abs() <= MOST_YEARS_FROM_THE_MIDDLE)


def _read(written: Column, form: str) -> Column:
    if form == SERIAL:
        serials = written.where(written.str.fullmatch(r"\d{5}([.,]\d+)?")).str[:5].astype(float)
        return (SERIAL_ZERO + pd.to_timedelta(serials, unit="D")).astype("datetime64[s]")
    if form == ISO_WEEK:
        written, form = written + "-1", f"{form}-%u"
    # pandas would read "today" under any format, and "202411" as the first of January.
    shape = {"%Y%m%d": r"\d{8}", "%Y%m": r"20\d{4}"}.get(form, r".*\d.*")
    cells = written.where(written.str.fullmatch(shape))
    days: Column = pd.to_datetime(cells, format=form, errors="coerce")
    return days.astype("datetime64[s]").dt.normalize()
