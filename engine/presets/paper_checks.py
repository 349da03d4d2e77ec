"""Whether the paper's model can forecast this log, judged from the rows that it was fitted on."""

from dataclasses import replace

import numpy as np

from outlay.estimators.arrays import DAYS_A_MONTH, DAYS_A_YEAR, Floats, owners, sample_customers
from outlay.estimators.execution import Execution
from outlay.estimators.purchases.paper.posterior import PaperPosterior
from outlay.estimators.purchases.paper.projection import Simulated, simulate
from outlay.verdicts import Check, Verdict

MOST_ROWS = 40_000
REPLAYED_SHARE = 1 / 3
# The two limits are for `review` and for `fail`.
TOTAL_ERROR, ERROR_OVER_NAIVE = (0.1, 0.2), (1.0, 1.2)
SIZE_RATIO, FLOORED_SHARE = (1.5, 2.0), (0.1, 0.5)


def _verdict(*measures: tuple[float, tuple[float, float]]) -> Verdict:
    if not all(value <= limits[1] for value, limits in measures):
        return "fail"
    return "pass" if all(value <= limits[0] for value, limits in measures) else "review"


def _means(posterior: PaperPosterior, days: float, execution: Execution) -> Floats:
    """Purchases, quantity and the share of floored paths, each by customer."""

    def means(found: Simulated) -> Floats:
        return np.asarray(
            np.mean([found.purchases, found.quantity[..., 0], found.floored], axis=2)[..., 0]
        )

    return np.concatenate(simulate(posterior, days, 1, means, execution.quietly()), axis=1)


def _sample(posterior: PaperPosterior, execution: Execution) -> PaperPosterior:
    rows = np.diff(posterior.spells.start)
    return posterior.take(sample_customers(rows, MOST_ROWS, execution.stream("checks")))


def replay_check(posterior: PaperPosterior, execution: Execution) -> Check:
    """Forecast the log's last stretch from its start, as the future will be forecast."""
    posterior = _sample(posterior, execution)
    whole = posterior.spells
    days = (
        max(round(min(DAYS_A_YEAR, REPLAYED_SHARE * whole.end) / whole.period_days), 1)
        * whole.period_days
    )
    origin = whole.end - days
    known = np.flatnonzero(whole.day[whole.start[:-1]] < origin)
    if not len(known):
        return Check("replay", "fail", "The log is too short to try the paper's model on.")
    posterior = posterior.take(known)
    spells = posterior.spells
    owner, later = owners(spells.start), spells.day >= origin
    last = spells.open_row - np.bincount(owner, later).astype(int)
    earlier = replace(spells.until(last, origin - spells.day[last]), end=origin)
    purchases, quantity, _ = _means(replace(posterior, spells=earlier), days, execution)

    bought = np.bincount(owner, spells.quantity * later)
    errors = [
        guess.sum() / max(seen.sum(), 1e-9) - 1
        for guess, seen in ((purchases, later), (quantity, bought))
    ]
    tenure = np.maximum(origin - spells.day[spells.start[:-1]], days)
    naive = np.bincount(owner, spells.quantity * ~later) * days / tenure
    ratio = float(
        np.linalg.norm(quantity - bought) / max(float(np.linalg.norm(naive - bought)), 1e-9)
    )
    verdict = _verdict((max(map(abs, errors)), TOTAL_ERROR), (ratio, ERROR_OVER_NAIVE))
    sentence = (
        f"Replaying the last {days / DAYS_A_MONTH:.0f} months that it was fitted on, the paper's "
        f"model is off by {errors[0]:+.0%} in purchases and {errors[1]:+.0%} in what they came "
        f"to. By customer, its error is {ratio:.2f} times that of their own past rate."
    )
    figures = {
        "purchases_error": float(errors[0]),
        "size_error": float(errors[1]),
        "error_over_naive": ratio,
    }
    return _check("replay", verdict, sentence, figures)


def random_walk_check(posterior: PaperPosterior, days: float, execution: Execution) -> Check:
    """Eq. 5 has no level to return to, so a purchase's size can wander far over the horizon."""
    posterior = _sample(posterior, execution)
    spells = posterior.spells
    purchases, quantity, floored = _means(posterior, days, execution)
    recent = spells.quantity[
        spells.day >= min(spells.end - DAYS_A_YEAR, float(np.median(spells.day)))
    ]
    ratio = float(quantity.sum() / max(purchases.sum() * recent.mean(), 1e-9)) or 1.0
    share = float(floored.mean())
    sentence = (
        f"The paper's model has a purchase's size wander. Over {days / DAYS_A_MONTH:.0f} months it "
        f"averages {ratio:.2f} times the recent size, and {share:.0%} of paths had to be stopped "
        "above zero."
    )
    verdict = _verdict((max(ratio, 1 / ratio), SIZE_RATIO), (share, FLOORED_SHARE))
    return _check("random_walk", verdict, sentence, {"size_ratio": ratio, "floored_share": share})


def _check(name: str, verdict: Verdict, sentence: str, figures: dict[str, float]) -> Check:
    cure = ' Use model.purchases = "extended" for this log.' * (verdict == "fail")
    return Check(name, verdict, sentence + cure, figures)
