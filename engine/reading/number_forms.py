"""Numbers as people write them: with thousands marks, currency signs and brackets."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from outlay.reading.table import Column

CURRENCY_CODES = (
    "AED|ARS|AUD|BGN|BRL|CAD|CHF|CLP|CNY|COP|CZK|DKK|EGP|EUR|GBP|HKD|HUF|IDR|ILS|INR|ISK|JPY|KES|"
    "KRW|MXN|MYR|NGN|NOK|NZD|PEN|PHP|PKR|PLN|RMB|RON|RUB|SAR|SEK|SGD|THB|TRY|TWD|UAH|USD|VND|ZAR"
)
CURRENCY = re.compile(
    rf"[A-Z]{{0,2}}\$|[£¥€₹₩₽₺₪₫฿₱₦₴円元]|{CURRENCY_CODES}|(?:kr|Fr|Rs)\.?|zł|Kč", re.IGNORECASE
)
SAME_CURRENCY = {"€": "EUR", "£": "GBP", "$": "USD", "US$": "USD", "₹": "INR", "ZŁ": "PLN"}
# Full-width forms, and typographic spaces, minus signs and apostrophes.
TO_ASCII = str.maketrans(
    {chr(0xFEE0 + code): chr(code) for code in range(0x21, 0x7F)}
    | dict.fromkeys("\u00a0\u2009\u202f\u3000", " ")
    | dict.fromkeys("\u2212\u2013", "-")
    | {"\u2019": "'", "\uffe5": "¥"}
)
# With ¤ for any currency. A dash in place of the cents, as in "12,-", is no minus sign.
DRESSED = re.compile(
    r"(?P<before>[-+( ¤]*)(?P<digits>[0-9.,][0-9.,' ]*?(?:[eE][-+]?[0-9]+)?)"
    r"(?:[.,]--?)?(?P<after>(?<![.,])[-) ¤]*)"
)
SIGNS = {("", ""): "", ("+", ""): "", ("-", ""): "-", ("", "-"): "-", ("(", ")"): "-"}


def currency_name(written: str) -> str:
    name = written.upper().removesuffix(".")
    return SAME_CURRENCY.get(name, name)


def _undress(cell: str) -> tuple[str, str]:
    """The signed digits and the currency. What is no number is left as it was."""
    cell = cell.translate(TO_ASCII)
    currency = CURRENCY.search(cell)
    if currency:
        cell = cell.replace(currency[0], "¤", 1)
    name = currency_name(currency[0]) if currency else ""
    if cell.replace(" ", "") in ("¤-", "-¤"):  # zero, in a spreadsheet's accounting format
        return "0", name
    parts = DRESSED.fullmatch(cell)
    if not parts:
        return cell, ""
    sign = SIGNS.get((parts["before"].strip(" ¤"), parts["after"].strip(" ¤")))
    return (cell, "") if sign is None else (sign + parts["digits"], name)


def undress(written: Column) -> tuple[Column, Column]:
    """Each cell without its currency and with any minus in front; and that currency."""
    digits, currencies = written.copy(), pd.Series("", index=written.index, dtype=str)
    dressed = ~written.str.fullmatch(r"-?[0-9.,]*")
    if dressed.any():
        bare, names = zip(*map(_undress, written[dressed].tolist()), strict=True)
        digits[dressed], currencies[dressed] = np.array(bare, object), np.array(names, object)
    return digits, currencies


def readings(digits: Column, marks: Iterable[str]) -> dict[str, Column]:
    """By decimal mark, with NaN where a cell does not fit it."""
    return {mark: _read(digits, mark) for mark in marks}


def _read(digits: Column, mark: str) -> Column:
    groups = ",' " if mark == "." else ".' "
    grouped = [rf"[1-9][0-9]{{0,2}}([{group}][0-9]{{3}})+" for group in groups]
    lakhs = [r"[1-9][0-9]?(,[0-9]{2})+,[0-9]{3}"] if mark == "." else []
    whole = "|".join(["[0-9]+", *grouped, *lakhs])
    pattern = rf"-?(({whole})([{mark}][0-9]*)?|[{mark}][0-9]+)([eE][-+]?[0-9]+)?"
    fitting = digits.where(digits.str.fullmatch(pattern))
    for group in groups:
        fitting = fitting.str.replace(group, "")
    return fitting.str.replace(mark, ".").astype("float64[pyarrow]").astype(float)
