"""Which header is which of our columns, and which row holds the headers."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from outlay.errors import InputError
from outlay.reading.number_forms import CURRENCY_CODES, currency_name

SEARCHED_ROWS = 30
CURRENCY_IN_HEADER = re.compile(rf"(?:[\s_(\[]+(?:in )?({CURRENCY_CODES})|([$£¥€]))[)\]]?$", re.I)


def _joined(starts: str, ends: str) -> str:
    return " ".join(start + end for start in starts.split() for end in ends.split())


NUMBERED = "id no nr num number code key ref"
ORDER_TOTALS = _joined("order invoice basket receipt", "total")
TAX = "tax|taxes|vat|gst|mw ?st|ust|tva|iva"
MONEY = "amount value sales revenue total"
WITHOUT_TAX = _joined(MONEY, _joined("ex exc excl excluding before without netof", "tax vat gst"))
BEFORE_TAX = "subtotal untaxedamount amountuntaxed"
# Each column has ranks of names. A lower rank is looked at only where no higher one is found.
USUAL_NAMES: dict[str, tuple[str, ...]] = {
    "customer_id": (
        _joined("customer cust client", NUMBERED) + " kundennummer kundennr",
        _joined("account household member buyer company", NUMBERED),
        "customer cust client account household userid erpid crmid kunde",
    ),
    "date": (
        _joined("order invoice transaction purchase sale sales", "date datetime time timestamp"),
        _joined("billing posting document", "date") + " datum datetime timestamp createdat",
        "day week month period created",
    ),
    "amount": (
        f"{_joined('net', MONEY)} amountnet netto nettobetrag {WITHOUT_TAX}",
        _joined("line sales sale invoice order transaction purchase", "amount value")
        + " revenue sales linetotal extendedprice totalamount totalprice total spend betrag umsatz",
        f"{ORDER_TOTALS} value",
        BEFORE_TAX,
    ),
    "quantity": (
        f"qty units quantityordered menge anzahl {_joined('order item', 'quantity qty')}",
    ),
    "unit_price": ("priceeach priceperunit itemprice", "price"),
    "category": ("productcategory itemcategory productgroup productline",),
    "tier": ("producttier",),
    "order_id": (
        _joined("order salesorder invoice basket receipt transaction", NUMBERED),
        "order invoice",
    ),
    "status": (_joined("order invoice activity task", "status state"), "financialstatus"),
    "cancelled": ("canceled iscancelled iscanceled cancelledat canceledat void voided isvoid",),
    "document_type": (_joined("doc transaction invoice order record", "type"), "type"),
    "currency": ("currencycode ccy cur curr währung",),
    "channel": (
        _joined("contact activity interaction touch", "channel type method"),
        "medium activity type",
    ),
    "count": ("contacts contactcount numberofcontacts touches",),
    "direction": ("calldirection contactdirection inout",),
    "opportunity": (_joined("opportunity deal", NUMBERED) + " deal",),
    "size": ("companysize employees numberofemployees",),
    "industry": ("sector",),
    "outside": ("outsideamount outsidespend outsidebalance competitorspend",),
}
NAMES_BY_ROLE: dict[tuple[str, str], tuple[str, ...]] = {
    ("contacts", "date"): (
        _joined("contact activity interaction call visit", "date datetime time timestamp"),
        *USUAL_NAMES["date"][1:],
    ),
    ("holdings", "date"): ("asof asofdate snapshotdate balancedate",),
    ("holdings", "inside"): ("balance amount spend holding holdings value",),
    ("holdings", "category"): (*USUAL_NAMES["category"], "product"),
    ("survey", "date"): ("surveydate responsedate",),
    ("survey", "category"): (*USUAL_NAMES["category"], "product"),
    ("customers", "customer_id"): (*USUAL_NAMES["customer_id"], "id"),
    ("id_map", "customer_id"): ("erpid erp erpcustomerid", USUAL_NAMES["customer_id"][0]),
    ("id_map", "other_id"): ("crmid crm crmcustomerid crmaccountid alias",),
}
# Any of several candidates serves as well as another.
INTERCHANGEABLE = ("order_id", "size", "industry", "status", "document_type", "currency")


def plain(header: object) -> str:
    """Without case, spacing or a closing currency, as in "Amount (EUR)"."""
    text = CURRENCY_IN_HEADER.sub("", str(header).strip()).replace("#", "no")
    return re.sub(r"[\W_]", "", text).casefold()


def says(header: object, pattern: str) -> bool:
    """Whether some whole words of a header fit the pattern, in any case and spacing."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z\d])|[\W_]+", " ", str(header)).casefold().strip()
    return re.search(rf"\b({pattern})\b", words) is not None


