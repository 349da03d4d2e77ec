"""Excel and OpenDocument workbooks, whose cells keep their types."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from outlay.errors import InputError
from outlay.reading.headers import SEARCHED_ROWS, Wanted, plain
from outlay.reading.limits import MOST_CELLS_IN_A_SHEET, check_bytes

ZIP, OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
# A sheet can be the table only if it has one column of each group.
NEEDED = {
    "transactions": [{"customer_id"}, {"date"}, {"amount", "unit_price"}],
    "contacts": [{"customer_id"}, {"date"}, {"channel"}],
    "holdings": [{"customer_id"}, {"inside"}],
}


def is_workbook(content: bytes) -> bool:
    return content.startswith((ZIP, OLD_EXCEL))


@contextmanager
def _opened(name: str, content: bytes) -> Iterator[CalamineWorkbook]:
    try:
        if content.startswith(ZIP):
            _check_size(name, content)
        with CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
            yield book
    except (CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError):
        raise InputError(
            f"{name}: not a whole workbook, or one with a password. Save it again without one; or, "
            "if it is a zip archive, unpack it."
        ) from None


def _check_size(name: str, content: bytes) -> None:
    """A sheet is held as a full grid, so one stray cell far out would exhaust the memory."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_bytes(name, sum(entry.file_size for entry in archive.infolist()), len(content))
        for entry in archive.namelist():
            with archive.open(entry) as member:
                corner = re.search(rb'dimension ref="\w+:([A-Z]+)(\d+)"', member.read(2000))
            if corner:
                letters = reversed(corner[1])
                width = sum((letter - 64) * 26**place for place, letter in enumerate(letters))
                if width * int(corner[2]) > MOST_CELLS_IN_A_SHEET:
                    raise InputError(
                        f"{name}: a sheet reaches cell {(corner[1] + corner[2]).decode()}, past "
                        f"the limit of {MOST_CELLS_IN_A_SHEET:,} cells. Delete the rows and "
                        "columns beyond the table."
                    )


def _visible(book: CalamineWorkbook) -> list[str]:
    return [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]


def sheet_names(name: str, content: bytes) -> list[str]:
    with _opened(name, content) as book:
        return _visible(book)


def read_workbook(name: str, content: bytes, sheet: str | None, wanted: Wanted) -> pd.DataFrame:
    with _opened(name, content) as book:
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(f"{name}: no such sheet. Use one of: {', '.join(book.sheet_names)}.")
        grids = {
            title: book.get_sheet_by_name(title, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
            for title in (_visible(book) if sheet is None else [sheet])
        }
    frames = {title: _frame(grid, wanted) for title, grid in grids.items() if grid}
    return frames[_choose(name, frames, wanted)] if frames else pd.DataFrame()


def _frame(grid: list[list[Any]], wanted: Wanted) -> pd.DataFrame:
    tops = [[str(cell).strip() for cell in row] for row in grid[:SEARCHED_ROWS]]
    place = wanted.header_row(tops)
    rows = pd.RangeIndex(place + 2, len(grid) + 1)
    return pd.DataFrame(grid[place + 1 :], rows, tops[place], dtype=object)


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
