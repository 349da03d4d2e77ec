"""A fit as one ZIP file of JSON, NumPy arrays and Arrow tables. Nothing in it is ever run."""

import dataclasses
import datetime
import inspect
import json
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow
from pyarrow import feather

from outlay.errors import InputError
from outlay.estimators.execution import Execution
from outlay.storage.records import RECORDS
from outlay.writing import replacing

FORMAT = 2
CONTENTS = "fit.json"


def save_archive(path: Path, contents: dict[str, Any]) -> None:
    """Replaces an earlier fit, and no other file."""
    try:
        if path.exists() and not (
            zipfile.is_zipfile(path) and zipfile.Path(path, CONTENTS).exists()
        ):
            raise InputError(
                f"{path}: this is not a fit, and will not be replaced. Give another path."
            )
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as file:
            write_archive(file, contents)
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror}).") from None


def write_archive(file: IO[bytes], contents: dict[str, Any]) -> None:
    with zipfile.ZipFile(file, "w") as archive:

        def member(suffix: str) -> tuple[str, IO[bytes]]:
            name = f"{len(archive.namelist())}.{suffix}"
            return name, archive.open(name, "w", force_zip64=True)

        def encode(value: Any) -> Any:
            """Anything but a list or a plain value becomes {kind: its parts}."""
            if isinstance(value, np.generic):
                return value.item()
            if value is None or isinstance(value, bool | int | float | str):
                return value
            if isinstance(value, np.ndarray):
                name, stream = member("npy")
                with stream:
                    np.save(stream, value, allow_pickle=False)
                return {"array": name}
            if isinstance(value, pd.DataFrame):
                name, stream = member("arrow")
                numbered = value.set_axis([str(place) for place in range(value.shape[1])], axis=1)
                with stream:
                    feather.write_feather(pyarrow.Table.from_pandas(numbered), stream)
                return {"table": [name, list(value.columns)]}
            if isinstance(value, pd.Series):
                return {"series": [encode(value.to_frame("")), value.name]}
            if isinstance(value, pd.Index):
                return {"index": [encode(value.to_frame(False, "")), value.name]}
            if RECORDS.get(type(value).__name__) is type(value):
                names = inspect.signature(type(value)).parameters
                return {type(value).__name__: {key: encode(getattr(value, key)) for key in names}}
            match value:
                case list():
                    return [encode(item) for item in value]
                case tuple():
                    return {"tuple": encode(list(value))}
                case dict():
                    return {"dict": [[key, encode(item)] for key, item in value.items()]}
                case slice():
                    return {"slice": encode([value.start, value.stop])}
                case pd.Timestamp():
                    return {"timestamp": [value.isoformat(), value.unit]}
                case datetime.date():
                    return {"date": value.isoformat()}
                case Path():
                    return {"path": str(value.absolute())}
                case Execution():
                    return {"execution": value.seed}
            raise TypeError(f"A {type(value).__name__} cannot be stored.")

        encoded = {key: encode(value) for key, value in contents.items()}
        archive.writestr(CONTENTS, json.dumps({"format": FORMAT, "contents": encoded}))


def read_archive(path: Path, execution: Execution) -> dict[str, Any]:
    """Records get this execution's threads and progress, with the seed that they were made with."""
    try:
        with zipfile.ZipFile(path) as archive:
            stored = json.loads(archive.read(CONTENTS))
            if stored["format"] != FORMAT:
                raise InputError(
                    f"{path}: this fit is in format {stored['format']}, and this Outlay opens "
                    f"format {FORMAT}. Use the Outlay that saved it, or fit again."
                )
            contents = stored["contents"].items()
            return {key: _decode(value, archive, execution) for key, value in contents}
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check its path.") from None
    except (
        zipfile.BadZipFile,
        pyarrow.ArrowException,
        EOFError,
        LookupError,
        TypeError,
        ValueError,
    ):
        raise InputError(f"{path}: this is not a whole fit, as Fit.save writes one.") from None


def _decode(value: Any, archive: zipfile.ZipFile, execution: Execution) -> Any:
    def decode(item: Any) -> Any:
        return _decode(item, archive, execution)

    if not isinstance(value, dict):
        return [decode(item) for item in value] if isinstance(value, list) else value
    ((kind, parts),) = value.items()
    match kind:
        case "array":
            with archive.open(parts) as stream:
                return np.lib.format.read_array(stream, allow_pickle=False)
        case "table":
            table = feather.read_table(pyarrow.BufferReader(archive.read(parts[0])))
            return table.to_pandas().set_axis(parts[1], axis=1)
        case "series":
            return decode(parts[0])[""].rename(parts[1])
        case "index":
            return pd.Index(decode(parts[0])[""]).rename(parts[1])
        case "tuple":
            return tuple(decode(parts))
        case "dict":
            return {key: decode(item) for key, item in parts}
        case "slice":
            return slice(*parts)
        case "timestamp":
            return pd.Timestamp(parts[0]).as_unit(parts[1])
        case "date":
            return datetime.date.fromisoformat(parts)
        case "path":
            return Path(parts)
        case "execution":
            return dataclasses.replace(execution, seed=parts)
    return RECORDS[kind](**{key: decode(item) for key, item in parts.items()})
