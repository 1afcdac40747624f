"""The one parallel map: results in input order, on all cores, with progress on a terminal."""

import pickle
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, ClassVar, TypeVar
from uuid import UUID, uuid4

import numpy as np
from threadpoolctl import ThreadpoolController

from lineside.errors import UsageError

Item = TypeVar("Item")
Result = TypeVar("Result")

# Starting processes takes half a second, which only a long batch wins back.
_SECONDS_WORTH_PROCESSES = 1.5
_TIMES_LONGER_WITH_TORCH = 40
_BUSY = 0.85
_MOST_IN_A_ROUND = 128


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
        from joblib import cpu_count

        workers = min(jobs or cpu_count(), cpu_count(), len(items))
        if processes:
            yield from _on_workers(_Packed(function), items, workers)
        else:
            yield from _in_rounds(function, items, workers)


def _in_rounds(
    function: Callable[[Item], Result], items: Sequence[Item], workers: int
) -> Iterator[Result]:
    """Begin with threads, and go on with processes if much is left and the cores are not busy.

    The rounds also keep results from piling up ahead of a slow reader.
    """
    done, size, most = 0, workers, _MOST_IN_A_ROUND * workers
    while some := items[done : done + size]:
        start, start_cpu = time.perf_counter(), time.process_time()
        yield from _on_workers(function, some, workers)
        seconds, cpu_s = time.perf_counter() - start, time.process_time() - start_cpu
        # Each process would spend seconds on importing torch, which threads share well.
        worth = _SECONDS_WORTH_PROCESSES * (
            _TIMES_LONGER_WITH_TORCH if "torch" in sys.modules else 1
        )
        long = seconds * (len(items) - done - size) / size > worth
        # The first round says little, as it also loads the libraries.
        if done and long and cpu_s < _BUSY * workers * seconds:
            break
        done, size = done + size, min(2 * size, most)
    if rest := items[done + size :]:
        packed = _Packed(function)
        for first in range(0, len(rest), most):
            yield from _on_workers(packed, rest[first : first + most], workers)


def _on_workers(
    function: Callable[[Item], Result], items: Sequence[Item], workers: int
) -> Iterator[Result]:
    from joblib import Parallel, delayed

    kind = "processes" if isinstance(function, _Packed) else "threads"
    pool = Parallel(workers, prefer=kind, return_as="generator")
    return pool(delayed(function)(item) for item in items)


class _Packed:
    """A function for other processes, which is pickled once, with its model, and unpickled once."""

    _unpacked: ClassVar[dict[UUID, Callable[[Any], Any]]] = {}

    def __init__(self, function: Callable[[Any], Any]) -> None:
        from joblib import wrap_non_picklable_objects

        pickled = pickle.dumps(wrap_non_picklable_objects(function, keep_wrapper=False))
        # joblib shares a large array through a file, where it would send bytes with each task.
        self.key, self.pickled = uuid4(), np.frombuffer(pickled, np.uint8)

    def __call__(self, item: Any) -> Any:
        if self.key not in self._unpacked:
            _keep_freed_memory()
            self._unpacked.clear()
            self._unpacked[self.key] = pickle.loads(self.pickled.data)
        return self._unpacked[self.key](item)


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
