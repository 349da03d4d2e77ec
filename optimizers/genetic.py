"""The genetic search for each customer's contacts a year (the selection paper's Step 4)."""

from dataclasses import dataclass

import numpy as np

from outlay.optimizers.arrays import Counts, Objective, Values

CUSTOMERS_A_BLOCK = 2048
# With a certificate, customers still short after this many generations get a fresh population.
RESTART_GENERATIONS = 8
NARROW_AT = 0.9


@dataclass(frozen=True)
class Settings:
    """The paper's: stop when `patience` generations improve the total by under `tolerance`."""

    population: int = 200
    crossover: float = 0.8
    mutation: float = 0.25
    patience: int = 10_000
    tolerance: float = 0.001
    stop_at_optimum: bool = True


@dataclass(frozen=True)
class Search:
    policies: Counts
    values: Values
    generations: int  # the most that any block took
    gap: float | None  # the share of the certified optimum not reached


def search(
    objective: Objective,
    customers: int,
    most: Counts,
    seed: int,
    optimum: Values | None = None,
    settings: Settings | None = None,
) -> Search:
    """Maximise each customer's value over 0 to `most` contacts in each channel.

    `optimum` is the certificate: each customer's best value, where it is known. It only says when
    to stop, and how far short the search fell. Otherwise the paper's rule stops the search.
    """
    policies = np.zeros((customers, len(most)), dtype=np.int64)
    values = objective(np.arange(customers), policies)
    target = np.full(customers, np.inf) if optimum is None else _within_rounding(optimum)
    settings = settings or Settings()
    enough = target if settings.stop_at_optimum else np.full(customers, np.inf)
    generations = 0
    for first in range(0, customers, CUSTOMERS_A_BLOCK):
        block = slice(first, first + CUSTOMERS_A_BLOCK)
        taken = _search_block(
            objective,
            np.arange(customers)[block],
            most,
            policies[block],
            values[block],
            enough[block],
            settings,
            np.random.default_rng([seed, first]),
        )
        generations = max(generations, taken)
    return Search(policies, values, generations, None if optimum is None else gap(values, optimum))


def gap(values: Values, optimum: Values) -> float:
    shortfall = float((optimum - values)[values < _within_rounding(optimum)].sum())
    return shortfall / (float(np.abs(optimum).sum()) or 1.0)


def _within_rounding(optimum: Values) -> Values:
    return optimum - 1e-12 * np.abs(optimum)


def _search_block(
    objective: Objective,
    customers: Counts,
    most: Counts,
    policies: Counts,
    values: Values,
    target: Values,
    settings: Settings,
    random: np.random.Generator,
) -> int:
    """Improve `policies` and `values` in place; return the generations taken."""
    # pymoo is slow to import, and a forecast needs none of it.
    from outlay.optimizers.operators import ContactProblem, start_algorithm

    totals: list[float] = []

    def finished() -> bool:
        if len(totals) > settings.patience:
            earlier = totals[-1 - settings.patience]
            if totals[-1] - earlier <= settings.tolerance * abs(earlier):
                return True
        return bool((values >= target).all())

    while not finished():
        short = np.flatnonzero(values < target)
        problem = ContactProblem(objective, customers[short], most, policies[short])
        algorithm = start_algorithm(
            problem, settings.population, settings.crossover, settings.mutation, random
        )
        restart = 2 * len(totals) + RESTART_GENERATIONS if np.isfinite(target).all() else np.inf
        while len(totals) < restart and not finished():
            algorithm.next()
            genes, values[short] = algorithm.pop[0].get("X", "values")
            policies[short] = problem.policies(genes)
            totals.append(float(values.sum()))
            # Those who have reached their certificate leave the search.
            if 0 < (left := values[short] < target[short]).mean() < NARROW_AT:
                short = short[left]
                algorithm.pop = problem.only(algorithm.pop, left)
                problem = ContactProblem(objective, customers[short], most, policies[short])
                algorithm.problem = problem
    return len(totals)
