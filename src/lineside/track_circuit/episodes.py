"""From one section's timed readings to episodes: stretches in which it stays in one state."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import pairwise
from typing import Literal

import numpy as np

from lineside.message import Message
from lineside.recording import Array
from lineside.track_circuit.atlas import MOST_POOLED, Atlas
from lineside.track_circuit.channels import INDEX
from lineside.track_circuit.drift import DAY_S, Drift, find_drift
from lineside.track_circuit.following import WORST, follow
from lineside.track_circuit.logs import Log
from lineside.track_circuit.passages import Passage, Trace
from lineside.track_circuit.pieces import cut
from lineside.track_circuit.section import CLEAR_V
from lineside.track_circuit.states import POOR_SHUNT, STATES, TRAIN

_NOT_A_TRAIN = 2.0
_SMALL_TRACK = [INDEX["small_track"], INDEX["small_track_out"]]
_NEXT_SECTION_S = 180  # After this section, a train shunts the small track from the next.
_CONTEXT = 30


@dataclass(frozen=True, eq=False)
class Episode:
    """What a stretch of readings adds up to.

    Attributes
    ----------
    readings
        Their indices in the log, in order of time, without those under a train that is no fault.
    values, pooled
        The mean of its most telling steady piece, and the readings behind that.
    log_p, explained
        Each state's log probability, and whether any state fits.
    receiver_v
        The lowest steady voltage after the attenuator; under a train, the highest.
    minutes, volts
        The receiver's voltage in and around it, against the time since its start.
    """

    readings: Array
    start: datetime
    until: datetime
    values: Array
    pooled: int
    log_p: Array
    explained: bool
    receiver_v: float
    minutes: Array
    volts: Array
    passage: Literal["train", "poor_shunt", "unfinished"] | None = None
    trains: int = 0
    drift: Drift | None = None

    @property
    def is_healthy(self) -> bool:
        """Whether it shows nothing wrong with the section. An unfinished passage does not."""
        return self.passage == "unfinished" or (self.explained and not self.log_p.argmax())


def episodes_of(log: Log, atlas: Atlas) -> tuple[list[Episode], list[Message]]:
    """The episodes of a log that has times, in their order; and warnings."""
    assert log.times is not None
    instants = log.times.instants
    usable = np.flatnonzero(~np.isnat(instants) & log.measured)
    warnings = []
    if lost := len(instants) - len(usable):
        warnings.append(Message("{count} rows have no time or no value.", count=lost))
    if not len(usable):
        return [], warnings
    return list(
        _Timeline(log, usable[np.argsort(instants[usable], kind="stable")], atlas)
    ), warnings


class _Timeline:
    """Positions count the log's usable readings in order of time."""

    def __init__(self, log: Log, order: Array, atlas: Atlas) -> None:
        assert log.times is not None
        self.times, self.order, self.atlas = log.times, order, atlas
        instants, values = log.times.instants[order], log.values[order]
        seconds = (instants - instants[0]) / np.timedelta64(1, "s")
        logs, receiver = atlas.belief.logs(values), atlas.belief.receiver_v(values)
        self.trace = Trace(atlas, seconds, logs, receiver, log.occupied[order])
        self.passages = self.trace.passages()
        self.trains = np.array([one.start for one in self.passages if one.kind == "train"])

    def __iter__(self) -> Iterator[Episode]:
        alarms = [one for one in self.passages if one.kind != "train"]
        clear, logs = self._clear()
        episodes = [*map(self._of_passage, alarms)]
        if len(clear):
            breaks = np.searchsorted(clear, [one.start for one in alarms])
            episodes += self._steady(clear, logs, breaks)
        elif not alarms:
            episodes.append(self._of_passage(self.passages[0]._replace(kind="unfinished")))
        return iter(sorted(episodes, key=lambda one: one.start.replace(tzinfo=None)))

    def _clear(self) -> tuple[Array, Array]:
        """The positions and logs of the readings that no train touches."""
        seconds, logs = self.trace.seconds, self.trace.logs.copy()
        free = np.ones(len(seconds), bool)
        for start, stop, _, _ in self.passages:
            first, last = np.searchsorted(seconds, [seconds[start] - 2, seconds[stop - 1] + 2.5])
            free[first:last] = False
            gone = np.searchsorted(seconds, seconds[stop - 1] + _NEXT_SECTION_S)
            logs[stop:gone, _SMALL_TRACK] = np.nan
        clear = np.flatnonzero(free & np.isfinite(logs).any(axis=1))
        return clear, logs[clear]

    def _steady(self, clear: Array, logs: Array, breaks: Array) -> list[Episode]:
        """Weigh each steady piece, follow the likeliest states through them, and join the alike."""
        pieces = cut(logs, self.atlas, breaks)
        means, volts = pieces.means(logs), pieces.means(self.trace.receiver[clear])
        scores = self.atlas.score(means, pieces.counts)
        # With the trains taken out, a shunt is no likelier than a broken rail.
        scores.log_p[:, self.atlas.shunts] -= _NOT_A_TRAIN
        scores.log_p[:] -= np.logaddexp.reduce(scores.log_p, axis=1, keepdims=True)
        states, excused = follow(scores, volts < CLEAR_V, pieces.steps)
        changes = np.flatnonzero(np.diff(states)) + 1
        # A fault that grows may change its name on the way, and is still one episode.
        events = (pieces.steps[changes] > 0) | (states[changes] == 0) | (states[changes - 1] == 0)
        forced = np.flatnonzero(np.isin(pieces.starts, breaks))
        episodes = []
        for first, stop in pairwise(np.unique([0, *changes[events], *forced, len(states)])):
            own = np.arange(first, stop)
            judged = own if excused[own].all() else own[~excused[own]]
            full = judged[pieces.counts[judged] >= min(pieces.counts[judged].max(), MOST_POOLED)]
            gaps = np.nansum((means[full] - self.atlas.healthy(5)) ** 2, axis=1)
            state = states[full[gaps.argmax()]]
            full, alike = full[states[full] == state], judged[states[judged] == state]
            telling = full[np.nan_to_num(volts[full]).argmin()]
            log_p = np.maximum(scores.log_p[alike], WORST).mean(axis=0)
            positions = clear[pieces.starts[first] :][: pieces.counts[own].sum()]
            episode = self._episode(positions, means[telling], log_p, np.fmin.reduce(volts[own]))
            trains = np.searchsorted(self.trains, positions[[0, -1]])
            pooled, explained = int(pieces.counts[telling]), state != len(self.atlas.labels)
            episodes.append(
                replace(episode, pooled=pooled, explained=explained, trains=int(np.ptp(trains)))
            )
        episodes[-1] = replace(episodes[-1], drift=self._drift(clear, episodes[-1]))
        return episodes

    def _drift(self, clear: Array, last: Episode) -> Drift | None:
        # Over less than a few days, wet weather looks the same as failing ballast.
        by_ballast = STATES[self.atlas.labels[last.log_p.argmax()]].part == "ballast"
        shortest_s = 3 * DAY_S if by_ballast else 1800
        return find_drift(self.trace.seconds[clear], self.trace.receiver[clear], shortest_s)

    def _of_passage(self, passage: Passage) -> Episode:
        logs = self.trace.logs[passage.worst]
        log_p = self.atlas.score(logs[None]).log_p[0]
        # The course of the dip says that it is a train's, whatever one reading suggests.
        own = self.atlas.labels.index(POOR_SHUNT if passage.kind == "poor_shunt" else TRAIN)
        log_p[own] = max(log_p[own], np.delete(log_p, own).max() + 3)
        positions = np.arange(passage.start, passage.stop)
        episode = self._episode(positions, logs, log_p, self.trace.receiver[passage.worst])
        return replace(episode, passage=passage.kind)

    def _episode(self, positions: Array, logs: Array, log_p: Array, receiver_v: float) -> Episode:
        readings, seconds = self.order[positions], self.trace.seconds
        start, until = (self.times.at(int(readings[end])) for end in (0, -1))
        assert start is not None
        assert until is not None
        shown = slice(max(positions[0] - _CONTEXT, 0), positions[-1] + _CONTEXT + 1)
        return Episode(
            readings,
            start,
            until,
            self.atlas.belief.values(logs),
            1,
            log_p - np.logaddexp.reduce(log_p),
            True,
            float(receiver_v),
            (seconds[shown] - seconds[positions[0]]) / 60,
            self.trace.receiver[shown],
        )
