"""The contact in one operation: its levels, when it makes and breaks, its arc and resistance."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lineside.recording import Array
from lineside.relay_life.waveforms.corners import departure
from lineside.relay_life.waveforms.edges import (
    Level,
    after_last,
    bursts,
    first,
    level,
    onset,
    past,
    switchings,
)

_MOST_OPENINGS = 50
_SHORTEST_ARC = 3  # samples; a sensor takes about as long over a clean step


class Levels:
    """A contact signal while the contact is closed, and while it is open.

    Its *openness* runs from 0, closed, to 1, open, which is a `swing` further.
    """

    __slots__ = ("closed", "open", "swing")

    def __init__(self, closed: Level, opened: Level) -> None:
        self.closed, self.open, self.swing = closed, opened, opened.value - closed.value

    def openness(self, value: float) -> float:
        """How open a value of the signal is."""
        return (value - self.closed.value) / self.swing

    def above(self, samples: Array, openness: float) -> bytes:
        """Marks for the samples that are more open than this."""
        return past(samples, self.closed.value + openness * self.swing, self.swing)

    def below(self, samples: Array, openness: float) -> bytes:
        """Marks for the samples that are less open than this."""
        return past(samples, self.closed.value + openness * self.swing, -self.swing)

    def clear_of(self, state: Level, floor: float) -> float:
        """How far from `state`, in openness, noise does not reach."""
        return min(max(6 * state.noise / abs(self.swing), floor), 0.6)


class Arc(NamedTuple):
    """Where an arc ends, the samples for which it burnt, and its energy times the sample rate."""

    end: int
    length: int
    energy: float
    clipped: bool = False


@dataclass(slots=True)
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
        return samples[span], levels

    def make(self, span: slice, arc_level: float) -> tuple[int, int | None] | None:
        """The first touch, and the end of bouncing if that can be seen.

        `arc_level` is the openness at which an arc starts, since a bounce may rise no further.
        """
        samples, levels = self._watched(span)
        if self.volts:
            high = levels.clear_of(levels.closed, max(min(0.25, arc_level / 2), 0.02))
            closed, opened = levels.below(samples, high / 2), levels.above(samples, high)
        else:
            closed, opened = levels.below(samples, 0.3), levels.above(samples, 0.7)
            # Inductance slows the current's rise, and then hides the bounces in it.
            clear = levels.clear_of(levels.open, 0.02)
            foot = samples[: first(levels.below(samples, 1 - clear)) + 1]
            start = onset(foot, levels.open.value, -levels.swing * clear / 0.3)
            if first(closed, 1, start) - start > _SHORTEST_ARC:
                return span.start + start, None
        if not (changes := switchings(closed, opened)):
            return None
        # The contact has settled after the first burst of changes that leaves it closed.
        count = 0
        for burst in bursts(changes, self.still):
            if (count := count + len(burst)) % 2:
                return span.start + changes[0], span.start + burst[-1]
        return span.start + changes[0], span.start + changes[0]

    def part(self, span: slice) -> tuple[list[slice], float]:
        """The stretches for which the contact is open, and its openness as the first starts."""
        samples, levels = self._watched(span)
        high = levels.clear_of(levels.closed, 0.25)
        moves = switchings(levels.above(samples, high), levels.below(samples, high / 2))
        changes = [0, *moves, len(samples)]
        openings = []
        for index in range(1, min(len(changes) - 1, 2 * _MOST_OPENINGS), 2):
            closed, crossed, end = changes[index - 1 : index + 2]
            rising = samples[closed : crossed + 1]
            rest = levels.closed.value
            start = _leap(rising, levels) if self.volts else onset(rising, rest, levels.swing)
            openings.append(slice(span.start + closed + start, span.start + end))
        struck = openings[0].start - span.start if openings else 0
        return openings, levels.openness(level(samples[struck : struck + 5]).value)

    def arc(self, opening: slice) -> Arc | None:
        """The arc in one opening; None if the signals cannot show it."""
        if self.current is None or (amperes := self.amperes) is None:
            return self._arc_by_voltage(opening)
        current = self.current[opening]
        clear = amperes.clear_of(amperes.open, 0.02)
        length = seen = _burning(amperes.below(current, 1 - clear), self.still)
        if _SHORTEST_ARC <= seen < len(current) - 8:
            length = self._goes_out(opening.start, current, amperes, seen)
        energy, clipped = 0.0, False
        if self.voltage is not None and self.volts is not None:
            clipped = _is_clipped(self.voltage, opening.start, length)
            across = self.voltage[opening.start : opening.start + length]
            if not self.is_across:
                across = across - self.volts.closed.value
            energy = abs(float(across.dot(current[:length] - amperes.open.value)))
        return Arc(opening.start + length, length, energy, clipped)

    def _goes_out(self, struck: int, current: Array, amperes: Levels, seen: int) -> int:
        """The length of an arc whose `current` is lost in noise after `seen` samples."""
        strong = max(16 * amperes.open.noise / abs(amperes.swing), 0.03)
        start = max(after_last(amperes.below(current[:seen], 1 - strong)) - 1, 0)
        stop = min(seen + 3 * (seen - start) + 16, len(current))
        jump = self._jump(struck, seen, stop)
        if jump and jump <= seen + 2 * (seen - start):
            return jump
        # A line is fitted to the current's last part, backwards. A later jump is only ringing.
        length = max(stop - departure(current[start:stop][::-1], amperes.open.noise), seen)
        return jump if jump and jump < 3 * length - 2 * seen + 3 else length

    def _jump(self, start: int, earliest: int, latest: int) -> int | None:
        """Where the voltage jumps as the arc goes out, in samples after `start`."""
        if self.voltage is None or self.volts is None:
            return None
        voltage = self.voltage[start : start + latest]
        steps = voltage[1:] - voltage[:-1]
        usual = max(level(steps[:earliest]).noise, 2**0.5 * self.volts.open.noise)
        least = max(5 * usual, 0.02 * abs(self.volts.swing))
        for place, step in enumerate(steps[earliest - 1 :].tolist(), earliest):
            if abs(step) > least:
                return place
        return None

    def _arc_by_voltage(self, opening: slice) -> Arc | None:
        samples, levels = self._watched(opening)
        reach = levels.clear_of(levels.open, 0.02) * abs(levels.swing)
        length = _burning(past(np.abs(samples - levels.open.value), reach, 1), self.still)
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
        closed, noise = self.volts.closed.value, self.volts.closed.noise
        reach = self.volts.clear_of(self.volts.closed, 0.02) * abs(self.volts.swing)
        if not (steady := np.abs(voltage - closed) < reach).all():
            voltage, current = voltage[steady], current[steady]
        if not (n := len(voltage)):
            return None
        drop = float(voltage.sum()) / (n if self.volts.swing > 0 else -n)
        flow = abs(float(current.sum()) / n - self.amperes.open.value)
        return drop / flow if flow and drop > 3 * noise / n**0.5 else None


def _leap(rising: Array, volts: Levels) -> int:
    """Where the contacts part. Their voltage may creep up as the force fades, and then jumps."""
    clear = volts.clear_of(volts.closed, 0.02)
    if len(rising) > 1 and volts.openness(rising.item(-2)) < clear:
        return len(rising) - 1
    foot = max(after_last(volts.below(rising, clear)) - 1, 0)
    steps = np.diff(rising[foot:]) / volts.swing
    return foot + (int(np.argmax(steps >= steps.max() / 2)) + 1 if len(steps) else 0)


def _is_noisy(samples: Array, until: int) -> bool:
    """Whether the samples just before `until` turn as often as noise does, and not rounding."""
    steps = np.diff(samples[max(until - 64, 0) : until])
    return bool(np.count_nonzero(steps[1:] * steps[:-1] < 0) > 0.4 * len(steps))


def _is_clipped(voltage: Array, start: int, length: int) -> bool:
    """Whether an arc's voltage stands still at its peak, though it was noisy just before."""
    if length <= 8:
        return False
    arc = np.abs(voltage[start : start + length])
    at_peak = arc == arc[arc.argmax()]
    repeats = np.count_nonzero(at_peak[1:] & at_peak[:-1])
    return bool(repeats >= max(8, length / 10)) and _is_noisy(voltage, start)


def _burning(signs: bytes, still: float) -> int:
    """How long an arc shows, allowing for gaps in the signs of it that are shorter than itself."""
    if signs.find(1, unbroken := first(signs, 0)) < 0:
        return unbroken
    places = np.flatnonzero(np.frombuffer(signs, bool))
    gaps = np.diff(places, prepend=-1) > np.minimum(np.maximum(places / 2, _SHORTEST_ARC), still)
    return int(places[n - 1]) + 1 if (n := first(gaps.tobytes())) else 0
