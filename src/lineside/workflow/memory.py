"""Settings that keep Python and the C library from spending a diagnosis on managing memory."""

import atexit
import gc
from functools import cache


@cache
def collect_seldom() -> None:
    """For a process of our own: searching the libraries for garbage is a third of a short run."""
    gc.set_threshold(10_000)
    atexit.register(gc.freeze)


@cache
def keep_freed_memory() -> None:
    """Once it has freed one large array, glibc reuses the memory of smaller ones.

    Otherwise each goes back to the system, and a quarter of a diagnosis is spent on page faults.
    """
    import numpy as np

    np.empty(30_000_000, np.uint8)
