"""Every command and its Python call, on firms of unlike shapes."""

import sys
from typing import NamedTuple

import numpy as np
import pandas as pd
import tomli_w
from processes import OUTLAY

import outlay


class Shape(NamedTuple):
    customers: int
    purchases_a_year: float
    channels: int
    categories: int


FIRMS = {"small and sparse": Shape(2000, 2, 1, 2), "large and dense": Shape(8000, 12, 5, 30)}
# By the number of channels: those among which rich contacts are shared, and standard ones.
CHANNELS = {1: (["call"], ["call"]), 5: (["visit", "demo"], ["call", "letter", "email"])}
COSTS = {"visit": 60, "demo": 90, "call": 6, "letter": 4, "email": 1}
SURVEYED = 800
# The command, its call, and whether it finds the fit that `run` left in the cache.
VERBS = [
    ("init transactions.csv contacts.csv", "init('transactions.csv', 'contacts.csv'", False),
    ("forecast firm.toml", "forecast('firm.toml'", False),
    ("wallet firm.toml", "wallet('firm.toml'", False),
    ("run firm.toml", "run('firm.toml'", False),
    ("backtest firm.toml --cutoff=2023-12-31", "backtest('firm.toml', '2023-12-31'", False),
    (
        "compare firm.toml --vary=budget.scale=1,0.8",
        "compare('firm.toml', vary={'budget.scale': [1, 0.8]}",
        True,
    ),
    ("experiment design firm.toml --lift=1", "design_experiment('firm.toml', lift=1", True),
    (
        "experiment read design_experiment firm.toml",
        "read_experiment('design_experiment', 'firm.toml'",
        True,
    ),
    ("review run firm.toml", "review('run', 'firm.toml'", True),
]


def write_firm(folder, shape):
    """A `field` firm, with its contacts and orders shared out among more labels."""
    random = np.random.default_rng(201)
    firm = outlay.simulate(
        customers=shape.customers, purchases_a_year=shape.purchases_a_year, seed=201
    )
    orders, contacts = firm.transactions, firm.contacts
    rich, standard = (random.choice(names, len(contacts)) for names in CHANNELS[shape.channels])
    contacts["channel"] = np.where(contacts["channel"] == "rich", rich, standard)
    customer, ids = pd.factorize(orders["customer_id"])
    tastes = random.dirichlet(np.full(shape.categories, 0.7), len(ids))
    category = (tastes.cumsum(axis=1)[customer] < random.random((len(orders), 1))).sum(axis=1)
    names = np.array([f"group {number:02}" for number in range(shape.categories)])
    orders["category"] = names[category]
    yearly = np.bincount(customer, orders["amount"])[:SURVEYED, None] / 4
    outside = yearly * tastes[:SURVEYED] * random.lognormal(0, 1, tastes[:SURVEYED].shape)
    outside *= random.random(outside.shape) < 0.6
    survey = pd.DataFrame(outside.round(2), ids[:SURVEYED].rename("customer_id"), names)
    survey = survey.melt(var_name="category", value_name="outside", ignore_index=False)
    tables = firm.tables | {"survey": survey.reset_index()}
    for role, table in tables.items():
        table.to_csv(folder / f"{role}.csv", index=False)
    scenario = {
        "data": {role: f"{role}.csv" for role in tables} | {"as_of": "2024-06-30"},
        "economics": {"margin": 0.3},
        "channels": {name: {"unit_cost": COSTS[name]} for name in contacts["channel"].unique()},
    }
    (folder / "firm.toml").write_text(tomli_w.dumps(scenario))
    return len(orders)


def every_verb(bench):
    bench.compile()
    for label, shape in FIRMS.items():
        print(f"{label}: {shape}, {write_firm(bench.folder, shape):,} orders")
        customers, rate = shape[:2]
        simulate = (
            f"simulate --set=customers={customers} --set=purchases_a_year={rate}",
            f"simulate(customers={customers}, purchases_a_year={rate}",
            False,
        )
        for command, call, reuses in [simulate, *VERBS]:
            name, found = call.partition("(")[0], []
            for way, arguments in {
                "shell": [OUTLAY, *command.split(), f"--out={name}"],
                "python": [sys.executable, "-c", f"import outlay; outlay.{call}, out='_{name}')"],
            }.items():
                cache = f"{label}, {way}, {'run' if reuses else name}"
                (bench.folder / ("_" * (way == "python") + name) / "scenario.toml").unlink(True)
                found.append(
                    bench.time(*arguments, OUTLAY_CACHE_DIR=cache, OUTLAY_CACHE_MEGABYTES="5000")
                )
            print(f"  {name:20} command {found[0]}   Python {found[1]}", flush=True)


def bundled(bench):
    compiled = {"NUMBA_CACHE_DIR": str(bench.folder / "kernels")}
    print(f"{'run demo, compiling':24}{bench.time(OUTLAY, 'run', 'demo', **compiled)}")
    for command in ("run demo", "run paper", "backtest paper", "wallet bank", "--help"):
        print(f"{command:24}{bench.time(OUTLAY, *command.split())}", flush=True)
