"""A command's result, with its report and workbook, into a folder."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Protocol, TypeVar

import pandas as pd

from outlay.errors import CheckError
from outlay.memory import release_memory
from outlay.presenting.report import render_report
from outlay.presenting.workbook import write_workbook
from outlay.results import PlanResult
from outlay.writing import Documents, Folder, Format


class _Result(Protocol):
    @property
    def summary(self) -> dict[str, Any]: ...

    @property
    def tables(self) -> dict[str, pd.DataFrame]: ...


Result = TypeVar("Result", bound=_Result)


def deliver(
    work: Callable[[], Result],
    inputs: list[Path],
    out: str | Path | None,
    file_format: Format,
    title: str | None = None,
) -> Result:
    """The folder is vetted before the work, so that a long fit is not lost to a bad path.

    `title` is that of the report, if there is to be one.
    """
    if out is None:
        return work()
    folder = Folder(out, file_format, inputs)

    def report(summary: dict[str, Any], plan: PlanResult | None = None) -> Documents:
        return {"report.html": render_report(title, summary, plan)} if title else {}

    try:
        result = work()
    except CheckError as failure:
        folder.write(failure.summary, {}, report(failure.summary))
        raise
    release_memory()
    if isinstance(result, PlanResult):
        documents = {**report(result.summary, result), "plan.xlsx": partial(write_workbook, result)}
    else:
        documents = {**report(result.summary)}
    folder.write(result.summary, result.tables, documents)
    return result
