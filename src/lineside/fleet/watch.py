"""Following folders. They are polled, because network shares send no notice of a new file."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import takewhile
from operator import methodcaller
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import sqlalchemy as sa

from lineside.asset import Case
from lineside.errors import InputError, LinesideError, UsageError
from lineside.fleet.arrival import files_of, judge_of, spelt
from lineside.fleet.config import Folder, WatchSettings
from lineside.fleet.database import where_in
from lineside.fleet.history import History
from lineside.fleet.ingest import changed, ingest
from lineside.fleet.schema import key_of, watched
from lineside.message import Message
from lineside.workflow.gather import Rejected, case_of, gather

logger = logging.getLogger(__name__)

_TEXT = (".csv", ".tsv", ".txt")
# However many files lie in the folders, looking takes at most a tenth of the time.
_REST_FOR_EACH_LOOK = 9
_RETRY_S = 30


class _Sighting(NamedTuple):
    """An input, known by `key`. Its `stamp` changes with anything that could change its finding.

    A file that is taken while it still grows has an empty one.
    """

    key: str
    stamp: str
    item: Case | Rejected
    path: Path


class _Wait(NamedTuple):
    stamp: str
    unchanged_since: float
    since: float


class Follower:
    """Takes what is new in one folder into a history. The files are never moved or changed."""

    def __init__(self, history: History, folder: Folder, settings: WatchSettings) -> None:
        self.history, self.folder, self.settings = history, folder, settings
        self.judge = judge_of(folder.asset, folder.model)
        self.waiting: dict[str, _Wait] = {}
        # Files that failed for want of a setting or a library, which a restart may have brought.
        self.postponed: dict[str, str] = {}
        self.n_set_aside = 0
        self.looking_s = 0.0

    def step(self) -> int:
        """Take in what is ready, and return how many inputs that was."""
        start = time.monotonic()
        ready = self._look()
        self.looking_s = time.monotonic() - start
        if ready:
            self._take(ready)
        return len(ready)

    def _look(self) -> list[_Sighting]:
        """The inputs that are ready, and not in the history as they now stand."""
        sightings = self._sightings()
        with self.history.database.reading() as connection:
            keys = [seen.key for seen in sightings]
            taken = dict(where_in(connection, sa.select(watched), watched.c.key, keys))
        taken |= self.postponed
        now, ready, waiting = time.monotonic(), [], {}
        for seen in (seen for seen in sightings if taken.get(seen.key) != seen.stamp):
            wait = self.waiting.get(seen.key, _Wait(seen.stamp, now, now))
            if wait.stamp != seen.stamp:
                wait = _Wait(seen.stamp, now, wait.since)
            is_text = seen.path.suffix.lower() in _TEXT
            if now - wait.unchanged_since >= self.settings.settle_s:
                ready.append(seen)
            elif is_text and now - wait.since >= self.settings.growing_s:
                ready.append(seen._replace(stamp=""))
            else:
                waiting[seen.key] = wait
        self.waiting = waiting
        return ready

    def _take(self, ready: Sequence[_Sighting]) -> None:
        """Diagnose what is ready. What cannot be used is stored too, with the reason."""
        left = dict(enumerate(ready))
        try:
            self._ingest(left)
        except UsageError:  # it would stop every later file, so find the ones that it is about
            for position, seen in list(left.items()):
                try:
                    self._ingest({position: seen})
                except UsageError as error:
                    message = Message("{cause}", cause=str(error))
                    aside = Rejected(case_of(seen.item), InputError("bad_option", message))
                    self._ingest({position: seen._replace(stamp="postponed", item=aside)})
                    self.postponed[seen.key] = seen.stamp

    def _sightings(self) -> list[_Sighting]:
        folder, sightings, rows = self.folder, [], Counter[Path]()
        if not folder.path.is_dir():
            raise LinesideError(f"The folder {folder.path.name} cannot be reached.")
        listed = gather(folder.asset, folder.path, folder.options, name_pattern=folder.name_pattern)
        for item in listed:
            case = case_of(item)
            files = files_of(case)
            if not (path := files["file"].absolute()).is_file():
                continue  # an empty folder, or a manifest's row ahead of its file
            rows[path] += 1
            problem = item.error.reason if isinstance(item, Rejected) else None
            values = {name: value for name, value in case.options if not isinstance(value, Path)}
            about = spelt(case.time), case.unit, case.site, case.simulated, dict(case.columns)
            states = {role: _state(file) for role, file in files.items()}
            stamp = key_of(states, values, about, problem, self.judge)
            key = key_of(folder.asset.name, path, rows[path])
            sightings.append(_Sighting(key, stamp, item, path))
        return sightings

    def _ingest(self, left: dict[int, _Sighting]) -> None:
        """Take these in, removing each from `left` as it is stored."""
        positions, sightings = list(left), list(left.values())

        def mark(connection: sa.Connection, index: int) -> None:
            key, stamp, *_ = sightings[index]
            connection.execute(watched.delete().filter_by(key=key))
            connection.execute(watched.insert(), {"key": key, "stamp": stamp})
            del left[positions[index]]
            self.postponed.pop(key, None)

        with TemporaryDirectory() as scratch:
            stored = ingest(
                self.history.database,
                self.folder.asset,
                [s.item if s.stamp else _whole_lines(s, Path(scratch)) for s in sightings],
                model=self.folder.model,
                keep_files=self.folder.keep_files,
                along=mark,
                jobs=self.settings.jobs,
                scheduler=self.settings.scheduler if all(s.stamp for s in sightings) else None,
            )
            counts = Counter[str]()
            for _, finding in stored:
                counts[finding.verdict] += 1
                if finding.verdict == "cannot_assess":
                    cause = str(finding.advice).removeprefix(f"{Path(finding.source).name}: ")
                    logger.warning("Set aside %s: %s", finding.source, cause)
        self.n_set_aside += counts["cannot_assess"]
        summary = ", ".join(f"{count} {verdict}" for verdict, count in sorted(counts.items()))
        logger.info("%s %s: %s", time.strftime("%Y-%m-%d %H:%M:%S"), self.folder.path.name, summary)


def watch(
    history: History, folders: Sequence[Folder], settings: WatchSettings, *, once: bool = False
) -> int:
    """Follow the folders until interrupted or, with `once`, until their files are taken in.

    Unless `once`, a folder, database or webhook that fails is reported and tried again.
    Returns how many findings were ``cannot_assess``.
    """
    followers = [Follower(history, folder, settings) for folder in folders]
    steps: list[Callable[[], object]] = [follower.step for follower in followers]
    if settings.webhook:
        steps.append(partial(history.announce, settings.webhook))
    retry_at = dict.fromkeys(steps, 0.0)
    deadline = time.monotonic() + settings.settle_s + settings.growing_s
    while True:
        for step in (step for step in steps if time.monotonic() >= retry_at[step]):
            try:
                step()
            except (LinesideError, OSError) as error:
                if once:
                    raise
                logger.error("%s Trying again in %d s.", error, _RETRY_S)
                retry_at[step] = time.monotonic() + _RETRY_S
        waits = [wait for follower in followers for wait in follower.waiting.values()]
        if once and not any(wait.unchanged_since < deadline for wait in waits):
            return sum(follower.n_set_aside for follower in followers)
        looking_s = sum(follower.looking_s for follower in followers)
        time.sleep(max(settings.poll_s, _REST_FOR_EACH_LOOK * looking_s))


def _state(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def _whole_lines(seen: _Sighting, scratch: Path) -> Case | Rejected:
    """The input as a copy that ends with a line, for half a number would be a false reading."""
    copy = scratch / seen.key / seen.path.name
    copy.parent.mkdir()
    with suppress(OSError), seen.path.open("rb") as file:
        with copy.open("wb") as whole:
            whole.writelines(takewhile(methodcaller("endswith", b"\n"), file))
        return changed(seen.item, data=copy)
    return seen.item
