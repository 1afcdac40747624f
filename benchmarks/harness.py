"""What the benchmark scripts share."""

import os
import platform
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    """The wall time of one run in seconds, and its result."""
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def best_time(work: Callable[[], object], repeats: int = 3) -> float:
    """The shortest wall time of `repeats` runs on one core, after one to warm up, in seconds."""
    with threadpool_limits(1):
        work()
        return min(timed(work)[0] for _ in range(repeats))


def data_folder() -> Path:
    """The folder of public recordings. Without it the script says so and ends."""
    if not os.environ.get("LINESIDE_DATA"):
        print("Skipped: LINESIDE_DATA does not name the folder of public recordings.")
        sys.exit(0)
    return Path(os.environ["LINESIDE_DATA"])


def print_machine() -> None:
    """Say what the figures were measured on."""
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")


def print_table(header: list[str], rows: list[list[object]], *, name: str | None = None) -> None:
    """Print a Markdown table. `publish.py` puts one with a `name` in its place in the manual."""
    if name:
        print(f"<!-- table: {name} -->\n")
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)


@contextmanager
def serving(*arguments: object) -> Iterator[Any]:
    """Run `lineside serve` on a free port, and give an HTTP client of it."""
    import httpx

    command = [sys.executable, "-m", "lineside", "serve", "--port", "0", *map(str, arguments)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = server.stderr.readline().split()[-1]
            with httpx.Client(base_url=url, timeout=600, trust_env=False) as client:
                yield client
        finally:
            server.terminate()
