"""Excel and OpenDocument workbooks, whose cells keep their types."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from outlay.errors import InputError
from outlay.reading.headers import SEARCHED_ROWS, Wanted, plain
from outlay.reading.sheet_xml import prepared

ZIP, OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
# A sheet can be the table only if it has one column of each group.
NEEDED = {
    "transactions": [{"customer_id"}, {"date"}, {"amount", "unit_price"}],
    "contacts": [{"customer_id"}, {"date"}, {"channel"}],
    "order_lines": [{"order_id"}, {"amount", "unit_price"}],
    "holdings": [{"customer_id"}, {"inside"}],
}


def is_workbook(content: bytes) -> bool:
    return content.startswith((ZIP, OLD_EXCEL))


@contextmanager
def _opened(name: str, content: bytes) -> Iterator[CalamineWorkbook]:
    try:
        content = prepared(name, content) if content.startswith(ZIP) else content
        with CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
            yield book
    except (CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError):
        raise InputError(
            f"{name}: not a whole workbook, or one with a password. Save it again without one; or, "
            "if it is a zip archive, unpack it."
        ) from None


def _titles(book: CalamineWorkbook, hidden_too: bool = False) -> list[str]:
    return [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet
        and (hidden_too or sheet.visible == SheetVisibleEnum.Visible)
    ]


def sheet_names(name: str, content: bytes) -> list[str]:
    with _opened(name, content) as book:
        return _titles(book)


def read_workbook(
    name: str, content: bytes, sheet: str | None, wanted: Wanted | None
) -> pd.DataFrame:
    """With nothing `wanted`, no row is taken for a header, and no sheet is chosen over another."""
    with _opened(name, content) as book:
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(f"{name}: no such sheet. Use one of: {', '.join(book.sheet_names)}.")
        titles = [sheet] if sheet is not None else _titles(book, hidden_too=wanted is None)
        sheets = {title: book.get_sheet_by_name(title, load_merged_cells=False) for title in titles}
        grids = {title: own.to_python(skip_empty_area=False) for title, own in sheets.items()}
    grids = {title: grid for title, grid in grids.items() if grid}
    if wanted and grids:
        frames = {title: _frame(grid, wanted) for title, grid in grids.items()}
        return frames[_choose(name, frames, wanted)]
    if len(grids) > 1:
        raise InputError(
            f"{name}: the sheets {', '.join(grids)} could each be meant. Name one, as in "
            f'{{ file = "...", sheet = "{next(iter(grids))}" }}, or several in a list.'
        )
    grid = next(iter(grids.values()), [])
    return pd.DataFrame(grid, pd.RangeIndex(1, len(grid) + 1), dtype=object)


def _frame(grid: list[list[Any]], wanted: Wanted) -> pd.DataFrame:
    tops = [[str(cell).strip() for cell in row] for row in grid[:SEARCHED_ROWS]]
    place = wanted.header_row(tops)
    rows = pd.RangeIndex(place + 2, len(grid) + 1)
    frame = pd.DataFrame(grid[place + 1 :], rows, tops[place], dtype=object)
    used = [bool(header) or (values != "").any() for header, values in frame.items()]
    return frame.loc[:, used]


def _choose(name: str, frames: dict[str, pd.DataFrame], wanted: Wanted) -> str:
    """The only sheet that could be the table, or the one named for it if none is its like."""
    groups = NEEDED.get(wanted.role, [{"customer_id"}])
    fitting = [
        title
        for title, frame in frames.items()
        if all(group & set(wanted.candidates(frame.columns)) for group in groups)
    ] or list(frames)
    for title in fitting:
        alike = [other for other in fitting if frames[other].columns.equals(frames[title].columns)]
        if len(fitting) == 1 or (plain(title) == plain(wanted.role) and alike == [title]):
            return title
    raise InputError(
        f"{name}: the sheets {', '.join(fitting)} could each be the {wanted.role}. Name one, as in "
        f'{wanted.role} = {{ file = "...", sheet = "{fitting[0]}" }}, or several in a list.'
    )
