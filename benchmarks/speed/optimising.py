"""The genetic search beside stock pymoo, and selection beside CP-SAT on the whole problem."""

import json
import statistics
import time

import numpy as np
from processes import PEERS, timed

from outlay.optimizers.frontier import ValueTable
from outlay.optimizers.genetic import search
from outlay.optimizers.knapsack import Limits, select_options

NEAR, STOCK_SECONDS = 2e-5, 150
CP_SAT_GAP, CP_SAT_SECONDS = 1e-5, 60
COSTS, YEARS = np.array([60, 6]), 2.6
AS_IN_A_PLAN = Limits(gap=1e-6, work=1.0)


def value_table(customers, seed):
    random = np.random.default_rng(seed)
    levels = [np.linspace(0, 1, most + 1) for most in (24, 60)]
    lifts = [np.exp(random.uniform(0, 1.2, (customers, 1)) * x * (1.2 - x)) for x in levels]
    return ValueTable(random.lognormal(9, 1, customers), lifts, YEARS * COSTS)


def genetic_search(bench):
    """The paper's 238 customers in two channels. Our time includes finding the certificate."""

    def ours(table):
        return search(table.gain, 238, table.most, 1, table.frontier().best_values(238))

    times = []
    ours(value_table(238, 200))  # imports pymoo
    for seed in range(201, 206):
        table = value_table(238, seed)
        seconds, found = timed(ours, table)
        policies = np.indices(table.most + 1).reshape(2, -1).T[:, None].repeat(238, axis=1)
        gains = table.gain(np.arange(238), policies).T
        exact = np.array_equal(found.values, gains.max(axis=1))
        print(f"seed {seed}: {seconds:.2f} s, {found.generations} generations, exact: {exact}")
        times.append(seconds)
    np.save(bench.folder / "gains.npy", gains.reshape(238, *(table.most + 1)))
    python = bench.environment("pymoo", "pymoo==0.6.*")
    peer = bench.time(python, PEERS / "with_pymoo.py", NEAR, STOCK_SECONDS)
    seconds, short = map(float, peer.last_line.split())
    print(
        f"stock pymoo, on the last: {short:.4%} short after {seconds:.0f} s, which is "
        f"{seconds / times[-1]:.0f} times ours. Our median is {statistics.median(times):.2f} s."
    )


def selection(bench):
    python = bench.environment("ortools", "ortools==9.15.*")
    select_options(np.arange(3), np.array([3.0, 4, 5]), np.array([2, 3, 4]), 3, 6)  # compiles
    for customers in (1000, 100_000):
        found = value_table(customers, 201).frontier().grouped(customers)
        group, policy, values = found.listed()
        costs = policy @ COSTS
        budget = int(0.4 * costs[found.best].sum())
        for kind, rows in {"one policy each": found.best, "every policy": slice(None)}.items():
            problem = {"group": group[rows], "values": values[rows], "costs": costs[rows]}
            seconds, ours = timed(
                select_options, *problem.values(), customers, budget, AS_IN_A_PLAN
            )
            count = len(problem["costs"])
            print(f"{customers:,} customers, {kind} ({count:,} options)")
            print(f"  Outlay {seconds:6.2f} s, proven gap {ours.gap:.6%}", flush=True)
            if count > 1_000_000:
                continue
            np.savez(bench.folder / "selection.npz", **problem, budget=budget)
            peer = bench.time(python, PEERS / "with_cp_sat.py", CP_SAT_GAP, CP_SAT_SECONDS)
            seconds, value = map(float, peer.last_line.split())
            print(f"  CP-SAT {seconds:6.2f} s, {1 - value / ours.value:.6%} short of ours")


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


def published_knapsacks(bench):
    for path in sorted((bench.data / "knapsack").glob("*.json")):
        knapsack(path)
