"""Customers' traits for the wallet models, whose coefficients are reported and so need units."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from outlay.estimators.arrays import Flags, Floats
from outlay.estimators.wallet.features import FURTHEST
from outlay.reading import cells
from outlay.reading.traits import MOST_COLUMNS, MOST_LEVELS, level_sizes

SKEWED = 1.0
FEWEST_SURVEYED = 10


class WalletTraits(NamedTuple):
    values: Floats  # centred, and divided by `scales`
    names: list[str]
    scales: list[float]


def encode_traits(frame: pd.DataFrame, surveyed: Flags) -> WalletTraits:
    """Numbers, logged if skewed; a flag for each common level; and flags for being unknown."""
    columns: dict[str, pd.Series[float]] = {}
    coded = [
        item
        for name, values in frame.items()
        for item in _encode(str(name), cells.as_text(values)).items()
    ]
    # Numbers first, so that they are not what the limit on columns drops.
    for term, column in sorted(coded, key=lambda item: item[1].nunique() <= 2):
        # The survey must show both sides of a column, or its effect would be the prior's guess.
        counts = column[surveyed].value_counts()
        telling = counts.sum() - counts.max() >= FEWEST_SURVEYED
        if (
            telling
            and len(columns) < MOST_COLUMNS
            and not any(map(column.equals, columns.values()))
        ):
            columns[term] = column
    table = pd.DataFrame(columns, index=frame.index, dtype=float)
    scales = table.std().where(table.nunique() > 2, 0.5)
    standard = ((table - table.mean()) / scales).fillna(0).clip(-FURTHEST, FURTHEST)
    return WalletTraits(standard.to_numpy(), list(columns), scales.tolist())


def _encode(name: str, written: cells.Column) -> dict[str, "pd.Series[float]"]:
    numbers = (
        pd.to_numeric(written, errors="coerce")
        .astype(float)
        .where(lambda value: value.abs() < 1e15)
    )
    known = ~written.str.casefold().isin(cells.UNKNOWN)
    if numbers.count() <= 0.9 * known.sum():
        levels = written.where(known, "unknown")
        others = level_sizes(levels).index[1:MOST_LEVELS]
        return {f"{name}_{level}": 1.0 * (levels == level) for level in others}
    unknown = {f"{name}_unknown": 1.0 * numbers.isna()}
    if numbers.nunique() <= 2 or not _skew(numbers) > SKEWED:
        return {name: numbers} | unknown
    # With zeros or negatives, asinh is the log but for the smallest values.
    logs = (
        np.log(numbers)
        if numbers.min() > 0
        else np.arcsinh(numbers / numbers[numbers > 0].quantile(0.1))
    )
    better = abs(_skew(pd.Series(logs))) < _skew(numbers)
    return ({f"log_{name}": pd.Series(logs)} if better else {name: numbers}) | unknown


def _skew(values: "pd.Series[float]") -> float:
    return float((((values - values.mean()) / values.std()) ** 3).mean())
