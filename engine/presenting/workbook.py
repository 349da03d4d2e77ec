"""A plan as an Excel workbook. Figures are numbers, and users' text is only ever text."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from outlay.presenting.assumptions import in_words, settings_used
from outlay.presenting.decision import budget_sentence, caveats, decision
from outlay.presenting.scenarios import as_setting
from outlay.results import PlanResult

MOST_ROWS, MOST_OWNER_SHEETS, LONGEST_NAME = 1_048_576, 200, 31
NO_OWNER = "(no owner)"
_OWN_SHEETS = ("Summary", "Plan", "Calendar", "Budget curve", "Assumptions", "History")
_FORMS = {
    "0%": r"share|beats_current|p_active",
    "#,##0.00": r"(marginal_)?roi(_low|_high)?|shadow_price|limit|used",
}


def write_workbook(result: PlanResult, path: Path) -> None:
    summary, calendar = result.summary, result.calendar
    book = _Book(
        path, pd.Timestamp(summary["as_of"]), small=result.plan["clv"].abs().median() < 100
    )
    _summary(book, summary)
    book.long_sheet("Plan", result.plan)
    owners = calendar["owner"].replace("", NO_OWNER) if "owner" in calendar else None
    totals = calendar.drop(columns="customer_id")
    levels = totals.drop(columns="owner", errors="ignore").groupby("channel", as_index=False).sum()
    if owners is not None:
        by_owner = totals.assign(owner=owners).groupby(["owner", "channel"], as_index=False).sum()
        levels = pd.concat([levels.assign(owner="Everyone")[by_owner.columns], by_owner])
    book.long_sheet("Calendar", levels)
    if owners is None or owners.nunique() > MOST_OWNER_SHEETS:
        book.long_sheet("Calendar by customer", calendar, blank_zeros=True)
    else:
        for owner, rows in calendar.drop(columns="owner").groupby(owners):
            book.long_sheet(book.unused_name(str(owner)), rows, blank_zeros=True)
    book.long_sheet("Budget curve", result.curve)
    _assumptions(book, summary)
    try:
        book.workbook.close()
    except FileCreateError as error:
        raise error.args[0] from None


def _summary(book: "_Book", summary: dict[str, Any]) -> None:
    sheet, row = book.workbook.add_worksheet("Summary"), 0
    sheet.set_column(0, 0, 34)
    sheet.set_column(1, 20, 16)
    lead = decision(summary, summary["inputs"]["transactions"]["customers"])
    for sentence in [*lead.sentences, *caveats(summary), budget_sentence(summary)]:
        sheet.merge_range(row, 0, row, 6, "", book.prose)
        sheet.set_row(row, 16 * (1 + len(sentence) // 120))
        book.text(sheet, row, 0, sentence, book.prose)
        row += 1
    shown = (
        "customers",
        "annual_cost",
        "gain",
        "roi",
        "first_year_change",
        "change",
        "beats_current",
    )
    rules = [
        {"rule": name, **{key: own[key] for key in shown}} for name, own in summary["rules"].items()
    ]
    keys = ("evidence", "contacts_today", "contacts", "annual_cost")
    channels = [
        {"channel": name, **{key: own[key] for key in keys}}
        for name, own in summary["channels"].items()
    ]
    tables = {
        f"Rules (the plan follows {summary['rule']})": rules,
        "Channels": channels,
        "Cash flow": summary["cash_flow"],
        "Sensitivity of the same plan": summary["sensitivity"],
        "Constraints": summary["constraints"],
        "From the ledger to the model": summary["reconciliation"]["past"],
        f"Forecast {summary['reconciliation']['measure']}": summary["reconciliation"]["ahead"],
    }
    for title, records in tables.items():
        book.text(sheet, row + 1, 0, title, book.bold)
        row = book.table(sheet, row + 2, pd.DataFrame([_flat(record) for record in records]))


def _flat(record: dict[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in record.items():
        ends = value if isinstance(value, dict) else {"mean": value}
        flat |= {f"{key}_{end}".removesuffix("_mean"): figure for end, figure in ends.items()}
    return flat


def _assumptions(book: "_Book", summary: dict[str, Any]) -> None:
    sheet = book.workbook.add_worksheet("Assumptions")
    sheet.set_column(0, 0, 42)
    sheet.set_column(1, 1, 110)
    rows = [
        *(("Assumed", sentence) for sentence in in_words(summary)),
        *(
            (f"Check, {own['verdict']}: {own['name']}", own["sentence"])
            for own in summary["checks"]
        ),
        *settings_used(summary).items(),
    ]
    for row, (name, value) in enumerate(rows):
        book.text(sheet, row, 0, name, book.prose)
        if type(value) in (int, float):
            sheet.write_number(row, 1, value, book.prose)
        else:
            book.text(sheet, row, 1, as_setting(value), book.prose)


class _Book:
    def __init__(self, path: Path, as_of: pd.Timestamp, small: bool) -> None:
        options = {"constant_memory": True, "tmpdir": path.parent, "use_zip64": True}
        self.workbook = book = xlsxwriter.Workbook(path, options)
        book.set_properties(
            {"created": as_of.to_pydatetime()}
        )  # so that a rerun gives the same bytes
        self.money = "#,##0.00" if small else "#,##0"
        self.forms = {
            form: book.add_format({"num_format": form}) for form in (*_FORMS, "#,##0", "@")
        }
        self.bold = book.add_format({"bold": True})
        self.prose = book.add_format({"text_wrap": True, "valign": "top", "align": "left"})
        self.header = book.add_format(
            {"bold": True, "bottom": 1, "text_wrap": True, "bg_color": "#F2F6FB"}
        )

    def unused_name(self, wanted: str) -> str:
        """As near as Excel's rules for a sheet's name allow."""
        taken = {name.casefold() for name in (*_OWN_SHEETS, *self.workbook.sheetnames)}
        stem = re.sub(r"[\[\]:*?/\\\x00-\x1f]", " ", wanted).encode("utf-16-le")
        name = plain = (
            stem[: 2 * (LONGEST_NAME - 6)].decode("utf-16-le", "ignore").strip("' ") or "Owner"
        )
        count = 1
        while name.casefold() in taken:
            name = f"{plain} ({(count := count + 1)})"
        return name

    def text(self, sheet: Any, row: int, column: int, text: str, form: Any = None) -> None:
        # XlsxWriter would pass text of this shape through as its own markup.
        if text.startswith("<r>") and text.endswith("</r>"):
            sheet.write_rich_string(row, column, text[0], text[1], text[2:], *filter(None, [form]))
        else:
            sheet.write_string(row, column, text, form)

    def long_sheet(self, name: str, table: pd.DataFrame, blank_zeros: bool = False) -> None:
        """A table that is too long for one sheet runs on to others."""
        for first in range(0, max(len(table), 1), MOST_ROWS - 1):
            sheet = self.workbook.add_worksheet(self.unused_name(name) if first else name)
            part = table.iloc[first : first + MOST_ROWS - 1]
            for place, header in enumerate(part.columns):
                sheet.set_column(place, place, max(len(header) + 4, 11) + 6 * (place == 0))
            sheet.freeze_panes(1, 1)
            sheet.repeat_rows(0)
            sheet.set_landscape()
            sheet.fit_to_pages(1, 0)
            self.table(sheet, 0, part, blank_zeros)
            sheet.autofilter(0, 0, len(part), part.shape[1] - 1)

    def table(self, sheet: Any, row: int, table: pd.DataFrame, blank_zeros: bool = False) -> int:
        """Returns the next free row."""
        for place, header in enumerate(table.columns):
            self.text(sheet, row, place, header, self.header)
        forms: Sequence[Any] = [
            self.forms[self._form(str(name), own)] for name, own in table.items()
        ]
        number, rows = (
            sheet.write_number,
            zip(*(own.tolist() for _, own in table.items()), strict=True),
        )
        for line, values in enumerate(rows, row + 1):
            for place, value in enumerate(values):
                if isinstance(value, str):
                    self.text(sheet, line, place, value, forms[place])
                elif isinstance(value, bool):
                    sheet.write_boolean(line, place, value)
                elif value == value and (value or (value == 0 and not blank_zeros)):
                    number(line, place, value, forms[place])
        return row + len(table) + 1

    def _form(self, name: str, column: "pd.Series[Any]") -> str:
        if not pd.api.types.is_numeric_dtype(column):
            return "@"
        usual = self.money if pd.api.types.is_float_dtype(column) else "#,##0"
        return next((form for form, names in _FORMS.items() if re.fullmatch(names, name)), usual)
