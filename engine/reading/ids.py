"""Customers' ids, which stay text, matched to the purchase log's own spelling of them."""

import hashlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from outlay.errors import InputError
from outlay.reading import cells
from outlay.reading.ledger import Ledger
from outlay.reading.table import Column, Mask, Table
from outlay.scenarios.data import Data

NO_ID = r"#(N/A|REF!|VALUE!|NAME\?|NULL!)|\\N"
ROUNDED = r"\d([.,]\d+)?[eE]\+\d\d"
LOST_DIGITS = "is an id that has lost digits as a number. Export the ids as text."
INVISIBLE = "[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]"
UUID = r"^\{?" + "-?".join(f"([0-9a-f]{{{length}}})" for length in (8, 4, 4, 4, 12)) + r"\}?$"
# Text that a spreadsheet would run, after any apostrophes that already guard it.
FORMULA_START = r"'*[=+\-@\t\r]"
FEWEST_NEAR_MISSES, NOTABLE_NEAR_MISSES = 5, 0.02
FEWEST_TELLING_IDS = 10
SETTLE_SPELLINGS = (
    'Set data.ids to "loose" if such ids are one customer, or to "exact" if they are two.'
)


def id_keys(ids: Column) -> Column:
    """One spelling where there is no doubt: `17850` for `17850.0`, a UUID, an e-mail address."""
    if (untidy := ids.str.contains(r'[^ -~]|  |^="')).any():
        tidy = ids.str.normalize("NFC").str.replace("[ \u00a0\u202f]+", " ", regex=True)
        ids = ids.mask(untidy, tidy.str.replace(r'^="(.*)"$', r"\1", regex=True))
    keys = ids.str.replace(r"^(-?\d+)[.,](0{1,2}|0{4,})$", r"\1", regex=True)
    if (caseless := ids.str.contains(r"(?i)\w@\w.*\.|^\{?[0-9a-f-]{32,36}\}?$")).any():
        return keys.mask(caseless, ids.str.lower().str.replace(UUID, r"\1-\2-\3-\4-\5", regex=True))
    return keys


def bare_keys(ids: Column) -> Column:
    """Without the case, leading zeros and apostrophe that files gain and lose."""
    keys = id_keys(ids.str.lstrip("'")).str.lower()
    return keys.str.replace(r"^(\D*)0+(\d)", r"\1\2", regex=True)


def near_twins(ids: Column) -> Column:
    """Of distinct ids, those that may be another's spelling, each with the key that they share.

    Ids that mix cases freely tell customers apart by case, so that alone makes no twins of them.
    """
    keys = bare_keys(ids)
    ids = ids[keys.duplicated(keep=False)]
    recased = (ids == ids.str.lower()) | (ids == ids.str.upper()) | (ids == ids.str.title())
    several = ids.str.lower().groupby(keys).transform("nunique") > 1
    return keys[ids.index[several | recased.groupby(keys).transform("any")]]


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


def with_ids_as_text(table: Table, guarded: bool) -> Table:
    """Trimmed, and categorical with its levels in order.

    `guarded` takes off the apostrophe that our own CSV files put before a formula.
    """
    values = table.column("customer_id")
    if values.dtype == np.float32 and (blurred := values.abs() >= 2**24).any():
        table.refuse("customer_id", blurred, LOST_DIGITS)
    codes, ids = _factorized(table)
    ids = ids.str.replace(INVISIBLE, "", regex=True).str.strip()
    if guarded:
        ids = ids.str.replace(f"^'({FORMULA_START})", r"\1", regex=True)
    return _with_ids(table, codes, ids)


def lost_digits(ids: Column) -> Mask:
    """Of distinct ids. A spreadsheet shows a long number as 1.2E+15, and keeps 15 digits of it."""
    long, cut = ids.str.fullmatch(r"[1-9]\d{15,}"), ids.str.fullmatch(r"[1-9]\d{14}0+")
    return ids.str.fullmatch(ROUNDED) | (cut & (cut.sum() >= max(0.9 * long.sum(), 3)))


def with_clean_ids(table: Table, data: Data) -> Table:
    """Empty for an error cell, and with one spelling for each customer."""
    codes, ids = _factorized(table)
    if (lost := lost_digits(ids)).any() and (
        data.ids != "exact" or ids[lost].str.contains(r"\+").any()
    ):
        table.refuse("customer_id", lost.take(codes).set_axis(table.frame.index), LOST_DIGITS)
    ids = ids.mask(ids.str.fullmatch(NO_ID), "")
    keys = id_keys(ids)
    # `17850` and `17850.0` in one table are one customer, unless it has ids such as `17850.1`.
    if (keys != ids).any() and not keys.str.fullmatch(r"-?\d+[.,]\d+").any():
        ids = ids.mask(ids.groupby(keys).transform("nunique") > 1, keys)
    if data.ids == "loose":  # under the spelling that has lost the least
        fullest = ids.sort_values().sort_values(
            key=lambda own: -own.str.lstrip("'").str.len() + own.str.startswith("'") / 2,
            kind="stable",
        )
        ids = fullest.groupby(bare_keys(fullest)).transform("first").sort_index()
    return _with_ids(table, codes, ids)


