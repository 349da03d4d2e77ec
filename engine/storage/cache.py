"""Fits kept between runs, by their data, their settings and the code that made them."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import pandas as pd
import platformdirs

from outlay.errors import InputError
from outlay.estimators.execution import Execution
from outlay.fitting import Estimates
from outlay.storage.archive import read_archive, write_archive
from outlay.storage.minimal import without_personal_columns
from outlay.version import code_digest, digest
from outlay.writing import replacing

DEFAULT_MEGABYTES = 5000


def _most_bytes() -> float:
    stated = os.environ.get("OUTLAY_CACHE_MEGABYTES") or str(DEFAULT_MEGABYTES)
    if not stated.isdecimal():
        raise InputError(f'OUTLAY_CACHE_MEGABYTES: "{stated}" is not a whole number.')
    return 1e6 * int(stated)


def cached(fingerprint: str, make: Callable[[], Estimates], execution: Execution) -> Estimates:
    """A cache that is damaged, full or cannot be written costs only time."""
    if not (most := _most_bytes()):
        return make()
    root = Path(os.environ.get("OUTLAY_CACHE_DIR") or platformdirs.user_cache_dir("outlay"))
    path = root / "fits" / f"{digest(fingerprint, code_digest(), pd.__version__)}.fit"
    with suppress(InputError):
        found: Estimates = read_archive(path, execution)["estimates"]
        with suppress(OSError):
            path.touch()
        execution.say("Using an earlier fit of the same data and settings.")
        return found
    found = make()
    volumes = found.ahead.outlook.volumes if found.ahead else ()
    if sum(part.nbytes for part in volumes) > most:
        return found
    with suppress(OSError):
        root.mkdir(0o700, parents=True, exist_ok=True)
        path.parent.mkdir(0o700, exist_ok=True)
        with replacing(path) as file:
            write_archive(file, {"estimates": without_personal_columns(found)})
        _trim(path.parent, most)
    return found


def _trim(folder: Path, most: float) -> None:
    """The longest unused go first, as do any that a killed run left half written."""
    files = [(path.stat(), path) for path in folder.glob(f"{'[0-9a-f]' * 64}.fit*")]
    for status, path in sorted(files, key=lambda file: -file[0].st_mtime):
        if status.st_size > most:
            path.unlink()
        else:
            most -= status.st_size
