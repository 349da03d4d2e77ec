"""Running a model's chains on a sample of customers, and then scoring every customer."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import numpy as np

from outlay.estimators.arrays import Floats, Integers, chunks, sample_customers
from outlay.estimators.execution import Execution
from outlay.estimators.purchases.paper.chain import Chain
from outlay.estimators.purchases.sampling import Sampling

AnyChain = TypeVar("AnyChain", bound=Chain)
# (customers, chain, stream) -> their effects under each of that chain's kept draws in turn
Scorer = Callable[[Integers, int, np.random.Generator], Iterable[Sequence[Floats]]]

# Spreads are learned customer by customer, so dense logs need more rows than sparse ones.
SAMPLE_CUSTOMERS, SAMPLE_ROWS = 700, (16_000, 40_000)
SETTLING_SWEEPS = 20
SWEEPS_A_DRAW = 2
SWEEPS_A_BATCH = 50
CUSTOMERS_A_CHUNK = 1000


def population_sample(rows: Integers, execution: Execution) -> Integers:
    """The customers on whom the population is fitted, given how many rows each has."""
    limit = int(np.clip(SAMPLE_CUSTOMERS * rows.mean(), *SAMPLE_ROWS))
    return sample_customers(rows, limit, execution.stream("sample"))


def run_chains(
    chains: Sequence[AnyChain],
    sampling: Sampling,
    execution: Execution,
    record: Callable[[AnyChain, int], None] | None = None,
) -> Floats:
    """Chains by sweeps by parameters. `record` sees each kept draw, numbered across the chains."""
    number = {int(sweep): draw for draw, sweep in enumerate(sampling.kept)}
    traces = np.empty((len(chains), sampling.sweeps, len(chains[0].parameters)))

    def advance(task: tuple[int, Integers]) -> None:
        place, sweeps = task
        for sweep in sweeps:
            parameters = chains[place].advance(1, warming=sweep < 0)
            if sweep >= 0:
                traces[place, sweep] = parameters
            if record and sweep in number:
                record(chains[place], place * sampling.draws + number[sweep])

    # Short batches keep progress moving and Ctrl-C prompt.
    total = sampling.warmup + sampling.sweeps
    for batch in chunks(total, SWEEPS_A_BATCH):
        execution.map(advance, [(place, batch - sampling.warmup) for place in range(len(chains))])
        execution.progress("Fitting purchases", len(batch) / total)
    return traces


def local_sweeps(draw: int) -> int:
    return SWEEPS_A_DRAW if draw else SETTLING_SWEEPS


def empty_effects(
    count: int, shapes: Sequence[tuple[int, ...]], sampling: Sampling
) -> list[Floats]:
    """For each kind of effect, customers by draws by that effect's own shape."""
    return [
        np.empty((count, sampling.chains * sampling.draws, *shape), np.float32) for shape in shapes
    ]


def score_customers(
    count: int,
    shapes: Sequence[tuple[int, ...]],
    scorer: Scorer,
    sampling: Sampling,
    execution: Execution,
) -> list[Floats]:
    result = empty_effects(count, shapes, sampling)

    def score(task: tuple[Integers, int]) -> None:
        customers, chain = task
        random = execution.stream("customers", customers[0], chain)
        for draw, effects in enumerate(scorer(customers, chain, random), chain * sampling.draws):
            for stored, values in zip(result, effects, strict=True):
                stored[customers, draw] = values

    blocks = chunks(count, CUSTOMERS_A_CHUNK)
    tasks = [(customers, chain) for customers in blocks for chain in range(sampling.chains)]
    execution.map(score, tasks, "Scoring customers")
    return result
