"""Customers' ids, which stay text, matched to the purchase log's own spelling of them."""

import hashlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from outlay.errors import InputError
from outlay.reading import cells
from outlay.reading.ledger import Ledger
from outlay.reading.table import Column, Table
from outlay.scenarios.data import Data

NO_ID = r"#(N/A|REF!|VALUE!|NAME\?|NULL!)|\\N"
ROUNDED = r"\d([.,]\d+)?[eE]\+\d\d"
FEWEST_NEAR_MISSES = 5


def id_keys(ids: Column) -> Column:
    """`17850.0` is `17850` that has been through a float."""
    return ids.str.replace(r"^(-?\d+)[.,]0{1,2}$", r"\1", regex=True)


def distinct_ids(table: Table) -> Column:
    ids = cells.as_text(pd.Series(table.column("customer_id").unique()))
    return ids[ids != ""]


def _with_ids(table: Table, codes: Any, ids: Column) -> Table:
    """`codes` gives each row's place in `ids`."""
    places, levels = pd.factorize(ids, sort=True)
    frame = table.frame.copy(deep=False)
    frame[table.headers["customer_id"]] = pd.Categorical.from_codes(
        places.astype(np.int32)[codes], levels
    )
    return replace(table, frame=frame)


def _factorized(table: Table) -> tuple[Any, Column]:
    codes, distinct = pd.factorize(table.column("customer_id"), use_na_sentinel=False)
    return codes, cells.as_text(pd.Series(distinct))


def with_ids_as_text(table: Table) -> Table:
    """Trimmed, and categorical with its levels in order."""
    return _with_ids(table, *_factorized(table))


def with_clean_ids(table: Table) -> Table:
    """Empty for an error cell, and with one spelling for each customer."""
    codes, ids = _factorized(table)
    if (rounded := ids.str.fullmatch(ROUNDED)).any():
        problem = "is an id that has lost digits as a number. Export the ids as text."
        table.refuse("customer_id", rounded.take(codes).set_axis(table.frame.index), problem)
    ids = ids.mask(ids.str.fullmatch(NO_ID), "")
    keys = id_keys(ids)
    # `17850` and `17850.0` in one table are one customer, unless it has ids such as `17850.1`.
    if (keys != ids).any() and not keys.str.fullmatch(r"-?\d+[.,]\d+").any():
        ids = ids.mask(ids.groupby(keys).transform("nunique") > 1, keys)
    return _with_ids(table, codes, ids)


def _respelled(ids: Column, known: Column) -> Column:
    """Each id as `known` spells it; missing where it is not there."""
    by_key = known.set_axis(pd.Index(id_keys(known)))
    by_key = by_key[~by_key.index.duplicated(keep=False)]
    return ids.where(cells.among(ids, known), by_key.reindex(id_keys(ids)).set_axis(ids.index))


@dataclass(frozen=True)
class Ids:
    known: Column  # as the purchase log spells them
    aliases: Column  # from data.id_map: a customer's id, indexed by the key of their other id
    uses_map: dict[str, bool]
    account: dict[str, Any] | None  # of the map

    def resolve(self, written: Column, role: str) -> Column:
        """The purchase log's spelling of each id. One that it does not know stays as written."""
        written = cells.as_text(written)
        direct = _respelled(written, self.known)
        mapped = self.aliases.reindex(id_keys(written)).set_axis(written.index)
        uses_map = self.uses_map.get(role)
        if (
            uses_map is None
            and (clash := mapped.notna() & direct.notna() & (mapped != direct)).any()
        ):
            only_mapped = (mapped.notna() & direct.isna()).any()
            only_direct = (direct.notna() & mapped.isna()).any()
            # The map is there for the contact log, if for anything.
            if (only_mapped or (role == "contacts" and not only_direct)) == only_direct:
                raise InputError(
                    f'{role}: "{written[clash].iloc[0]}" is one customer in the purchase log, and '
                    f"another in data.id_map. Set data.uses_id_map.{role} to true or false."
                )
            uses_map = not only_direct
        if uses_map:  # a customer who has another id does not go by this one here
            strangers = mapped.isna() & cells.among(direct, self.aliases)
            direct = direct.mask(strangers, written + " (not in data.id_map)")
        found = direct if uses_map is False else mapped.fillna(direct)
        self._refuse_near_misses(role, written[found.isna() & (written != "")].drop_duplicates())
        return found.fillna(written)

    def match(self, table: Table) -> Table:
        """The table with its ids resolved."""
        codes, written = _factorized(table)
        matched = _with_ids(table, codes, self.resolve(written, table.role))
        if self.account is None:
            return matched
        decided = f"{table.sha256} {self.account['sha256']} {self.uses_map.get(table.role)}"
        return replace(matched, sha256=hashlib.sha256(decided.encode()).hexdigest())

    def _refuse_near_misses(self, role: str, unknown: Column) -> None:
        """`007` and `7` differ, but many such pairs mean that one file has lost its zeros."""
        if len(unknown) < FEWEST_NEAR_MISSES:
            return
        loose, known = (id_keys(ids).str.lstrip("0").str.lower() for ids in (unknown, self.known))
        near = cells.among(loose, known)
        if near.sum() >= max(FEWEST_NEAR_MISSES, len(unknown) / 2):
            raise InputError(
                f"{role}: {near.sum():,} ids differ from the purchase log's only in leading zeros "
                f'or case, such as "{unknown[near].iloc[0]}" and '
                f'"{self.known[known == loose[near].iloc[0]].iloc[0]}". Export both as text, or '
                "pair them in data.id_map."
            )


def find_ids(tables: dict[str, Table], data: Data) -> Ids:
    """Without a purchase log, the holdings' ids are the customers' own."""
    known = distinct_ids(tables.get("transactions") or tables["holdings"])
    if "id_map" not in tables:
        return Ids(known, pd.Series(index=pd.Index([], dtype=str), dtype=str), {}, None)
    ledger = Ledger(_with_both_columns(tables["id_map"], known))
    ledger.rows["other_id"] = id_keys(cells.text(ledger.table, "other_id"))
    ledger.drop("an id is missing", (ledger.rows == "").any(axis=1))
    own = _respelled(ledger.rows["customer_id"], known)
    if own.isna().all():
        raise InputError(
            f'{ledger.table.name}: no id under "{ledger.table.headers["customer_id"]}" is in the '
            "purchase log. Set data.columns.id_map.customer_id to the column that holds those ids."
        )
    ledger.rows["customer_id"] = own.fillna(ledger.rows["customer_id"])
    ledger.drop("repeated row", ledger.rows.duplicated())
    if (shared := ledger.rows["other_id"].duplicated()).any():
        ledger.table.refuse("other_id", shared, "belongs to two customers. Keep one of its rows.")
    aliases = ledger.rows.set_index("other_id")["customer_id"]
    return Ids(known, aliases, data.uses_id_map, ledger.account(used=Ledger.tally(ledger.rows)))


def _with_both_columns(table: Table, known: Column) -> Table:
    """A map of two columns needs no particular headers, if only one holds the log's ids."""
    headers, columns = dict(table.headers), list(table.frame.columns)
    if len(set(columns)) == len(columns) == 2:
        own = [
            header
            for header in columns
            if _respelled(cells.as_text(table.frame[header]), known).notna().any()
        ]
        if not headers and len(own) == 1:
            headers["customer_id"] = own[0]
        if len(headers) == 1:
            (other,) = set(columns) - set(headers.values())
            headers = {"customer_id": other, "other_id": other} | headers
    return replace(table, headers=headers)
