"""Rows that do not count: those a scenario filters out, and those that never happened."""

import re
from collections.abc import Iterable, Mapping

from outlay.errors import InputError
from outlay.reading import cells
from outlay.reading.headers import plain
from outlay.reading.table import Column, Mask, Table
from outlay.scenarios.data import Data

UNDONE = "cancelled or only planned"
CANCELLED = "cancell?ed|cancellation|void|voided|deleted|draft|failed|storniert"
NEVER_HAPPENED = {
    "transactions": f"{CANCELLED}|declined|rejected|expired|abandoned|quote|quotation|estimate|"
    "pro.?forma|test",
    "contacts": f"{CANCELLED}|planned|scheduled|re.?scheduled|not.?started|not.?held|no.?show|"
    "deferred|to.?do|overdue|pending|in.?progress",
}
HAPPENED = (
    "|completed?|done|closed|held|sent|delivered|shipped|dispatched|fulfilled|paid|unpaid|"
    "invoiced|billed|posted|settled|confirmed|approved|ok|success(ful)?|opened|clicked|attended"
)
# An open task is still to do, but an open message was read.
DOUBTFUL_CONTACTS = "open"


def header_of(table: Table, header: str, key: str) -> str:
    """As the table has it. `key` is the setting that names it."""
    found = [name for name in table.frame.columns if plain(name) == plain(header)]
    found = [name for name in found if name == header] or found
    if not found and table.has(header):
        found = [table.headers[header]]
    if len(found) != 1:
        raise InputError(
            f'{table.name}: {len(found) or "no"} columns "{header}" among: '
            f"{', '.join(table.frame.columns)}. Correct {key}."
        )
    return found[0]


def among_labels(written: Column, labels: Iterable[str]) -> Mask:
    """Of folded cells. A label that ends in * matches whatever starts so."""
    folded = cells.fold(labels)
    chosen = written.isin(folded)
    for start in (label[:-1] for label in folded if label.endswith("*")):
        chosen |= written.str.startswith(start)
    return chosen


def labelled(table: Table, header: str, labels: Iterable[str], key: str) -> tuple[str, Mask]:
    """The header as the table has it, and the rows with one of these labels, in any case."""
    found = header_of(table, header, key)
    own = table.holding(table.frame[found])
    return found, cells.by_folded(own, found, lambda written: among_labels(written, labels))


def marked(table: Table, rules: Mapping[str, list[str]], key: str) -> dict[str, Mask]:
    return dict(labelled(table, header, labels, key) for header, labels in rules.items())


def filtered(table: Table, data: Data) -> Table:
    role, settled = table.role, set()
    for header, labels in getattr(data.include, role, {}).items():
        header, kept = labelled(table, header, labels, f"data.include.{role}")
        table = table.without(f"{header} not included", ~kept)
        settled.add(header)
    for header, labels in getattr(data.exclude, role, {}).items():
        header, dropped = labelled(table, header, labels, f"data.exclude.{role}")
        table = table.without(f"{header} excluded", dropped)
    for column in ("status", "document_type", "cancelled"):
        if role in NEVER_HAPPENED and table.has(column) and table.headers[column] not in settled:
            table = _without_those_that_never_happened(table, column, data)
    if table.frame.empty and table.excluded:
        raise InputError(
            f"{table.name}: every row is set aside ({'; '.join(table.excluded)}). Check the file, "
            "and any labels under data.include and data.exclude."
        )
    return table


def _without_those_that_never_happened(table: Table, column: str, data: Data) -> Table:
    values = table.column(column)
    settle = (
        f"List it under [data.exclude.{table.role}], or all the labels that count under "
        f"[data.include.{table.role}]."
    )
    if table.role == "contacts":
        if (doubtful := cells.matches(values, DOUBTFUL_CONTACTS)).any():
            table.refuse(column, doubtful, f"may mark a contact that is yet to be made. {settle}")
        return table.without(UNDONE, cells.matches(values, NEVER_HAPPENED["contacts"]))
    if column == "cancelled":
        void = ~cells.matches(values, "|".join(map(re.escape, cells.NO)))
    else:
        void = cells.matches(values, NEVER_HAPPENED["transactions"])
    for credit in marked(table, data.credit_notes, "data.credit_notes").values():
        void &= ~credit
    if not void.any():
        return table
    size = "amount" if table.has("amount") else "quantity"
    amounts = cells.numbers(table, size, None, table.rows_where(True))[void]
    bought, reversed_ = amounts[amounts > 0].sum(), -amounts[amounts < 0].sum()
    if reversed_ and not bought:  # they reverse orders that are still in the log, as returns do
        return table
    # A few negative lines are the discounts of cancelled orders.
    orders = [table.column(key)[void] for key in ("customer_id", "order_id") if table.has(key)]
    reversal = amounts.groupby(orders, dropna=False).transform("sum") < -1e-9 * reversed_
    if reversal.any() and abs(bought - reversed_) > 1e-9 * bought:
        problem = f"marks both orders and reversals, so some would be taken off twice. {settle}"
        table.refuse(column, reversal, problem)
    return table.without(UNDONE, void)


def idle_filters(table: Table, data: Data) -> list[str]:
    """A filter that leaves out nothing may be misspelt."""
    rules, key = getattr(data.exclude, table.role), f"data.exclude.{table.role}"
    headers = [header_of(table, header, key) for header in rules]
    return [header for header in headers if f"{header} excluded" not in table.excluded]


def unknown_statuses(table: Table, data: Data) -> list[str]:
    """Labels of contacts that count, though nothing says that they happened."""
    included = marked(table, data.include.contacts, "data.include.contacts")
    if not table.has("status") or table.headers["status"] in included:
        return []
    labels = cells.as_text(table.column("status").drop_duplicates())
    return sorted(set(labels[~cells.matches(labels, f"{HAPPENED}|{NEVER_HAPPENED['contacts']}")]))[
        :20
    ]
