"""What each customer holds or spends with the firm, by category, at any date."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from outlay.errors import TooEarlyError
from outlay.estimators.arrays import Floats
from outlay.reading import cells
from outlay.reading.amounts import read_figures
from outlay.reading.ledger import Ledger
from outlay.reading.periods import DAY
from outlay.reading.repeats import drop_repeats, settle_repeats
from outlay.reading.tables import Table
from outlay.reading.transactions import PurchaseLog
from outlay.scenarios.data import Data

WHOLE, UNCATEGORISED = "all", "uncategorised"
TOTALS = ("total", "totals", "grand total", "sum", WHOLE)
YEAR, SOON = pd.DateOffset(years=1), 31 * DAY
# A snapshot with fewer customers than this share of the fullest cannot be of everyone.
LEAST_SNAPSHOT_SHARE = 0.5


def category_keys(labels: cells.Column) -> cells.Column:
    """Categories match whatever their case, and with spaces for underscores."""
    plain = cells.fold(labels).set_axis(labels.index)
    return plain.str.replace(r"[\s_]+", " ", regex=True).str.strip(" .")


def category_labels(table: Table) -> cells.Column:
    if not table.has("category"):
        return pd.Series(WHOLE, index=table.frame.index)
    return cells.text(table, "category").replace("", UNCATEGORISED)


@dataclass(frozen=True)
class Holdings:
    rows: pd.DataFrame  # customer_id and category (a key) as categoricals, amount and any date
    names: dict[str, str]  # by key, as the user wrote them
    form: Literal["purchases", "snapshots", "one state"]
    first: pd.Timestamp | None
    last: pd.Timestamp | None
    account: dict[str, Any] | None  # of a table of their own
    unobserved: pd.DatetimeIndex | None = None  # the days that a purchase log lacks

    def at(self, days: "pd.Series[pd.Timestamp]") -> pd.DataFrame:
        """By category key, for the customers in the index, each on their own day."""
        ids = self.rows["customer_id"].cat
        customer = days.index.get_indexer(ids.categories)[ids.codes.to_numpy()]
        kept = customer >= 0
        scale: Floats = np.ones(len(days))
        if self.form == "purchases":
            dates = self.rows["date"].to_numpy()
            kept &= dates > (days - YEAR).to_numpy()[customer]
            kept &= dates <= days.to_numpy()[customer]
            scale = self.share_of_year(days)
        elif self.form == "snapshots":
            kept &= self.rows["date"].to_numpy() == self.recorded(days).to_numpy()[customer]
        keys, category = pd.Index(list(self.names)), self.rows["category"].cat
        cell = customer[kept] * len(keys)
        cell += keys.get_indexer(category.categories)[category.codes.to_numpy()[kept]]
        amounts = self.rows["amount"].to_numpy()[kept]
        # Sorting first makes the sums the same whatever order the rows came in.
        order = amounts.argsort()
        sums = np.bincount(cell[order], amounts[order], len(days) * len(keys))
        table = pd.DataFrame(sums.reshape(len(days), len(keys)), days.index, keys, dtype=float)
        return table.where(table > 1e-9, 0.0).div(scale, axis=0)

    def share_of_year(self, days: "pd.Series[pd.Timestamp]") -> Floats:
        """How much of the year through each day a purchase log covers."""
        assert self.first is not None
        year = (days - (days - YEAR)).dt.days
        covered = (days - (self.first - DAY)).dt.days.clip(upper=year)
        if (lacking := self.unobserved) is not None:
            covered -= lacking.searchsorted(days, "right") - lacking.searchsorted(
                days - YEAR, "right"
            )
        return (covered / year).to_numpy().clip(1e-9, 1)

    def recorded(self, days: "pd.Series[pd.Timestamp]") -> "pd.Series[pd.Timestamp]":
        """The date of the record for each day: the last before it, or one soon after."""
        if self.form == "purchases" or self.last is None:
            return days
        if self.form == "one state":
            latest = self.rows.groupby("customer_id")["date"].max()
            return latest.set_axis(latest.index.astype(str)).reindex(days.index).fillna(days)
        dates = pd.DatetimeIndex(self.rows["date"].unique()).sort_values()
        before = dates[(dates.searchsorted(days, side="right") - 1).clip(0)]
        after = dates[dates.searchsorted(days).clip(max=len(dates) - 1)]
        day = pd.DatetimeIndex(days)
        closer = (after - day <= SOON) & (after - day < day - before)
        return pd.Series(after.where(closer, before), index=days.index)


def refuse_totals(table: Table) -> None:
    """A row that sums a customer's others would count them twice."""
    labels = category_labels(table)
    total = labels.str.casefold().isin(TOTALS)
    if total.any() and not total.all():
        table.refuse(
            "category",
            total,
            "looks like a sum of other rows. Remove those rows, or rename the category.",
        )


