"""Runs tasks on a Dask cluster, and turns the cluster's failures into short errors."""

import logging
import time
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any, TypeVar

from distributed import Client, KilledWorker

from oxitriage_workers.errors import NoCluster, WorkersLost

Result = TypeVar("Result")

_CONNECT_S = 10
_NO_WORKERS_TIMEOUT_S = 60  # Long enough for a nanny or a job queue to replace the last worker.
_POLL_S = 1
_QUEUED_PER_THREAD = 4  # A task carries its data, so limit how many are queued.


@contextmanager
def _quiet() -> Iterator[None]:
    """Dask logs a traceback for each connection that breaks, and warns of data that travels in a task."""
    levels = {
        logger: logger.level for logger in map(logging.getLogger, ("distributed", "distributed.client"))
    }
    for logger in levels:
        logger.setLevel(logging.CRITICAL + 1)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            yield
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)


def _connect(address: str) -> Any:
    try:
        return Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError):
        raise NoCluster(f"No Dask scheduler answers at {address}.") from None


def _threads(client: Any) -> int:
    return sum(client.nthreads(callback_timeout=_NO_WORKERS_TIMEOUT_S).values())


def _result(future: Any, client: Any, address: str) -> Any:
    """Dask itself would wait for ever on a cluster that has lost all its workers."""
    last_worker_seen_s = time.monotonic()
    while not future.done():
        with suppress(TimeoutError):
            return future.result(timeout=_POLL_S)
        if _threads(client):
            last_worker_seen_s = time.monotonic()
        elif time.monotonic() - last_worker_seen_s > _NO_WORKERS_TIMEOUT_S:
            raise WorkersLost(f"The Dask cluster at {address} has lost all its workers.")
    return future.result()


def on_cluster(tasks: Iterator[Callable[[], Result]], address: str) -> Generator[Result]:
    """Each task carries its data: scattered to one worker, the data would be lost if that worker died."""
    with _quiet(), _connect(address) as client:
        try:
            client.wait_for_workers(1, timeout=_CONNECT_S)
        except TimeoutError:
            raise NoCluster(f"The Dask cluster at {address} has no workers.") from None
        try:
            sent = (client.submit(task, pure=False) for task in tasks)
            pending = deque(islice(sent, _QUEUED_PER_THREAD * max(1, _threads(client))))
            while pending:
                yield _result(pending.popleft(), client, address)
                pending.extend(islice(sent, 1))
        except KilledWorker as error:
            raise WorkersLost("A task ended several workers in turn, perhaps for lack of memory.") from error
        except Exception as error:
            if client.status == "running" and not isinstance(error, CancelledError | TimeoutError):
                raise
            raise WorkersLost(f"The Dask cluster at {address} stopped answering.") from error
