"""pymoo operators that work customer by customer, since the objective is a sum over customers.

An individual is every customer's contacts in every channel, flattened.
"""

from typing import Any

import numpy as np
from pymoo.algorithms.base.genetic import GeneticAlgorithm
from pymoo.core.crossover import Crossover
from pymoo.core.evaluator import Evaluator
from pymoo.core.mutation import Mutation
from pymoo.core.problem import Problem
from pymoo.core.sampling import Sampling
from pymoo.core.survival import Survival
from pymoo.core.termination import NoTermination
from pymoo.operators.selection.rnd import RandomSelection

from outlay.optimizers.arrays import Counts, Flags, Objective, Values


def _refill(population: Any, policies: Counts, values: Values) -> Any:
    """Its first individuals with other genes, as making new ones would take most of the time."""
    population, genes = population[: len(policies)], policies.reshape(len(policies), -1)
    for individual, own, each, total in zip(
        population, genes, values, -values.sum(axis=1, keepdims=True), strict=True
    ):
        individual.X, individual.data["values"], individual.F = own, each, total
    return population


def _contents(population: Any) -> tuple[Counts, Values]:
    return np.array([one.X for one in population]), np.array(
        [one.data["values"] for one in population]
    )


class ContactProblem(Problem):
    def __init__(
        self, objective: Objective, customers: Counts, most: Counts, first: Counts
    ) -> None:
        """`first` is a policy for each customer that the first generation will hold."""
        self.objective, self.customers, self.first = objective, customers, first
        self.most = np.tile(most, len(customers)).astype(np.int16)
        super().__init__(n_var=len(self.most), n_obj=1, xl=0, xu=self.most, vtype=int)

    def policies(self, genes: Counts) -> Counts:
        return genes.reshape(*genes.shape[:-1], len(self.customers), -1)

    def values(self, genes: Counts) -> Values:
        return self.objective(self.customers, self.policies(genes))

    def only(self, population: Any, kept: Flags) -> Any:
        """The population with only these customers' genes."""
        genes, values = _contents(population)
        return _refill(population, self.policies(genes)[:, kept], values[:, kept])


class CustomerEvaluator(Evaluator):
    """pymoo's own also files constraints for each individual, which costs more than the values."""

    def _eval(self, problem: ContactProblem, population: Any, *args: Any, **kwargs: Any) -> None:
        genes = np.array([one.X for one in population])
        _refill(population, genes, problem.values(genes))


class RandomPolicies(Sampling):
    def _do(
        self,
        problem: ContactProblem,
        count: int,
        *,
        random_state: np.random.Generator,
        **kwargs: Any,
    ) -> Counts:
        genes = random_state.integers(problem.most + 1, size=(count, problem.n_var), dtype=np.int16)
        genes[0] = problem.first.ravel()
        return genes


class CustomerCrossover(Crossover):
    """One child takes each customer's policy from the better parent; the other mixes channels."""

    def __init__(self, probability: float) -> None:
        super().__init__(n_parents=2, n_offsprings=2, prob=probability)

    def _do(
        self,
        problem: ContactProblem,
        parents: Counts,
        *,
        random_state: np.random.Generator,
        **kwargs: Any,
    ) -> Counts:
        first, second = problem.values(parents)
        better = np.repeat(first >= second, problem.n_var // first.shape[1], axis=1)
        mixed = random_state.integers(2, size=better.shape, dtype=np.bool_)
        return np.asarray(np.where([better, mixed], parents[0], parents[1]))


class StepOrReset(Mutation):
    """Half small steps and half resets, without which customers stick on a lesser peak."""

    def __init__(self, probability: float) -> None:
        super().__init__(prob=probability)
        self.gene_probability = probability

    def _do(
        self,
        problem: ContactProblem,
        genes: Counts,
        *,
        random_state: np.random.Generator,
        **kwargs: Any,
    ) -> Counts:
        mutated = genes.copy()
        where = np.flatnonzero(random_state.random(genes.size, np.float32) < self.gene_probability)
        most = problem.most[where % problem.n_var]
        stepped = mutated.flat[where] + random_state.choice([-2, -1, -1, 1, 1, 2], len(where))
        reset = random_state.random(len(where)) * (most + 1)
        mutated.flat[where] = np.where(
            random_state.random(len(where)) < 0.5, stepped.clip(0, most), reset.astype(np.int16)
        )
        return mutated


class CustomerSurvival(Survival):
    """Sorts each customer's policies on their own, so the first survivor is best for everyone."""

    def __init__(self) -> None:
        super().__init__(filter_infeasible=False)

    def _do(
        self, problem: ContactProblem, population: Any, *, n_survive: int, **kwargs: Any
    ) -> Any:
        genes, values = _contents(population)
        order = np.argsort(np.ascontiguousarray(-values.T), axis=1)
        # Copies go last, or the best policy would soon be the only one.
        copy = np.diff(np.take_along_axis(values.T, order, axis=1), prepend=np.inf) == 0
        order = np.take_along_axis(order, np.argsort(copy, kind="stable")[:, :n_survive], axis=1).T
        customers = np.arange(values.shape[1])
        return _refill(
            population, problem.policies(genes)[order, customers], values[order, customers]
        )


class CustomerAlgorithm(GeneticAlgorithm):
    def _set_optimum(self) -> None:
        self.opt = self.pop[:1]  # survival has put it first


def start_algorithm(
    problem: ContactProblem,
    population: int,
    crossover: float,
    mutation: float,
    random: np.random.Generator,
) -> Any:
    algorithm = CustomerAlgorithm(
        pop_size=population,
        sampling=RandomPolicies(),
        selection=RandomSelection(),
        crossover=CustomerCrossover(crossover),
        mutation=StepOrReset(mutation),
        survival=CustomerSurvival(),
        evaluator=CustomerEvaluator(skip_already_evaluated=False),
        eliminate_duplicates=False,
        advance_after_initial_infill=True,
    )
    return algorithm.setup(problem, termination=NoTermination(), seed=int(random.integers(2**32)))
