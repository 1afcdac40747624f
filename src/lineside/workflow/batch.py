"""The one parallel map: results in input order, on all cores, with progress on a terminal."""

import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from lineside.errors import UsageError
from lineside.workflow.memory import keep_freed_memory
from lineside.workflow.workers import Submit, are_waiting, workers_for

Item = TypeVar("Item")
Result = TypeVar("Result")

# How much work must be left to win back the start of a process. With a network, each would spend
# seconds on importing its runtime, which threads share well.
_WORTH_PROCESSES_S, _WORTH_WITH_NETWORK_S, _WORTH_WAITING_ONES_S = 0.4, 60.0, 0.05
_BUSY = 0.85
_ROUND_S, _CHUNK_S = 0.1, 0.03
# The results for each core that may wait for a slow reader.
_MOST_AHEAD = 64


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
        Use processes from the start, for long tasks that hold the interpreter's lock.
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
    keep_freed_memory()
    cores = 1 if jobs == 1 or len(items) < 2 else _cores(jobs)
    workers = min(cores, len(items))
    # Threads inside BLAS would exceed `jobs`, and make its rounding depend on the batch.
    with _thread_pools().limit(limits=1):
        if workers < 2:
            yield from map(function, items)
        elif processes:
            with workers_for(function, workers, cores // workers) as submit:
                yield from _shared(items, submit, workers, chunk=1)
        else:
            yield from _threads_first(function, items, workers)


def _threads_first(
    function: Callable[[Item], Result], items: Sequence[Item], workers: int
) -> Iterator[Result]:
    """Work on threads, in rounds. If they leave cores idle for long, start processes meanwhile."""
    from multiprocessing.pool import ThreadPool

    done, size, ready, waiting = 0, workers, None, are_waiting(workers - 1)
    with ExitStack() as stack:
        threads = stack.enter_context(ThreadPool(workers))
        while (some := items[done : done + size]) and not (ready and ready.done()):
            start, start_cpu = time.perf_counter(), time.process_time()
            yield from threads.imap(function, some)
            seconds, cpu_s = time.perf_counter() - start, time.process_time() - start_cpu
            # The first round says little, as it also loads the libraries.
            idle = cpu_s < _BUSY * workers * seconds and (done > 0 or waiting)
            done, each_s = done + len(some), seconds / len(some)
            if not ready and idle and each_s * (len(items) - done) > _worth_s(waiting):
                submit = stack.enter_context(workers_for(function, workers - 1))
                ready = submit([])
                wait([ready], _CHUNK_S * waiting)
            # Rounds are short until it is settled whether processes are wanted.
            round_s = _CHUNK_S if ready or done == workers else _ROUND_S
            size = workers * _count(round_s, each_s * workers, _MOST_AHEAD)
        if some:
            chunk = _count(_CHUNK_S, each_s, _MOST_AHEAD // 8)
            yield from _shared(items[done:], submit, workers - 1, chunk, here=function)


def _shared(
    items: Sequence[Item],
    submit: Submit,
    processes: int,
    chunk: int,
    here: Callable[[Item], Result] | None = None,
) -> Iterator[Result]:
    """Keep the processes supplied with `chunk` items at a time, and run others `here` meanwhile."""
    queue: deque[Future[Iterable[Result]]] = deque()
    chunks = deque(items[first : first + chunk] for first in range(0, len(items), chunk))
    while chunks or queue:
        running = [future for future in queue if not future.done()]
        more = chunks and len(queue) * chunk < _MOST_AHEAD * (processes + 1)
        # Each has its next chunk waiting, until so few are left that this process would go idle.
        depth = 1 if here and len(chunks) <= processes else 2
        if more and len(running) < depth * processes:
            queue.append(submit(chunks.popleft()))
        elif queue[0].done():
            yield from queue.popleft().result()
        elif more and here:
            queue.append(Future())
            queue[-1].set_result(list(map(here, chunks.popleft())))
        else:
            wait(running, return_when=FIRST_COMPLETED)


def _count(seconds: float, each_s: float, most: int) -> int:
    """How many things of `each_s` fit in `seconds`: from 1 to `most`."""
    return max(round(seconds / max(each_s, seconds / most)), 1)


def _worth_s(waiting: bool) -> float:
    if "torch" in sys.modules:
        return _WORTH_WITH_NETWORK_S
    return _WORTH_WAITING_ONES_S if waiting else _WORTH_PROCESSES_S


def _cores(jobs: int | None) -> int:
    from loky import cpu_count

    return min(jobs or cpu_count(), cpu_count())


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
