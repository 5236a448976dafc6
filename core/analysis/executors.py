"""Running one job per video: here, on all cores, or on a Dask cluster, behind the standard `Executor` interface."""

import multiprocessing
import os
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor, as_completed
from contextlib import contextmanager
from typing import TypeVar

from ..errors import InputError, blame

Task = TypeVar("Task")
Result = TypeVar("Result")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def open_executor(jobs: int | None = None, scheduler: str | None = None) -> Iterator[Executor | None]:
    """None stands for this process. Worker processes start only when they are given work."""
    if scheduler is not None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError("--scheduler needs Dask: install Tubelab with its extra `cluster`") from None
        with blame(scheduler):
            client = Client(scheduler, timeout=10)
        with client:
            yield client.get_executor(pure=False)
    elif (jobs or cores()) == 1:
        yield None
    else:
        pool = ProcessPoolExecutor(jobs or cores(), multiprocessing.get_context("spawn"))
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)


def run_all(
    work: Callable[[Task], Result], tasks: Sequence[Task], executor: Executor | None
) -> Generator[tuple[int, Result], None, None]:
    """Each task's index and result, as they finish. Closing the iterator cancels the rest."""
    if executor is None or (len(tasks) == 1 and isinstance(executor, ProcessPoolExecutor)):
        yield from enumerate(map(work, tasks))
        return
    futures = {executor.submit(work, task): index for index, task in enumerate(tasks)}
    try:
        for future in as_completed(futures):
            yield futures[future], future.result()
    finally:
        for future in futures:
            future.cancel()
