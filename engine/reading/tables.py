"""The one reader: any source, or a list of them, as a table of the rows that count."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from outlay.errors import InputError, NoTableError
from outlay.reading.choices import UnsettledError
from outlay.reading.columns import choose_columns, refuse_headless
from outlay.reading.currencies import currency_choices
from outlay.reading.filters import filtered
from outlay.reading.headers import Wanted
from outlay.reading.ids import with_clean_ids, with_ids_as_text
from outlay.reading.layouts import joined, ungrouped, with_lines_filled
from outlay.reading.overlaps import without_overlaps
from outlay.reading.records import only_records
from outlay.reading.sheet_xml import refuse_uncalculated
from outlay.reading.sources import load
from outlay.reading.stacks import refuse_other_kinds, stacked
from outlay.reading.table import Part, Table, hash_with
from outlay.scenarios.data import Data, File, Origin, Source, Spelling, origins_of

__all__ = ["Opened", "Table", "open_part", "open_table", "read_opened", "read_table"]

LAST_ROWS_OF_A_SHEET = (65_536, 1_048_576)


class Opened(NamedTuple):
    """One file, sheet or query, before its columns are chosen."""

    table: Table
    wanted: Wanted
    title: str  # of the sheet, or else of the file
    is_grid: bool


def read_table(
    role: str,
    source: Origin | list[Origin],
    data: Data,
    columns: Mapping[str, str | None] | None = None,
) -> Table:
    """`columns` maps our names to any stated headers, for a table that is not under `[data]`."""
    return read_opened(open_table(role, source, data, columns), data)


def open_table(
    role: str,
    source: Origin | list[Origin],
    data: Data,
    columns: Mapping[str, str | None] | None = None,
) -> list[Opened]:
    wanted = Wanted(role, columns or dict(getattr(data.columns, role)))
    return [open_part(origin, wanted, data) for origin in origins_of(source)]


def read_opened(
    parts: list[Opened], data: Data, shared_id: str | None = None, lines: Table | None = None
) -> Table:
    role, stated = parts[0].wanted.role, parts[0].wanted.stated
    tables = [_with_columns(part, data, shared_id) for part in parts]
    if role == "transactions":
        refuse_other_kinds([part.title for part in parts], tables, stated["currency"] == "")
    parts.clear()  # or each would be held twice
    table = stacked(tables)
    table = with_clean_ids(table, data) if table.has("customer_id") else table
    table = without_overlaps(table, data)
    if lines:
        table = without_overlaps(joined(table, lines, data), data)
    table = filtered(table, data)
    if role in ("holdings", "survey") and (mixed := currency_choices(table, data)):
        raise UnsettledError(mixed)
    settings = {
        "columns": {name: header for name, header in stated.items() if header is not None},
        "include": getattr(data.include, role, None),
        "exclude": getattr(data.exclude, role, None),
        "duplicates": data.duplicates.get(role),
        "credit_notes": data.credit_notes if role == "transactions" else None,
        "lines": lines.sha256 if lines else None,
    }
    return replace(table, sha256=hash_with(table.sha256, settings))


def open_part(origin: Origin, wanted: Wanted, data: Data, every_row: bool = False) -> Opened:
    """With `every_row`, none is taken for a title or a header."""
    own = origin if isinstance(origin, Source) else Source()
    spelling = {key: getattr(own, key) or getattr(data, key) for key in Spelling.model_fields}
    file = File(file=origin) if isinstance(origin, Path) else origin
    sheet, header = (file.sheet, file.header) if isinstance(file, File) else (None, None)
    if unknown := set(own.columns or ()) - set(wanted.stated):
        raise InputError(
            f"{wanted.role}: columns: {min(unknown)} is unknown. Use some of: "
            f"{', '.join(wanted.stated)}."
        )
    wanted, headed = wanted.stating(own.columns or {}), not (every_row or header)
    name, frame, sha256, is_grid = load(
        origin, wanted.role, spelling["encoding"], wanted if headed else None
    )
    if frame.columns.empty and not every_row:
        raise NoTableError(f"{name}: it is empty. Export it again.")
    if header:
        frame = frame.set_axis([*header, *[""] * frame.shape[1]][: frame.shape[1]], axis=1)
    said = {"sheet": sheet, "header": header, "columns": own.columns, "kind": own.kind}
    part = Part(name, spelling["date_format"], spelling["decimal"], spelling["time_zone"], own.kind)
    table = Table(wanted.role, name, frame, {}, hash_with(sha256, spelling | said), (part,))
    if is_grid and headed:
        refuse_headless(table, wanted)
        table = ungrouped(table, wanted)
    title = sheet or (file.file.stem if isinstance(file, File) else "")
    return Opened(table, wanted, title, is_grid)


def refuse_cut_off(table: Table, data: Data) -> None:
    last = table.frame.index[-1] if len(table.frame) else 0
    if last in LAST_ROWS_OF_A_SHEET and table.role not in data.complete:
        settle = f', or list "{table.role}" in data.complete if none is missing'
        raise InputError(
            f"{table.name}: it ends at row {last:,}, the last that Excel holds, so later rows were "
            "probably cut off. Export it again without Excel"
            f"{settle * (table.role in ('transactions', 'contacts'))}."
        )


def _with_columns(part: Opened, data: Data, shared_id: str | None) -> Table:
    table = part.table.with_columns(choose_columns(part.table, part.wanted, shared_id))
    table = with_lines_filled(table, data)
    if table.has("customer_id"):
        table = with_ids_as_text(table, guarded=part.is_grid)
    table = only_records(table)
    if not part.is_grid:
        return table
    refuse_cut_off(table, data)
    read = table.frame if table.role == "customers" else table.frame[[*table.headers.values()]]
    refuse_uncalculated(table.name, read)
    return table
