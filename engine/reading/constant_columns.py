"""Columns of the purchase log that describe the customer, such as a country or a segment."""

from collections.abc import Collection
from dataclasses import replace

import pandas as pd

from outlay.reading import cells
from outlay.reading.filters import header_of
from outlay.reading.headers import Wanted, plain, says
from outlay.reading.personal import MOST_GROUPS, MOSTLY, is_grouping, is_personal, share_of_numbers
from outlay.reading.table import Column, Part, Table, hash_with
from outlay.scenarios.data import Data

LEAST_CONSTANT_SHARE, FEWEST_REPEAT_BUYERS = 0.98, 10
# Worked out from the purchases, perhaps from later ones, so these would count them twice.
DERIVED = r"status|churn\w*|(in)?active|lapsed|rfm|lifetime|last|first|cohort|since|date|created"


def with_constant_columns(
    orders: Table, customers: Table | None, data: Data, fitted: Collection[str] | None
) -> Table | None:
    """The customers table with those that it lacks, or a new one of those alone."""
    if not (orders.has("customer_id") and orders.has("date")):  # reading it will say so
        return customers
    own = [] if customers is None else [plain(header) for header in customers.frame]
    stated = None
    if fitted is not None:
        stated = [header for header in orders.others() if plain(header) in map(plain, fitted)]
    elif data.traits is not None:
        stated = [header_of(orders, name, "data.traits") for name in data.traits]
    found = {
        header: values
        for header in (orders.others() if stated is None else stated)
        if plain(header) not in own
        and (values := _by_customer(orders, header, stated is not None)) is not None
    }
    if not found:
        return customers
    columns = pd.DataFrame(found).fillna("")
    if customers is None:
        name = f"the customers' columns of {orders.name}"
        frame = pd.DataFrame({"customer_id": pd.Series(dtype=str)})
        customers = Table(
            "customers", name, frame, {"customer_id": "customer_id"}, "", (Part(name, None, None),)
        )
    key, frame = customers.headers["customer_id"], customers.frame
    ids = cells.as_text(frame[key])
    absent = pd.DataFrame({key: columns.index[~cells.among(columns.index, ids)]})
    absent.index += max(frame.index, default=0) + 1
    added = columns.reindex(pd.concat([ids, absent[key]]), fill_value="")
    if len(absent):
        frame = pd.concat([frame.loc[:, ~frame.columns.duplicated()], absent])
    frame = pd.concat([frame, added.set_axis(frame.index)], axis=1)
    headers = Wanted("customers", dict(data.columns.customers)).candidates(found)
    headers_now = {column: names[0] for column, names in headers.items()} | customers.headers
    sha256 = hash_with(customers.sha256, {"orders": orders.sha256, "columns": list(found)})
    return replace(customers, frame=frame, headers=headers_now, sha256=sha256)


def _by_customer(orders: Table, header: str, stated: bool) -> "Column | None":
    """Each customer's value, if they have just one. None if the column is no such thing."""
    values = orders.frame[header]
    if not stated and (
        values.dtype.kind != "O"
        or says(header, DERIVED)
        or (labels := cells.labels_of(values, MOST_GROUPS)) is None
        or len(labels) < 2
        or share_of_numbers(labels) > MOSTLY
        or is_personal(header, values)
    ):
        return None
    rows = orders.narrowed("customer_id", "date").frame.set_axis(["id", "date"], axis=1)
    rows = rows.assign(value=values)[~cells.blank(values) & (rows["id"] != "")]
    pairs = rows[["id", "value"]].drop_duplicates().apply(cells.as_text)
    pairs = pairs[~pairs.assign(value=cells.fold(pairs["value"]).array).duplicated()]
    single = pairs.drop_duplicates("id", keep=False).set_index("id")["value"]
    if stated:
        return single
    if len(single) < LEAST_CONSTANT_SHARE * pairs["id"].nunique() or not is_grouping(single):
        return None
    again = rows.groupby("id", observed=True)["date"].nunique() > 1
    constant = cells.among(again.index[again].astype(str), single.index)
    return (
        single
        if len(constant) >= FEWEST_REPEAT_BUYERS and constant.mean() >= LEAST_CONSTANT_SHARE
        else None
    )
