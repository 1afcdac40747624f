"""The one parallel map: results in input order, on all cores, with progress on a terminal."""

import sys
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from lineside.errors import UsageError

Item = TypeVar("Item")
Result = TypeVar("Result")

# Starting processes takes a second, which only a long batch wins back.
_ITEMS_WORTH_A_PROCESS = 100


def batch_map(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    *,
    jobs: int | None = None,
    progress: str | None = None,
    processes: bool = False,
) -> Iterator[Result]:
    """Yield ``function(item)`` for each item, in order.

    Parameters
    ----------
    jobs
        The most cores to use; all of them by default.
    progress
        What to call the work on standard error. None shows nothing.
    processes
        Use processes even for a short batch, for work that holds the interpreter's lock.
    """
    if jobs is not None and jobs < 1:
        raise UsageError(f"--jobs must be at least 1, not {jobs}.")
    return tracked(_mapped(function, items, jobs, processes), len(items), progress)


def tracked(results: Iterator[Result], total: int, title: str | None) -> Iterator[Result]:
    """Pass `results` on, showing the progress of a batch that has a `title`."""
    return _tracked(results, total, title) if title and total > 1 else results


def _mapped(
    function: Callable[[Item], Result], items: Sequence[Item], jobs: int | None, processes: bool
) -> Iterator[Result]:
    _keep_freed_memory()
    # Threads inside BLAS would exceed `jobs`, and make its rounding depend on the batch.
    with _thread_pools().limit(limits=1):
        if jobs == 1 or len(items) < 2:
            yield from map(function, items)
            return
        from joblib import Parallel, cpu_count, delayed

        workers = min(jobs or cpu_count(), cpu_count(), len(items))
        long = processes or len(items) >= _ITEMS_WORTH_A_PROCESS * workers
        pool = Parallel(workers, prefer="processes" if long else "threads", return_as="generator")
        yield from pool(delayed(function)(item) for item in items)


@cache
def _keep_freed_memory() -> None:
    """Once it has freed one large array, glibc reuses the memory of smaller ones.

    Otherwise each goes back to the system, and a quarter of a diagnosis is spent on page faults.
    """
    np.empty(30_000_000, np.uint8)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def _tracked(results: Iterator[Result], total: int, title: str) -> Iterator[Result]:
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import track

        yield from track(results, title, total, console=Console(stderr=True), transient=True)
        return
    # In a log, a line for each tenth of a long batch.
    step = max(total // 10, 20)
    for done, result in enumerate(results, start=1):
        if done % step == 0:
            print(f"{title}: {done} of {total}", file=sys.stderr)
        yield result
