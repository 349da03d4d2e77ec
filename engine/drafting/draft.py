"""`outlay init`: a commented scenario for a user's files, tried on them before it is written."""

import os
import shlex
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from outlay.drafting.document import Document, put
from outlay.drafting.labels import draft_channels, draft_directions, draft_statuses
from outlay.drafting.roles import DO_NOT_CONTACT, Sheet, examine_files
from outlay.drafting.stacking import holds_returns, money_of, unlike
from outlay.errors import InputError
from outlay.loading import Overrides, validate
from outlay.presenting.inputs import barred_sentence, input_sentences, match_sentence
from outlay.reading import cells
from outlay.reading.checks import input_checks
from outlay.reading.choices import Choice, UnsettledError
from outlay.reading.headers import plain
from outlay.reading.logs import read_logs, read_tables
from outlay.scenarios.data import AllColumns
from outlay.scenarios.schema import Scenario
from outlay.wallets.inputs import read_wallets

NAME = "scenario.toml"
ROLES = tuple(AllColumns.model_fields)


@dataclass(frozen=True)
class Draft:
    scenario: dict[str, Any]  # for the other verbs; its paths hold from the working folder
    text: str  # its paths hold from the folder that it is written to
    path: Path | None
    sentences: list[str]
    problem: str | None  # what must be settled before the scenario can run


def init(
    *files: str | Path, overrides: Overrides | None = None, out: str | Path | None = None
) -> Draft:
    """Find what each file holds, and draft a scenario. It is written only if `out` is given.

    Costs, the margin and whatever the files leave ambiguous are comments, for the user to settle.
    """
    folder = Path(out or "")
    path = None if out is None else folder / NAME
    if path and os.path.lexists(path):
        raise InputError(f"{path}: it exists, and will not be replaced. Choose another --out.")
    if not files:
        raise InputError("init: give at least the purchase log, as in outlay init orders.csv.")
    overrides = {key: value for key, value in (overrides or {}).items() if value is not None}
    if any(key.split(".")[:2] in [["data", role] for role in ROLES] for key in overrides):
        raise InputError("init: give tables as files, and add any query to the scenario after.")
    stated: dict[str, Any] = {"data": {"transactions": files[0]}}
    for key, value in overrides.items():
        put(stated, tuple(key.split(".")), value)
    data = validate(Scenario, stated, "init").data

    paths = {Path(file).resolve(): Path(file) for file in files}
    sheets = examine_files(list(paths.values()), data)
    by_role = {role: [sheet for sheet in sheets if sheet.role == role] for role in ROLES}
    if not by_role["transactions"] and not by_role["holdings"]:
        raise InputError(
            f"{', '.join(map(str, files))}: no purchase log is among these. It needs a column each "
            "for the customer, the date and the amount."
        )
    document = Document({"seed": 1})
    document.note((), "A first scenario. Remove the # from a line to set it.")
    sentences = [_describe(sheet) for sheet in sheets]
    given = {role: _source(own) for role, own in by_role.items() if own}
    for role in given:
        _draft_table(document, role, by_role[role], folder)
    if unsettled := _unlike_sheets(by_role["transactions"], folder):
        del document.settings["data"]["transactions"]
    if lists := [sheet for sheet in sheets if sheet.role == DO_NOT_CONTACT]:
        document.set(("constraints", DO_NOT_CONTACT), _source(lists, folder))
    opt_outs = (
        {DO_NOT_CONTACT: _source(lists)}
        if lists and f"constraints.{DO_NOT_CONTACT}" not in overrides
        else {}
    )
    for key, value in overrides.items():
        document.set(tuple(key.split(".")), deepcopy(value))
    for role in ("transactions", "contacts"):
        sentences += draft_statuses(document, role, by_role[role])
    sentences += draft_directions(document, by_role["contacts"])
    _draft_choices(document, by_role)
    sentences += draft_channels(document, by_role["contacts"], data)
    del sheets, by_role, lists  # the trial reads the files again

    settings = document.settings | {"data": document.settings["data"] | given}
    settings |= {"constraints": settings["constraints"] | opt_outs} if opt_outs else {}
    scenario, problem = validate(Scenario, settings, "init"), None
    try:
        if unsettled:
            del settings["data"]["transactions"]
            raise UnsettledError([unsettled])
        sentences += _try(scenario, document)
    except InputError as error:
        problem = str(error)
        sentences.append(f"Settle this first: {problem}")
        choices = error.choices if isinstance(error, UnsettledError) else []
        for choice in choices:
            document.suggest(choice.key, choice.suggestion, choice.sentence)
        keys = ", ".join(".".join(choice.key) for choice in choices)
        document.note((), f"Settle these below first: {keys}." if keys else sentences[-1])
    text = document.text()
    if path:
        _write(path, text)
        sentences.append(_next_step(path, scenario, problem))
    return Draft(settings, text, path, sentences, problem)


def _describe(sheet: Sheet) -> str:
    if sheet.role is None:
        return f"{sheet.table.name}: left out, as it is no table that Outlay uses."
    columns = ", ".join(
        f'{column} = "{header}"{" (guessed from its values)" * (column in sheet.guessed)}'
        for column, header in sheet.columns.items()
    )
    rows = f"{len(sheet.table.frame):,} rows"
    return f"{sheet.table.name}: {sheet.role}, {rows}{f'; {columns}' if columns else ''}."


