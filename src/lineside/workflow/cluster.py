"""A batch on a Dask cluster, whose workers have lineside and see the same files."""

import logging
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from itertools import islice
from typing import Any

from lineside import __version__
from lineside.errors import LinesideError, UsageError
from lineside.extras import require_extra
from lineside.workflow.batch import Item, Result, batch_map

logger = logging.getLogger(__name__)

# Enough waiting tasks to keep every thread busy, and few enough that results do not pile up.
_TASKS_A_THREAD = 4
_CONNECT_S = 10


def cluster_map(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    scheduler: str,
    lost: Callable[[Item], Result],
) -> Iterator[Result]:
    """Yield ``function(item)`` for each item, in order.

    The work of a worker that dies goes to another. An item that kills one worker after another
    yields ``lost(item)``.
    """
    require_extra("cluster", "--scheduler", "dask", "distributed")
    import dask
    from distributed import Client, KilledWorker
    from distributed.utils import silence_logging_cmgr

    try:
        client = Client(scheduler, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError):
        raise LinesideError(
            f"No Dask scheduler answers at {scheduler}. Check that it runs, and give its address "
            "as in tcp://host:8786."
        ) from None
    with silence_logging_cmgr(logging.CRITICAL), client:  # it logs tracebacks for what it raises
        if not (n_threads := sum(client.nthreads().values())):
            logger.info("Waiting for a worker to join the cluster.")
        # The function, with its model, travels once. As a task it can be made again; data that is
        # scattered would be lost with its worker.
        shared = client.compute(dask.delayed(function, traverse=False))
        waiting = iter(items)
        running: deque[tuple[Item, Any]] = deque()

        def submit(item: Item) -> Any:
            return client.submit(_run, shared, _Sealed(item), pure=False)

        def outcome(item: Item, future: Any) -> Result:
            with suppress(KilledWorker):
                return future.result()
            # Dask blames all that a dead worker held, so wait, and try this one by itself.
            for _, other in running:
                other.exception()
            with suppress(KilledWorker):
                return submit(item).result()
            return lost(item)

        while True:
            room = _TASKS_A_THREAD * max(n_threads, 2) - len(running)
            running.extend((item, submit(item)) for item in islice(waiting, room))
            if not running:
                return
            try:
                yield outcome(*running.popleft())
            except CancelledError:
                message = "The cluster has stopped. Start it, then run this again."
                raise LinesideError(message) from None


class _Sealed:
    """An item that Dask will not take apart in its search for tasks."""

    def __init__(self, item: Any) -> None:
        self.item = item
        self.version = __version__


def _run(function: Callable[[Any], Result], sealed: _Sealed) -> Result:
    if sealed.version != __version__:
        raise UsageError(f"A worker has lineside {__version__}. Install {sealed.version} on it.")
    (result,) = batch_map(function, [sealed.item], jobs=1)
    return result
