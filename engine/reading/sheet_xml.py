"""What the workbook reader cannot see in an xlsx file, or would exhaust the memory on."""

import io
import re
import zipfile
from itertools import accumulate, pairwise

import pandas as pd
from xlsxwriter.utility import xl_cell_to_rowcol, xl_col_to_name

from outlay.errors import InputError
from outlay.reading.limits import MOST_CELLS_IN_A_SHEET, check_bytes

UNCALCULATED = "#UNCALCULATED"
SPARSE_CELLS, FAR = 2_000_000, 100
CORNER = re.compile(rb'dimension ref="\w+:([A-Z]+\d+)"')
CELL, ROW = re.compile(rb'(<c [^>]*?\br=")([A-Z]+)(\d+)"'), re.compile(rb'(<row [^>]*?\br=")(\d+)"')
FORMULA = re.compile(rb"<c ([^>]*)><f\b(?:[^>]*/>|[^>]*>[^<]*</f>)(?:<v>([^<]*)</v>|<v ?/>)?</c>")


def prepared(name: str, content: bytes) -> bytes:
    """The same workbook, with formulas that have no result marked, and far cells brought near."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_bytes(name, sum(entry.file_size for entry in archive.infolist()), len(content))
        entries, changed = archive.namelist(), {}
        book = archive.read("xl/workbook.xml") if "xl/workbook.xml" in entries else b""
        for entry in filter(re.compile(r"xl/worksheets/[^/]*\.xml").fullmatch, entries):
            sheet = archive.read(entry)
            if (mended := _marked(_drawn_together(name, sheet), book)) != sheet:
                changed[entry] = mended
        if not changed:
            return content
        with zipfile.ZipFile(copy := io.BytesIO(), "w") as target:
            for entry in entries:
                target.writestr(entry, changed.get(entry) or archive.read(entry))
    return copy.getvalue()


def refuse_uncalculated(name: str, frame: pd.DataFrame) -> None:
    for _, values in frame.items():
        if values.dtype in (object, "category") and (marked := values == UNCALCULATED).any():
            raise InputError(
                f"{name}, row {marked.idxmax()}: a formula has never been calculated, so it has no "
                "value. Open the workbook in a spreadsheet, and save it again."
            )


def _marked(sheet: bytes, book: bytes) -> bytes:
    """Programs that write formulas store no result, or 0 for each and a request to calculate."""
    if b"<f>" not in sheet and b"<f " not in sheet:
        return sheet
    zeros = b'fullCalcOnLoad="1"' in book and all(
        found[2] in (None, b"", b"0") for found in FORMULA.finditer(sheet)
    )

    def mark(found: re.Match[bytes]) -> bytes:
        if not zeros and (found[2] or b't="str"' in found[1]):
            return found[0]
        place = re.sub(rb' ?\bt="\w+"', b"", found[1])
        return b'<c %b t="inlineStr"><is><t>%b</t></is></c>' % (place, UNCALCULATED.encode())

    return FORMULA.sub(mark, sheet)


def _drawn_together(name: str, sheet: bytes) -> bytes:
    """A sheet is held as a full grid, so wide empty bands are narrowed."""
    if not (corner := CORNER.search(sheet[:2000])):
        return sheet
    last_row, last_column = xl_cell_to_rowcol(corner[1].decode())
    cells = (last_row + 1) * (last_column + 1)
    if cells > max(SPARSE_CELLS, 5 * sheet.count(b"<c ")):
        letters = {found[2] for found in CELL.finditer(sheet)}
        places = {letter: xl_cell_to_rowcol(f"{letter.decode()}1")[1] for letter in letters}
        columns = _closer(set(places.values()))
        rows = _closer({int(found[2]) for found in ROW.finditer(sheet)})
        names = {letter: xl_col_to_name(columns[own]).encode() for letter, own in places.items()}
        sheet = CELL.sub(
            lambda found: b'%b%b%d"' % (found[1], names[found[2]], rows[int(found[3])]), sheet
        )
        sheet = ROW.sub(lambda found: b'%b%d"' % (found[1], rows[int(found[2])]), sheet)
        sheet = CORNER.sub(b'dimension ref="A1"', sheet, 1)
        cells = max(rows.values()) * (max(columns.values()) + 1)
    if cells > MOST_CELLS_IN_A_SHEET:
        raise InputError(
            f"{name}: a sheet reaches cell {corner[1].decode()}, past the limit of "
            f"{MOST_CELLS_IN_A_SHEET:,} cells. Delete the rows and columns beyond the table."
        )
    return sheet


def _closer(used: set[int]) -> dict[int, int]:
    places = sorted(used | {0})
    steps = (2 if later - place > FAR else later - place for place, later in pairwise(places))
    return dict(zip(places, accumulate(steps, initial=0), strict=True))
