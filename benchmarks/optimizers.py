"""The genetic search on the paper's 476 variables, and the knapsack on published instances.

uv run python benchmarks/optimizers.py DATA_FOLDER
"""

import json
import sys
import time
from pathlib import Path

import numpy as np

from outlay.optimizers.frontier import ValueTable, efficient_policies
from outlay.optimizers.genetic import search
from outlay.optimizers.knapsack import select_options


def genetic(seed, customers=238):
    random = np.random.default_rng(seed)
    levels = [np.linspace(0, 1, most + 1) for most in (24, 60)]
    lifts = [np.exp(random.uniform(0, 1.2, (customers, 1)) * x * (1.2 - x)) for x in levels]
    table = ValueTable(random.lognormal(9, 1, customers), lifts, np.array([156, 15.6]))
    started = time.perf_counter()
    found = search(
        table.gain, customers, table.most, seed, efficient_policies(table).best_values(customers)
    )
    seconds = time.perf_counter() - started
    print(
        f"genetic, seed {seed}: gap {found.gap} in {found.generations} generations, {seconds:.2f} s"
    )


def knapsack(path):
    instance = json.loads(path.read_text())
    groups, optimum = instance["groups"], instance["optimum"]
    values, costs = np.concatenate(groups).T
    group = np.repeat(np.arange(len(groups)), [len(options) for options in groups])
    started = time.perf_counter()
    found = select_options(group, values.astype(float), costs, len(groups), instance["capacity"])
    print(
        f"{path.stem:58} short by {1 - found.value / optimum:.1e}, proven gap {found.gap:.1e}, "
        f"bound true: {found.bound >= optimum}, {time.perf_counter() - started:.2f} s",
        flush=True,
    )


if __name__ == "__main__":
    for seed in range(101, 106):
        genetic(seed)
    for path in sorted(Path(sys.argv[1], "knapsack").glob("*.json")):
        knapsack(path)
