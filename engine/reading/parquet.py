"""Parquet: one file, or a folder of parts as Dask, Spark and warehouses write it."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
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
NO_PARTS = [".", "_", "~$", "desktop.ini", "Desktop.ini", "Thumbs.db", "Icon\r"]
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
        schema = _with_types(file.schema_arrow, _compact)
        return _as_frame(pyarrow.parquet.read_table(pyarrow.BufferReader(content), schema=schema))


def read_parts(folder: Path) -> tuple[pd.DataFrame, str]:
    """With a hash. Parts follow their paths' order, and a folder `key=value` gives a column."""
    if any((folder / log).exists() for log in VERSIONED_TABLES):
        raise InputError(
            f"{folder}: this is a Delta or Hudi table, whose files may hold deleted rows. Export "
            "it as plain Parquet."
        )
    root = folder.absolute()
    with _whole(folder):
        found = pyarrow.dataset.dataset(root, pyarrow.schema([]), ignore_prefixes=NO_PARTS)
    if not found.files:
        raise InputError(f"{folder}: this folder has no Parquet file. Give the path of your table.")
    if len({Path(file).resolve() for file in found.files}) < len(found.files):
        raise InputError(f"{folder}: a link in it leads to parts that it already has. Remove it.")
    digest, schemas, columns, rows = hashlib.sha256(), [], [], 0
    for fragment in found.get_fragments():
        part = Path(fragment.path).relative_to(root)
        with _whole(folder / part):
            schemas.append(_with_types(fragment.physical_schema, _unpacked))
        check_rows(str(folder), rows := rows + fragment.metadata.num_rows)
        keys = [name.partition("=")[0] for name in part.parent.parts if "=" in name]
        # Less the row numbers that pandas and Dask store.
        columns.append({name for name in [*schemas[-1].names, *keys] if not name.startswith("__")})
        if odd := columns[-1] ^ columns[0]:
            raise InputError(
                f'{folder / part} and an earlier part: only one has the column "{min(odd)}". Give '
                "every part the same columns."
            )
        digest.update(f"{part.as_posix()}\0".encode() + read_bytes(folder / part))
    # Left to guess, Arrow would read the keys 007 and 7 as one number.
    named = pyarrow.schema({key: pyarrow.string() for key in keys if key not in schemas[0].names})
    try:
        schema = pyarrow.unify_schemas([*schemas, named], promote_options="permissive")
        table = pyarrow.parquet.read_table(
            found.files,
            schema=_with_types(schema, _compact),
            columns=[name for name in schema.names if name in columns[0]],
            partitioning=pyarrow.dataset.partitioning(named, flavor="hive"),
        )
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"{folder}: its parts do not make one table ({error}).") from None
    return _as_frame(table), digest.hexdigest()


def _with_types(schema: Any, change: Any) -> Any:
    return pyarrow.schema([own.with_type(change(own.type)) for own in schema], schema.metadata)


def _unpacked(kind: Any) -> Any:
    """The type of its values: JSON is text, and a UUID is its bytes."""
    return kind.value_type if types.is_dictionary(kind) else getattr(kind, "storage_type", kind)


def _compact(kind: Any) -> Any:
    """Types that pandas need not hold as one object for each cell."""
    plain = _unpacked(kind)
    if plain is not kind and not types.is_dictionary(kind):
        return plain
    if types.is_string(plain) or types.is_large_string(plain):
        return pyarrow.dictionary(pyarrow.int32(), plain)
    return pyarrow.timestamp("s") if types.is_date(plain) else plain


def _as_frame(table: Any) -> pd.DataFrame:
    for place, field in enumerate(table.schema):
        if types.is_decimal(field.type):
            table = table.set_column(place, field.name, _exactly(table[place]))
    frame: pd.DataFrame = table.to_pandas(types_mapper=NULLABLE.get, split_blocks=True)
    return frame


def _exactly(decimals: Any) -> Any:
    """Whole ones may be ids, which a float would blur."""
    with suppress(pyarrow.ArrowInvalid):
        return decimals.cast(pyarrow.decimal256(76, 0)).cast(pyarrow.string())
    return decimals.cast(pyarrow.float64())
