"""Which column is which, where the values say more than the headers do."""

import re
from collections.abc import Mapping
from itertools import product

import pandas as pd

from outlay.errors import InputError, NoTableError
from outlay.reading import cells
from outlay.reading.headers import BEFORE_TAX, TAX, Wanted, plain, ranks_of, says
from outlay.reading.ids import bare_keys
from outlay.reading.table import Column, Table

HANDFUL, MANY_MORE = 12, 4
SOME_COUNT = r"qty|quantit\w+|units|count|pcs|pieces|items"
NO_COUNT = r"\w*id|no|number|code|key|line|tier|level|store|region|day|week|month|quarter|rating"
LIKELIER_ID = r"^name$|customer|client|payer|buyer|sold to|bill to"
FULL_DATE = r"\d+[-/.]\d+[-/.]\d+.*"
DATE_OR_FRACTION = rf"{FULL_DATE}|\D{{0,4}}[\d,.' ]*[.,]\d*[1-9]\d*\D{{0,4}}"


def refuse_headless(table: Table, wanted: Wanted) -> None:
    """A first row that is shaped like the next is a record, which would be lost as the header."""
    headers = pd.Series(table.frame.columns, dtype=str)
    if table.frame.empty or wanted.stating({"customer_id": None}).ranked("customer_id", [*headers]):
        return
    below = cells.as_text(table.frame.iloc[0].astype(object)).set_axis(headers.index)
    alike = (cells.shapes(headers) == cells.shapes(below)) & headers.str.contains(r"\d")
    numbers = headers.str.fullmatch(r"-?\d+([.,]\d+)?")
    if (alike | numbers).sum() >= max(2, len(headers) / 3) or (
        alike & headers.str.fullmatch(FULL_DATE)
    ).any():
        raise NoTableError(
            f"{table.name}: it has no header, as its first row is data: {', '.join(headers)[:80]}. "
            "Add a row of headers, or name its columns in order, as in "
            '{ file = "...", header = ["customer_id", "date", "amount"] }.'
        )


def choose_columns(table: Table, wanted: Wanted, shared: str | None = None) -> dict[str, str]:
    """Our column names to the user's. `shared` is the id that other files have too."""
    headers = list(table.frame.columns)
    unstated = wanted.stated.get("customer_id", "") is None and wanted.role != "id_map"
    if unstated and (best := shared if shared in headers else best_id(table, wanted)):
        wanted = wanted.stating({"customer_id": best})
    found = wanted.match(table.name, headers)
    if "amount" not in wanted.stated or wanted.stated["amount"] is not None:
        return found
    table = table.with_columns(found)
    if table.has("amount"):
        return found | {"amount": _net_amount(table) or found["amount"]}
    if not table.has("unit_price") or table.has("quantity"):
        return found
    if counts := [header for header in table.others() if _is_a_count(table.head(), header)]:
        raise InputError(
            f'{table.name}: "{found["unit_price"]}" may be the price of one unit. Set '
            f'data.columns.{table.role}.quantity to the column of units, such as "{counts[0]}", or '
            f'amount to "{found["unit_price"]}" if it is each row\'s whole value.'
        )
    if plain(found["unit_price"]) in ("price", "itemprice"):
        found["amount"] = found.pop("unit_price")
    return found


def _is_a_count(sample: Table, header: str) -> bool:
    values = cells.perhaps_numbers(sample, header)
    small = (values % 1 == 0).all() and values.median() < 100 and (values == 1).any()
    return says(header, SOME_COUNT) or bool(small and not says(header, NO_COUNT))


def _possible_ids(table: Table, wanted: Wanted) -> dict[str, int]:
    """By rank, less any with a handful of values where another has many more."""
    ranks = wanted.ranked("customer_id", list(table.frame.columns.drop_duplicates(keep=False)))
    sizes = {header: table.frame[header].nunique() for header in ranks if len(ranks) > 1}
    few = min(HANDFUL, max(sizes.values(), default=0) / MANY_MORE)
    return {header: rank for header, rank in ranks.items() if sizes.get(header, HANDFUL) > few}


