"""What the benchmark scripts share."""

import os
import platform
import sys
import time
from collections.abc import Callable
from pathlib import Path

from threadpoolctl import threadpool_limits


def best_time(work: Callable[[], object], repeats: int = 3) -> float:
    """The shortest wall time of `repeats` runs on one core, after one to warm up, in seconds."""
    times = []
    with threadpool_limits(1):
        for _ in range(repeats + 1):
            start = time.perf_counter()
            work()
            times.append(time.perf_counter() - start)
    return min(times[1:])


def data_folder() -> Path:
    """The folder of public recordings. Without it the script says so and ends."""
    if not os.environ.get("LINESIDE_DATA"):
        print("Skipped: LINESIDE_DATA does not name the folder of public recordings.")
        sys.exit(0)
    return Path(os.environ["LINESIDE_DATA"])


def print_machine() -> None:
    """Say what the figures were measured on."""
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")


def print_table(header: list[str], rows: list[list[object]]) -> None:
    """Print a Markdown table."""
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)
