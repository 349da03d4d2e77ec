"""The seasons and the trend that a forecast rests on, in figures and in a check."""

from typing import Any

import numpy as np

from outlay.estimators.purchases.extended.posterior import Posterior
from outlay.estimators.purchases.extended.seasons import FEWEST_SEASON_MONTHS
from outlay.verdicts import Check, Verdict

NOTABLE_SWING, NOTABLE_GROWTH = 0.1, 0.03


def describe_calendar(posterior: Posterior) -> dict[str, Any]:
    """Of revenue, so pace and size together."""
    patterns = posterior.patterns
    season = np.exp(patterns.seasons)
    return {
        "seasonality": {"source": patterns.source, "by_month": (season / season.mean()).tolist()},
        "yearly_growth": patterns.growth,
    }


def calendar_checks(posterior: Posterior) -> list[Check]:
    patterns, sentences = posterior.patterns, []
    season = np.array(describe_calendar(posterior)["seasonality"]["by_month"])
    if np.ptp(season) > NOTABLE_SWING:
        sentences.append(
            f"Seasons, as {patterns.source}, take revenue from {season.min():.0%} to "
            f"{season.max():.0%} of a usual month's."
        )
    if abs(patterns.growth) > NOTABLE_GROWTH:
        sentences.append(
            f"A trend moves each active customer's revenue by {patterns.growth:+.0%} over the "
            "coming year. Set model.yearly_growth to replace it."
        )
    if patterns.source == "unknown":
        sentences.append(
            f"The log is under {FEWEST_SEASON_MONTHS} months long, so it cannot show seasons, and "
            "the forecast has none. If the business has them, state model.seasonality."
        )
    verdict: Verdict = "review" if patterns.source == "unknown" else "pass"
    return [
        Check("calendar", verdict, " ".join(sentences) or "No notable season or trend applies.")
    ]