def best_id(table: Table, wanted: Wanted) -> str | None:
    """None where no header has a usual name, or two are as good."""
    ranks = _possible_ids(table, wanted)
    best = [header for header, rank in ranks.items() if rank == min(ranks.values())]
    if len(best) != 1:
        return None
    if not ranks[best[0]]:
        return best[0]
    count = table.frame[best[0]].nunique()
    taken = [own for headers in wanted.candidates(table.frame.columns).values() for own in headers]
    # An account may be one of the ledger's, of which there can be dozens.
    vague = not says(best[0], r"cust\w*|client\w*|kunde\w*") and table.role == "transactions"
    for header in (own for own in table.others() if own not in taken):
        if count > HANDFUL and not (vague and says(header, LIKELIER_ID)):
            continue
        values = cells.as_text(table.head().frame[header])
        many = max(HANDFUL, MANY_MORE * count) < values.nunique() < len(values) / 1.5
        if many and cells.matches(values, DATE_OR_FRACTION).mean() < 0.1:
            raise InputError(
                f'{table.name}: "{best[0]}" would give only {count} customers, and "{header}" '
                f"would give many more. Set data.columns.{table.role}.customer_id to the column "
                "that holds the customer."
            )
    return best[0]


def shared_ids(tables: Mapping[str, tuple[Table, Wanted]]) -> dict[str, str]:
    """By role, the id column to take in place of the usual one, which the first table lacks."""

    def options(table: Table, wanted: Wanted) -> dict[str, int]:
        if wanted.stated["customer_id"] is not None:
            return dict.fromkeys(wanted.candidates(table.frame.columns).get("customer_id", []), 0)
        return _possible_ids(table, wanted)

    ranks = {role: options(*pair) for role, pair in tables.items()}
    if len(ranks) < 2 or max(map(len, ranks.values())) < 2:
        return {}
    keys: dict[tuple[str, str], Column] = {}
    for role, (table, _) in tables.items():
        for header in ranks[role]:
            ids = cells.as_text(pd.Series(table.frame[[header]].iloc[:, 0].unique()))
            keys[role, header] = bare_keys(ids[ids != ""])
    owner, *others = ranks
    chosen: dict[str, str] = {}
    for role in others:
        pairs = list(product([chosen[owner]] if chosen else ranks[owner], ranks[role]))
        common = {
            pair: cells.among(keys[role, pair[1]], keys[owner, pair[0]]).sum() for pair in pairs
        }
        good = {
            pair: ranks[owner][pair[0]] + ranks[role][pair[1]]
            for pair in pairs
            if common[pair] > max(common.values()) / 2
        }
        if len(best := [pair for pair in good if good[pair] == min(good.values())]) == 1:
            chosen[owner], chosen[role] = best[0]
    return chosen


def tax_columns(table: Table) -> list[str]:
    other = r"rate|id|code|no|number|percent|pct|exempt|incl?\w*|ex\w*|before|after|with\w*|status"
    rate = r"\D*%\D*"
    return [
        own
        for own in table.others()
        if says(own, TAX) and not says(own, other) and not re.fullmatch(rate, own)
    ]


def _net_amount(table: Table) -> str | None:
    """Another column, if that is the amount less its tax, or the amount is only a count."""
    sample, taxes, others = table.head(), tax_columns(table), table.others()
    net_names = [*ranks_of("transactions", "amount")[1], *BEFORE_TAX.split()]
    named = [header for header in others if plain(header) in net_names]
    if not (taxes or named or (table.has("unit_price") and not table.has("quantity"))):
        return None
    gross = cells.perhaps_numbers(sample, table.headers["amount"])
    values = {own: cells.perhaps_numbers(sample, own) for own in others}
    nets = [gross - values[tax].where(values[tax].abs() > 0.05) for tax in taxes]
    if table.has("unit_price") and (gross > 1).any() and (gross % 1 == 0).all():
        nets.append(gross * cells.perhaps_numbers(sample, table.headers["unit_price"]))
    for net, header in product(nets, (own for own in others if own not in taxes)):
        if ((net - values[header]).abs() < 0.02)[net.notna()].mean() > 0.9:
            return str(header)
    smaller = (own for own in named if gross.sum() / 2 < values[own].sum() < gross.sum())
    return next(smaller, None)
