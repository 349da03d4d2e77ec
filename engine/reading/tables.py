"""The one reader: any source, or a list of them, as a table of the rows that count."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from outlay.errors import InputError
from outlay.reading import cells
from outlay.reading.delimited import FORMULA_START
from outlay.reading.filters import filtered
from outlay.reading.headers import Wanted, header_currency, plain
from outlay.reading.ids import with_clean_ids, with_ids_as_text
from outlay.reading.limits import check_rows
from outlay.reading.number_forms import currency_name
from outlay.reading.overlaps import without_overlaps
from outlay.reading.records import FIGURES, only_records
from outlay.reading.sources import load
from outlay.reading.table import ROWS_A_PART, Part, Table
from outlay.scenarios.data import Data, File, Origin, Query, Spelling, origins_of

__all__ = ["FORMULA_START", "Table", "read_table"]


def read_table(
    role: str,
    source: Origin | list[Origin],
    data: Data,
    columns: Mapping[str, str | None] | None = None,
) -> Table:
    """`columns` maps our names to any stated headers, for a table that is not under `[data]`."""
    wanted = Wanted(role, columns or dict(getattr(data.columns, role)))
    table = _stacked([_read_part(origin, wanted, data) for origin in origins_of(source)])
    table = with_clean_ids(table) if table.has("customer_id") else table
    table = filtered(without_overlaps(table, data), data)
    _refuse_mixed_currencies(table)
    settings = {
        "columns": {name: header for name, header in wanted.stated.items() if header is not None},
        "include": getattr(data.include, role, None),
        "exclude": getattr(data.exclude, role, None),
        "duplicates": data.duplicates.get(role),
        "credit_notes": data.credit_notes if role == "transactions" else None,
    }
    return replace(table, sha256=_hash_with(table.sha256, settings))


def _hash_with(sha256: str, settings: dict[str, Any]) -> str:
    """A file read with no settings keeps the hash that any other tool gives it."""
    stated = {key: value for key, value in settings.items() if value}
    decided = json.dumps([sha256, stated], sort_keys=True)
    return hashlib.sha256(decided.encode()).hexdigest() if stated else sha256


def _read_part(origin: Origin, wanted: Wanted, data: Data) -> Table:
    own = origin if isinstance(origin, File | Query) else Spelling()
    spelling = {key: getattr(own, key) or getattr(data, key) for key in Spelling.model_fields}
    name, frame, sha256 = load(origin, wanted, spelling["encoding"])
    sha256 = _hash_with(sha256, spelling | {"sheet": own.sheet if isinstance(own, File) else None})
    if frame.columns.empty:
        raise InputError(f"{name}: it is empty. Export it again.")
    part = Part(name, spelling["date_format"], spelling["decimal"])
    table = Table(
        wanted.role, name, frame, wanted.match(name, list(frame.columns)), sha256, (part,)
    )
    if table.has("customer_id"):
        table = with_ids_as_text(table)
    return only_records(table)


def _stacked(tables: list[Table]) -> Table:
    """Under the first one's headers."""
    first = tables[0]
    if len(tables) == 1:
        return first
    name = ", ".join(table.name for table in tables)
    check_rows(name, sum(len(table.frame) for table in tables))
    frames: dict[str | None, list[pd.DataFrame]] = {}
    for number, table in enumerate(tables):
        _refuse_unlike(table, first)
        like = {plain(header): header for header in first.frame.columns}
        names = {header: like.get(plain(header), header) for header in table.frame.columns}
        names |= {header: first.headers[column] for column, header in table.headers.items()}
        for reason, rows in [(None, table.frame), *table.excluded.items()]:
            rows = rows.rename(columns=names).set_axis(rows.index + number * ROWS_A_PART)
            frames.setdefault(reason, []).append(rows.loc[:, ~rows.columns.duplicated()])
    return Table(
        first.role,
        name,
        pd.concat(frames.pop(None)),
        first.headers,
        _hash_with(first.sha256, {"then": [table.sha256 for table in tables[1:]]}),
        tuple(table.parts[0] for table in tables),
        {str(reason): pd.concat(rows) for reason, rows in frames.items()},
    )


def _refuse_unlike(table: Table, first: Table) -> None:
    if lacking := sorted(table.headers.keys() ^ first.headers.keys()):
        raise InputError(
            f'{table.name} and {first.name}: only one has a column for "{lacking[0]}". Give both '
            f'the same columns, or set data.columns.{table.role}.{lacking[0]} = "" to use neither.'
        )
    for column in filter(table.has, FIGURES):
        own, other = (header_currency(one.headers[column]) for one in (table, first))
        if own and other and own != other:
            raise InputError(
                f"{table.name}: its amounts are in {own}, and those of {first.name} in {other}. "
                "Convert every amount to one currency."
            )


def _refuse_mixed_currencies(table: Table) -> None:
    if table.has("currency"):
        written = cells.folded(table, "currency")
        named = written.map({label: currency_name(label) for label in written.unique()})
        sizes = named[named != ""].value_counts()
        if len(sizes) > 1:
            usual = str(sizes.index[0])
            converted = f'If they are converted, set data.columns.{table.role}.currency = "".'
            problem = f"{cells.in_another_currency(table, usual)} {converted}"
            table.refuse("currency", ~named.isin(["", usual]), problem)
