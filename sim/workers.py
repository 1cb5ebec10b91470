"""Runs jobs in this process, on the local cores or on a Dask cluster, and outlives a worker's death."""

import itertools
import signal
from collections.abc import Callable, Iterable, Iterator
from concurrent import futures
from contextlib import ExitStack, suppress
from typing import TypeVar

import loky

from wattsplit.inputs.errors import CheckError, InputError, require

MAX_WORKERS = 1024
CONNECT_S = 20
# A worker whose parent was killed leaves after this long.
_IDLE_S = 60
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
J = TypeVar("J")
R = TypeVar("R")


class Workers:
    """The base runs each job here. `size` is how many run at once."""

    size = 1

    def __enter__(self) -> "Workers":
        return self

    def __exit__(self, *_: object) -> None:
        """There is nothing to close."""

    def map(self, function: Callable[[J], R], jobs: Iterable[J]) -> Iterator[tuple[J, R | None]]:
        """Each job with its result, in any order; None if it kills its worker. Jobs are taken as they are needed."""
        return ((job, function(job)) for job in jobs)


class _Elsewhere(Workers):
    _executor: futures.Executor
    _death: type[Exception]

    def _revive(self) -> None:
        """A worker has died."""

    def _submit(self, function: Callable[[J], R], job: J) -> "futures.Future[R]":
        try:
            return self._executor.submit(function, job)
        except self._death:
            self._revive()
            return self._executor.submit(function, job)

    def _alone(self, function: Callable[[J], R], job: J) -> R | None:
        with suppress(self._death):
            return self._submit(function, job).result()
        return None

    def map(self, function: Callable[[J], R], jobs: Iterable[J]) -> Iterator[tuple[J, R | None]]:
        left, suspects = iter(jobs), []
        running: dict[futures.Future[R], J] = {}
        while True:
            # One death fails its neighbours too. Only a job that dies with nothing beside it is to blame.
            if not suspects:
                room = 2 * self.size - len(running)
                running |= {self._submit(function, job): job for job in itertools.islice(left, room)}
            if not (running or suspects):
                return
            if not running:
                job = suspects.pop(0)
                yield job, self._alone(function, job)
            for future in futures.wait(running, return_when=futures.FIRST_COMPLETED).done:
                job = running.pop(future)
                if isinstance(future.exception(), self._death):
                    suspects.append(job)
                else:
                    yield job, future.result()


def _leave_ctrl_c_to_the_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)


class _Cores(_Elsewhere):
    _death = loky.BrokenProcessPool

    def __init__(self, size: int) -> None:
        self.size = size
        self._revive()

    def _revive(self) -> None:
        self._executor = self._pool = loky.ProcessPoolExecutor(
            self.size, timeout=_IDLE_S, initializer=_leave_ctrl_c_to_the_parent, env=_ONE_THREAD
        )

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(kill_workers=True)


class _Cluster(_Elsewhere):
    def __init__(self, scheduler: str) -> None:
        distributed = require("distributed", "cluster")
        self._address, self._death = scheduler, distributed.KilledWorker
        with ExitStack() as stack:
            try:
                self._client = stack.enter_context(
                    distributed.Client(scheduler, timeout=CONNECT_S, set_as_default=False)
                )
                self._client.wait_for_workers(1, CONNECT_S)
            except (OSError, ValueError) as error:
                raise InputError(f"--scheduler {scheduler}: no Dask cluster with a worker answers: {error}") from None
            self.size = sum(self._client.nthreads().values())
            self._executor = self._client.get_executor(pure=False)
            self._stack = stack.pop_all()

    def map(self, function: Callable[[J], R], jobs: Iterable[J]) -> Iterator[tuple[J, R | None]]:
        try:
            yield from super().map(function, jobs)
        except Exception:
            if self._client.status == "running":
                raise
            raise CheckError(f"The Dask scheduler at {self._address} was lost.") from None

    def __exit__(self, *_: object) -> None:
        self._stack.close()


def open_workers(count: int | None, scheduler: str | None, useful: int) -> Workers:
    """By default a process for each core, but no more than are `useful`."""
    if count is not None and scheduler:
        raise InputError("A cluster has its own workers, so --scheduler takes no --workers.")
    if count is not None and not 1 <= count <= MAX_WORKERS:
        raise InputError(f"The number of workers is {count}, outside 1 to {MAX_WORKERS}.")
    if scheduler:
        return _Cluster(scheduler)
    size = count or min(loky.cpu_count(), useful)
    return _Cores(size) if size > 1 else Workers()