def _source(sheets: list[Sheet], folder: Path | None = None) -> Any:
    """With paths from `folder`, or else as they were given."""
    sources: list[Any] = []
    for sheet in sheets:
        path = sheet.origin.file
        if folder:
            path = path.parent.resolve() / path.name
            with suppress(ValueError):  # there is no way from one Windows drive to another
                path = Path(os.path.relpath(path, folder.resolve()))
        file = path.as_posix()
        keys = {"sheet": sheet.origin.sheet} if sheet.origin.sheet else {}
        if sheet.role == "transactions" and len(sheets) > 1 and holds_returns(sheet):
            keys["kind"] = "returns"
        sources.append({"file": file, **keys} if keys else file)
    return sources if len(sources) > 1 else sources[0]


def _unlike_sheets(sheets: list[Sheet], folder: Path) -> Choice | None:
    if not unlike(sheets):
        return None
    sizes = ", and ".join(map(money_of, sheets))
    sentence = (
        f"data.transactions: these may hold different kinds of rows: {sizes}. "
        'List only those of sales, and any of returns with kind = "returns".'
    )
    return Choice(("data", "transactions"), sentence, _source(sheets, folder))


def _draft_table(document: Document, role: str, sheets: list[Sheet], folder: Path) -> None:
    document.set(("data", role), _source(sheets, folder))
    for sheet in filter(holds_returns, sheets if role == "transactions" and sheets[1:] else ()):
        document.note(("data", role), f"{money_of(sheet)}, which are taken off as returns.")
    first = sheets[0]
    for column, header in first.columns.items():
        # A stated header must be in every file, while a usual one is found in each.
        if all(plain(sheet.columns.get(column)) == plain(header) for sheet in sheets):
            comment = "Guessed from its values: check it." * (column in first.guessed)
            document.set(("data", "columns", role, column), header, comment)
    for column, headers in first.open.items():
        comment = f"Choose a header: {', '.join(headers or first.table.frame.columns)}."
        if len(headers) == 1:
            total = cells.perhaps_numbers(first.table, headers[0]).sum()
            comment = f"A guess, which adds up to {total:,.0f}. Set it if that is the money meant."
        guess = headers[0] if len(headers) == 1 else ...
        document.suggest(("data", "columns", role, column), guess, comment)


def _draft_choices(document: Document, by_role: dict[str, list[Sheet]]) -> None:
    suggest = document.suggest
    suggest(
        ("data", "as_of"), ..., "The last day to fit on, as in 2024-12-31; by default, the log's."
    )
    suggest(("data", "date_format"), ..., 'Only if dates are ambiguous: "%d/%m/%Y" or "%m/%d/%Y".')
    suggest(("data", "decimal"), ..., 'Only if the decimal mark is ambiguous: "." or ",".')
    if by_role["transactions"]:
        suggest(("data", "returns"), "net", 'Net returns against purchases, or "ignore" them.')
        suggest(
            ("economics", "margin"), ..., "A plan needs the margin's share of revenue, as in 0.3."
        )
        suggest(("economics", "horizon_months"), 36)
        suggest(("budget", "annual"), ..., "For contacts. Or share_of_recent, as in 0.7.")
    if holdings := by_role["holdings"]:
        header = plain(holdings[0].columns.get("inside"))
        if header in ("balance", "spend") and "kind" not in document.settings.get("wallet", {}):
            document.set(("wallet", "kind"), header)
        suggest(("wallet", "kind"), ..., 'Whether holdings are a year\'s "spend" or a "balance".')


def _try(scenario: Scenario, document: Document) -> list[str]:
    """Read everything as a run would, with the suggested channels at no cost."""
    channels = {
        name: {"unit_cost": 0, "includes": channel.get("includes")}
        for name, channel in document.suggestions.get("channels", {}).items()
    }
    scenario = validate(
        Scenario, dict(scenario) | {"channels": scenario.channels or channels}, "init"
    )
    tables = read_tables(scenario)
    logs = read_logs(scenario, tables) if "transactions" in tables else None
    if "survey" in tables or logs is None:
        read_wallets(scenario, tables, logs.purchases if logs else None)
    if logs is None:
        return []
    log = logs.purchases
    found = (
        f"{len(log.everyone):,} customers made {len(log.rows):,} purchases worth "
        f"{log.account['used']['amount']:,.0f} from {log.begins:%Y-%m-%d} to {log.ends:%Y-%m-%d}."
    )
    matched = filter(None, [match_sentence(logs.inputs)])
    reviews = [f"Review: {check.sentence}" for check in input_checks(logs)]
    if scenario.channels:
        everyone = log.everyone, len(scenario.channels)
        found += f" {barred_sentence(logs.barred(scenario).summary(*everyone))}"
    return [found, *matched, *input_sentences(logs.inputs), *reviews]


def _write(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        file = path.open("x", encoding="utf-8")
        try:
            with file:
                file.write(text)
        except BaseException:
            path.unlink()
            raise
    except OSError as error:
        raise InputError(
            f"{path}: cannot be written ({error.strerror}). Choose another --out."
        ) from None


def _next_step(path: Path, scenario: Scenario, problem: str | None) -> str:
    verb = "wallet" if scenario.data.transactions is None else "forecast"
    plan = " For a plan, give it the margin and each channel's cost, and use outlay run."
    ready = scenario.channels and (scenario.economics.margin or scenario.economics.unit_margin)
    command = f"outlay {'run' if ready else verb} {shlex.quote(str(path))}"
    return (
        f"Wrote {path}.{plan * (verb == 'forecast' and not ready)} "
        f"{'Once that is settled' if problem else 'Next'}: {command}"
    )
