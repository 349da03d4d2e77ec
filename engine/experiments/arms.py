"""The difference between randomised arms, and the lift, with 90% intervals."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit


class Mean(NamedTuple):
    value: float
    variance: float
    freedom: float  # of that variance


def _arm_mean(arm: pd.DataFrame, everyone: pd.DataFrame) -> Mean:
    """What everyone would have spent in this arm: by stratum, and adjusted for the baseline."""
    cells, whole = arm.groupby("stratum"), everyone.groupby("stratum")
    outcome, baseline = (arm[key] - cells[key].transform("mean") for key in ("outcome", "baseline"))
    # Large customers are noisier too, so a ratio is steadier than a least-squares slope.
    slope = arm["outcome"].sum() / arm["baseline"].sum() if arm["baseline"].sum() > 0 else 0.0
    shares, sizes = whole.size() / len(everyone), cells.size()
    means = cells["outcome"].mean() + slope * (whole["baseline"].mean() - cells["baseline"].mean())
    parts = (outcome - slope * baseline) ** 2 * arm["stratum"].map(
        shares**2 / (sizes * (sizes - 1))
    )
    variance = float(parts.sum())
    # Where a few customers carry the variance, it is itself poorly known.
    freedom = 2 * variance**2 / float(parts.var() * len(parts) + 1e-300)
    return Mean(float(shares @ means), variance, min(max(freedom, 2), len(arm) - len(sizes)))


def _interval(centre: float, variances: list[float], freedoms: list[float]) -> list[float]:
    total = sum(variances)
    spread = sum(part**2 / own for part, own in zip(variances, freedoms, strict=True))
    half = float(stdtrit(total**2 / spread, 0.95) * np.sqrt(total)) if spread else 0.0
    return [centre, centre - half, centre + half]


def compare_arms(rows: pd.DataFrame, control: str) -> pd.DataFrame:
    """`rows` has arm, outcome, stratum and baseline, and two or more customers in every arm."""
    if (pd.crosstab(rows["stratum"], rows["arm"]) < 2).any(axis=None):
        rows = rows.assign(stratum=1)
    means = {str(name): _arm_mean(arm, rows) for name, arm in rows.groupby("arm")}
    base, sizes, found = means.pop(control), rows["arm"].value_counts(), []
    for name, own in means.items():
        freedoms = [own.freedom, base.freedom]
        figures: dict[str, Any] = {
            "difference": _interval(
                own.value - base.value, [own.variance, base.variance], freedoms
            ),
            "lift": [np.nan] * 3,
        }
        if own.value > 0 and base.value > 0:
            relative = [mean.variance / mean.value**2 for mean in (own, base)]
            figures["lift"] = np.expm1(
                _interval(np.log(own.value / base.value), relative, freedoms)
            )
        row: dict[str, Any] = {"arm": name, "customers": sizes[name], "mean": own.value}
        row |= {"controls": sizes[control], "control_mean": base.value}
        for key, values in figures.items():
            row |= dict(zip((key, f"{key}_low", f"{key}_high"), values, strict=True))
        found.append(row)
    return pd.DataFrame(found)
