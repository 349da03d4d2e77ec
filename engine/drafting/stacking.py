"""Which of several sheets that look like sales belong in one log."""

import re
from contextlib import suppress
from itertools import combinations

from outlay.drafting.roles import Sheet
from outlay.errors import InputError
from outlay.reading import cells
from outlay.reading.headers import says
from outlay.reading.stacks import NO_SALES, RETURNS

PERIOD = (
    r"\b(q|h|fy|jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|"
    r"sep(t|tember)?|oct(ober)?|nov(ember)?|dec(ember)?)\b"
)
SALES = r"sales?|orders?|invoices?|transactions?|revenue"
MOST_SHARED_CUSTOMERS, MOST_SHARED_TIME = 0.1, 0.75


def holds_returns(sheet: Sheet) -> bool:
    """By a name that says nothing else."""
    return re.fullmatch(rf"(sales |customer )?({RETURNS})", _kind(sheet)) is not None


def unlike(sheets: list[Sheet]) -> bool:
    """One kind of row is split by date or by customer. Two kinds cover the same of both."""
    sales = [sheet for sheet in sheets if not holds_returns(sheet)]
    return any(
        _kind(one) != _kind(other)
        and (
            says(f"{one.title} {other.title}", NO_SALES)
            or says(one.title, SALES) != says(other.title, SALES)
            or _overlap(one, other)
        )
        for one, other in combinations(sales, 2)
    )


def money_of(sheet: Sheet) -> str:
    header = sheet.columns.get("amount")
    money = f" worth {cells.perhaps_numbers(sheet.table, header).sum():,.0f}" if header else ""
    return f"{sheet.title} has {len(sheet.table.frame):,} rows{money}"


def _kind(sheet: Sheet) -> str:
    """Its name, less any period."""
    return " ".join(re.sub(PERIOD, " ", re.sub(r"[\W\d_]+", " ", sheet.title.casefold())).split())


def _overlap(*sheets: Sheet) -> bool:
    tables = [own.table.with_columns(own.columns) for own in sheets]
    tables.sort(key=lambda table: len(table.frame))
    with suppress(InputError):  # what cannot be read yet cannot be shown to be alike
        few, many = (cells.dates(own, "date", None, own.rows_where(True)) for own in tables)
        shared = cells.among(*(cells.text(table, "customer_id") for table in tables))
        within = few.between(many.min(), many.max())
        return bool(shared.mean() > MOST_SHARED_CUSTOMERS and within.mean() > MOST_SHARED_TIME)
    return True
