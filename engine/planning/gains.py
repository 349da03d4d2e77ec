"""Expected gains and the searches over them, partition by partition."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from outlay.estimators.arrays import Floats, Integers, chunks
from outlay.estimators.execution import Execution
from outlay.optimizers import genetic
from outlay.optimizers.frontier import GainTable
from outlay.optimizers.options import Options

# Each step of a search costs little for one customer, so it takes many to be worth a job.
CUSTOMERS_A_SEARCH = genetic.CUSTOMERS_A_BLOCK


@dataclass(frozen=True)
class Gains:
    table: GainTable
    frontier: Options  # each customer's efficient policies

    def objective(self, customers: Integers, policies: Integers) -> Floats:
        return self.table.gain(customers, policies)

    def reach(self, start: Integers) -> Integers:
        """From these levels up, where more stops paying."""
        parts = chunks(len(start), CUSTOMERS_A_SEARCH)
        return np.concatenate([self.table.take(own).reach(start[own]) for own in parts])

    def search(
        self, most: Integers, settings: genetic.Settings, execution: Execution
    ) -> genetic.Search:
        """The frontier certifies each customer's optimum."""
        optimum = self.frontier.value[self.frontier.best]

        def job_for(customers: Integers) -> Callable[[], genetic.Search]:
            gain = self.table.take(customers).gain
            seed = int(execution.stream("search", customers[0]).integers(2**32))
            return partial(
                genetic.search, gain, len(customers), most, seed, optimum[customers], settings
            )

        parts = list(
            execution.by_partition(job_for, len(optimum), "Searching contacts", CUSTOMERS_A_SEARCH)
        )
        values = np.concatenate([part.values for part in parts])
        return genetic.Search(
            np.concatenate([part.policies for part in parts]),
            values,
            max(part.generations for part in parts),
            genetic.gap(values, optimum),
        )


def find_gains(table: GainTable, customers: int, execution: Execution) -> Gains:
    def job_for(own: Integers) -> Callable[[], Options]:
        return partial(_efficient, table.take(own), len(own))

    parts = execution.by_partition(job_for, customers, size=CUSTOMERS_A_SEARCH)
    return Gains(table, Options.join(list(parts)))


def _efficient(table: GainTable, customers: int) -> Options:
    return table.frontier().grouped(customers)
