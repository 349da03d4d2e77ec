"""Do-not-contact lists, read cell by cell, so that no layout can hide an id."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from outlay.errors import InputError
from outlay.reading import cells
from outlay.reading.headers import Wanted, plain, ranks_of, says
from outlay.reading.id_meanings import Meanings
from outlay.reading.ids import LOST_DIGITS, ROUNDED, Ids
from outlay.reading.list_channels import EVERY_CHANNEL, channels_of
from outlay.reading.records import TOTAL
from outlay.reading.sheet_xml import refuse_uncalculated
from outlay.reading.table import Column, Mask, Table
from outlay.reading.tables import open_part, refuse_cut_off
from outlay.scenarios.data import Origin
from outlay.scenarios.schema import Scenario

ROLE = "do_not_contact"
# What a header says of its column. Ids are taken from the likeliest kind that a block has.
CUSTOMER, SOME_ID, UNNAMED, CHANNEL, HEADER = range(5)
LETTER = r"[^ -@\[-`{-~]"
ANOTHER_ID = r"(accounts?|customers?|clients?|payer|(sold|ship|bill) to)( (id|no|number|\d))?$"
SHAPES_FROM = 100_000  # ids
YEAR_IN_A_TITLE = r"([a-z]) 20\d\d\b"
NAME_THE_COLUMN = '{ file = "...", columns = { customer_id = "its header" } }'


class OptOuts(NamedTuple):
    rows: pd.DataFrame  # customer_id, as the purchase log spells it, and channel
    listed: int
    unknown: int  # of the rows listed, those that name no customer
    sha256: str


def read_opt_outs(
    source: list[str] | Origin, scenario: Scenario, ids: Ids, customers: Table | None
) -> OptOuts:
    """A row may name its customer by what the `customers` table says of them, such as an e-mail."""
    if isinstance(source, list):
        source = pd.DataFrame({"customer_id": pd.array(source, str)})
    wanted = Wanted(ROLE, {"customer_id": None, "channel": None})
    table, wanted, _, is_grid = open_part(source, wanted, scenario.data, every_row=True)
    if is_grid:
        refuse_cut_off(table, scenario.data)
        refuse_uncalculated(table.name, table.frame)
    grid, meanings = _filled_cells(table), Meanings(ids, ids.uses_map.get(ROLE))
    grid["known"] = cells.among(grid.index, meanings.plainly(grid["text"]).index)
    grid = _under_headers(table.name, grid, wanted)
    named = grid["kind"] == grid.groupby("block")["kind"].transform("min").clip(upper=UNNAMED)
    _refuse_doubtful(table.name, grid[named])
    sure, astray = _meant(grid, named, meanings)
    unmatched = ~grid["row"].isin(grid["row"][sure.index]) & ~grid["title"]
    sure = pd.concat([sure, _by_name(table.name, grid[unmatched & astray], ids, customers)])
    loosely = meanings.of(grid["text"][~named & astray])
    meant = pd.concat([sure, loosely, meanings.without_prefix(grid["text"][named & unmatched])])

    rows = grid.loc[~grid["title"], "row"].unique()
    if len(rows) and sure.empty:
        first = pd.concat([grid[named & ~grid["title"]], grid]).iloc[0]
        raise InputError(
            f'{table.name}, row {first["row"]}: "{first["text"][:60]}" is not in the purchase log, '
            f'whose ids look like "{ids.known.iloc[0]}", and nor is any other. Use the same ids, '
            f"or name their column, as in {NAME_THE_COLUMN}."
        )
    row = grid["row"][meant.index]
    channel = _channels(table, grid[grid["row"].isin(row) & ~astray], scenario).reindex(row)
    barred = {"customer_id": meant.array, "channel": channel.fillna(EVERY_CHANNEL).to_numpy(int)}
    return OptOuts(pd.DataFrame(barred), len(rows), len(np.setdiff1d(rows, row)), table.sha256)


def _meant(grid: pd.DataFrame, named: Mask, meanings: Meanings) -> tuple[Column, Mask]:
    """The customers whom cells name; and the rows with no id where the `named` columns are.

    Outside those columns a bare number may be a count, so it is an id only in such a row, or
    under a header that speaks of customers.
    """
    titles = grid["text"].str.replace(YEAR_IN_A_TITLE, r"\1", regex=True)
    text, ids = grid["text"].mask(grid["title"] & ~grid["known"], titles), meanings.ids
    in_id_columns = meanings.of(text[named])
    spellings = pd.concat([ids.known, ids.aliases.index.to_series()]).head(SHAPES_FROM)
    id_like = cells.among(cells.shapes(text), cells.shapes(spellings))
    settled = named & (id_like | cells.among(grid.index, in_id_columns.index))
    settled |= cells.matches(text, TOTAL) | (grid["kind"] == HEADER)
    worded = text.str.contains(LETTER) & (grid["kind"] != CHANNEL)
    heads = grid[grid["kind"] == HEADER]
    heads = heads[heads["text"].map(lambda header: says(header, ANOTHER_ID)).astype(bool)]
    place = grid["block"] * (grid["column"].max() + 1) + grid["column"]
    beside = meanings.of(
        text[~named & (worded | place.isin(place[heads.index]))], among_words=False
    )
    found = pd.concat([in_id_columns, beside, _split_at_a_comma(grid, meanings)])
    return found, ~settled.groupby(grid["row"]).transform("any")


def _by_name(name: str, grid: pd.DataFrame, ids: Ids, customers: Table | None) -> Column:
    """For rows with no id. If they give an e-mail address, there must be addresses to search."""
    worded = grid["text"][grid["text"].str.contains(LETTER)]
    found, searched = (
        [ids.known.iloc[:0]],
        ids.known.head(cells.SAMPLE_ROWS).str.contains("@").any(),
    )
    for header in customers.others() if customers and len(worded) else ():
        assert customers is not None
        values = cells.as_text(customers.frame[header]).set_axis(
            cells.text(customers, "customer_id")
        )
        values = values[values.str.contains(LETTER)]
        if len(values) and values.nunique() > len(values) / 2:
            aliases = pd.Series(values.index, pd.Index(values), str)
            found.append(Meanings(replace(ids, aliases=aliases)).of(worded, among_words=False))
            searched |= values.str.contains("@").any()
    meant = pd.concat(found)
    lost = grid[grid["text"].str.contains(r"\w@\w") & ~grid["row"].isin(grid["row"][meant.index])]
    if len(lost) and not searched and not ids.aliases.index.astype(str).str.contains("@").any():
        raise InputError(
            f'{name}, row {lost["row"].iloc[0]}: it has "{lost["text"].iloc[0][:60]}" but no id, '
            "so it may be a customer who would be contacted. Give such rows their ids, or remove "
            "them, or add a column of e-mail addresses to data.customers."
        )
    return meant


def _filled_cells(table: Table) -> pd.DataFrame:
    """Their row, column and text. A DataFrame's own headers are row 0, as they too may be ids."""
    parts = [pd.DataFrame({"row": [0], "column": 0, "text": pd.array([""], str)})]
    for place, (header, values) in enumerate(table.frame.items()):
        text = pd.concat(
            [pd.Series([header] * isinstance(header, str), dtype=str), cells.as_text(values)]
        )
        parts.append(pd.DataFrame({"row": text.index, "column": place, "text": text.array}))
    grid = pd.concat(parts)
    return grid[grid["text"] != ""].sort_values(["row", "column"], ignore_index=True)


