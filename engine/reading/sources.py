"""Any file, folder, sheet, query or DataFrame as a frame of cells, with a hash of its content."""

import gzip
import hashlib
import io
import uuid
import zlib
from collections.abc import Hashable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from outlay.errors import InputError, read_bytes
from outlay.reading.databases import read_query
from outlay.reading.delimited import read_delimited
from outlay.reading.headers import Wanted
from outlay.reading.limits import check_bytes, check_rows
from outlay.reading.parquet import read_parquet, read_parts
from outlay.reading.workbooks import is_workbook, read_workbook
from outlay.scenarios.data import File, Origin, Query

GZIP, PARQUET = b"\x1f\x8b", b"PAR1"
UNPACKED_AT_ONCE = 1 << 24


class Loaded(NamedTuple):
    name: str
    frame: pd.DataFrame  # indexed by row number
    sha256: str
    is_grid: bool = False  # a text file or a sheet, as people lay out and edit


def load(origin: Origin, role: str, encoding: str | None, wanted: Wanted | None) -> Loaded:
    """With nothing `wanted`, a text file or a sheet gives all its rows, under numbers."""
    if isinstance(origin, Path | File):
        return _load_file(origin, wanted, encoding)
    name = f"the {role} {'query' if isinstance(origin, Query) else 'DataFrame'}"
    frame = read_query(name, origin) if isinstance(origin, Query) else origin
    check_rows(name, len(frame))
    frame = _numbered(frame)
    digest = hashlib.sha256(
        repr([(header, str(kind)) for header, kind in frame.dtypes.items()]).encode()
    )
    for _, values in frame.items():
        # The number 1.234 and the text "1.234" are not read alike.
        hashed = values.map(repr) if values.dtype == object else values
        digest.update(pd.util.hash_pandas_object(hashed, index=False).to_numpy().tobytes())
    return Loaded(name, frame, digest.hexdigest())


def _load_file(origin: Path | File, wanted: Wanted | None, encoding: str | None) -> Loaded:
    """A file's kind is told by its first bytes, as exports are often misnamed."""
    path, sheet = (origin.file, origin.sheet) if isinstance(origin, File) else (origin, None)
    name = f"{path}, sheet {sheet}" if sheet else str(path)
    if path.is_dir() and not sheet:
        frame, sha256 = read_parts(path)
        return Loaded(name, _numbered(frame), sha256)
    content = file_content(path)
    sha256 = hashlib.sha256(content).hexdigest()
    if content.startswith(GZIP):
        content = _unpack(name, content)
    if is_workbook(content):
        frame = read_workbook(name, content, sheet, wanted)
    elif sheet:
        raise InputError(f"{path}: not a workbook, so it has no sheets. Remove sheet.")
    elif content.startswith(PARQUET):
        return Loaded(name, _numbered(read_parquet(name, content)), sha256)
    else:
        frame = read_delimited(name, content, encoding, wanted)
    return Loaded(name, frame, sha256, is_grid=True)


def file_content(path: Path) -> bytes:
    with suppress(OSError):  # reading it names the cause
        check_bytes(str(path), path.stat().st_size)
    return read_bytes(path)


def _unpack(name: str, content: bytes) -> bytes:
    packed, unpacked = io.BytesIO(content), io.BytesIO()
    try:
        with gzip.open(packed) as stream:
            while unpacked.write(stream.read(UNPACKED_AT_ONCE)):
                check_bytes(name, unpacked.tell(), packed.tell())
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{name}: not a whole gzip file. Export it again.") from None
    return unpacked.getvalue()


def _numbered(frame: pd.DataFrame) -> pd.DataFrame:
    named_index = all(name is not None and name not in frame.columns for name in frame.index.names)
    frame = frame.reset_index(drop=not named_index).rename(columns=str)
    for place, (_, values) in enumerate(frame.items()):
        packed = isinstance(values.dtype, pd.ArrowDtype | pd.CategoricalDtype)
        levels = getattr(values.dtype, "categories", values)
        if values.dtype == object or (packed and not pd.api.types.is_string_dtype(levels)):
            # Each cell keeps its type, but lists and JSON count as text.
            cells = [cell if isinstance(cell, Hashable) else str(cell) for cell in values]
            frame.isetitem(place, pd.Series(_without_bytes(cells), dtype=object).array)
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1))


def _without_bytes(cells: list[Any]) -> list[Any]:
    """As text if they all are text, and otherwise as a UUID or in hexadecimal."""
    binary = {bytes(cell) for cell in cells if isinstance(cell, bytes | memoryview)}
    if not binary:
        return cells
    spelled = {cell: cell.decode(errors="surrogateescape") for cell in binary}
    if not all(map(str.isprintable, spelled.values())):
        spelled = {
            cell: str(uuid.UUID(bytes=cell)) if len(cell) == 16 else cell.hex() for cell in binary
        }
    return [
        spelled[bytes(cell)] if isinstance(cell, bytes | memoryview) else cell for cell in cells
    ]
