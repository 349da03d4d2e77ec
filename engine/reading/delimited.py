"""CSV and its kin, as text cells under the row that names our columns."""

import csv
import io
import re
from collections import Counter
from itertools import islice

import charset_normalizer
import numpy as np
import pandas as pd
import pyarrow
import pyarrow.csv

from outlay.errors import InputError
from outlay.reading.headers import SEARCHED_ROWS, Wanted
from outlay.reading.limits import check_rows

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
SEPARATORS = "\t;|,"  # the comma last, as it is the likeliest to be part of a header
HEAD_CHARACTERS = 1_000_000
LONGEST_HEADER = 20_000
SAMPLE_ROWS = 200_000
# Text that a spreadsheet would run, after any apostrophes that already guard it.
FORMULA_START = r"'*[=+\-@\t\r]"
QUOTES = "Put quotes around any value that holds the separator, and close every quote."


def read_delimited(name: str, content: bytes, encoding: str | None, wanted: Wanted) -> pd.DataFrame:
    check_rows(name, content.count(b"\n") - 1)
    not_text = InputError(
        f"{name}: not text in {encoding or ' or '.join(ENCODINGS)}. Set data.encoding, or save it "
        "as UTF-8."
    )
    if encoding is None:
        match = charset_normalizer.from_bytes(content, cp_isolation=ENCODINGS).best()
        if match is None:
            raise not_text
        encoding = match.encoding
    try:
        head = io.TextIOWrapper(io.BytesIO(content), encoding).read(HEAD_CHARACTERS)
        if not head.strip("\ufeff \t\n"):
            raise InputError(f"{name}: the file is empty. Export it again.")
        return _parse(name, content, encoding, head.removeprefix("\ufeff"), wanted)
    except UnicodeError:
        raise not_text from None
    except (pyarrow.ArrowInvalid, csv.Error) as error:
        if "UTF8" in str(error):
            raise not_text from None
        raise InputError(f"{name}: it cannot be split into rows. {QUOTES}") from None


def _separator(line: str) -> str:
    sniffer = csv.Sniffer()
    sniffer.preferred = list(SEPARATORS)
    try:
        return sniffer.sniff(line, delimiters=SEPARATORS).delimiter
    except csv.Error:
        return ","


def _split(text: str, separator: str) -> list[str]:
    return next(csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True), [])


def _parse(name: str, content: bytes, encoding: str, head: str, wanted: Wanted) -> pd.DataFrame:
    lines = head.split("\n")
    starts = [line[:LONGEST_HEADER] for line in lines[:SEARCHED_ROWS]]
    titles = wanted.header_row(
        [[cell.strip() for cell in _split(line, _separator(line))] for line in starts]
    )
    separator = _separator(starts[titles])
    records = csv.reader(
        io.StringIO("\n".join(lines[titles:])), delimiter=separator, skipinitialspace=True
    )
    headers = [cell.strip() for cell in next(records)]
    skipped = titles + records.line_num
    widths = Counter(len(row) for row in islice(filter(any, records), SEARCHED_ROWS))
    if not widths:
        return pd.DataFrame(columns=headers, dtype=str)
    # Some exports end every row but the header with a separator.
    width = max(widths.most_common(1)[0][0], len(headers))

    uneven: dict[int, str] = {}

    def keep_for_later(row: pyarrow.csv.InvalidRow) -> str:
        uneven[row.number] = row.text
        return "skip"

    places = [str(place) for place in range(width)]
    columns = pyarrow.csv.read_csv(
        pyarrow.BufferReader(content),
        # Rows are numbered only when one thread reads them.
        pyarrow.csv.ReadOptions(
            use_threads=False,
            block_size=1 << 22,
            skip_rows=skipped,
            column_names=places,
            encoding=encoding,
        ),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=keep_for_later,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(places, pyarrow.string())),
    ).columns
    rows: pd.Index = pd.RangeIndex(len(columns[0]) + len(uneven)) + skipped + 1
    breaks = content.count(b"\n") + content.count(b"\r") - content.count(b"\r\n")
    breaks_in_cells = breaks + (not content.endswith((b"\n", b"\r"))) > skipped + len(rows)
    order = None
    if uneven:
        mended = _mend(name, uneven, separator, width)
        columns = [
            pyarrow.chunked_array([*column.chunks, pyarrow.array(cells, column.type)])
            for column, cells in zip(columns, zip(*mended, strict=True), strict=True)
        ]
        order = np.argsort(np.append(rows[~rows.isin(uneven)], list(uneven)), kind="stable")
    frame = pd.DataFrame(index=rows)
    id_places = [
        headers.index(header) for header in wanted.candidates(headers).get("customer_id", [])
    ]
    for place in range(width):
        column = columns.pop(0)  # so that each is freed once it is converted
        cells = _as_series(column if order is None else column.take(order), rows)
        if breaks_in_cells:
            _refuse_swallowed_rows(name, cells, separator, width)
        if place >= len(headers) and (shifted := cells.str.strip() != "").any():
            raise _too_many_cells(name, rows[int(shifted.argmax())])
        cells = _unquoted(cells)
        frame[place] = _unguarded(cells) if place in id_places else cells
    return frame.iloc[:, : len(headers)].set_axis(headers, axis=1)


def _too_many_cells(name: str, row: int) -> InputError:
    return InputError(f"{name}, row {row}: more cells than the header has. {QUOTES}")


def _mend(name: str, uneven: dict[int, str], separator: str, width: int) -> list[list[str]]:
    """A short row lacks only empty cells. In a long one, values have shifted."""
    mended = []
    for number, text in uneven.items():
        cells = _split(text, separator)
        if len(cells) > width and any(cell.strip() for cell in cells):
            raise _too_many_cells(name, number)
        mended.append((cells + [""] * width)[:width])
    return mended


def _refuse_swallowed_rows(name: str, cells: "pd.Series[str]", separator: str, width: int) -> None:
    """After a quote that is never closed, the rows that follow would vanish into one cell."""
    broken = cells[cells.str.contains(r"[\r\n]")]
    cell = rf"[^\r\n{re.escape(separator)}]*"
    row = rf"[\r\n]{cell}([{re.escape(separator)}]{cell}){{{width - 1}}}([\r\n]|$)"
    for number, text in broken.items():
        if any(re.search(r"\d", found[0]) for found in re.finditer(row, text)):
            raise InputError(f"{name}, row {number}: a quote runs on into later rows. {QUOTES}")


def _unquoted(cells: "pd.Series[str]") -> "pd.Series[str]":
    """Arrow takes a quote that follows a space for text."""
    if not cells.str.startswith(' "').any():
        return cells
    return cells.str.replace(r'^ "(.*)"\s*$', r"\1", regex=True)


def _unguarded(ids: "pd.Series[str]") -> "pd.Series[str]":
    """Without the apostrophe that our own CSV files put before a formula."""
    if not ids.str.startswith("'").any():
        return ids
    return ids.str.replace(f"^'({FORMULA_START})", r"\1", regex=True)


def _as_series(column: pyarrow.ChunkedArray, rows: pd.Index) -> "pd.Series[str]":
    """A column that repeats itself takes far less memory and time as a categorical."""
    sample = column.slice(0, SAMPLE_ROWS)
    if len(sample.unique()) > len(sample) / 4:
        return pd.Series(column, rows, "str")
    packed = column.dictionary_encode().combine_chunks()
    levels = pd.Index(pd.Series(packed.dictionary, dtype="str"))
    return pd.Series(pd.Categorical.from_codes(packed.indices.to_numpy(), levels), rows)
