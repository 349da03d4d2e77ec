"""The channel that a row of a planner's list names."""

from outlay.reading import cells
from outlay.reading.table import Table
from outlay.scenarios.schema import Scenario

EVERY_CHANNEL = -1
WORDS_FOR_EVERY = ("", "all", "any", "*")


def channels_of(table: Table, scenario: Scenario) -> cells.Column:
    places = {name: place for place, name in enumerate(scenario.channels)}
    known = dict.fromkeys(WORDS_FOR_EVERY, EVERY_CHANNEL)
    known |= {label: places[name] for label, name in scenario.channel_of_label().items()}
    known |= places
    channel = cells.folded(table, "channel").map(cells.by_label(known))
    if channel.isna().any():
        cure = f"Write one of {', '.join(places)}, or leave it empty for all of them."
        table.refuse("channel", channel.isna(), f"is not a channel. {cure}")
    return channel.astype("int64")
