"""Results as files. A folder that has a `summary.json` has all that it lists, and nothing stale."""

import hashlib
import json
import os
import secrets
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, Literal, get_args

import numpy as np
import pandas as pd

from outlay.errors import InputError
from outlay.reading.ids import FORMULA_START

Format = Literal["csv", "parquet"]
Documents = Mapping[str, str | Callable[[Path], None]]
SUMMARY, ASSIGNMENT = "summary.json", "assignment"
STAGING, JOURNAL = ".outlay-writing-", "journal.json"


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _listed(path: Path) -> dict[str, str] | None:
    """The files that a summary or a journal names, with their hashes; None if it is not ours."""
    try:
        summary = json.loads(path.read_bytes())
        return dict(summary["files"]) if "format" in summary else None
    except (OSError, ValueError, KeyError, TypeError):
        return None


class Folder:
    """Replaces only what an earlier run wrote, and only if nobody has changed it since.

    A control group's assignment is never replaced.
    """

    def __init__(self, path: str | Path, file_format: Format, inputs: Iterable[Path] = ()) -> None:
        if file_format not in get_args(Format):
            raise InputError(f'format: "{file_format}" is unknown. Use csv or parquet.')
        self.path, self.format = Path(path), file_format
        self.inputs = {source.resolve() for source in inputs}
        existing = next(
            place for place in (self.path, *self.path.resolve().parents) if place.exists()
        )
        if not existing.is_dir():
            raise InputError(f"{existing}: this is a file. Give a folder for the results.")
        if not os.access(existing, os.W_OK):
            raise InputError(f"{existing}: this folder cannot be written. Choose another --out.")
        self._replaceable([SUMMARY])

    def _replaceable(self, names: list[str]) -> list[str]:
        """The earlier run's files, its summary first. A killed run's journal tells of its own."""
        hashes: dict[str, set[str]] = {}
        for path in (self.path / SUMMARY, *self.path.glob(f"{STAGING}*/*/{JOURNAL}")):
            for name, digest in (_listed(path) or {}).items():
                if self.path.resolve() in (self.path / name).resolve().parents:
                    hashes.setdefault(name, set()).add(digest)
        present = [name for name in {*names, *hashes} if os.path.lexists(self.path / name)]
        for name in sorted(
            present, key=lambda name: (self.path / name).resolve() not in self.inputs
        ):
            target, problem = self.path / name, None
            if target.resolve() in self.inputs:
                problem = "this is an input, and would be replaced."
            elif not (name in hashes or (name == SUMMARY and _listed(target) is not None)):
                problem = "Outlay did not write this, and will not replace it."
            elif Path(name).stem == ASSIGNMENT:
                problem = "this is a control group, without which its test could not be read."
            elif name != SUMMARY and not (target.is_file() and sha256(target) in hashes[name]):
                problem = "this was changed after Outlay wrote it, and those changes would be lost."
            if problem:
                raise InputError(f"{target}: {problem} Move it, or choose another --out.")
        return sorted(present, key=lambda name: name != SUMMARY)

    def write(
        self, summary: Mapping[str, Any], tables: Mapping[str, pd.DataFrame], documents: Documents
    ) -> None:
        """A document is its text, or a function that writes it."""
        files = {f"{name}.{self.format}": table for name, table in tables.items()}
        names = [*documents, *files]
        earlier = self._replaceable([*names, SUMMARY])
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            with _staging(self.path) as staging:
                new, old = staging / "new", staging / "old"
                for name, content in (files | dict(documents)).items():
                    _write(content, new / name)
                listing = {"files": {name: sha256(new / name) for name in names}}
                text = json.dumps({**summary, **listing}, indent=2, allow_nan=False) + "\n"
                _write(text, new / SUMMARY)
                for side, listed in (
                    (new, listing),
                    (old, {"files": _listed(self.path / SUMMARY)}),
                ):
                    _write(json.dumps({"format": 1, **listed}), side / JOURNAL)
                _move_all(
                    [(self.path / name, old / name) for name in earlier]
                    + [(new / name, self.path / name) for name in (*names, SUMMARY)]
                )
        except OSError as error:
            raise InputError(
                f"{self.path}: cannot be written ({error.strerror or error}). Earlier results are "
                "as they were. Close any that are open, make room, or choose another --out."
            ) from None
        for left in self.path.glob(f"{STAGING}*"):
            shutil.rmtree(left, ignore_errors=True)
        for name in earlier:
            if (self.path / name).parent != self.path:
                with suppress(OSError):  # unless it is empty
                    (self.path / name).parent.rmdir()


@contextmanager
def _staging(folder: Path) -> Iterator[Path]:
    """Not `tempfile`'s: that is private, and on Windows what is made in it stays so once moved."""
    staging = folder / f"{STAGING}{secrets.token_hex(4)}"
    staging.mkdir()
    try:
        yield staging
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """All of them or, on any error or interrupt, none."""
    begun = []
    try:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            begun.append((source, target))
            source.replace(target)
    except BaseException:
        for source, target in reversed(begun):
            if not source.exists() and target.exists():
                target.replace(source)
        raise


def _write(content: pd.DataFrame | str | Callable[[Path], None], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str):
        path.write_text(content, encoding="utf-8")
    elif not isinstance(content, pd.DataFrame):
        content(path)
    elif path.suffix == ".parquet":
        mixed = dict.fromkeys(content.columns[content.dtypes == np.dtype(object)], str)
        content.astype(mixed).to_parquet(path, index=False)
    else:
        _guarded(content).to_csv(path, index=False)


def _guarded(table: pd.DataFrame) -> pd.DataFrame:
    """With an apostrophe before any text that a spreadsheet would run."""
    table = table.round(dict.fromkeys(table.select_dtypes(float), 6))
    formula = (f"^({FORMULA_START})", r"'\1")
    for name, column in table.items():
        if column.dtype == object or pd.api.types.is_string_dtype(column):
            table[name] = column.astype(str).str.replace(*formula, regex=True)
    return table.set_axis(table.columns.str.replace(*formula, regex=True), axis=1)


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that only the user can read, and that takes this path once it is whole."""
    handle, name = tempfile.mkstemp(prefix=f"{path.name}.", dir=path.parent)
    try:
        with os.fdopen(handle, "wb") as file:
            yield file
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)
