"""Jobs on a Dask cluster.

Each job carries its own customers' numbers, and workers keep nothing. When one dies, the scheduler
gives its jobs to another, and the result is the same.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from outlay.errors import InputError
from outlay.estimators.execution import Result, one_blas_thread
from outlay.version import code_digest

if TYPE_CHECKING:
    from distributed import Client, Future

CONNECTING_SECONDS, PATIENCE_SECONDS, WATCHING_SECONDS = 10, 120, 5
# Enough to keep every thread busy, without the scheduler holding everyone's data.
JOBS_A_THREAD = 3
SAME_CODE = "Install the same Outlay, numba, NumPy and SciPy on every machine."


@dataclass(frozen=True)
class DaskCluster:
    address: str

    def run(self, jobs: Iterable[Callable[[], Result]]) -> Iterator[Result]:
        with self._client() as client:
            pending: deque[Future] = deque()
            for job in jobs:
                pending.append(client.submit(_perform, job, code_digest(), pure=False))
                while len(pending) >= JOBS_A_THREAD * max(sum(client.nthreads().values()), 1):
                    yield self._result(client, pending.popleft())
            while pending:
                yield self._result(client, pending.popleft())

    def _result(self, client: "Client", future: "Future") -> Any:
        while True:
            self._await_a_worker(client)
            with suppress(TimeoutError):
                return future.result(WATCHING_SECONDS)

    def _await_a_worker(self, client: "Client") -> None:
        try:
            client.wait_for_workers(1, PATIENCE_SECONDS)
        except TimeoutError:
            raise InputError(
                f"scheduler: {self.address} has had no worker for {PATIENCE_SECONDS} seconds. "
                f"Start one with: dask worker {self.address}"
            ) from None

    def _require_our_python(self, client: "Client") -> None:
        """Functions travel as bytecode, which crashes any other version of Python."""
        found = client.get_versions()
        ours, *theirs = (
            ".".join(machine["packages"]["python"].split(".")[:2])
            for machine in (found["client"], found["scheduler"], *found["workers"].values())
        )
        if others := sorted(set(theirs) - {ours}):
            raise InputError(
                f"scheduler: part of the cluster at {self.address} runs Python {others[0]}, and "
                f"this machine runs Python {ours}. Use one version on every machine."
            )

    @contextmanager
    def _client(self) -> Iterator["Client"]:
        from distributed import Client, KilledWorker

        try:
            client = Client(self.address, timeout=CONNECTING_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError):
            raise InputError(
                f'scheduler: no Dask scheduler answers at "{self.address}". Give its address, as '
                "in tcp://127.0.0.1:8786."
            ) from None
        try:
            self._require_our_python(client)
            yield client
        except KilledWorker:
            raise InputError(
                f"scheduler: workers at {self.address} died again and again. Give them more memory."
            ) from None
        except (OSError, CancelledError):
            raise InputError(f"scheduler: {self.address} stopped answering. Run again.") from None
        finally:
            client.close()


def connect(address: str) -> DaskCluster:
    """Tried at once, so that a wrong address is known before the logs are read."""
    if find_spec("distributed") is None:
        raise InputError('scheduler: this needs Dask. Install Outlay with its extra, ".[dask]".')
    cluster = DaskCluster(address)
    with cluster._client() as client:
        cluster._await_a_worker(client)
        cluster._require_our_python(client)  # of the worker that has just joined, too

        # A function of this module could not even be unpacked where Outlay is missing.
        def has_outlay() -> bool:
            return find_spec("outlay") is not None

        if not all([client.run_on_scheduler(has_outlay), *client.run(has_outlay).values()]):
            raise InputError(f"scheduler: Outlay is missing from part of the cluster. {SAME_CODE}")
    list(cluster.run([bool]))
    return cluster


@one_blas_thread
def _perform(job: Callable[[], Result], code: str) -> Result:
    if code != code_digest():
        raise InputError(f"scheduler: a worker runs other code than this machine. {SAME_CODE}")
    return job()
