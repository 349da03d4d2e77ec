"""Stretches of silence that a log's own pace makes impossible, in which it was not recording."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import pdtr

from outlay.errors import InputError
from outlay.estimators.arrays import DAYS_A_YEAR, Floats, Integers
from outlay.reading.periods import DAY, Periods
from outlay.reading.table import Table

STRAY, UNOBSERVED = "dated apart from the rest of the log", "in time not observed"
# Of the usual pace: under this a log is silent, and under this a season is quiet.
SILENT, QUIET = 0.05, 0.25
# Every day of a log could open a silence by chance, but it has only one end.
CHANCE, CHANCE_AT_THE_END = 1e-9, 1e-4
# The pace comes from so many days, or from enough days to hold so many dates.
REFERENCE_DAYS, REFERENCE_DATES, FEWEST_DATES = 56, 30, 6
MISSED_DATES = 10
LONG_WEEKEND_DAYS, CHRISTMAS_DAYS, PAUSE_DAYS = 4, 14, 28
# A silence is over once this much has come at the usual pace.
REVIVAL_DAYS, REVIVAL_ROWS = 5, 5
FEW_ROWS = 0.01


class Continuity(NamedTuple):
    first: pd.Timestamp  # of the rows that belong to the log
    last: pd.Timestamp
    stops_short: bool  # it falls silent before its last row, or before the day said to be its last
    stopped: Integers  # as `Periods` takes them
    stretches: list[dict[str, Any]]  # for the account


def examine(
    table: Table, rows: "pd.Series[int]", periods: Periods, until: pd.Timestamp | None
) -> Continuity:
    """`rows` counts the rows on each date. The log is said to run through any `until`."""
    dates, is_contacts = pd.DatetimeIndex(rows.index), table.role == "contacts"
    place = periods.counted(dates)
    length = max(place.max(), periods.counted(pd.DatetimeIndex([until or dates.max()]))[0]) + 1
    counts = np.bincount(place, rows, length).astype(float)
    starts, few = periods.starts(length + 1), max(FEW_ROWS * counts.sum(), 3)
    stretches = list(_Log(counts, periods.days, is_contacts).silences())
    opening = int(np.searchsorted(np.cumsum(counts), few, "right"))
    for begin, after in _Log(counts[::-1], periods.days, is_contacts).silences(length - opening):
        if after == length and (length - begin) * periods.days > PAUSE_DAYS:  # before its start
            stretches = [
                (0, length - begin),
                *(own for own in stretches if own[0] > length - begin),
            ]
    first, last, stops_short = dates.min(), dates.max(), False
    stopped, named = np.zeros(length, dtype=bool), []
    for begin, after in stretches:
        empty, through = counts[begin:after] == 0, starts[after] - DAY
        if begin == 0 and is_contacts:
            first = dates[place >= after].min()
        elif after == length and (is_contacts or not until) and counts[begin:].sum() <= few:
            last, stops_short = dates[place < begin].max(), True
        elif _is_the_only_christmas(starts, begin, after):
            continue
        elif empty.mean() >= 0.5 or (begin and (after < length or counts[begin:].sum() <= few)):
            stopped[begin:after] = empty if empty.mean() >= 0.5 else True
            named.append({"from": f"{starts[begin]:%Y-%m-%d}", "through": f"{through:%Y-%m-%d}"})
        elif begin:
            raise InputError(
                f"{table.name}: from {starts[begin]:%Y-%m-%d} it has next to none of its usual "
                "rows, so its end is probably incomplete. Set data.as_of to the last day that is "
                f'complete, or list "{table.role}" in data.complete if none is missing.'
            )
    days = starts[:-1][stopped].to_numpy().astype("datetime64[D]").view("int64")
    return Continuity(first, last, stops_short, days, named)


def _is_the_only_christmas(starts: pd.DatetimeIndex, begin: int, after: int) -> bool:
    """Such a break comes every year, though this log is too short to show it."""
    found = np.flatnonzero((starts.month == 12) & (starts.day == 25))
    short = (starts[after] - starts[begin]).days <= CHRISTMAS_DAYS
    return len(found) == 1 and short and bool(begin <= found[0] < after < len(starts) - 1)


class _Pace(NamedTuple):
    rate: float  # rows a period
    cap: float  # a campaign or a batch counts for no more rows than this
    active: float  # the share of periods that have any
    longest_silence: int

    @property
    def shortest(self) -> float:
        """A log that comes in bursts is often silent for fewer periods than this."""
        return min(MISSED_DATES / self.active, 3 * self.longest_silence + 1)


@dataclass(frozen=True)
class _Log:
    counts: Floats  # by period
    days: float  # in a period
    may_pause: bool  # contacts are the firm's to stop for a while

    def silences(self, since: int = 0) -> Iterator[tuple[int, int]]:
        """The first period of each and the one after its last, unless it comes every year."""
        observed = np.ones(len(self.counts), dtype=bool)
        for start in self._sudden_falls():
            if start < since:
                continue
            pace = self._pace(self.counts[:start][observed[:start]][::-1])
            if pace and self._impossible(*(stretch := self._extent(start, pace)), pace):
                observed[slice(*stretch)], since = False, stretch[1]
                if not self._recurs(*stretch):
                    yield stretch

    def _sudden_falls(self) -> list[int]:
        """Periods that follow one with rows, and that have or open a time of far fewer."""
        series = pd.Series(self.counts)
        before = series.rolling(math.ceil(REFERENCE_DAYS / self.days), min_periods=1).mean().shift()
        week = series[::-1].rolling(math.ceil(7 / self.days), min_periods=1).mean()[::-1]
        falls = (week <= QUIET * before) | ((series <= QUIET * before) & (before >= REVIVAL_ROWS))
        return [int(period) for period in np.flatnonzero(falls & (series.shift() > 0))]

    def _pace(self, counts: Floats) -> _Pace | None:
        """From the nearest periods, which come first; or from the year's, if that is slower."""
        dates = np.flatnonzero(counts)
        if len(dates) < FEWEST_DATES:
            return None
        near = counts[: max(math.ceil(REFERENCE_DAYS / self.days), dates[:REFERENCE_DATES][-1] + 1)]
        cap, year = 3 * float(np.median(near[near > 0])), counts[: round(DAYS_A_YEAR / self.days)]
        rate = min(float(np.minimum(own, cap).mean()) for own in (near, year))
        return _Pace(
            rate, cap, float(np.mean(near > 0)), int(np.diff(np.flatnonzero(near)).max()) - 1
        )

    def _extent(self, start: int, pace: _Pace) -> tuple[int, int]:
        """Of the quiet that opens about here: through the log's end, unless it revives."""
        rows = np.minimum(self.counts[start:], pace.cap)
        lacking = np.append(0, np.cumsum(SILENT * pace.rate - rows))
        revival = max(REVIVAL_DAYS * pace.rate / self.days, REVIVAL_ROWS)
        revived = np.flatnonzero(np.maximum.accumulate(lacking) - lacking > revival)
        after = int(lacking[: revived[0] if len(revived) else None].argmax())
        # It begins where the log likelihood of silence, over the usual pace, starts its climb.
        odds = np.append(0, np.cumsum(pace.rate + np.log(SILENT) * rows))
        odds = odds[: after + 1] if len(revived) else odds
        begin = int(odds[: (odds - np.minimum.accumulate(odds)).argmax() + 1].argmin())
        few = 1 + 2 * SILENT * pace.rate * (len(rows) - begin)
        if not len(revived) and rows[begin:].sum() <= few:
            after = len(rows)
        return start + begin, start + max(after, begin)

    def _impossible(self, begin: int, after: int, before: _Pace) -> bool:
        ends, length = after == len(self.counts), after - begin
        paces = [before] if ends else [before, self._pace(self.counts[after:]) or before]
        rows = np.minimum(self.counts[begin:after], before.cap).sum()
        expected = min(pace.rate for pace in paces) * length
        if not length or pdtr(rows, expected) > (CHANCE_AT_THE_END if ends else CHANCE):
            return False
        unusual = length >= max(pace.shortest for pace in paces)
        if self.days > 1:
            return unusual
        if self.may_pause:
            long = length >= PAUSE_DAYS and length * before.active >= MISSED_DATES
            return unusual and (long or (ends and length >= PAUSE_DAYS / 2))
        if length > LONG_WEEKEND_DAYS:
            return unusual or (length < CHRISTMAS_DAYS and self._always_busy(begin, after, rows))
        never_shut = before.active == 1 and length > 1
        return (ends or never_shut) and self._always_busy(begin, after, rows)

    def _always_busy(self, begin: int, after: int, rows: float) -> bool:
        """On these weekdays, in all but one of the weeks before. Weekends alone are no silence."""
        if begin < REFERENCE_DAYS:
            return False
        backs = range(7, REFERENCE_DAYS + 1, 7)
        weeks = sorted(self.counts[begin - back : after - back].sum() for back in backs)
        return bool(SILENT * weeks[1] >= max(rows, 0.5))

    def _recurs(self, begin: int, after: int) -> bool:
        """Whether the same dates are quiet in half of the other years that the log covers."""
        counts, year = self.counts, DAYS_A_YEAR / self.days
        if after - begin >= year or (after - begin) * self.days <= LONG_WEEKEND_DAYS:
            return False
        margin, years, quiet = (after - begin) // 7, int(len(counts) / year) + 1, []
        for shift in (round(year * own) for own in range(-years, years + 1) if own):
            first, last = np.clip([begin + margin + shift, after - margin + shift], 0, len(counts))
            if last - first >= min((after - begin) / 2, year / 12):
                middle = (first + last) // 2
                around = counts[max(middle - round(year / 2), 0) : middle + round(year / 2)]
                quiet += [counts[first:last].mean() <= QUIET * around.mean()] * bool(around.any())
        return bool(quiet) and 2 * sum(quiet) >= len(quiet)