def _looked_up(ids: Column, entries: Column, choice: str | None) -> Column:
    """Each id's entry, by the ids in their index; missing where none is plainly its own."""
    keys = bare_keys if choice == "loose" else id_keys
    by_key = entries.set_axis(pd.Index(keys(entries.index.to_series())))
    by_key = by_key[~by_key.index.duplicated(keep=False)]
    found = entries.reindex(ids).set_axis(ids.index)
    return found.fillna(by_key.reindex(keys(ids[found.isna()])).set_axis(ids.index[found.isna()]))


def _respelled(ids: Column, known: Column, choice: str | None = None) -> Column:
    """Each id as `known` spells it; missing where it is not there."""
    return _looked_up(ids, known.set_axis(pd.Index(known)), choice)


@dataclass(frozen=True)
class Ids:
    known: Column  # as the purchase log spells them
    aliases: Column  # from data.id_map: a customer's id, indexed by the key of their other id
    uses_map: dict[str, bool]
    account: dict[str, Any] | None  # of the map
    spelling: str | None = None  # as data.ids states it

    def resolve(self, written: Column, role: str) -> Column:
        """The purchase log's spelling of each id. One that it does not know stays as written."""
        written = cells.as_text(written)
        direct = _respelled(written, self.known, self.spelling)
        mapped = _looked_up(written, self.aliases, self.spelling)
        uses_map = self.uses_map.get(role)
        if (
            uses_map is None
            and (clash := mapped.notna() & direct.notna() & (mapped != direct)).any()
        ):
            # A few such ids may only be of people who never bought, and tell nothing.
            only_mapped = written[mapped.notna() & direct.isna()].nunique() >= FEWEST_TELLING_IDS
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
        if self.spelling is None:
            unknown = written[found.isna() & (written != "")].drop_duplicates()
            self._refuse_near_misses(role, unknown, written.nunique())
        return found.fillna(written)

    def match(self, table: Table) -> Table:
        """The table with its ids resolved."""
        codes, written = _factorized(table)
        matched = _with_ids(table, codes, self.resolve(written, table.role))
        if self.account is None:
            return matched
        decided = f"{table.sha256} {self.account['sha256']} {self.uses_map.get(table.role)}"
        return replace(matched, sha256=hashlib.sha256(decided.encode()).hexdigest())

    def _refuse_near_misses(self, role: str, unknown: Column, ids: int) -> None:
        """`007` and `7` may differ, but many such pairs mean that one file has lost its zeros."""
        if len(unknown) < FEWEST_NEAR_MISSES:
            return
        every = pd.concat([unknown, self.known, self.aliases.index.to_series()], ignore_index=True)
        keys = near_twins(every.drop_duplicates())
        own, theirs = keys[keys.index < len(unknown)], keys[keys.index >= len(unknown)]
        near = own[cells.among(own, theirs)]
        if len(near) >= max(FEWEST_NEAR_MISSES, min(len(unknown) / 2, NOTABLE_NEAR_MISSES * ids)):
            raise InputError(
                f"{role}: {len(near):,} ids differ from the purchase log's only in leading zeros "
                f'or case, such as "{every[near.index[0]]}" and '
                f'"{every[(theirs == near.iloc[0]).idxmax()]}". {SETTLE_SPELLINGS}'
            )


def find_ids(tables: dict[str, Table], data: Data) -> Ids:
    """Without a purchase log, the holdings' ids are the customers' own."""
    known = distinct_ids(tables.get("transactions") or tables["holdings"])
    if "id_map" not in tables:
        return Ids(known, pd.Series(index=pd.Index([], dtype=str), dtype=str), {}, None, data.ids)
    ledger = Ledger(_with_both_columns(tables["id_map"], known))
    ledger.rows["other_id"] = id_keys(cells.text(ledger.table, "other_id"))
    ledger.drop("an id is missing", (ledger.rows == "").any(axis=1))
    own = _respelled(ledger.rows["customer_id"], known, data.ids)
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
    account = ledger.account(used=Ledger.tally(ledger.rows))
    return Ids(known, aliases, data.uses_id_map, account, data.ids)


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
