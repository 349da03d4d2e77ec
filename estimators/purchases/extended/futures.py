"""The kernels that simulate one path of purchases for each customer and posterior draw.

A path draws each spell and amount from the belief, and then learns from it as from a real one.
"""

import math
from typing import NamedTuple

import numpy as np

from outlay.estimators.arrays import Floats, Integers
from outlay.estimators.elementary import exp, expm1, log
from outlay.estimators.execution import inlined, kernel
from outlay.estimators.purchases.extended import beliefs
from outlay.estimators.purchases.extended.activity import Rows, Usual
from outlay.estimators.purchases.extended.lanes import LANES, Lanes, set_law
from outlay.estimators.purchases.extended.likelihood import follow
from outlay.estimators.purchases.paths import Horizon, Paths

VECTOR = 8  # divides LANES
NEGLIGIBLE_CHANCE = 1e-4
GOLDEN_RATIO = (math.sqrt(5) - 1) / 2


class Future(NamedTuple):
    """By calendar month from today's. Time is in periods from today, and clocks in usual spells."""

    edges: Floats
    clock: Floats  # draws by edges
    size: Floats  # draws by months


class Customers(NamedTuple):
    start: Integers
    rows: Rows
    quicker: Floats  # over the horizon
    unit: Floats  # of their amounts


