"""The survey of what customers hold or spend elsewhere, in long or wide form."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from outlay.errors import InputError, TooEarlyError
from outlay.reading import cells
from outlay.reading.holdings import (
    TOTALS,
    UNCATEGORISED,
    WHOLE,
    Holdings,
    amounts,
    category_keys,
    category_labels,
    refuse_totals,
)
from outlay.reading.ledger import Ledger
from outlay.reading.periods import DAY
from outlay.reading.repeats import drop_repeats, settle_repeats
from outlay.reading.tables import Table
from outlay.scenarios.data import Data

# A customer's answers this close together are one wave.
ONE_WAVE = 60 * DAY
WAVE = ["customer_id", "wave"]


@dataclass(frozen=True)
class Survey:
    """Rows are a customer's waves, in order, and columns are category keys. NaN is unknown."""

    outside: pd.DataFrame
    inside: pd.DataFrame  # as customers reported it
    dates: "pd.Series[pd.Timestamp]"
    names: dict[str, str]
    account: dict[str, Any]


def read_survey(
    table: Table, data: Data, holdings: Holdings, customers: pd.Index, today: pd.Timestamp
) -> Survey:
    """An undated survey is taken to be of `today`."""
    ledger = Ledger(table)
    ledger.drop("no customer", ledger.rows["customer_id"] == "")
    ledger.rows["date"] = (
        cells.dates(ledger.remaining(), "date", data.date_format) if table.has("date") else today
    )
    repeats = drop_repeats(ledger, data)
    if data.as_of and table.has("date"):
        ledger.drop("after as_of", ledger.rows["date"] > pd.Timestamp(data.as_of))
    if ledger.rows.empty:
        raise TooEarlyError(
            f"{table.name}: no answers{f' up to {data.as_of}' if data.as_of else ''}. Check it, "
            "or remove data.survey."
        )
    unmatched = ~ledger.rows["customer_id"].isin(customers)
    if unmatched.all():
        table.refuse(
            "customer_id",
            unmatched,
            f'is no customer, whose ids look like "{customers[0]}". Use the same ids in both.',
        )
    ledger.drop("not a customer", unmatched)
    settle_repeats(ledger, repeats)

    table, rows = ledger.remaining(), ledger.rows.sort_values(["customer_id", "date"])
    rows["wave"] = (
        (rows.groupby("customer_id")["date"].diff() > ONE_WAVE)
        .groupby(rows["customer_id"])
        .cumsum()
    )
    refuse_totals(table)
    wide = not table.has("category") and (
        _wide_columns(table, holdings) or not table.has("outside")
    )
    parts, unused = (
        _wide(table, holdings, data.decimal) if wide else ([_long(table, data.decimal)], [])
    )
    answers = pd.concat([rows.join(part) for part in parts], ignore_index=True)
    answers["key"] = category_keys(answers["label"])
    if (not table.has("category")) and (repeated := rows.duplicated(WAVE)).any():
        table.refuse(
            "customer_id", repeated, "has an earlier row of about the same date. Keep one of them."
        )
    answers = answers.sort_values("outside")

    # Several rows, one for each competitor, add up; one blank among them leaves it unknown.
    by_category = answers.groupby([*WAVE, "key"])
    outside, inside = (
        by_category["outside"].sum(skipna=False).unstack(fill_value=0),
        by_category["inside"].max().unstack(),
    )
    # Absence means zero only in a category that someone answered, and for someone who took part.
    outside.loc[:, answers.groupby("key")["outside"].count() == 0] = np.nan
    empty = answers["outside"].isna() & (answers["key"] == UNCATEGORISED)
    outside[answers.assign(empty=empty).groupby(WAVE)["empty"].all()] = np.nan
    names = {str(key): name for key, name in answers.groupby("key")["label"].min().items()}
    # Such as the empty category on a row that only says that the customer has nothing elsewhere.
    idle = [
        key for key in names if key not in (*holdings.names, WHOLE) and not (outside[key] > 0).any()
    ]
    outside, inside = outside.drop(columns=idle), inside.drop(columns=idle)
    names = {key: name for key, name in names.items() if key not in idle}
    account = ledger.account(
        used={"rows": len(rows)}, form="wide" if wide else "long", unused_columns=unused
    )
    survey = Survey(outside, inside, rows.groupby(WAVE)["date"].max(), names, account)
    return _as_whole(survey) if list(holdings.names) == [WHOLE] else survey


def _long(table: Table, decimal: str | None) -> pd.DataFrame:
    inside = amounts(table, "inside", decimal, blanks=True) if table.has("inside") else np.nan
    return pd.DataFrame(
        {
            "label": category_labels(table),
            "outside": amounts(table, "outside", decimal, blanks=True),
            "inside": inside,
        }
    )


def _wide_columns(table: Table, holdings: Holdings) -> dict[tuple[str, str], str]:
    """Headers by side and category. A header is a category, or that with inside or outside."""
    headers = pd.Series(
        [header for header in table.frame.columns if header not in table.headers.values()],
        dtype=str,
    )
    found: dict[tuple[str, str], str] = {}
    for header, key in zip(headers, category_keys(headers), strict=True):
        place = ("outside", key) if key in holdings.names else None
        for side in ("outside", "inside"):
            if (
                place is None
                and (bare := key.removeprefix(f"{side} ").removesuffix(f" {side}")) != key
            ):
                place = None if bare in TOTALS else (side, bare)
        if place in found or (list(table.frame.columns).count(header) > 1 and place):
            raise InputError(
                f'{table.name}: two columns could be "{header}". Rename or remove one.'
            )
        if place:
            found[place] = header
    return found


def _wide(
    table: Table, holdings: Holdings, decimal: str | None
) -> tuple[list[pd.DataFrame], list[str]]:
    """As long rows, a part for each category; and the headers that were not used."""
    columns = _wide_columns(table, holdings)
    parts = []
    for side, key in columns:
        if side == "outside":
            headers = {
                name: columns[name, key] for name in ("outside", "inside") if (name, key) in columns
            }
            parts.append(_long(replace(table, headers=headers), decimal).assign(label=key))
    if not parts:
        raise InputError(
            f"{table.name}: give the columns category and outside, or a column for each category, "
            f'such as "outside_{next(iter(holdings.names.values()))}". '
            f"It has: {', '.join(table.frame.columns)}."
        )
    return parts, [
        header
        for header in table.frame.columns
        if header not in (*columns.values(), *table.headers.values())
    ]


def _as_whole(survey: Survey) -> Survey:
    """For records that have no categories. A category that nobody answered cannot be added in."""
    outside, inside = (
        side.sum(axis=1, skipna=False).to_frame(WHOLE) for side in (survey.outside, survey.inside)
    )
    return replace(survey, outside=outside, inside=inside, names={WHOLE: WHOLE})
