"""What the tables' own columns say of who may be contacted. None of it is ever a trait."""

from collections.abc import Iterator, Mapping

import pandas as pd

from outlay.reading import cells
from outlay.reading.columns import FULL_DATE
from outlay.reading.consent_words import meanings_of, refusals, sense_of, speaks_of_contact
from outlay.reading.headers import says
from outlay.reading.id_meanings import Meanings
from outlay.reading.identities import POOLED_NAME
from outlay.reading.ids import Ids
from outlay.reading.table import Column, Table

POOLED = "pooled account"
MOST_LABELS, MOST_STATUSES, LONGEST_STATUS = 12, 200, 20
GISTS = {"bars": "do not contact", "allows": "yes", "": "other text"}


def says_who_may_be_contacted(header: str, values: Column) -> bool:
    return speaks_of_contact(header, values) or (
        values.dtype.kind == "O" and bool(refusals(values).any())
    )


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
    """Free text and dates are cut down to what they mean, so that a fit need not keep them."""
    for name, values in rows.items():
        header, is_log = str(name), table.role != "customers"
        if header in map(table.headers.get, ("customer_id", "date", "amount", "order_id")):
            continue
        if speaks_of_contact(header, values):
            yield header, _wishes(header, cells.as_text(values))
        elif values.dtype.kind == "O":
            if says(header, "name") and not says(header, "product|item|store|shop|category|file"):
                pooled = values.index[cells.matches(values, POOLED_NAME)]
                yield POOLED, pd.Series("yes", pooled, str)
            if not is_log or cells.labels_of(values, MOST_STATUSES) is not None:
                found = cells.as_text(values[refusals(values)])
                yield header, found.where(found.str.len() <= LONGEST_STATUS, GISTS["bars"])


def _wishes(header: str, labels: Column) -> Column:
    """A date is a yes. Free text is one only under a header that refuses, where that is safe."""
    labels = labels.mask(labels.str.fullmatch(FULL_DATE), "yes")
    if labels.nunique() <= MOST_LABELS:
        return labels
    folded = cells.fold(labels).set_axis(labels.index)
    free = ~folded.isin([*cells.YES, *cells.NO])
    if sense_of(header) == "refuses":
        return labels.mask(free, "yes")
    meanings = meanings_of(header, folded)
    understood = (meanings != "") & (labels.str.len() <= LONGEST_STATUS)
    return labels.mask(free & ~understood, meanings.map(GISTS))
