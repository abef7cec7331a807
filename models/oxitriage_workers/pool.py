"""Where long work runs: in threads, in processes on this machine, or on a Dask cluster.

The base install has neither joblib nor threadpoolctl: it gives the same results, more slowly.
"""

import os
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from itertools import islice
from operator import call
from typing import TypeVar

from oxitriage_workers.errors import WorkersLost

Item = TypeVar("Item")
Result = TypeVar("Result")
Progress = Callable[[str, int, int], None]
"""Called with a label, the number of finished tasks, and the total."""

_PROCESS_START_S = 1.5  # With less work than this left, starting processes would not pay.


def _single_threaded_blas() -> AbstractContextManager[object]:
    """Limit BLAS to one thread, since the tasks already use all the cores."""
    if not find_spec("threadpoolctl"):
        return nullcontext()
    from threadpoolctl import threadpool_limits

    limits: AbstractContextManager[object] = threadpool_limits(1)
    return limits


def _in_threads(tasks: Iterator[Callable[[], Result]], cores: int | None) -> Generator[Result]:
    with ThreadPoolExecutor(cores or os.cpu_count()) as threads:
        yield from threads.map(call, tasks)


def _in_processes(tasks: Iterator[Callable[[], Result]], cores: int | None, count: int) -> Generator[Result]:
    started_s = time.perf_counter()
    yield from map(call, islice(tasks, 1))
    if (time.perf_counter() - started_s) * (count - 1) < _PROCESS_START_S or not find_spec("joblib"):
        yield from map(call, tasks)
        return
    # Unlike the standard library's, joblib's processes do not run the caller's script again.
    from joblib import Parallel, delayed, parallel_config

    with parallel_config(backend="loky", inner_max_num_threads=1):
        try:
            yield from Parallel(cores or -1, return_as="generator")(delayed(task)() for task in tasks)
        except BrokenExecutor as error:
            raise WorkersLost("A worker process died, perhaps out of memory: try fewer cores.") from error


@dataclass(frozen=True)
class Workers:
    cores: int | None = None
    """By default, all of this machine's."""
    cluster: str | None = None
    """A Dask scheduler's address. Its workers need the same version of oxitriage."""
    progress: Progress | None = None

    def map(
        self,
        task: Callable[[Item], Result],
        items: Iterable[Item],
        *,
        count: int,
        label: str,
        releases_gil: bool = False,
    ) -> list[Result]:
        """The results, in order. Tasks that release the GIL run in threads, and others in processes."""
        tasks: Iterator[Callable[[], Result]] = (partial(task, item) for item in items)
        if self.cluster:
            from oxitriage_workers.cluster import on_cluster

            results = on_cluster(tasks, self.cluster)
        elif releases_gil:
            results = _in_threads(tasks, self.cores)
        else:
            results = _in_processes(tasks, self.cores, count)
        report, finished = self.progress or (lambda *_: None), []
        report(label, 0, count)
        with _single_threaded_blas(), closing(results):
            for result in results:
                finished.append(result)
                report(label, len(finished), count)
        return finished

    def repeat(
        self, task: Callable[[int], Result], count: int, *, label: str, releases_gil: bool = False
    ) -> list[Result]:
        """The results of `task(0)`, `task(1)` and so on."""
        return self.map(task, range(count), count=count, label=label, releases_gil=releases_gil)


ALL_CORES = Workers()
