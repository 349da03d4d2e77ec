"""The channels, directions and statuses that a log's labels suggest."""

import re

import pandas as pd

from outlay.drafting.document import Document
from outlay.drafting.roles import Sheet
from outlay.reading import cells
from outlay.reading.contacts import DIRECTIONS
from outlay.reading.filters import NEVER_HAPPENED
from outlay.reading.headers import plain
from outlay.reading.sales import CREDIT_NOTE, is_sale
from outlay.scenarios.data import Data
from outlay.scenarios.schema import MOST_CHANNELS

MOST_LISTED = 20


def _labels(sheets: list[Sheet], column: str) -> cells.Column:
    found = [sheet.values(sheet.columns[column]) for sheet in sheets if column in sheet.columns]
    return pd.concat([pd.Series(dtype=str), *found], ignore_index=True)


def _sizes(labels: cells.Column) -> dict[str, int]:
    """The commonest first, each under one of its spellings."""
    sizes = labels[labels != ""].value_counts().sort_index()
    groups = sizes.groupby(cells.fold(sizes.index).to_numpy())
    totals = pd.Series(groups.sum().to_numpy(), groups.idxmax().to_numpy())
    ranked = totals.sort_values(ascending=False, kind="stable")
    return {str(label): int(rows) for label, rows in ranked.items()}


def _listed(sizes: dict[str, int]) -> str:
    shown = ", ".join(f"{label} ({rows:,})" for label, rows in list(sizes.items())[:MOST_LISTED])
    return shown + f" and {len(sizes) - MOST_LISTED:,} more" * (len(sizes) > MOST_LISTED)


def draft_statuses(document: Document, role: str, sheets: list[Sheet]) -> list[str]:
    sentences = []
    for column in ("status", "document_type"):
        if not (sizes := _sizes(_labels(sheets, column))):
            continue
        header = next(sheet.columns[column] for sheet in sheets if column in sheet.columns)
        labels = pd.Series(list(sizes), dtype=str)
        void = cells.matches(labels, NEVER_HAPPENED[role])
        sentence = f'Labels under "{header}" in the {role}: {_listed(sizes)}.'
        if void.any():
            sentence += f" Set aside, unless included: {', '.join(labels[void][:MOST_LISTED])}."
        counts = is_sale(labels) | cells.matches(labels, CREDIT_NOTE) | (role == "contacts")
        kept = labels[counts & ~void].tolist()[:MOST_LISTED] or ...
        comment = f"{sentence} To count only some labels, list them here."
        document.suggest(("data", "include", role, header), kept, comment)
        sentences.append(sentence)
    return sentences


def draft_directions(document: Document, sheets: list[Sheet]) -> list[str]:
    sizes = _sizes(_labels(sheets, "direction"))
    for label in list(sizes)[:MOST_LISTED]:
        if way := DIRECTIONS.get(label.casefold()):
            document.set(("data", "directions", label), way)
        else:
            document.suggest(("data", "directions", label), "outbound", 'Or "inbound".')
    return [f"Directions: {_listed(sizes)}."] if sizes else []


def draft_channels(document: Document, sheets: list[Sheet], data: Data) -> list[str]:
    """A channel for each outbound label. Costs are the user's to give, so each is a comment."""
    labels, ways = _labels(sheets, "channel"), _labels(sheets, "direction").str.casefold()
    ways = ways.reindex(labels.index, fill_value="")
    web = labels.str.casefold().isin([label.casefold() for label in data.web_labels])
    sizes = _sizes(labels[(ways.map(DIRECTIONS) != "inbound") & ~(web & (ways == ""))])
    stated = document.settings.get("channels", {})
    covered = {
        str(label).casefold()
        for channel in stated.values()
        for label in channel.get("includes", [])
    }
    names: set[str] = set()
    for label, rows in list(sizes.items())[:MOST_CHANNELS]:
        if label.casefold() in covered:
            continue
        name = re.sub(r"\W+", "_", label.casefold()).strip("_") or "channel"
        name = next((own for own in stated if plain(own) == plain(label)), name)
        name += f"_{len(names) + 1}" * (name in names)
        names.add(name)
        document.note(("channels", name), f"{rows:,} contact rows. A plan needs the cost of one.")
        document.suggest(("channels", name, "unit_cost"), ...)
        write = document.set if name in stated else document.suggest
        write(("channels", name, "includes"), [label])
    if len(sizes) > MOST_CHANNELS:
        rest = dict(list(sizes.items())[MOST_CHANNELS:])
        document.note(("channels",), f"Add these rarer labels to some channel: {_listed(rest)}.")
    return [f"Outbound channels: {_listed(sizes)}."] if sizes else []
