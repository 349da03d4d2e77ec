"""Measure every channel's response from the logs: its memory, its curve and its strength."""

import numpy as np

from outlay.estimators.arrays import Floats, owners, sample_customers
from outlay.estimators.execution import Execution
from outlay.estimators.purchases.history import Purchases
from outlay.estimators.response import strength
from outlay.estimators.response.memory import MEMORIES, Memory
from outlay.estimators.response.panel import Contacts, Panel, build_panel
from outlay.estimators.response.panel_fit import ChannelResponse, PanelFit, measure_rhythm

# Each stage refits at the likeliest memory and curve that the one before found.
STAGES = ("survey", "traits", "final")
SHORT_LIST = 3
MOST_PURCHASES = 200_000
# Standard errors come from the spread between customers, which fewer than this cannot show.
FEWEST_CUSTOMERS = 30
FEWEST_PURCHASES = 200
# Fitting strength to traits would make a curve out of noise unless the curve is beyond doubt.
CERTAIN_LOG_ODDS = 6.0


def measure_response(
    purchases: Purchases, contacts: Contacts, traits: Floats, execution: Execution
) -> dict[int, ChannelResponse]:
    """Responses by channel, leaving out channels with too little data to fit at all.

    `traits` is customers by standardised columns; purchase rate and order size are added here.
    """
    random = execution.stream("response")
    sample = sample_customers(np.diff(purchases.start), MOST_PURCHASES, random)
    panel = build_panel(purchases.take(sample), contacts.take(sample), random)
    channels = [index for index in range(len(contacts.outbound)) if _can_fit(panel, index)]
    if not channels:
        return {}
    responses = {
        index: ChannelResponse(strength.uniform_strength(purchases.customers)) for index in channels
    }
    traits = np.column_stack([_size_traits(purchases), traits])
    rhythm = measure_rhythm(panel, random)
    plausible: dict[int, tuple[Memory, ...]] = dict.fromkeys(channels, MEMORIES)
    for stage in STAGES:
        fit = PanelFit(panel, sample, responses, rhythm)
        for channel, response in responses.items():
            memories = plausible[channel][: SHORT_LIST if stage == "traits" else None]
            response.candidates = fit.compare_memories(channel, memories, execution)
            if stage == "survey":
                plausible[channel] = tuple(item.curve.memory for item in response.candidates)
            elif stage == "traits" and response.best.log_weight > CERTAIN_LOG_ODDS:
                response.strength = fit.strength_by_traits(channel, traits)
            elif stage == "final":
                response.strength = fit.own_strength(channel)
                response.just_before_orders = fit.just_before_orders(channel)
        del fit  # or two fits' columns would be held at once
        execution.progress("Measuring contacts", 1 / len(STAGES))
    return responses


def _can_fit(panel: Panel, channel: int) -> bool:
    known = panel.contacts.stock_is_known(panel.period, panel.purchases.period_days)
    timed, paid = panel.bought[known] @ panel.exposure[known], np.count_nonzero(panel.amount[known])
    if min(int(timed), int(paid)) < FEWEST_PURCHASES:
        return False
    events, active = panel.contacts.outbound[channel], np.diff(panel.start) > 0
    opens, closes = np.zeros((2, len(active)))
    opens[active] = panel.period[panel.start[:-1][active]]
    closes[active] = panel.period[panel.start[1:][active] - 1]
    owner = owners(events.start)
    inside = (events.period >= opens[owner]) & (events.period < closes[owner] - 1)
    return len(np.unique(owner[inside])) >= FEWEST_CUSTOMERS


def _size_traits(purchases: Purchases) -> Floats:
    """Log purchase rate and log order size, pulled toward the firm's where purchases are few."""
    firsts, counts = purchases.start[:-1], np.diff(purchases.start)
    span = purchases.period[purchases.start[1:] - 1] - purchases.period[firsts]
    gap = (span + span.sum() / (counts - 1).sum()) / counts
    size = (np.add.reduceat(purchases.amount, firsts) + purchases.amount.mean()) / (counts + 1)
    logs = np.log(np.column_stack([1 / gap, size]))
    return np.asarray((logs - logs.mean(axis=0)) / np.maximum(logs.std(axis=0), 0.1))
