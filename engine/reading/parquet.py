"""Parquet: one file, or a folder of parts as Dask, Spark and warehouses write it."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow
import pyarrow.dataset
import pyarrow.parquet
from pyarrow import types

from outlay.errors import InputError, read_bytes
from outlay.reading.limits import check_rows

# Their folders also keep the files of rows that have since been changed or deleted.
VERSIONED_TABLES = ("_delta_log", ".hoodie")
# These keep long integer ids exact beside missing ones.
NULLABLE = {pyarrow.int64(): pd.Int64Dtype(), pyarrow.uint64(): pd.UInt64Dtype()}


@contextmanager
def _whole(name: str | Path) -> Iterator[None]:
    try:
        yield
    except (pyarrow.ArrowException, OSError):
        raise InputError(f"{name}: not a whole Parquet file. Export it again.") from None


def read_parquet(name: str, content: bytes) -> pd.DataFrame:
    with _whole(name):
        file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(content))
        check_rows(name, file.metadata.num_rows)
        return _read(pyarrow.BufferReader(content), file.schema_arrow)


def read_parts(folder: Path) -> tuple[pd.DataFrame, str]:
    """With a hash. Parts follow their paths' order, and a folder `key=value` gives a column."""
    if any((folder / log).exists() for log in VERSIONED_TABLES):
        raise InputError(
            f"{folder}: this is a Delta or Hudi table, whose files may hold deleted rows. Export "
            "it as plain Parquet."
        )
    # A linked folder is not searched, so it counts as a part, and is refused.
    files = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    inside = sorted(path.relative_to(folder) for path in files)
    parts = [path for path in inside if not any(map(_is_hidden, path.parts))]
    if not parts:
        raise InputError(f"{folder}: this folder has no Parquet file. Give the path of your table.")
    digest, schemas, rows = hashlib.sha256(), [], 0
    for part in parts:
        with _whole(folder / part):
            file = pyarrow.parquet.ParquetFile(folder / part)
        schemas.append(file.schema_arrow)
        check_rows(str(folder), rows := rows + file.metadata.num_rows)
        if odd := _columns(schemas[-1], part) ^ _columns(schemas[0], parts[0]):
            raise InputError(
                f'{folder / part} and {parts[0]}: only one has the column "{min(odd)}". Give every '
                "part the same columns."
            )
        digest.update(f"{part.as_posix()}\0".encode() + read_bytes(folder / part))
    # Left to guess, Arrow would read the keys 007 and 7 as one number.
    keys = {key: pyarrow.string() for key in _keys(parts[0]) if key not in schemas[0].names}
    hive = pyarrow.dataset.partitioning(pyarrow.schema(keys), flavor="hive")
    try:
        plain = [_with_types(schema, _unpacked) for schema in schemas]
        schema = pyarrow.unify_schemas([*plain, hive.schema], promote_options="permissive")
        kept = [name for name in schema.names if name in _columns(schemas[0], parts[0])]
        paths = [str(folder / part) for part in parts]
        return _read(paths, schema, columns=kept, partitioning=hive), digest.hexdigest()
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"{folder}: its parts do not make one table ({error}).") from None


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "_")) and "=" not in name


def _keys(part: Path) -> list[str]:
    return [name.partition("=")[0] for name in part.parent.parts if "=" in name]


def _columns(schema: Any, part: Path) -> set[str]:
    """Less the row numbers that pandas and Dask store."""
    return {name for name in [*schema.names, *_keys(part)] if not name.startswith("__")}


def _with_types(schema: Any, change: Any) -> Any:
    return pyarrow.schema([own.with_type(change(own.type)) for own in schema], schema.metadata)


def _unpacked(kind: Any) -> Any:
    return kind.value_type if types.is_dictionary(kind) else kind


def _compact(kind: Any) -> Any:
    """Types that pandas need not hold as one object for each cell."""
    kind = _unpacked(kind)
    if types.is_string(kind) or types.is_large_string(kind):
        return pyarrow.dictionary(pyarrow.int32(), kind)
    if types.is_decimal(kind) and kind.scale > 0:
        return pyarrow.float64()
    return pyarrow.timestamp("s") if types.is_date(kind) else kind


def _read(source: Any, schema: Any, **options: Any) -> pd.DataFrame:
    table = pyarrow.parquet.read_table(source, schema=_with_types(schema, _compact), **options)
    frame: pd.DataFrame = table.to_pandas(types_mapper=NULLABLE.get, split_blocks=True)
    return frame