def _keyed(rows: pd.DataFrame, labels: cells.Column) -> tuple[pd.DataFrame, dict[str, str]]:
    codes, distinct = pd.factorize(labels)
    keys = category_keys(pd.Series(distinct))
    names = pd.Series(distinct).groupby(keys).min()
    packed = rows.assign(category=pd.Categorical(keys).take(codes))
    return packed.astype({"customer_id": "category"}), {str(key): own for key, own in names.items()}


def holdings_from_purchases(table: Table, log: PurchaseLog) -> Holdings:
    """The last 12 months' purchases, net of returns."""
    rows, names = _keyed(
        log.lines[["customer_id", "date", "amount"]], category_labels(table).loc[log.lines.index]
    )
    unobserved = log.periods.unobserved_days(log.begins, log.ends)
    return Holdings(rows, names, "purchases", log.begins, log.ends, None, unobserved)


def read_holdings(table: Table, data: Data) -> Holdings:
    ledger = Ledger(table)
    if table.has("date"):
        ledger.rows["date"] = cells.dates(
            table, "date", data.date_format, ledger.rows["customer_id"] == ""
        )
    ledger.enter_money(read_figures(table, "inside", spared=True))
    ledger.drop("no customer", ledger.rows["customer_id"] == "")
    settle_repeats(ledger, drop_repeats(ledger, data))
    if table.has("date"):
        ledger.drop("after as_of", ledger.rows["date"] > pd.Timestamp(data.as_of or "2200"))
    if ledger.rows.empty:
        raise TooEarlyError(
            f"{table.name}: no holdings{f' up to {data.as_of}' if data.as_of else ''}. Export it "
            "again."
        )
    table = ledger.remaining()
    refuse_totals(table)
    ledger.rows["amount"] = amounts(table, "inside", data.decimal, blanks=False)
    rows, names = _keyed(ledger.rows, category_labels(table))
    account = ledger.account(used=Ledger.tally(rows))
    if not table.has("date"):
        return Holdings(rows, names, "one state", None, None, account)
    first, last = rows["date"].min(), rows["date"].max()
    if (rows.groupby(["customer_id", "category"])["date"].nunique() == 1).all():
        return Holdings(rows, names, "one state", first, last, account)
    sizes = rows.groupby("date")["customer_id"].nunique()
    thin = sizes < LEAST_SNAPSHOT_SHARE * sizes.cummax()
    if thin.any():
        problem = (
            "is a date with under half the customers of an earlier one, so it is unclear whether "
            "the rest have left. List every customer at each date, or give each account one row."
        )
        table.refuse("date", rows["date"].map(thin), problem)
    return Holdings(rows, names, "snapshots", first, last, account)


def amounts(table: Table, column: str, decimal: str | None, blanks: bool) -> cells.Column:
    """With `blanks`, NaN for an empty cell or a word for not knowing."""
    blank = cells.folded(table, column).isin(cells.UNKNOWN) & blanks
    values = (
        cells.numbers(table.only(~blank), column, decimal).reindex(table.frame.index)
        if not blank.all()
        else pd.Series(np.nan, index=blank.index)
    )
    if (values < 0).any():
        table.refuse(
            column,
            values < 0,
            "is negative. Give debts as positive amounts, in a category of their own.",
        )
    if cells.has_stray_amount(values):
        problem = "is more than all the other amounts together. Correct or remove it."
        table.refuse(column, values == values.max(), problem)
    return values
