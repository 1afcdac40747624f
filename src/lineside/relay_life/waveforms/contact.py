"""The contact in one operation: its levels, when it makes and breaks, its arc and resistance."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lineside.recording import Array
from lineside.relay_life.waveforms.edges import (
    Level,
    after_last,
    bursts,
    departure,
    first,
    level,
    onset,
    switchings,
)

_MOST_OPENINGS = 50
_SHORTEST_ARC = 3  # samples; a sensor takes about as long over a clean step


class Levels(NamedTuple):
    """A contact signal while the contact is closed, and while it is open."""

    closed: Level
    open: Level

    @property
    def swing(self) -> float:
        """From closed to open, with its sign."""
        return self.open.value - self.closed.value

    def openness(self, samples: Array) -> Array:
        """The samples on a scale from 0, closed, to 1, open."""
        return (samples - self.closed.value) * np.float32(1 / self.swing)

    def clear_of(self, state: Level, floor: float) -> float:
        """How far from `state`, in openness, noise does not reach."""
        return min(max(6 * state.noise / abs(self.swing), floor), 0.6)


class Arc(NamedTuple):
    """Where an arc ends, the samples for which it burnt, and its energy times the sample rate."""

    end: int
    length: int
    energy: float
    clipped: bool = False


@dataclass(frozen=True)
class Contact:
    """The voltage and the current, each with its levels; None for one that shows no switching."""

    voltage: Array | None
    volts: Levels | None
    current: Array | None
    amperes: Levels | None
    still: float

    @property
    def is_across(self) -> bool:
        """Whether the voltage is the contact's own, and not the load's or a logic level."""
        return self.volts is not None and abs(self.volts.open.value) > abs(self.volts.closed.value)

    def _watched(self, span: slice) -> tuple[Array, Levels]:
        """The voltage, which steps where the load's inductance slows the current."""
        samples, levels = (self.voltage, self.volts) if self.volts else (self.current, self.amperes)
        assert samples is not None
        assert levels is not None
        return levels.openness(samples[span]), levels

    def make(self, span: slice, arc_level: float) -> tuple[int, int | None] | None:
        """The first touch, and the end of bouncing if that can be seen.

        `arc_level` is the openness at which an arc starts, since a bounce may rise no further.
        """
        openness, levels = self._watched(span)
        high = levels.clear_of(levels.closed, max(min(0.25, arc_level / 2), 0.02))
        if self.volts is None:
            # Inductance slows the current's rise, and then hides the bounces in it.
            clear = levels.clear_of(levels.open, 0.02)
            flowing = 1 - openness
            start = onset(flowing[: first(flowing > clear) + 1], 0, clear / 0.3)
            if first(flowing[start:] > 0.7) > _SHORTEST_ARC:
                return span.start + start, None
        changes = switchings(openness, *((high / 2, high) if self.volts else (0.3, 0.7)), True)
        if not len(changes):
            return None
        # The contact has settled after the first burst of changes that leaves it closed.
        ends = (burst[-1] for burst in bursts(changes, self.still))
        touch = changes.item(0)
        settled = next((end for end in ends if changes.searchsorted(end) % 2 == 0), touch)
        return span.start + touch, span.start + settled

    def part(self, span: slice) -> tuple[list[slice], float]:
        """The stretches for which the contact is open, and its openness as the first starts."""
        openness, levels = self._watched(span)
        high = levels.clear_of(levels.closed, 0.25)
        changes = [0, *switchings(openness, high / 2, high, False).tolist(), len(openness)]
        openings = []
        for index in range(1, min(len(changes) - 1, 2 * _MOST_OPENINGS), 2):
            closed, crossed, end = changes[index - 1 : index + 2]
            rising = openness[closed : crossed + 1]
            if self.volts is None:
                start = closed + onset(rising, 0, 1)
            else:
                # The voltage may creep up as the contact's force fades. It jumps when they part.
                foot = max(after_last(rising < levels.clear_of(levels.closed, 0.02)) - 1, 0)
                steps = rising[foot + 1 :] - rising[foot:-1]
                start = closed + foot + (first(steps >= steps.max() / 2) + 1 if len(steps) else 0)
            openings.append(slice(span.start + start, span.start + end))
        struck = openings[0].start - span.start if openings else 0
        return openings, level(openness[struck : struck + 5]).value

    def arc(self, opening: slice) -> Arc | None:
        """The arc in one opening; None if the signals cannot show it."""
        if self.current is None or self.amperes is None:
            return self._arc_by_voltage(opening)
        flowing = 1 - self.amperes.openness(self.current[opening])
        noise = self.amperes.open.noise / abs(self.amperes.swing)
        clear = self.amperes.clear_of(self.amperes.open, 0.02)
        seen = _burning(flowing > clear, self.still)
        length = seen
        if _SHORTEST_ARC <= seen < len(flowing) - 8:
            # The current's last part is lost in noise, so a line is fitted to it, backwards.
            start = max(after_last(flowing[:seen] > max(16 * noise, 0.03)) - 1, 0)
            stop = min(seen + 3 * (seen - start) + 16, len(flowing))
            length = max(stop - departure(flowing[start:stop][::-1], noise), seen)
            length = self._jump(opening.start, seen, min(3 * length - 2 * seen + 3, stop)) or length
        energy, clipped = 0.0, False
        if self.voltage is not None and self.volts is not None:
            clipped = _is_clipped(self.voltage, opening.start, length)
            across = self.voltage[opening][:length] - (
                0 if self.is_across else self.volts.closed.value
            )
            energy = abs(float(across @ flowing[:length]) * self.amperes.swing)
        return Arc(opening.start + length, length, energy, clipped)

    def _jump(self, start: int, earliest: int, latest: int) -> int | None:
        """Where the voltage jumps as the arc goes out, in samples after `start`."""
        if self.voltage is None or self.volts is None:
            return None
        voltage = self.voltage[start : start + latest]
        steps = voltage[1:] - voltage[:-1]
        usual = max(level(steps[:earliest]).noise, 2**0.5 * self.volts.open.noise)
        jumps = np.abs(steps[earliest - 1 :]) > max(5 * usual, 0.02 * abs(self.volts.swing))
        return earliest + first(jumps) if jumps.any() else None

    def _arc_by_voltage(self, opening: slice) -> Arc | None:
        openness, levels = self._watched(opening)
        length = _burning(np.abs(openness - 1) > levels.clear_of(levels.open, 0.02), self.still)
        return Arc(opening.start + length, length, 0.0) if length >= _SHORTEST_ARC else None

    def current_is_clipped(self, closed_until: int, touch: int) -> bool:
        """Whether the current stands still at its peak, though it was noisy before the `touch`."""
        if self.current is None or self.amperes is None or self.amperes.closed.noise:
            return False
        flowing = np.abs(self.current[(touch + closed_until) // 2 : closed_until])
        at_peak = np.count_nonzero(flowing == flowing.max(initial=0))
        return bool(at_peak > 0.9 * len(flowing)) and _is_noisy(self.current, touch)

    def resistance(self, span: slice) -> float | None:
        """Mean voltage over mean current, or None if the voltage is lost in noise.

        For a steady current this is the paper's ratio of RMS values, which noise would raise.
        """
        assert self.voltage is not None and self.volts is not None  # noqa: PT018
        assert self.current is not None and self.amperes is not None  # noqa: PT018
        voltage, current = self.voltage[span], self.current[span]
        reach = self.volts.clear_of(self.volts.closed, 0.02) * abs(self.volts.swing)
        if not (steady := np.abs(voltage - self.volts.closed.value) < reach).all():
            voltage, current = voltage[steady], current[steady]
        if not (n := len(voltage)):
            return None
        drop = float(voltage.sum()) / n * np.sign(self.volts.swing)
        flow = abs(float(current.sum()) / n - self.amperes.open.value)
        return drop / flow if flow and drop > 3 * self.volts.closed.noise / n**0.5 else None


def _is_noisy(samples: Array, until: int) -> bool:
    """Whether the samples just before `until` turn as often as noise does, and not rounding."""
    steps = np.diff(samples[max(until - 64, 0) : until])
    return bool(np.count_nonzero(steps[1:] * steps[:-1] < 0) > 0.4 * len(steps))


def _is_clipped(voltage: Array, start: int, length: int) -> bool:
    """Whether an arc's voltage stands still at its peak, though it was noisy just before."""
    arc = np.abs(voltage[start : start + length])
    at_peak = arc == arc.max(initial=0)
    if np.count_nonzero(at_peak[1:] & at_peak[:-1]) < max(8, length / 10):
        return False
    return _is_noisy(voltage, start)


def _burning(signs: Array, still: float) -> int:
    """How long an arc shows, allowing for gaps in the signs of it that are shorter than itself."""
    if not signs[(unbroken := first(~signs)) :].any():
        return unbroken
    places = np.flatnonzero(signs)
    gaps = np.diff(places, prepend=-1) > np.minimum(np.maximum(places / 2, _SHORTEST_ARC), still)
    return int(places[n - 1]) + 1 if (n := first(gaps)) else 0
