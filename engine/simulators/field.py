"""A firm that breaks the model's assumptions, to test plans against.

Purchases are Poisson and amounts lognormal. Customers leave in calendar time. Channels' lifts add
up, rise along a Hill curve and wear out. Contacts favour big customers and those who bought
lately, come in campaigns, and follow up on purchases.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from outlay.estimators.arrays import DAYS_A_YEAR, Floats, Integers, chunks
from outlay.estimators.execution import Execution
from outlay.scenarios.simulation import Simulation
from outlay.simulators.firm import (
    CHANNELS,
    LEVELS,
    Firm,
    customer_ids,
    log_days,
    log_rows,
    steady_stock,
)
from outlay.simulators.wallets import HOLDING_SHARE, UNNOTICED_SHARE, draw_wallets, take_survey

LEAD_IN_DAYS = 270  # simulated before the log begins, so that it opens on a going concern
INDUSTRIES = {"manufacturing": 1.0, "services": 0.75, "technology": 1.25}  # strength of visits
# By channel. Stocks are in contacts a year.
CEILING, HALF_WAY, WORN_OUT = np.array([[0.45, 0.2], [7.0, 12.0], [45.0, 110.0]])[:, :, None]
USUAL_CONTACTS, SIZE_BIAS, FOLLOW_UPS = np.array([[3.0, 10.0], [0.5, 0.3], [0.12, 0.5]])[:, :, None]
MEMORY_DAYS = {"fade": (100, 60), "window": (60, 45), "quick": (12, 8), "slow": (60, 45)}
DRIFT_PERSISTENCE = 0.997  # a day
CUSTOMERS_A_BLOCK = 4096


class _People(NamedTuple):
    """The last axis is by customer."""

    rate: Floats
    order: Floats
    strength: Floats
    ceiling: Floats
    aimed: Floats
    joins: Integers
    leaves: Floats


class _Lives(NamedTuple):
    orders: tuple[Integers, Integers, Floats]  # customer, day and amount
    contacts: Integers  # channel, customer and day
    drift: Floats  # at the end
    recent_lift: Floats  # the mean over the last year


def _memory(kind: str) -> Floats:
    """Channels by days since the contact."""
    age = np.arange(1, LEAD_IN_DAYS + 1) / np.array(MEMORY_DAYS[kind])[:, None]
    weights = {"fade": (1 - age).clip(0), "window": 1.0 * (age <= 1)}.get(kind, 0.5**age)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True) * 365)


def _lift(stock: Floats) -> Floats:
    """Channels by anything."""
    wear = (stock / WORN_OUT) ** 2
    return np.asarray(CEILING * (stock / (stock + HALF_WAY) - 0.8 * wear / (1 + wear)))


def simulate(settings: Simulation) -> Firm:
    random = np.random.default_rng([settings.seed, 1])
    count, days = settings.customers, log_days(settings)
    rate = settings.purchases_a_year * random.lognormal(0, 0.8, count)
    order = settings.order_value * random.lognormal(0, 0.7, count)
    size = rate * order / (settings.purchases_a_year * settings.order_value)
    industry = random.integers(len(INDUSTRIES), size=count)
    strength = random.lognormal(-(0.3**2) / 2, 0.3, (len(CHANNELS), count))
    strength[0] *= np.array(list(INDUSTRIES.values()))[industry]
    founding = random.random(count) < 0.6
    joins = np.where(founding, -LEAD_IN_DAYS, random.integers(max(days - 30, 1), size=count))
    hazard = -np.log1p(-settings.yearly_churn) / DAYS_A_YEAR
    leaves = joins.clip(0) + 1 + random.standard_exponential(count) / max(hazard, 1e-12)
    aimed = USUAL_CONTACTS * (size * random.lognormal(0, 0.5, count)) ** SIZE_BIAS

    # A stream of their own, so that a firm with no wallets is the same firm.
    apart = np.random.default_rng([settings.seed, 5])
    usual, holding = (
        1 + (strength * _lift(share * (aimed + FOLLOW_UPS * rate))).sum(axis=0)
        for share in (1, HOLDING_SHARE)
    )
    wallets = draw_wallets(size, usual, holding, apart)
    ceiling = wallets.ceiling if settings.wallets else np.full(count, np.inf)

    people = _People(rate, order, strength, ceiling, aimed, joins, leaves)
    orders, contacts, pace, recent_lift = _live_in_blocks(settings, people, random)
    ids = customer_ids(count)
    employees = np.ceil(50 * size**0.7 * random.lognormal(0, 0.6, count)).astype(int)
    customers = pd.DataFrame(
        {"customer_id": ids, "size": employees, "industry": np.array(list(INDUSTRIES))[industry]}
    )
    if settings.owners:
        owner = np.random.default_rng([settings.seed, 6]).integers(settings.owners, size=count)
        customers["owner"] = [f"Rep {number + 1:02}" for number in owner]
    truth = pd.DataFrame(
        {
            "customer_id": ids,
            "active": leaves > days,
            "purchases_a_year": rate,
            "order_value": order,
            "drift": pace,
        }
        | {f"strength_{name}": values for name, values in zip(CHANNELS, strength, strict=True)}
    )
    memory, earns = _memory(settings.memory), settings.response in ("timing", "amounts")
    curves = [
        _lift(np.array([steady_stock(weights, level) for weights in memory])).mean(axis=1)
        for level in LEVELS
    ]
    lifts = dict(zip(CHANNELS, (earns * np.transpose(curves)).tolist(), strict=True))
    logged = (
        _add_idle_contacts(settings, orders, contacts, random) if settings.contact_log else None
    )
    columns: dict[str, object] = {"amount": orders[2].round(2)}
    survey = None
    if settings.wallets:
        elsewhere = 1 - recent_lift * (leaves > days) / ceiling
        outside = rate * order * ceiling * elsewhere * (elsewhere > UNNOTICED_SHARE)
        truth = truth.assign(loyal=wallets.loyal, ceiling=ceiling, outside=outside)
        columns["category"] = wallets.categories(orders[0], apart)
        survey = take_survey(
            settings, wallets, outside, np.unique(orders[0][orders[1] >= 0]), apart
        )
    transactions = log_rows(settings, orders[0], orders[1], **columns)
    return Firm(settings, transactions, logged, customers, truth, {"lift": lifts}, survey=survey)


def _live_in_blocks(settings: Simulation, people: _People, random: np.random.Generator) -> _Lives:
    blocks = chunks(settings.customers, CUSTOMERS_A_BLOCK)
    streams = [random, *random.spawn(len(blocks) - 1)]

    def live(block: int) -> _Lives:
        own: list[Any] = [values[..., blocks[block]] for values in people]
        return _live(settings, _People(*own), int(blocks[block][0]), streams[block])

    orders, *rest = zip(*Execution().map(live, range(len(blocks))), strict=True)
    who, when, amounts = map(np.concatenate, zip(*orders, strict=True))
    return _Lives((who, when, amounts), *map(np.hstack, rest))


def _live(settings: Simulation, people: _People, first: int, random: np.random.Generator) -> _Lives:
    """Day by day, for customers numbered from `first`."""
    rate, order, strength, ceiling, aimed, joins, leaves = people
    count, memory = len(rate), _memory(settings.memory)
    ahead = np.zeros((len(CHANNELS), count, LEAD_IN_DAYS))  # a ring of the coming days' stocks
    lately, to_follow = rate.copy(), np.zeros(count)
    pace = settings.drift * random.standard_normal(count)
    quarter_day, campaign = random.integers(91, size=count), np.ones_like(aimed)
    orders, contacts, last_year = [], [], np.zeros(count)
    for day in range(-LEAD_IN_DAYS, log_days(settings)):
        lift = (1 + (strength * _lift(ahead[:, :, day % LEAD_IN_DAYS])).sum(axis=0)).clip(
            0.1, ceiling
        )
        ahead[:, :, day % LEAD_IN_DAYS] = 0
        last_year += lift / 365 * (day >= log_days(settings) - 365)
        if settings.drift:
            shock = (
                settings.drift * np.sqrt(1 - DRIFT_PERSISTENCE**2) * random.standard_normal(count)
            )
            pace = DRIFT_PERSISTENCE * pace + shock
        speed = lift if settings.response in ("timing", "split") else 1
        chance = rate * speed * np.exp(pace) / DAYS_A_YEAR * (joins < day) * (day < leaves)
        buyers = np.repeat(np.arange(count), random.poisson(chance) + (joins == day))
        amount = order[buyers] * random.lognormal(-(0.6**2) / 2, 0.6, len(buyers))
        amount *= lift[buyers] ** {"amounts": 1, "split": -1}.get(settings.response, 0)
        orders.append((first + buyers, np.full(len(buyers), day), amount))

        replanned = quarter_day == day % 91
        campaign[:, replanned] = random.gamma(2, 1 / 2, (len(CHANNELS), replanned.sum()))
        attention = np.sqrt((lately + 0.5) / (rate + 0.5)) * (joins < day)
        due = aimed * campaign * attention / DAYS_A_YEAR + FOLLOW_UPS * to_follow / 6
        channel, customer = np.nonzero(random.random(due.shape) < due)
        ahead[channel, customer] += np.roll(memory, day + 1, axis=1)[channel]
        contacts.append(np.array([channel, first + customer, np.full(len(customer), day)], "int32"))
        bought = np.bincount(buyers, minlength=count)
        to_follow = to_follow * 5 / 6 + bought
        lately = np.where(joins < day, lately * (1 - 1 / DAYS_A_YEAR) + bought, rate)
    who, when, amounts = (np.concatenate(column) for column in zip(*orders, strict=True))
    return _Lives(
        (who.astype(np.int32), when.astype(np.int32), amounts), np.hstack(contacts), pace, last_year
    )


def _add_idle_contacts(
    settings: Simulation,
    orders: tuple[Integers, Integers, Floats],
    contacts: Integers,
    random: np.random.Generator,
) -> pd.DataFrame:
    """The contact log, with contacts that do nothing: some of them just before orders."""

    def before_orders(share: float) -> tuple[Integers, Integers]:
        chosen = random.random(len(orders[0])) < share
        return orders[0][chosen], orders[1][chosen] - random.integers(1, 11, chosen.sum())

    deal_customer, deal_day = before_orders(settings.deal_share)
    deals = [f"D{number}" for number in range(len(deal_day))]
    rare = settings.rare_contacts
    guests, event_day = (
        random.choice(orders[0], rare),
        log_days(settings) - random.integers(1, 360, rare),
    )
    caller, call_day = before_orders(settings.inbound_share)
    sizes = [contacts.shape[1], len(caller), len(deal_day), rare]

    def joined(*parts: Integers | int) -> Integers:
        whole = [np.broadcast_to(*pair) for pair in zip(parts, sizes, strict=True)]
        return np.concatenate(whole, dtype=np.int32)

    def labels(names: list[str], *codes: Integers | int) -> "pd.Categorical[str]":
        return pd.Categorical.from_codes(joined(*codes), pd.Index(names))

    return log_rows(
        settings,
        joined(contacts[1], caller, deal_customer, guests),
        joined(contacts[2], call_day, deal_day, event_day),
        channel=labels([*CHANNELS, "event"], contacts[0], 1, 0, 2),
        direction=labels(["outbound", "inbound"], 0, 1, 0, 0),
        opportunity=labels(["", *deals], 0, 0, 1 + np.arange(len(deals)), 0),
    )
