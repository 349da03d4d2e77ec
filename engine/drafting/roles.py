"""What each file holds, and which of its columns are which."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import permutations
from pathlib import Path

import pandas as pd

from outlay.errors import InputError, NoTableError
from outlay.reading import cells
from outlay.reading.columns import HANDFUL, MANY_MORE, best_id, choose_columns, shared_ids
from outlay.reading.consent_words import REFUSES
from outlay.reading.date_forms import UNIX_TIME
from outlay.reading.headers import INTERCHANGEABLE, Wanted, plain, says
from outlay.reading.ids import bare_keys, id_keys
from outlay.reading.records import only_records
from outlay.reading.sources import file_content
from outlay.reading.table import AmbiguousError, Table
from outlay.reading.tables import open_part
from outlay.reading.workbooks import is_workbook, sheet_names
from outlay.scenarios.data import AllColumns, Data, File

SAMPLE_ROWS = 2000
DO_NOT_CONTACT = "do_not_contact"
# Words in a file's name that say what it holds, where its headers do not.
ROLE_WORDS = {
    "id_map": r"map|crosswalk|xref",
    "survey": r"survey",
    "holdings": r"holding|balance",
    "contacts": r"contact|activit|call|visit|touch|interaction",
    "transactions": r"transaction|order|sale|invoice|purchase",
    "customers": r"customer|client|account",
}
NEEDED = {
    "transactions": ("customer_id", "date", "amount"),
    "contacts": ("customer_id", "date", "channel"),
    "customers": ("customer_id",),
    "holdings": ("customer_id", "inside"),
    "survey": ("customer_id",),
    "id_map": (),
    "order_lines": (),
}
CUSTOMER_WORDS = r"cust|client|account|buyer|kund|debit|debtor|soldto|billto|party"
NOT_MONEY = r"(id|no|nr|num|number|code|zip|year|qty|quantity)$"


@dataclass
class Sheet:
    """A file, or one sheet of a workbook."""

    origin: File
    table: Table  # every row, with no column named
    title: str
    role: str | None = None
    columns: dict[str, str] = field(default_factory=dict)
    guessed: list[str] = field(default_factory=list)  # from values, not from headers
    open: dict[str, list[str]] = field(default_factory=dict)  # with the headers that could serve

    def values(self, header: str) -> cells.Column:
        return cells.text(self.table.with_columns({header: header}), header)

    def candidates(self, role: str) -> dict[str, list[str]]:
        return Wanted(role, dict(getattr(AllColumns(), role))).candidates(self.table.frame.columns)


def examine_files(paths: list[Path], data: Data) -> list[Sheet]:
    """Each file or sheet. The purchase log comes first, as its ids help to find the rest."""
    sheets = [sheet for path in paths for sheet in _sheets(path, data)]
    for sheet in sheets:
        sheet.role = sheet.role or _role(sheet)
    _find_order_lines(sheets)
    sheets.sort(key=lambda sheet: sheet.role != "transactions")
    tables = [(sheet, sheet.role) for sheet in sheets if sheet.role in NEEDED]
    wanted = {role: Wanted(role, dict(getattr(data.columns, role))) for _, role in tables}
    firsts = {role: sheet.table for sheet, role in reversed(tables) if NEEDED[role]}
    shared = shared_ids({role: (firsts[role], wanted[role]) for role in wanted if role in firsts})
    known: set[str] = set()
    for sheet, role in tables:
        priced = role == "transactions" and "order_lines" in wanted
        _find_columns(
            sheet, wanted[role], None if "id_map" in wanted else shared.get(role), known, priced
        )
        if not known and "customer_id" in sheet.columns:
            known = set(id_keys(sheet.values(sheet.columns["customer_id"])).unique()) - {""}
    return sheets


def _find_order_lines(sheets: list[Sheet]) -> None:
    """They have money but no customer, and the order numbers of a sheet that has."""
    found = [(sheet, sheet.candidates("transactions")) for sheet in sheets]
    numbered = [(sheet, own) for sheet, own in found if "order_id" in own]
    for orders, heads in numbered:
        for lines, own in numbered if "customer_id" in heads else ():
            if "customer_id" in own or not {"amount", "unit_price"} & own.keys():
                continue
            numbers = lines.values(own["order_id"][0]), orders.values(heads["order_id"][0])
            if cells.among(*map(bare_keys, numbers)).mean() > 0.5:
                # Orders that have their own amounts need no lines.
                priced = {"amount", "unit_price"} & heads.keys()
                orders.role, lines.role = "transactions", None if priced else "order_lines"


def _sheets(path: Path, data: Data) -> Iterator[Sheet]:
    content = b"" if path.is_dir() else file_content(path)
    titles = sheet_names(str(path), content) if is_workbook(content) else []
    del content
    columns = {name: None for _, section in AllColumns() for name, _ in section}
    for title in titles if len(titles) > 1 else [None]:
        origin = File(file=path, sheet=title)
        named = (
            re.fullmatch(
                rf"(\d|email|marketing|crm|customers?)*({REFUSES})(list|export|\d)*",
                plain(title or path.stem),
            )
            is not None
        )
        try:
            table, _, name, _ = open_part(origin, Wanted("file", columns), data, every_row=named)
        except NoTableError:
            if title is None:
                raise
            table, name = Table("file", f"{path}, sheet {title}", pd.DataFrame(), {}, "", ()), title
        frame = table.frame.loc[:, ~table.frame.columns.duplicated()]
        table = replace(table, frame=frame)
        yield Sheet(origin, only_records(table), name, DO_NOT_CONTACT if named else None)


def _role(sheet: Sheet) -> str | None:
    headers = [plain(header) for header in sheet.table.frame.columns]
    if sheet.table.frame.empty:
        return None
    name = sheet.origin.sheet or sheet.origin.file.name
    hint = next((role for role, words in ROLE_WORDS.items() if re.search(words, name, re.I)), None)
    orders, contacts = sheet.candidates("transactions"), sheet.candidates("contacts")
    money = "amount" in orders or "unit_price" in orders
    if any(re.search("^outside|outside$", header) for header in headers):
        return "survey"
    if "inside" in headers or ("balance" in headers and not money and hint != "customers"):
        return "holdings"
    if len(headers) == 2 and len(sheet.candidates("id_map")) == 2:
        return "id_map"
    if hint in ("holdings", "survey") or (hint == "id_map" and len(headers) == 2):
        return hint
    if "date" in contacts and "channel" in contacts and (hint == "contacts" or not money):
        return hint if hint == "transactions" and _money(sheet, []) else "contacts"
    ids = orders.get("customer_id", sheet.candidates("customers").get("customer_id"))
    one_row_each = ids is not None and sheet.values(ids[0]).duplicated().mean() < 0.1
    if "date" in orders and money and not (one_row_each and hint == "customers"):
        return "transactions"
    if one_row_each or hint == "customers":
        return "customers"
    if not _parsed_by(sheet, _dates, []):
        return None
    if hint in ("contacts", "transactions"):
        return hint
    # One column of whole numbers beside a few labels is the ids of a contact log.
    numeric = _money(sheet, [])
    priced = money or len(numeric) > 1 or any(_has_cents(sheet, header) for header in numeric)
    return "transactions" if priced or not _by_values(sheet, "channel", [], set()) else "contacts"


def _find_columns(
    sheet: Sheet, wanted: Wanted, shared: str | None, known: set[str], priced: bool
) -> None:
    """`priced` says that another file gives the money."""
    table, role = replace(sheet.table, role=wanted.role), wanted.role
    found = wanted.candidates(table.frame.columns)
    if role != "id_map" and wanted.stated.get("customer_id", "") is None:
        try:
            best = shared if shared in table.frame else best_id(table, wanted)
            found |= {"customer_id": [best]} if best else {}
        except InputError:  # the usual name is on the wrong column
            found["customer_id"] = []
    with suppress(InputError):
        chosen = choose_columns(table, wanted.stating({"customer_id": ""}))
        found = {column: own for column, own in found.items() if column in (*chosen, "customer_id")}
        found |= {column: [header] for column, header in chosen.items()}
    for column, headers in found.items():
        if len(headers) == 1 or column in INTERCHANGEABLE:
            sheet.columns[column] = headers[0]
        else:
            sheet.open[column] = headers
    priced |= {"quantity", "unit_price"} <= found.keys()
    # Ids go last, when the columns that cannot be ids have been taken.
    for column in sorted(NEEDED[role], key=lambda column: column == "customer_id"):
        if column in found or (column == "amount" and priced):
            continue
        taken = [header for name, all_ in found.items() if name != "unit_price" for header in all_]
        headers = _by_values(sheet, column, [*taken, *sheet.columns.values()], known)
        if len(headers) == 1 and column not in ("amount", "inside"):  # money is the user's to name
            sheet.columns[column] = headers[0]
            sheet.guessed.append(column)
        else:
            sheet.open[column] = headers


def _by_values(sheet: Sheet, column: str, taken: list[str], known: set[str]) -> list[str]:
    if column == "date":
        return _parsed_by(sheet, _dates, taken)
    if column in ("amount", "inside"):
        return _net(sheet, _money(sheet, taken))
    free = [str(header) for header in sheet.table.frame.columns if header and header not in taken]
    if column == "channel":
        labels = {header: sheet.values(header) for header in free}
        return [
            header
            for header, values in labels.items()
            if values.nunique() <= 30 and not values.str.fullmatch(r"[\d.,]*").all()
        ]
    sizes = {header: sheet.values(header).nunique() for header in free}
    few = min(HANDFUL, max(sizes.values(), default=0) / MANY_MORE)
    free = [header for header in free if sizes[header] > few and not _has_cents(sheet, header)]
    shared = [header for header in free if id_keys(sheet.values(header)).isin(known).mean() > 0.5]
    named = [header for header in shared or free if re.search(CUSTOMER_WORDS, plain(header))]
    return named or shared or free


def _dates(table: Table, header: str) -> cells.Column:
    days = cells.dates(table, header, None)
    # Ids and amounts would pass for a spreadsheet's day numbers, or for Unix times.
    numeric = cells.matches(table.column(header), rf"\d{{5}}([.,]\d+)?|{UNIX_TIME}").all()
    return days.iloc[:0] if numeric and not says(header, "time|timestamp|ts|at|epoch") else days


def _net(sheet: Sheet, headers: list[str]) -> list[str]:
    """Where one column is the sum of two others, the larger of those, as the other is tax."""
    values = {own: cells.perhaps_numbers(sheet.table.head(), own) for own in headers[:8]}
    for gross, net, tax in permutations(values, 3):
        adds_up = (values[gross] - values[net] - values[tax]).abs() < 0.02
        if adds_up.mean() > 0.9 and values[net].sum() > values[tax].sum() > 0:
            return [net]
    return headers


def _money(sheet: Sheet, taken: list[str]) -> list[str]:
    """Columns of numbers; of those, the ones with cents, if any has them."""
    numeric = [
        header
        for header in _parsed_by(sheet, lambda table, name: cells.numbers(table, name, None), taken)
        if not re.search(f"{NOT_MONEY}|{CUSTOMER_WORDS}", plain(header))
    ]
    return [header for header in numeric if _has_cents(sheet, header)] or numeric


def _has_cents(sheet: Sheet, header: str) -> bool:
    return bool(sheet.values(header).str.fullmatch(r".{0,4}[\d,.' ]*[.,]\d*[1-9]\d*.{0,4}").any())


def _parsed_by(
    sheet: Sheet, parse: Callable[[Table, str], cells.Column], taken: list[str]
) -> list[str]:
    """The last row is left out of the sample, as it may be a total."""
    rows = sheet.table.frame.index
    sample = sheet.table.only(pd.Series(rows.isin(rows[:-1][:SAMPLE_ROWS]), rows))
    headers = []
    for header in (str(name) for name in sample.frame.columns if name and name not in taken):
        try:
            readable = len(parse(sample.with_columns({header: header}), header)) > 0
        except InputError as error:
            readable = isinstance(error, AmbiguousError)
        headers += [header] * readable
    return headers
