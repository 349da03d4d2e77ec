"""Dates as people and spreadsheets write them."""

import re

import pandas as pd
import pyarrow
import pyarrow.compute

from outlay.reading.table import Column

SERIAL, UNIX, ISO_WEEK = "serial", "unix", "%G-W%V"
SERIAL_ZERO = pd.Timestamp("1899-12-30")
# The order of these parts shows only in the values.
IN_ANY_ORDER = tuple(
    mark.join(order.split())
    for order in ("%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%y %m %d")
    for mark in "/.-"
)
PLAIN = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%Y年%m月%d日", SERIAL, ISO_WEEK),
    *(UNIX, "%Y%m%d%H", "%Y%m%d%H%M", "%Y%m%d%H%M%S"),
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
ISO_TIME = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d.*"
CLOCK = (
    r"(?i)[ T:](?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d))?[.,\d]* ?(?P<half>[ap]m)? ?"
    r"(?P<zone>Z|UTC|GMT)?(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?"
)
# Seconds since 1970, from 1985 on, or thousandths, millionths or billionths of them.
UNIX_TIME = r"([5-9]\d{8}|[1-4]\d{9})(?:(?:\d{3}){0,3}|\.\d+)"
WEEKS_OR_MONTHS = r"\d{4}-?W\d\d?|\d{4}[-/]?\d\d?|\d\d?[-/.]\d{4}|[a-z]+[- ]\d+"
WEEKDAY = r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +"
# Days mistaken for two-digit years would scatter a log over three decades.
MOST_YEARS_FROM_THE_MIDDLE = 12
SAMPLE = 100
DIGITS_ONLY = {
    "%Y%m": r"20\d{4}",
    "%Y%m%d": r"\d{8}",
    "%Y%m%d%H": r"20\d{8}",
    "%Y%m%d%H%M": r"\d{12}",
    "%Y%m%d%H%M%S": r"\d{14}",
}


def without_time(written: Column) -> Column:
    if written.str.fullmatch(ISO_TIME).all():
        return written.str[:10]  # the same, several times as fast
    return written.str.replace(TIME_OF_DAY, "", regex=True)


def clock(written: Column) -> tuple[Column, Column]:
    """Each cell's time of day and its offset from UTC, missing where it gives none."""
    found = pyarrow.compute.extract_regex(pyarrow.array(written), CLOCK)
    parts = pyarrow.Table.from_struct_array(found).to_pandas().set_axis(written.index)
    hour, minute, second, hours, minutes = (
        parts[name].replace("", "0").astype(float)
        for name in ("hour", "minute", "second", "hours", "minutes")
    )
    half = parts["half"].str.lower()
    hour = hour.mask(half.isin(["am", "pm"]), hour % 12 + 12 * (half == "pm"))
    time, unix = 3600 * hour + 60 * minute + second, _unix_seconds(written)
    offset = (3600 * hours + 60 * minutes) * (1 - 2 * (parts["sign"] == "-"))
    offset = offset.where(parts["zone"] + parts["sign"] != "").fillna(0 * unix)
    return pd.to_timedelta(time.fillna(unix % 86_400), "s"), pd.to_timedelta(offset, "s")


def _unix_seconds(written: Column) -> Column:
    times = written.where(written.str.fullmatch(UNIX_TIME))
    return times.str.replace(f"^{UNIX_TIME}$", r"\1", regex=True).astype(float)


def readings(written: Column, stated: str | None) -> dict[str, Column]:
    """By format, with NaT where a cell does not fit it."""
    stated_readings = {}
    if not stated and (days := _read(written, PLAIN[0])).notna().all():
        return {PLAIN[0]: days}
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
    if form == UNIX:
        return pd.to_datetime(_unix_seconds(written) // 86_400, unit="D").astype("datetime64[s]")
    if form == ISO_WEEK:
        written, form = written + "-1", f"{form}-%u"
    # pandas would read "today" under any format, and "202411" as the first of January.
    shape = DIGITS_ONLY.get(form, r".*\d.*")
    cells = written.where(written.str.fullmatch(shape))
    days: Column = pd.to_datetime(cells, format=form, errors="coerce")
    return days.astype("datetime64[s]").dt.normalize()
