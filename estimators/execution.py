"""How kernels are compiled, seeded and spread over cores or a cluster."""

import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cache, wraps
from typing import Any, Protocol, TypeVar, cast

import numba
import numpy as np
from threadpoolctl import ThreadpoolController

from outlay.estimators.arrays import Integers, chunks
from outlay.estimators.compiled import keep_compiled

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Result = TypeVar("Result")

# A multiple of every chunk that has a random stream of its own.
CUSTOMERS_A_PARTITION = 512
ITEMS_AHEAD_A_THREAD = 16

# No "nnan" or "ninf": samplers rely on infinities to reject a proposal.
_FAST_MATH = frozenset({"reassoc", "contract"})


def kernel(function: Function) -> Function:
    """Compile a function that releases the GIL, caching it where a folder is writable."""
    compiled = numba.njit(nogil=True, error_model="numpy", fastmath=set(_FAST_MATH))(function)
    keep_compiled(compiled)
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """Compile a function into the kernels that call it, whose loops can then vectorise."""
    options = {"error_model": "numpy", "fastmath": {"contract", "arcp"}, "forceinline": True}
    return cast(Function, numba.njit(**options)(function))


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


def one_blas_thread(function: Function) -> Function:
    """Our own threads fill the cores, and one BLAS thread gives the same sums on any machine."""

    @wraps(function)
    def limited(*arguments: Any, **named: Any) -> Any:
        with _libraries().limit(limits=1):
            return function(*arguments, **named)

    return cast(Function, limited)


def _ignore_progress(stage: str, share: float) -> None:
    """Report to nobody."""


class Cluster(Protocol):
    def run(self, jobs: Iterable[Callable[[], Result]]) -> Iterator[Result]:
        """Results in the jobs' order."""


@dataclass(frozen=True)
class Execution:
    """The seed, the threads, any cluster, and a callback told how much more of a stage is done."""

    seed: int = 1
    threads: int = field(default_factory=lambda: int(numba.config.NUMBA_NUM_THREADS))
    progress: Callable[[str, float], None] = _ignore_progress
    cluster: Cluster | None = None

    def say(self, sentence: str) -> None:
        """A notice, which is told from a stage by making no progress."""
        self.progress(sentence, 0)

    def quietly(self) -> "Execution":
        """For work that is a part of some stage which reports for itself."""
        return replace(self, progress=_ignore_progress)

    def alone(self) -> "Execution":
        """For a job to take with it: the same streams, and nothing else."""
        return Execution(self.seed, threads=1)

    def stream(self, purpose: str, *index: int) -> np.random.Generator:
        """A stream for one piece of work, the same whichever thread takes it and when."""
        return np.random.default_rng([self.seed, zlib.crc32(purpose.encode()), *map(int, index)])

    def map(
        self, work: Callable[[Item], Result], items: Iterable[Item], stage: str | None = None
    ) -> list[Result]:
        """Results in the items' order."""
        pending = list(items)
        return list(self._reported(self.in_turn(work, pending), stage, len(pending)))

    def by_partition(
        self,
        job_for: Callable[[Integers], Callable[[], Result]],
        customers: int,
        stage: str | None = None,
        size: int = CUSTOMERS_A_PARTITION,
    ) -> Iterator[Result]:
        """A result for each run of customers, in order, and the same wherever its job is done.

        A job may be sent to another machine, so it should hold only its own customers' data.
        """
        partitions = chunks(customers, size)
        if self.cluster:
            results = self.cluster.run(map(job_for, partitions))
        else:
            results = self.in_turn(lambda partition: job_for(partition)(), partitions)
        return self._reported(results, stage, len(partitions))

    def in_turn(self, work: Callable[[Item], Result], items: list[Item]) -> Iterator[Result]:
        """As `map`, but giving each result up as it comes."""
        if min(self.threads, len(items)) < 2:
            yield from map(work, items)
            return
        with ThreadPoolExecutor(self.threads) as pool:
            # Only a few ahead, so that results do not pile up and an interrupt is soon obeyed.
            pending: deque[Future[Result]] = deque()
            try:
                for item in items:
                    pending.append(pool.submit(work, item))
                    if len(pending) >= ITEMS_AHEAD_A_THREAD * self.threads:
                        yield pending.popleft().result()
                while pending:
                    yield pending.popleft().result()
            finally:
                pool.shutdown(cancel_futures=True)

    def _reported(
        self, results: Iterator[Result], stage: str | None, count: int
    ) -> Iterator[Result]:
        for result in results:
            if stage:
                self.progress(stage, 1 / count)
            yield result
