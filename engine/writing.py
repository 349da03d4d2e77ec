"""Results as files. A folder never holds a result that its `summary.json` does not describe."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, get_args

import pandas as pd

from outlay.errors import InputError
from outlay.reading.tables import FORMULA_START

Format = Literal["csv", "parquet"]
SUMMARY = "summary.json"


class Folder:
    """Replaces only what an earlier run wrote, as listed in that run's summary."""

    def __init__(
        self, path: str | Path, file_format: Format, inputs: Iterable[object] = ()
    ) -> None:
        if file_format not in get_args(Format):
            raise InputError(f'format: "{file_format}" is unknown. Use csv or parquet.')
        self.path, self.format = Path(path), file_format
        self.inputs = {source.resolve() for source in inputs if isinstance(source, Path)}
        existing = next(
            place for place in (self.path, *self.path.resolve().parents) if place.exists()
        )
        if not existing.is_dir():
            raise InputError(f"{existing}: this is a file. Give a folder for the results.")
        self._check([SUMMARY, *self._earlier()])

    def _earlier(self) -> list[str]:
        try:
            summary = json.loads((self.path / SUMMARY).read_bytes())
            listed = [name for name in summary["files"] if "format" in summary]
            inside = [
                name
                for name in listed
                if self.path.resolve() in (self.path / name).resolve().parents
            ]
        except (OSError, ValueError, KeyError, TypeError):
            return []
        return [SUMMARY, *inside]

    def _check(self, names: Iterable[str]) -> None:
        earlier = self._earlier()
        for name in names:
            target = self.path / name
            if target.resolve() in self.inputs:
                raise InputError(
                    f"{target}: this is an input, and would be replaced. Choose another --out."
                )
            if target.exists() and name not in earlier:
                raise InputError(
                    f"{target}: Outlay did not write this, and will not replace it. Choose "
                    "another --out."
                )

    def write(
        self,
        summary: Mapping[str, Any],
        tables: Mapping[str, pd.DataFrame],
        texts: Mapping[str, str] | None = None,
    ) -> None:
        files = {f"{name}.{self.format}": table for name, table in tables.items()}
        names = [*files, *(texts or {})]
        self._check(names)
        texts = {
            **(texts or {}),
            SUMMARY: json.dumps({**summary, "files": names}, indent=2, allow_nan=False) + "\n",
        }
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(prefix=".writing-", dir=self.path) as staging:
                for name, table in files.items():
                    _write_table(table, Path(staging, name))
                for name, text in texts.items():
                    Path(staging, name).write_text(text, encoding="utf-8")
                for name in self._earlier()[1:]:
                    (self.path / name).unlink(missing_ok=True)
                for name in [SUMMARY, *names]:
                    (self.path / name).parent.mkdir(exist_ok=True)
                    Path(staging, name).replace(self.path / name)
        except OSError as error:
            raise InputError(
                f"{self.path}: cannot be written ({error.strerror}). Choose another --out."
            ) from None


def _write_table(table: pd.DataFrame, path: Path) -> None:
    path.parent.mkdir(exist_ok=True)
    if path.suffix == ".parquet":
        table.to_parquet(path, index=False)
        return
    guarded = {
        str(name): column.str.replace(f"^({FORMULA_START})", r"'\1", regex=True)
        for name, column in table.items()
        if pd.api.types.is_string_dtype(column)
    }
    decimals = dict.fromkeys(table.select_dtypes(float), 6)
    table.assign(**guarded).round(decimals).to_csv(path, index=False)
