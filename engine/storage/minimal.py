"""What of the customers' own data goes into a file: only what a model or a constraint can use."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

import pandas as pd

from outlay.errors import InputError
from outlay.fitting import Estimates
from outlay.planning.calendar import USUAL_OWNER_COLUMNS
from outlay.reading import cells
from outlay.reading.headers import Wanted, plain
from outlay.reading.id_meanings import Meanings
from outlay.reading.ids import Ids
from outlay.reading.logs import Logs
from outlay.reading.opt_outs import read_opt_outs
from outlay.reading.personal import can_select_by
from outlay.scenarios.constraints import lists_of
from outlay.scenarios.data import Origin, Query
from outlay.scenarios.schema import Scenario


def without_personal_columns(estimates: Estimates, named: Iterable[str] = ()) -> Estimates:
    """`named` are the columns that a scenario uses, which stay whatever they hold."""
    logs, traits = estimates.logs, estimates.logs.customers
    if traits is None:
        return estimates
    table = traits.table
    needed = [*table.headers.values(), *traits.account["traits"], *USUAL_OWNER_COLUMNS, *named]
    buyers = cells.among(cells.text(table, "customer_id"), logs.purchases.buyers)
    columns = [
        cells.of_one_type(values)
        for header, values in table.frame[buyers].items()
        if plain(header) in map(plain, needed) or can_select_by(str(header), values)
    ]
    frame = pd.concat(map(_without_unused_levels, columns), axis=1)
    traits = replace(traits, table=replace(table, frame=frame, excluded={}))
    return replace(estimates, logs=replace(logs, customers=traits))


def _without_unused_levels(values: cells.Column) -> cells.Column:
    packed = isinstance(values.dtype, pd.CategoricalDtype)
    return values.cat.remove_unused_categories() if packed else values


def list_to_store(frame: pd.DataFrame, ids: Ids) -> pd.DataFrame:
    """A list's ids, channels and contacts, as text."""
    headers, meanings = [str(header) for header in frame.columns], Meanings(ids)
    found = Wanted("list", {"customer_id": None, "channel": None}).candidates(headers)
    written = [cells.as_text(values) for _, values in frame.reset_index(drop=True).items()]
    kept = [
        any(header in names for names in found.values())
        or plain(header).startswith("contacts")
        or len(meanings.of(values, among_words=False)) > 0
        for header, values in zip(headers, written, strict=True)
    ]
    stored = pd.concat(written, axis=1).set_axis(headers, axis=1).loc[:, kept]
    return stored.set_axis(frame.index.astype(str) if frame.index.name else stored.index)


def refuse_lost_bars(scenario: Scenario, logs: Logs, kept: Logs) -> None:
    """A list may bar someone by a name or an address, which a saved fit could no longer look up."""
    for source in lists_of(scenario.constraints.do_not_contact):
        if isinstance(source, list | Query):
            continue
        stored = list_to_store(source, logs.ids) if isinstance(source, pd.DataFrame) else source
        if lost := _barred_by(source, scenario, logs) - _barred_by(stored, scenario, kept):
            raise InputError(
                f'constraints.do_not_contact: a saved fit would not bar "{min(lost)}", as it keeps '
                "no names or addresses. Give every row of the list its customer's id."
            )


def _barred_by(source: Origin, scenario: Scenario, logs: Logs) -> set[str]:
    with suppress(InputError):  # a plan will say what is wrong with it
        table = logs.customers.table if logs.customers else None
        return set(read_opt_outs(source, scenario, logs.ids, table).rows["customer_id"])
    return set()
