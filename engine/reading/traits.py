"""Customers' traits, as standardised columns that may explain their pace, size and response."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from outlay.estimators.arrays import Floats
from outlay.estimators.purchases.paper.spells import Trait
from outlay.reading import cells
from outlay.reading.headers import plain
from outlay.reading.ledger import Ledger
from outlay.reading.personal import MOSTLY, is_personal, share_of_numbers
from outlay.reading.preferences import says_who_may_be_contacted
from outlay.reading.tables import Table

MOST_LEVELS = 12
MOST_COLUMNS = 24
FEWEST_CUSTOMERS = 30
FEWEST_IN_AN_INDUSTRY = 5


@dataclass(frozen=True)
class Traits:
    values: Floats  # buyers by columns; 0, the average, where unknown
    size_and_industry: dict[str, list[Trait]]  # as Eq. 5 takes them
    among_values: list[str]  # whichever of those two `values` holds
    table: Table  # as read, for the columns that a plan's settings name
    account: dict[str, Any]


def one_row_each(table: Table, customers: pd.Index) -> Ledger:
    """Of the rows about these customers."""
    ledger = Ledger(table)
    buys = cells.among(ledger.rows["customer_id"], customers)
    ledger.drop("not a buyer", pd.Series(~buys, ledger.rows.index))
    ledger.drop("repeated row", ledger.remaining().frame.astype(str).duplicated())
    repeated = ledger.rows["customer_id"].duplicated()
    if repeated.any():
        table.refuse("customer_id", repeated, "has an earlier row that differs. Keep one of them.")
    return ledger


def customer_rows(
    table: Table, customers: pd.Index, fitted: Collection[str] | None = None
) -> tuple[pd.DataFrame, Ledger]:
    """The columns that may be traits, or that were `fitted` as such, in alphabetical order.

    There is a row for each of these customers.
    """
    ledger = one_row_each(table, customers)
    table = ledger.remaining()
    frame = table.frame.drop(columns=table.headers["customer_id"])

    def is_trait(header: str, values: cells.Column) -> bool:
        if fitted is not None:
            return plain(header) in map(plain, fitted)
        barred = is_personal(header, values) or says_who_may_be_contacted(header, values)
        return header in table.headers.values() or not barred

    frame = frame.loc[:, [is_trait(str(header), values) for header, values in frame.items()]]
    for place, (header, values) in enumerate(frame.items()):
        single = replace(table, frame=values.to_frame(), headers={"trait": str(header)})
        frame.isetitem(place, _plainly(single).array)
    frame = frame.set_axis(pd.Index(ledger.rows["customer_id"])).reindex(customers)
    return frame.sort_index(axis=1, kind="stable", key=lambda names: names.map(plain)), ledger


def _plainly(table: Table) -> cells.Column:
    """A column of numbers such as "1.200,50 €" as numbers, and any other text as text."""
    values = table.column("trait")
    if pd.api.types.is_numeric_dtype(values):
        return values
    written = cells.as_text(values)
    known = ~written.str.casefold().isin(cells.UNKNOWN)
    readable = share_of_numbers(written)
    if readable <= MOSTLY or written[known].str.fullmatch("[0-9]+").all():
        return _with_one_spelling(written)
    numbers = cells.numbers(table, "trait", None, table.rows_where(True))
    unread = numbers.isna() & known
    if unread.any() and readable == 1:  # the stated decimal mark is not this column's
        table.refuse("trait", unread, cells.NOT_A_NUMBER)
    return numbers


def _with_one_spelling(written: cells.Column) -> cells.Column:
    """Each level under its commonest spelling."""
    spellings = level_sizes(written).index.to_series()
    usual = spellings.groupby(cells.fold(spellings).to_numpy()).transform("first")
    return written.map(usual).astype(str)


def read_traits(table: Table, buyers: pd.Index) -> Traits:
    frame, ledger = customer_rows(table, buyers)
    columns: list[Floats] = []
    used = []
    for name, values in frame.items():
        coded = _encode(cells.as_text(values))
        if coded and len(columns) + len(coded) <= MOST_COLUMNS:
            columns += coded
            used.append(name)
    account = ledger.account(used=Ledger.tally(ledger.rows), traits=used)
    controls = {
        name: _control(name, cells.as_text(frame[table.headers[name]]))
        for name in ("size", "industry")
        if table.has(name)
    }
    return Traits(
        np.array(columns).reshape(-1, len(buyers)).T,
        controls,
        [name for name in controls if table.headers[name] in used],
        table,
        account,
    )


def encode_like(table: Table, buyers: pd.Index, fitted: Traits, fitted_buyers: pd.Index) -> Floats:
    """Other customers, in the fit's columns: each takes the codes of those with the same value."""
    own, theirs = (
        customer_rows(*given, fitted.account["traits"])[0]
        for given in ((table, buyers), (fitted.table, fitted_buyers))
    )
    headers, columns = {plain(header): header for header in own.columns}, []
    for name in fitted.account["traits"]:
        known = cells.as_text(theirs[name])
        written = cells.as_text(own.get(headers.get(plain(name)), pd.Series("", own.index)))
        numbers = pd.to_numeric(known, errors="coerce")
        for coded in _encode(known):
            if numbers.count() > 0.9 * (known != "").sum():
                scale = pd.Series(coded, numbers).groupby(level=0).first()
                values = np.interp(pd.to_numeric(written, errors="coerce"), scale.index, scale)
            else:
                values = (
                    cells.fold(written)
                    .map(dict(zip(cells.fold(known), coded, strict=True)))
                    .to_numpy(float)
                )
            columns.append(np.nan_to_num(values))
    return np.column_stack(columns)


def level_sizes(written: cells.Column) -> "pd.Series[int]":
    """The commonest first, and ties by name so that the rows' order does not matter."""
    return written.value_counts().sort_index().sort_values(ascending=False, kind="stable")


def _control(name: str, written: cells.Column) -> list[Trait]:
    """The log of a size. Otherwise flags for the common levels, against the commonest."""
    known = written[written != ""]
    if known.nunique() < 2 or len(known) < FEWEST_IN_AN_INDUSTRY:
        return []
    numbers = pd.to_numeric(written, errors="coerce").where(lambda value: value.between(0, 1e15))
    if name == "size" and numbers.count() > 0.9 * len(known):
        return [Trait("log_size", np.log1p(numbers.to_numpy(dtype=float)))]
    sizes = level_sizes(known)
    levels = sizes.index[sizes >= FEWEST_IN_AN_INDUSTRY][1:MOST_LEVELS]
    return [
        Trait(f"{name}_{level}", (written == level).to_numpy(float)) for level in sorted(levels)
    ]


def _encode(written: cells.Column) -> list[Floats]:
    """Normal scores for a number, and a flag for each common level of a short list."""
    known = written[written != ""]
    if known.nunique() < 2 or len(known) < FEWEST_CUSTOMERS:
        return []
    numbers = pd.to_numeric(known, errors="coerce")
    if numbers.notna().mean() > 0.9:
        scores = [pd.Series(ndtri((numbers.rank() - 0.5) / numbers.count()), index=known.index)]
    elif known.nunique() <= MOST_LEVELS:
        sizes = known.value_counts().sort_index()
        flags = [known == level for level in sizes.index[sizes >= FEWEST_CUSTOMERS]]
        scores = [2 * (flag - flag.mean()) for flag in flags]
    else:
        return []
    return [score.reindex(written.index).fillna(0).to_numpy(dtype=float) for score in scores]
