"""How kernels are compiled, seeded and spread over cores."""

import zlib
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, wraps
from typing import Any, TypeVar, cast

import numba
import numpy as np
from threadpoolctl import ThreadpoolController

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Result = TypeVar("Result")


# No "nnan" or "ninf": samplers rely on infinities to reject a proposal.
_FAST_MATH = frozenset({"reassoc", "contract"})


def kernel(function: Function) -> Function:
    """Compile a function that releases the GIL, caching it where a folder is writable."""
    compiled = numba.njit(nogil=True, error_model="numpy", fastmath=set(_FAST_MATH))(function)
    with suppress(RuntimeError):
        compiled.enable_caching()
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


@dataclass(frozen=True)
class Execution:
    """The seed, the threads, and a callback told how much more of a stage is done."""

    seed: int = 1
    threads: int = field(default_factory=lambda: int(numba.config.NUMBA_NUM_THREADS))
    progress: Callable[[str, float], None] = _ignore_progress

    def say(self, sentence: str) -> None:
        """A notice, which is told from a stage by making no progress."""
        self.progress(sentence, 0)

    def quietly(self) -> "Execution":
        """For work that is a part of some stage which reports for itself."""
        return replace(self, progress=_ignore_progress)

    def stream(self, purpose: str, *index: int) -> np.random.Generator:
        """A stream for one piece of work, the same whichever thread takes it and when."""
        return np.random.default_rng([self.seed, zlib.crc32(purpose.encode()), *map(int, index)])

    def map(
        self, work: Callable[[Item], Result], items: Iterable[Item], stage: str | None = None
    ) -> list[Result]:
        """Results in the items' order."""
        pending = list(items)
        results = []
        with ThreadPoolExecutor(self.threads) as pool:
            for result in pool.map(work, pending):
                results.append(result)
                if stage:
                    self.progress(stage, 1 / len(pending))
        return results
