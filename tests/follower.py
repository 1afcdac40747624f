"""A process that takes a folder of gauges into a history."""

import multiprocessing
from contextlib import suppress

import gauge
import sqlalchemy as sa

from lineside.fleet import History
from lineside.fleet.config import Folder, WatchSettings
from lineside.fleet.watch import watch


def start(url, folder):
    """Return the process, and a pipe that tells of its start and of each commit."""
    forks = "forkserver" in multiprocessing.get_all_start_methods()
    context = multiprocessing.get_context("forkserver" if forks else "spawn")
    if forks:  # so that a start costs no imports
        databases = ["sqlalchemy.dialects.sqlite", "sqlalchemy.dialects.postgresql", "psycopg"]
        ours = ["lineside.fleet.watch", "lineside.fleet.migrations"]
        context.set_forkserver_preload(["pytest", "numpy.random", *databases, *ours])
    news, tell = context.Pipe(duplex=False)
    process = context.Process(target=follow, args=(url, folder, tell), daemon=True)
    process.start()
    tell.close()
    return process, news


def follow(url, folder, tell):
    def say(*_):
        with suppress(OSError):
            tell.send_bytes(b".")

    say()
    with History(url) as history:
        sa.event.listen(history.database.engine, "commit", say)
        followed = Folder(folder, gauge.ASSET, {}, name_pattern="{unit}_{}")
        watch(history, [followed], WatchSettings(settle_s=0, jobs=1), once=True)
