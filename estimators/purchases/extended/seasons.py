"""What the calendar does to every customer at once, month by month: seasons, swells and trend."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from outlay.estimators.arrays import Floats, Integers
from outlay.estimators.purchases.extended.shrinkage import Part, Shrunk

FEWEST_SEASON_MONTHS, FEWEST_TREND_MONTHS = 12, 18
# Earlier months take the effect of the same month in the first of these years.
MOST_MONTHS = 72
SWELL_MONTHS, SEASON_SCALES = 2.0, (0.03, 0.1, 0.3)


@dataclass(frozen=True)
class Months:
    """Calendar months, from the one in which the log begins to well past any horizon."""

    edges: Integers  # each one's first period, and then the end of the last
    first: int  # its place in the year, from 0

    def of_periods(self, periods: int) -> Integers:
        return np.searchsorted(self.edges, np.arange(periods), "right") - 1

    @property
    def in_year(self) -> Integers:
        return (self.first + np.arange(len(self.edges) - 1)) % 12


class Stated(NamedTuple):
    """What the user knows, which is then not learned."""

    seasons: Floats | None = None  # the purchase rate by month from January, on any scale
    growth: float | None = None  # of the purchase rate in each year from now


class Calendar(NamedTuple):
    """Draws by months: how fast customers buy, and how large, relative to a plain month."""

    pace: Floats
    size: Floats


class Patterns(NamedTuple):
    """What lasts in the calendar, for revenue."""

    source: Literal["stated", "learned", "unknown"]  # of the seasons
    seasons: Floats  # logs, by month from January
    growth: float  # over the coming year


@dataclass(frozen=True)
class Course:
    """The prior on one monthly series."""

    parts: dict[str, Part]
    known: Floats  # logs, by month
    seen: Integers  # the log's months that have an effect of their own

    def by_month(self, seen: Floats) -> Floats:
        """The logs for each month of the log, given the seen months' own."""
        back = np.arange(self.seen[-1] + 1) - self.seen[0]
        return np.asarray(seen[np.where(back < 0, back % 12, back)] + self.known[: len(back)])

    def project(self, shrunk: Shrunk, count: int, random: np.random.Generator) -> Floats:
        """Draws by months, whose mean is the posterior's whatever the seed."""
        mean = shrunk.by_part().sum(axis=0)
        apart = shrunk.draw(count, random) - mean
        # The past year's level is not the calendar's to doubt: the intercepts hold that.
        weights = np.diag(shrunk.information)[-12:].clip(1e-9)
        apart = np.exp(apart - (apart[:, self.seen[-12:]] @ weights)[:, None] / weights.sum())
        return np.asarray(np.exp(mean + self.known) * apart / apart.mean(axis=0))


def courses(months: Months, periods: int, log_months: float, stated: Stated) -> list[Course]:
    """For pace and for size."""
    past = int(months.of_periods(periods)[-1]) + 1
    month, seen = np.arange(len(months.in_year)), np.arange(max(past - MOST_MONTHS, 0), past)
    ahead, apart = (month - past + 1).clip(0), np.abs(month[:, None] - month)
    parts = {
        "noise": Part(np.eye(len(month)), (0.02, 0.06)),
        "swell": Part(np.linalg.cholesky(np.exp(-apart / SWELL_MONTHS)), (0.03, 0.1, 0.3)),
        "wander": Part(np.tri(len(month)), (0.01, 0.03)),
    }
    known = np.zeros(len(month))
    if stated.seasons is not None:
        known += np.log(stated.seasons / stated.seasons.mean())[months.in_year]
    elif log_months >= FEWEST_SEASON_MONTHS:
        parts["season"] = Part(_yearly_root()[months.in_year], (*SEASON_SCALES, 1, 3))
    else:
        # There may be seasons that the log is too short to show.
        parts["unseen"] = Part(_yearly_root()[months.in_year] * (ahead > 0)[:, None], SEASON_SCALES)
    if log_months >= FEWEST_TREND_MONTHS:
        # A trend fades out over about twice the time for which it has been seen.
        onward = -2 * log_months * np.expm1(-ahead / (2 * log_months)) * (stated.growth is None)
        years = (month - ahead - seen.mean() + onward) / 12
        parts["trend"] = Part(years[:, None], (0.05, 0.15), present=0.25)
    growth = np.log1p(stated.growth or 0) * (ahead - 0.5).clip(0) / 12
    return [Course(parts, known + growth, seen), Course(parts, 0 * known, seen)]


def patterns_of(
    months: Months, stated: Stated, priors: list[Course], found: list[Shrunk]
) -> Patterns:
    means = sum(shrunk.by_part() for shrunk in found[: len(priors)])
    parts = dict(zip(priors[0].parts, np.asarray(means), strict=True))
    now, flat = priors[0].seen[-1], np.zeros(len(months.in_year))
    trend = parts.get("trend", flat)
    growth = float(np.expm1(trend[now + 12] - trend[now])) + (stated.growth or 0)
    if stated.seasons is not None:
        return Patterns("stated", np.log(stated.seasons), growth)
    seasons = np.roll(parts.get("season", flat)[:12], months.first)
    return Patterns("learned" if "season" in parts else "unknown", seasons, growth)


def _yearly_root() -> Floats:
    """Neighbouring months are alike, one may stand out, and the year adds up to zero."""
    angle = 2 * np.pi * np.arange(12) / 12
    centre = np.eye(12) - 1 / 12
    alike = np.exp(2 * (np.cos(angle[:, None] - angle) - 1)) + 0.3 * np.eye(12)
    return np.asarray(centre @ np.linalg.cholesky(alike))
