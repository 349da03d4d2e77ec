"""Forecast error and interval coverage, beside two naive rules."""

from typing import Any

import numpy as np
import pandas as pd

from outlay.backtesting.holdout import Holdout
from outlay.estimators.arrays import Floats, Integers
from outlay.fitting import Estimates
from outlay.forecasting import predict
from outlay.uncertainty import interval
from outlay.verdicts import Check

NOTABLE_ERROR = 0.1


def score_forecast(fit: Estimates, holdout: Holdout) -> tuple[pd.DataFrame, dict[str, Any], Floats]:
    """Each customer's forecast and outcome, the errors, and draws of the expected total."""
    size, log = "revenue" if fit.measure == "amount" else "quantity", fit.logs.purchases
    observed = holdout.purchases().to_numpy(), holdout.bought(fit.measure).to_numpy()
    of_buyers = np.array(observed)[:, log.everyone.get_indexer(log.buyers)]
    prediction = predict(fit.preset, holdout.days, of_buyers)
    assert prediction.ranks is not None
    table = fit.for_everyone(prediction.table(size))
    naive = {
        name: fit.for_everyone(guess)
        for name, guess in _naive_rules(fit, holdout.days, size).items()
    }
    totals, accuracy = prediction.totals[["counted", "sampled"]].to_numpy().T, {}
    for name, seen, draws, ranks in zip(
        ("purchases", size), observed, totals, prediction.ranks, strict=True
    ):
        table[f"observed_{name}"] = seen
        below, above = seen < table[f"{name}_low"], seen > table[f"{name}_high"]
        accuracy[name] = {
            "observed": float(seen.sum()),
            "forecast": interval(draws, float(table[name].sum())),
            "coverage": float(1 - below.mean() - above.mean()),
            "calibration": _calibration(ranks, len(draws)),
            "below": float(below.mean()),
            "above": float(above.mean()),
            "errors": {
                rule: _errors(guess[name].to_numpy(), seen)
                for rule, guess in {"model": table, **naive}.items()
            },
        }
    return table, accuracy, prediction.totals["expected"].to_numpy()


def _calibration(ranks: Integers, draws: int) -> float:
    """The share of randomised PIT values within 0.05 to 0.95, averaged over the randomising.

    Intervals hold more than 90% of counts, or of outcomes that are often zero. This is 90% if the
    draws are right.
    """
    low, high = ranks[0] / (draws + 1), (ranks[1] + 1) / (draws + 1)
    return float(np.mean((high.clip(0.05, 0.95) - low.clip(0.05, 0.95)) / (high - low)))


def _naive_rules(fit: Estimates, days: float, size: str) -> dict[str, pd.DataFrame]:
    bought = fit.logs.purchases.purchases(fit.measure)
    counts, firsts = np.diff(bought.start), bought.start[:-1]
    mean = np.add.reduceat(bought.amount, firsts) / counts
    rates = {
        "naive": (counts - 1) / (bought.periods - bought.period[firsts]),
        "naive_window": counts / bought.periods,
    }
    periods = days / bought.period_days
    return {
        name: pd.DataFrame({"purchases": rate * periods, size: rate * periods * mean})
        for name, rate in rates.items()
    }


def _errors(guess: Floats, seen: Floats) -> dict[str, float | None]:
    return {
        "rmse": float(np.sqrt(np.mean((guess - seen) ** 2))),
        "mae": float(np.abs(guess - seen).mean()),
        "bias": float(guess.sum() / seen.sum() - 1) if seen.any() else None,
    }


def accuracy_checks(accuracy: dict[str, Any]) -> list[Check]:
    checks = []
    for name, found in accuracy.items():
        total, seen, errors = found["forecast"], found["observed"], found["errors"]
        faults = []
        if (
            not total["low"] <= seen <= total["high"]
            and abs(total["mean"] - seen) > NOTABLE_ERROR * seen
        ):
            faults.append(
                f"came to {total['mean']:,.0f} against an actual {seen:,.0f}, outside its interval"
            )
        if errors["model"]["rmse"] > min(rule["rmse"] for rule in errors.values()):
            faults.append("had a larger error by customer than a naive rule")
        sentence = (
            f"The forecast of {name} "
            f"{' and '.join(faults) or 'beat the naive rules, and its total held up'}."
        )
        checks.append(Check(f"holdout.{name}", "review" if faults else "pass", sentence))
    return checks