@inlined
def _padded(count: int) -> int:
    """Working on a few finished lanes costs less than ending a loop outside its vectors."""
    return -(-count // VECTOR) * VECTOR


@kernel
def draw_spells(lanes: Lanes, count: int) -> None:
    """From uniforms in `first` to lengths on the clock, each past what `log_through` has run."""
    for lane in range(count):
        so_far = beliefs.exposure(lanes, lane, lanes.log_through[lane])
        growth = expm1(min(-log(lanes.first[lane]) * lanes.rate_variance[lane], 200.0))
        lanes.first[lane] = (so_far + (1 + so_far) * growth) / lanes.rate_variance[lane]
    for lane in range(count):
        lanes.first[lane] = exp((log(lanes.first[lane]) - lanes.log_rate[lane]) / lanes.power[lane])


@kernel
def draw_noises(lanes: Lanes, count: int, random: np.random.Generator) -> None:
    """Put each lane's next amount, over its mean, in `second`."""
    for lane in range(count):
        shape, certainty = lanes.amount_shape[lane], 1 / lanes.amount_variance[lane]
        noise = random.standard_gamma(shape) * certainty
        lanes.second[lane] = noise / (shape * random.standard_gamma(certainty + 1))


@kernel
def _place_purchases(
    lanes: Lanes, table: Floats, future: Future, horizon: Horizon, count: int
) -> int:
    """Find each spell's end in the calendar, and drop the lanes that are done. Returns the rest."""
    lane, edges, clock = 0, future.edges, future.clock
    while lane < count:
        draw, month = int(lanes.draw[lane]), int(lanes.month[lane])
        opened = lanes.opened[lane]
        due = max(opened + lanes.first[lane], 0.0)
        while month + 2 < len(edges) and due >= clock[draw, month + 1]:
            month += 1
        edge, reading = edges[month], clock[draw, month]
        speed = (clock[draw, month + 1] - reading) / (edges[month + 1] - edge)
        time = max(edge + (due - reading) / speed, lanes.period[lane] + 1)
        if time * horizon.period_days < horizon.days and lanes.chance[lane] > 0:
            period = math.floor(time)
            silent = max(reading + (period - edge) * speed - opened, 0.0)
            lanes.log_silent[lane], lanes.log_through[lane] = silent, silent + speed
            lanes.days[lane] = (period - lanes.period[lane]) * horizon.period_days
            lanes.period[lane], lanes.month[lane] = period, month
            lanes.opened[lane] = opened + silent + speed
            lanes.ahead[lane] = time * horizon.period_days
            lane += 1
        else:
            count -= 1
            for field in range(len(table)):
                table[field, lane] = table[field, count]
    for lane in range(count, _padded(count)):
        lanes.log_silent[lane], lanes.log_through[lane], lanes.amount[lane] = 1.0, 2.0, 0.0
    for lane in range(_padded(count)):
        lanes.log_silent[lane] = log(lanes.log_silent[lane])
        lanes.log_through[lane] = log(lanes.log_through[lane])
    return count


@kernel
def _open_paths(lanes: Lanes, first_draw: int, turn: float, period_days: float, count: int) -> None:
    """From the open spell, as `follow` leaves it."""
    for lane in range(count):
        lanes.chance[lane] = exp(lanes.log_silence[lane] - lanes.log_density[lane])
        lanes.draw[lane], lanes.month[lane] = first_draw + lane, 0
        lanes.opened[lane], lanes.latest[lane] = -exp(lanes.log_through[lane]), -lanes.days[lane]
        lanes.period[lane] = -1 - np.rint(lanes.days[lane] / period_days)
        # A customer's first spells are spread evenly over their law, which steadies the mean.
        place = turn + (first_draw + lane) * GOLDEN_RATIO
        lanes.first[lane] = place - np.floor(place)


@kernel
def _buy(
    lanes: Lanes, unit: float, usual: Usual, size: Floats, count: int, random: np.random.Generator
) -> None:
    """Draw each purchase's amount. In money, its mean goes in `third` and itself in `second`."""
    draw_noises(lanes, count, random)
    for lane in range(count if usual.paid_share < 1 else 0):
        lanes.second[lane] *= random.random() < usual.paid_share
    for lane in range(count):
        lanes.amount[lane] = lanes.mean_amount[lane] * lanes.second[lane]
        # One freak order must not set a customer's mean beyond any order ever seen.
        mean = min(unit * lanes.mean_amount[lane], usual.largest_amount)
        mean *= size[int(lanes.draw[lane]), int(lanes.month[lane])]
        lanes.third[lane] = mean * usual.paid_share
        lanes.second[lane] *= mean


@kernel
def _book(
    lanes: Lanes, paths: Paths, customer: int, step_days: float, counting_days: float, count: int
) -> None:
    expected, sampled = paths.expected[customer], paths.sampled[customer]
    purchases, counted = paths.purchases[customer], paths.counted[customer]
    silence, steps_a_day = paths.silence[customer], 1 / step_days
    for lane in range(count):
        draw, ahead, chance = int(lanes.draw[lane]), lanes.ahead[lane], lanes.chance[lane]
        step, stays = (
            min(int(ahead * steps_a_day), expected.shape[1] - 1),
            lanes.fate[lane] < chance,
        )
        expected[draw, step] += chance * lanes.third[lane]
        sampled[draw, step] += stays * lanes.second[lane]
        if ahead < counting_days:
            purchases[draw] += chance
            counted[draw] += stays
            silence[draw] -= chance * (ahead - lanes.latest[lane])
        lanes.chance[lane] *= chance > NEGLIGIBLE_CHANCE
        lanes.latest[lane], lanes.log_through[lane] = ahead, -np.inf


@kernel
def follow_paths(
    record: Lanes,
    table: Floats,
    population: Floats,
    usual: Usual,
    known: Customers,
    future: Future,
    horizon: Horizon,
    counting_days: float,
    paths: Paths,
    random: np.random.Generator,
) -> None:
    """`table` is the record's own memory, as fields by lanes."""
    lanes, nothing = record[0], np.empty(0)
    first, counts = np.empty(LANES, np.int64), np.empty(LANES, np.int64)
    turns = random.random(len(known.unit))
    for first_draw in range(0, len(population), LANES):
        width = min(LANES, len(population) - first_draw)
        for lane in range(width):
            set_law(lanes, lane, lane + 1, population[first_draw + lane], usual)
        fresh = table.copy()
        for customer in range(len(known.unit)):
            _restore(table, fresh)
            repeats, count = known.start[customer + 1] - known.start[customer], width
            first[:], counts[:] = known.start[customer], repeats
            follow(lanes, known.rows, first[:count], counts[:count], nothing, nothing)
            _open_paths(lanes, first_draw, turns[customer], horizon.period_days, count)
            for lane in range(count):
                place = customer, first_draw + lane
                paths.active[place] = lanes.chance[lane] * exp(lanes.log_stay[lane])
                paths.silence[place] = counting_days + lanes.days[lane]
                # The sampled customer stays while the chance exceeds their fate.
                lanes.fate[lane], lanes.quicker[lane] = random.random(), known.quicker[customer]
            while count:
                draw_spells(lanes, _padded(count))
                count = _place_purchases(lanes, table, future, horizon, count)
                beliefs.observe_spell(lanes, _padded(count))
                beliefs.expect_amount(lanes, repeats, _padded(count))
                for lane in range(_padded(count)):
                    lanes.chance[lane] *= exp(lanes.log_stay[lane])
                    lanes.tenure[lane] += lanes.days[lane]
                _buy(lanes, known.unit[customer], usual, future.size, count, random)
                _book(lanes, paths, customer, horizon.step_days, counting_days, count)
                for lane in range(count):
                    lanes.first[lane] = random.random()
                beliefs.observe_amount(lanes, _padded(count))
                beliefs.expect_spell(lanes, repeats, _padded(count))
                repeats += 1


@inlined
def _restore(table: Floats, fresh: Floats) -> None:
    for field in range(len(table)):
        for lane in range(LANES):
            table[field, lane] = fresh[field, lane]