def _under_headers(name: str, grid: pd.DataFrame, wanted: Wanted) -> pd.DataFrame:
    """Every row of headers opens a block. Gives each cell its header's kind."""
    names = [*ranks_of(ROLE, "customer_id"), *ranks_of("id_map", "other_id")]
    kinds = dict.fromkeys([own for rank in names for own in rank], CUSTOMER) | {"id": SOME_ID}
    stated = {column: header for column, header in wanted.stated.items() if header is not None}
    if "customer_id" in stated:
        kinds = dict.fromkeys(kinds, SOME_ID) | {plain(stated["customer_id"]): CUSTOMER}
    kinds[plain(stated.get("channel", "channel")) or "\0"] = CHANNEL
    as_data = grid["known"] | grid["text"].str.contains(r"@|^[^ _]*\d[^ _]*$")
    wordy = grid[~as_data.groupby(grid["row"]).transform("any")]
    kind = wordy["text"].map({text: kinds.get(plain(text)) for text in wordy["text"].unique()})
    headers = wordy.assign(kind=kind.astype(float)).dropna()
    for column, header in stated.items():
        if header and not (headers["text"].map(plain) == plain(header)).any():
            raise InputError(f'{name}: no column "{header}". Correct columns.{column}.')
    header_rows = headers["row"].unique()
    grid["block"] = header_rows.searchsorted(grid["row"], "right")
    headers = headers.assign(block=grid["block"])[["block", "column", "kind"]]
    grid = grid.merge(headers, how="left").fillna({"kind": UNNAMED})
    heads = grid["row"].isin(header_rows)
    above = ((grid["block"] == 0) & (len(header_rows) > 0)) | (grid["row"] == 0)
    return grid.assign(kind=grid["kind"].mask(heads, HEADER), title=heads | above)


def _refuse_doubtful(name: str, named: pd.DataFrame) -> None:
    """Of the cells that are taken for ids."""
    if (rounded := named["text"].str.fullmatch(ROUNDED)).any():
        first = named[rounded].iloc[0]
        raise InputError(f'{name}, row {first["row"]}: "{first["text"]}" {LOST_DIGITS}')
    numbers = named[(named["kind"] == UNNAMED) & ~named["title"] & named["text"].str.isdecimal()]
    if numbers["known"].any() and (numbers.groupby("column").size() > 1).sum() > 1:
        raise InputError(
            f"{name}: several of its columns hold numbers, and no header says which are the ids. "
            f"Head that one customer_id, or name it, as in {NAME_THE_COLUMN}."
        )


def _split_at_a_comma(grid: pd.DataFrame, meanings: Meanings) -> Column:
    """Without quotes, `17,850` and `Acme, Inc.` each fall into two cells."""
    following, text = grid.shift(-1), grid["text"]
    split = (following["row"] == grid["row"]) & (following["kind"] == UNNAMED)
    number = text.str.fullmatch(r"\d{1,3}") & following["text"].str.fullmatch(r"\d{3}")
    split &= number | (text.str.contains(LETTER) & ~grid["known"])
    return meanings.of((text + following["text"])[split], among_words=False)


def _channels(table: Table, grid: pd.DataFrame, scenario: Scenario) -> Column:
    """By row. One with several columns of that name, or no channels to tell apart, means all."""
    labels = grid[(grid["kind"] == CHANNEL) & bool(scenario.channels)]
    by_row = labels.drop_duplicates("row", keep=False).set_index("row")["text"]
    return channels_of(table.holding(by_row.rename("channel")), scenario)
