"""CSV and its kin, as text cells under the row that names our columns."""

import csv
import io
import re
from collections import Counter
from itertools import takewhile

import charset_normalizer
import numpy as np
import pandas as pd
import pyarrow

from outlay.errors import InputError
from outlay.reading import cells
from outlay.reading.headers import SEARCHED_ROWS, Wanted
from outlay.reading.limits import check_rows

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
SEPARATORS = "\t;|,"  # the comma last, as it is the likeliest to be part of a header
HEAD_CHARACTERS, TAIL_BYTES = 1_000_000, 2000
LONGEST_HEADER = 20_000
ROWS_A_CHUNK = 200_000
# An empty line, or one whose every separator is a comma and a space, as in a sentence.
PROSE = re.compile(r"[\s,;|]*|[^\W\d][^,;|\t]* [^,;|\t]*(, [^,;|\t]*)*")
QUOTES = "Put quotes around any value that holds the separator, and close every quote."


def read_delimited(
    name: str, content: bytes, encoding: str | None, wanted: Wanted | None
) -> pd.DataFrame:
    """With nothing `wanted`, no row is taken for a title or a header."""
    check_rows(name, content.count(b"\n") - 1)
    not_text = InputError(
        f"{name}: not text in {encoding or ' or '.join(ENCODINGS)}. Set data.encoding, or save it "
        "as UTF-8."
    )
    if encoding is None:
        found = charset_normalizer.from_bytes(content, cp_isolation=ENCODINGS, threshold=10)
        if not found:
            raise not_text
        # Not the tidiest: UTF-8 with an invisible character looks tidier as Windows-1252.
        encoding = min((match.encoding for match in found), key=ENCODINGS.index)
    try:
        return _parse(name, content, encoding, wanted)
    except UnicodeError:
        raise not_text from None
    except csv.Error:
        raise InputError(f"{name}: it cannot be split into rows. {QUOTES}") from None


def _too_many_cells(name: str, row: int) -> InputError:
    return InputError(f"{name}, row {row}: more cells than the header has. {QUOTES}")


def _separator(line: str) -> str:
    sniffer = csv.Sniffer()
    sniffer.preferred = list(SEPARATORS)
    try:
        return sniffer.sniff(line, delimiters=SEPARATORS).delimiter
    except csv.Error:
        return ","


def _rows(text: str, separator: str) -> list[list[str]]:
    return list(csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)) or [[]]


def _parse(name: str, content: bytes, encoding: str, wanted: Wanted | None) -> pd.DataFrame:
    opening = io.TextIOWrapper(io.BytesIO(content), encoding).read(HEAD_CHARACTERS)
    lines = opening.removeprefix("\ufeff").split("\n")
    if not any(map(str.strip, lines)):
        raise InputError(f"{name}: the file is empty. Export it again.")
    starts = [line[:LONGEST_HEADER] for line in lines[:SEARCHED_ROWS]]
    tops = [[cell.strip() for cell in _rows(line, _separator(line))[0]] for line in starts]
    place = wanted.header_row(tops) if wanted else tops.index(max(tops, key=len))
    separator, titles = _separator(starts[place]), place if wanted else 0
    head = _rows("\n".join(lines[titles:]), separator)
    width = max(map(len, head))
    if wanted:
        # Some exports end every row but the header with a separator.
        widths = Counter(map(len, filter(any, head[:SEARCHED_ROWS])))
        width = max(len(head[0]), max(widths, key=widths.__getitem__, default=1))
        if ", " not in starts[place]:
            content = content[: len(content) - _closing_prose(content, encoding, separator, width)]
    text = io.TextIOWrapper(io.BytesIO(content), encoding)
    for _ in range(titles):
        text.readline()
    try:
        chunks = pd.read_csv(
            text,
            sep=separator,
            names=range(width),
            index_col=False,
            dtype=pd.ArrowDtype(pyarrow.large_string()),  # three times as fast as `str`
            na_filter=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            chunksize=ROWS_A_CHUNK,
        )
        frame = pd.concat(chunks).astype(str)
    except pd.errors.ParserError as error:
        if found := re.search(r"fields in line (\d+)", str(error)):
            raise _too_many_cells(name, titles + int(found[1])) from None
        raise InputError(f"{name}: a quote is never closed. {QUOTES}") from None
    frame.index = pd.RangeIndex(rows := len(frame)) + titles + 1
    frame = _under_its_header(name, frame, len(head[0])) if wanted else frame
    for place in range(frame.shape[1]):
        frame.isetitem(place, _packed(frame.iloc[:, place]).array)
    ends = content.count(b"\n") + content.count(b"\r") - content.count(b"\r\n")
    if ends + (not content.endswith((b"\n", b"\r"))) > titles + rows:  # some lie inside cells
        _refuse_swallowed_rows(name, frame, separator)
    return frame


def _closing_prose(content: bytes, encoding: str, separator: str, width: int) -> int:
    """The bytes of a report's last lines, where their commas would pass for too many cells."""
    tail = content[-TAIL_BYTES:].decode(encoding, "ignore")
    notes = list(takewhile(PROSE.fullmatch, reversed(tail.splitlines(keepends=True)[1:])))
    wide = [place for place, line in enumerate(notes) if len(_rows(line, separator)[0]) > width]
    cut = "".join(notes[: wide[-1] + 1]) if wide else ""
    return len(cut.encode(encoding)) - len("".encode(encoding))


def _under_its_header(name: str, grid: pd.DataFrame, width: int) -> pd.DataFrame:
    for _, beyond in grid.iloc[:, width:].items():
        if (shifted := beyond.str.strip() != "").any():
            raise _too_many_cells(name, grid.index[shifted][0])
    return grid.iloc[1:, :width].set_axis(grid.iloc[0, :width].str.strip().tolist(), axis=1)


def _packed(values: "pd.Series[str]") -> cells.Column:
    """A column that repeats itself takes far less memory and time as a categorical."""
    sample = values.head(ROWS_A_CHUNK)
    if sample.nunique() > len(sample) / 4:
        return values
    return pd.Series(pd.Categorical.from_codes(*pd.factorize(values)), values.index)


def _refuse_swallowed_rows(name: str, frame: pd.DataFrame, separator: str) -> None:
    """After a quote that is left open, rows vanish into one cell until the next quote.

    Unlike an address's, a line of that cell is shaped as the row that holds it is.
    """
    for place, (_, values) in enumerate(frame.items()):
        text = cells.as_text(values[cells.from_text(values, lambda own: own.str.contains("\n"))])
        text = text[text.str.count(re.escape(separator)) >= max(frame.shape[1] - 1, 1)]
        if text.empty:
            continue
        lines = cells.as_text(text.str.split("\n").str[1:].explode())
        found = lines.str.split(separator, regex=False, expand=True).iloc[:, : frame.shape[1]]
        alike, compared = np.zeros((2, len(lines)))
        for other in set(range(found.shape[1])) - {place}:
            pair = found[other], frame.iloc[:, other].loc[lines.index]
            inner, own = (cells.shapes(cells.as_text(side)).to_numpy() for side in pair)
            alike, compared = alike + (inner == own), compared + found[other].notna().to_numpy()
        if (swallowed := (compared >= max(place, 1)) & (alike > 0.6 * compared)).any():
            row = lines.index[swallowed][0]
            raise InputError(f"{name}, row {row}: a quote runs on into later rows. {QUOTES}")