def header_currency(header: str) -> str | None:
    found = CURRENCY_IN_HEADER.search(header)
    return currency_name(found[1] or found[2]) if found else None


@cache
def ranks_of(role: str, column: str) -> list[list[str]]:
    usual = NAMES_BY_ROLE.get((role, column), USUAL_NAMES.get(column, ()))
    return [[plain(column)], *(names.split() for names in usual)]


@dataclass(frozen=True)
class Wanted:
    """A role's columns, each with the header stated for it, None, or "" for not using any."""

    role: str
    stated: Mapping[str, str | None]

    def candidates(self, headers: Iterable[str]) -> dict[str, list[str]]:
        """For each column found, the headers that could be it."""
        names = [(header, plain(header)) for header in headers]
        taken = {plain(header) for header in self.stated.values() if header}
        found = {}
        for column, stated in self.stated.items():
            ranks = [[plain(stated)]] if stated else ranks_of(self.role, column)
            for rank in ranks if stated != "" else ():
                free = [name for name in rank if stated or name not in taken]
                if matches := [header for name in free for header, own in names if own == name]:
                    found[column] = [header for header in matches if header == stated] or matches
                    break
        return found

    def ranked(self, column: str, headers: Sequence[str]) -> dict[str, int]:
        """Every header that has one of the column's usual names, with that name's rank."""
        taken = {plain(header) for header in self.stated.values() if header}
        return {
            header: rank
            for rank, names in reversed(list(enumerate(ranks_of(self.role, column))))
            for header in headers
            if plain(header) in names and plain(header) not in taken
        }

    def stating(self, headers: Mapping[str, str | None]) -> "Wanted":
        return Wanted(self.role, {**self.stated, **headers})

    def header_row(self, rows: Sequence[Sequence[str]]) -> int:
        """The row that names most of our columns. Titles are narrower, and data hold numbers."""

        def likeness(place: int) -> tuple[int, bool, int]:
            cells = [cell for cell in rows[place] if cell]
            wordy = not any(re.fullmatch(r"[-\d.,/: ]+", cell) for cell in cells)
            return len(self.candidates(cells)), wordy and len(cells) > 1, len(cells)

        best = max(range(len(rows)), key=likeness)
        if likeness(best)[0]:
            return best
        widths = [sum(map(bool, row)) for row in rows]
        return widths.index(max(widths))

    def match(self, name: str, headers: Sequence[str]) -> dict[str, str]:
        """Our column names to the user's."""
        found = self.candidates(headers)
        for column, stated in self.stated.items():
            key, matches = f"data.columns.{self.role}.{column}", found.get(column, [])
            if stated and not matches:
                raise InputError(
                    f'{name}: no column "{stated}" among: {", ".join(headers)}. Correct {key}.'
                )
            if len(set(matches)) < len(matches):
                raise InputError(
                    f'{name}: {len(matches)} columns could be "{column}". Rename all but one.'
                )
            if len(matches) > 1 and column not in INTERCHANGEABLE:
                choices = " or ".join(f'"{header}"' for header in matches)
                raise InputError(
                    f'{name}: {len(matches)} columns could be "{column}". Set {key} to {choices}.'
                )
        return {column: matches[0] for column, matches in found.items()}
