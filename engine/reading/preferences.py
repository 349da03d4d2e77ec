"""What the tables' own columns say of who may be contacted. None of it is ever a trait."""

from collections.abc import Iterator, Mapping

import pandas as pd

from outlay.reading import cells
from outlay.reading.headers import says
from outlay.reading.id_meanings import Meanings
from outlay.reading.identities import POOLED_NAME
from outlay.reading.ids import Ids
from outlay.reading.table import Column, Table

_WAY = r"contacts?|calls?|e ?mails?|mail(ing)?s?|phone|sms|text|visits?|marketing|solicit\w*|fax"
REFUSES = (
    rf"(do ?not|don ?t|never|no) ?({_WAY}|market|disturb|bulk \w+|postal \w+)|dn[cd]|"
    r"(has ?)?(e ?mail)?opt(ed|s)? ?outs?|unsub(scribed?|scription)?|suppress(ed|ion)?|"
    r"(black|block) ?list(ed)?|deceased|werbe(sperre|verbot|widerspruch)|abgemeldet"
)
PERMITS = (
    rf"opt(ed)? ?ins?|consent(ed|s)?|(accepts?|allows?|ok to|can|may) (\w+ )?({_WAY})|contactable|"
    rf"({_WAY}) (permission|allowed|permitted|ok)|permission to \w+|einwilligung"
)
# Whole cells that refuse contact under any header, as a status or a note may.
REFUSAL = (
    r"(do.?not|don.?t).?(call|contact|e.?mail|mail|market|solicit)|dnc|opt(ed)?.?out|unsubscribed?"
)
POOLED = "pooled account"
MOST_LABELS, MOST_STATUSES = 12, 200


def about_contact(header: str) -> bool:
    # "No. contacts" is a count.
    return says(header, f"{REFUSES}|{PERMITS}") and not header.casefold().startswith("no.")


def says_who_may_be_contacted(header: str, values: Column) -> bool:
    return about_contact(header) or bool(cells.matches(values, REFUSAL).any())


def find_preferences(tables: Mapping[str, Table], ids: Ids) -> pd.DataFrame:
    """A row for each customer_id, header and label; rows that a filter set aside count too."""
    found = [pd.DataFrame(columns=["customer_id", "header", "label"], dtype=str)]
    for table in (
        tables[role] for role in ("transactions", "contacts", "customers") if role in tables
    ):
        meanings = Meanings(ids, False if table.role == "transactions" else None)
        for rows in (table.frame, *table.excluded.values()):
            for header, labels in _labels(table, rows):
                if labels.empty:
                    continue
                written = cells.as_text(rows[table.headers["customer_id"]][labels.index])
                own = pd.DataFrame({"id": written, "label": labels}).drop_duplicates()
                own = own[own["id"] != ""]
                exact = cells.among(own["id"], ids.known) & (rows is table.frame)
                meant = pd.concat([own["id"][exact], meanings.of(own["id"][~exact])])
                own = own.loc[meant.index].assign(customer_id=meant.array, header=header)
                found.append(own[found[0].columns])
    return pd.concat(found).drop_duplicates(ignore_index=True)


def _labels(table: Table, rows: pd.DataFrame) -> Iterator[tuple[str, Column]]:
    """Free text and dates are cut down to "yes", so that a fit need not keep them."""
    for name, values in rows.items():
        header, is_log = str(name), table.role != "customers"
        if header in map(table.headers.get, ("customer_id", "date", "amount", "order_id")):
            continue
        if about_contact(header):
            labels = cells.as_text(values)
            if len(pd.unique(labels)) > MOST_LABELS:
                labels = labels.where(
                    cells.fold(labels).isin([*cells.NO, *cells.YES]).to_numpy(), "yes"
                )
            elif (counts := pd.to_numeric(labels, errors="coerce")).max() > 1 and counts.min() >= 0:
                labels = labels.mask(counts > 1, "yes")
            yield header, labels.mask(labels.str.fullmatch(r"\d+[-/.]\d+[-/.]\d+.*"), "yes")
        elif values.dtype.kind == "O":
            if says(header, "name") and not says(header, "product|item|store|shop|category|file"):
                yield (
                    POOLED,
                    pd.Series("yes", values.index[cells.matches(values, POOLED_NAME)], str),
                )
            if not is_log or cells.labels_of(values, MOST_STATUSES) is not None:
                yield header, cells.as_text(values[cells.matches(values, REFUSAL)])
