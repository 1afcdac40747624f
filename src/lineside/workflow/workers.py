"""Other processes that run one function, which is sent to each only once."""

import os
import pickle
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory
from typing import Any, TypeAlias

from lineside.workflow.memory import collect_seldom, keep_freed_memory

Submit: TypeAlias = Callable[[Sequence[Any]], "Future[Iterable[Any]]"]

_THREAD_LIMITS = [f"{name}_NUM_THREADS" for name in ("OMP", "OPENBLAS", "MKL", "NUMBA")]
_THREAD_LIMITS += ["POLARS_MAX_THREADS", "VECLIB_MAXIMUM_THREADS"]
_IDLE_S = 300
# loky takes a process that grew by 300 MB for leaking and replaces it, but a network is larger.
ROOM_TO_GROW = {"LOKY_MAX_MEMORY_LEAK_SIZE": "4e9"}
# How many processes the last batch left running, and until when they stay.
_waiting: dict[int, float] = {}


def are_waiting(count: int) -> bool:
    """Whether that many processes are left from an earlier batch, and so cost nothing to start."""
    return time.monotonic() < _waiting.get(count, 0)


@contextmanager
def workers_for(function: Callable[[Any], Any], count: int, threads: int = 1) -> Iterator[Submit]:
    """Give a way to map `function` over some items in one of `count` processes.

    The processes stay for the next batch, unless work is left in them.
    """
    from loky import get_reusable_executor

    limits = {name: os.environ.get(name, str(threads)) for name in _THREAD_LIMITS}
    pool = get_reusable_executor(count, timeout=_IDLE_S, env=limits | ROOM_TO_GROW)
    running: set[Future[Iterable[Any]]] = set()
    with TemporaryDirectory(prefix="lineside-", ignore_cleanup_errors=True) as scratch:
        # A function holds its model, which is too large to send with each task.
        saved = _save(function, scratch)

        def submit(items: Sequence[Any]) -> "Future[Iterable[Any]]":
            running.add(future := pool.submit(_map, saved, Path.cwd(), items))
            future.add_done_callback(running.discard)
            return future

        try:
            yield submit
        finally:
            _waiting.clear()
            if all(future.done() for future in running.copy()):
                _waiting[count] = time.monotonic() + _IDLE_S
            else:
                pool.shutdown(kill_workers=True)


@dataclass(frozen=True)
class _Results:
    """Results in a file. A process would have to wait until a busy one had emptied its pipe."""

    path: Path

    def __iter__(self) -> Iterator[Any]:
        results = pickle.loads(self.path.read_bytes())
        self.path.unlink()
        return iter(results)


def _save(value: object, folder: str | Path) -> Path:
    from loky import wrap_non_picklable_objects

    with NamedTemporaryFile(dir=folder, delete=False) as file:
        pickle.dump(wrap_non_picklable_objects(value, keep_wrapper=False), file)
    return Path(file.name)


def _map(saved: Path, folder: Path, items: Sequence[Any]) -> _Results:
    os.chdir(folder)  # The caller may have moved since this process started.
    collect_seldom()
    keep_freed_memory()
    return _Results(_save(list(map(_function_in(saved), items)), saved.parent))


@lru_cache(maxsize=1)
def _function_in(saved: Path) -> Callable[[Any], Any]:
    return pickle.loads(saved.read_bytes())
