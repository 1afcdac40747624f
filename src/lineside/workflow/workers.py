"""Other processes that run one function, which is sent to each only once."""

import os
import pickle
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeAlias

from lineside.workflow.memory import collect_seldom, keep_freed_memory

Submit: TypeAlias = Callable[[Sequence[Any]], "Future[list[Any]]"]

_THREAD_LIMITS = [f"{name}_NUM_THREADS" for name in ("OMP", "OPENBLAS", "MKL", "NUMBA")]
_THREAD_LIMITS += ["POLARS_MAX_THREADS", "VECLIB_MAXIMUM_THREADS"]
_IDLE_S = 300
# loky takes a process that grew by 300 MB for leaking and replaces it, but a network is larger.
ROOM_TO_GROW = {"LOKY_MAX_MEMORY_LEAK_SIZE": "4e9"}


@contextmanager
def workers_for(function: Callable[[Any], Any], count: int, threads: int = 1) -> Iterator[Submit]:
    """Give a way to map `function` over some items in one of `count` processes.

    The processes stay for the next batch, unless work is left in them.
    """
    from loky import get_reusable_executor, wrap_non_picklable_objects

    limits = {name: os.environ.get(name, str(threads)) for name in _THREAD_LIMITS}
    pool = get_reusable_executor(count, timeout=_IDLE_S, env=limits | ROOM_TO_GROW)
    running: set[Future[list[Any]]] = set()
    with TemporaryDirectory(prefix="lineside-", ignore_cleanup_errors=True) as scratch:
        # A function holds its model, which is too large to send with each task.
        saved = Path(scratch, "function")
        saved.write_bytes(pickle.dumps(wrap_non_picklable_objects(function, keep_wrapper=False)))

        def submit(items: Sequence[Any]) -> "Future[list[Any]]":
            running.add(future := pool.submit(_map, saved, items))
            future.add_done_callback(running.discard)
            return future

        try:
            yield submit
        finally:
            if not all(future.done() for future in running.copy()):
                pool.shutdown(kill_workers=True)


def _map(saved: Path, items: Sequence[Any]) -> list[Any]:
    collect_seldom()
    keep_freed_memory()
    return list(map(_function_in(saved), items))


@lru_cache(maxsize=1)
def _function_in(saved: Path) -> Callable[[Any], Any]:
    return pickle.loads(saved.read_bytes())
