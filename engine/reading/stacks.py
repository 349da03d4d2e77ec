"""Several files or sheets as one table, if they are alike."""

import re

import pandas as pd

from outlay.errors import InputError
from outlay.reading import cells
from outlay.reading.headers import header_currency, plain, says
from outlay.reading.limits import check_rows
from outlay.reading.number_forms import CURRENCY_CODES
from outlay.reading.records import FIGURES
from outlay.reading.table import ROWS_A_PART, Table, hash_with

RETURNS = r"returns?|returned|refunds?|credits?|credit (note|memo)s?|retouren|gutschriften|avoirs?"
NO_SALES = rf"{RETURNS}|payments?|quotes?|quotations?|cancel\w+|void\w*|budget|forecast|pipeline"


def refuse_other_kinds(titles: list[str], tables: list[Table], converted: bool) -> None:
    """A sheet of returns or payments looks just like one of sales, but for its name."""
    named = {
        code
        for title in titles
        for code in re.findall(rf"\b({CURRENCY_CODES})\b", title.replace("_", " "))
    }
    if len(named) > 1 and not converted:
        raise InputError(
            f"data.transactions: {' and '.join(titles)} are named for different currencies. "
            'Convert every amount to one, and then set data.columns.transactions.currency = "".'
        )
    others = [says(title, NO_SALES) for title in titles]
    for title, table, other in zip(titles, tables, others, strict=True):
        if not other or all(others) or table.parts[0].kind:
            continue
        figures = [table.headers[key] for key in ("amount", "quantity") if table.has(key)]
        if not any((cells.perhaps_numbers(table, own) < 0).mean() > 0.5 for own in figures):
            raise InputError(
                f'{table.name}: its rows would count as sales, but it is named "{title}". '
                'Remove it from data.transactions, or give it kind = "returns" or kind = "sales", '
                'as in { file = "...", kind = "returns" }.'
            )


def stacked(tables: list[Table]) -> Table:
    """Under the first one's headers."""
    first = tables[0]
    if len(tables) == 1:
        return first
    name = ", ".join(table.name for table in tables)
    check_rows(name, sum(len(table.frame) for table in tables))
    frames: dict[str | None, list[pd.DataFrame]] = {}
    for number, table in enumerate(tables):
        _refuse_unlike(table, first)
        like = {plain(header): header for header in first.frame.columns}
        names = {header: like.get(plain(header), header) for header in table.frame.columns}
        names |= {header: first.headers[column] for column, header in table.headers.items()}
        for reason, rows in [(None, table.frame), *table.excluded.items()]:
            rows = rows.rename(columns=names).set_axis(rows.index + number * ROWS_A_PART)
            frames.setdefault(reason, []).append(rows.loc[:, ~rows.columns.duplicated()])
    return Table(
        first.role,
        name,
        pd.concat(frames.pop(None)),
        first.headers,
        hash_with(first.sha256, {"then": [table.sha256 for table in tables[1:]]}),
        tuple(table.parts[0] for table in tables),
        {str(reason): pd.concat(rows) for reason, rows in frames.items()},
    )


def _refuse_unlike(table: Table, first: Table) -> None:
    if lacking := sorted(table.headers.keys() ^ first.headers.keys()):
        raise InputError(
            f'{table.name} and {first.name}: only one has a column for "{lacking[0]}". Give both '
            f'the same columns, or set data.columns.{table.role}.{lacking[0]} = "" to use neither.'
        )
    for column in filter(table.has, FIGURES):
        own, other = (header_currency(one.headers[column]) for one in (table, first))
        if own and other and own != other:
            raise InputError(
                f"{table.name}: its amounts are in {own}, and those of {first.name} in {other}. "
                "Convert every amount to one currency."
            )
