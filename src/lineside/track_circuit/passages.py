"""Which dips in a section's voltage are trains, and whether each train shunted it well."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from lineside.recording import Array
from lineside.track_circuit.atlas import Atlas
from lineside.track_circuit.channels import FAR_END, INDEX
from lineside.track_circuit.section import SHUNTED_V

# A dip may last this long if a train can be seen to move through it, and otherwise this long.
_STANDING_S, _PASSING_S = 3600, 600
_FASTEST_M_S = 200  # Twice any train's speed.
_GAP_S = 5  # No train follows another so closely: the voltage came back under the same one.
_EDGE_S = 2.5  # A reading this near a dip's end may be partly of the clear track.
_DENSE_S, _BRIEF_S = 10, 180
_TRAIN_ODDS = 12.0  # A fault that passes like a train must fit this much better, in nats.
_LEAST_DIP = 0.15
# These sweep as a train runs towards the sending end.
_SWEEPING = [INDEX[name] for name in ("M2", "M3", "small_track", "small_track_out")]


class Passage(NamedTuple):
    """The readings from `start` to before `stop`, of which `worst` left the most voltage."""

    start: int
    stop: int
    worst: int
    kind: Literal["train", "poor_shunt", "unfinished"]


def highest_near(values: Array, reach: int) -> Array:
    """The highest of `values` within `reach` places of each. SciPy's would take long to import."""
    highest, width = np.pad(values, reach, "edge"), 1
    while step := min(width, 2 * reach + 1 - width):
        highest, width = np.maximum(highest[step:], highest[:-step]), width + step
    return highest


def filled(values: Array) -> Array:
    """`values` with each NaN replaced by the last number before it, or else by the first."""
    known = np.isfinite(values)
    last = np.maximum.accumulate(np.where(known, np.arange(len(values)), known.argmax()))
    return values[last]


def runs(chosen: Array) -> Array:
    """The start and stop of each stretch that is true, shape ``(n, 2)``."""
    return np.flatnonzero(np.diff(chosen, prepend=False, append=False)).reshape(-1, 2)


@dataclass(frozen=True)
class Trace:
    """One section's readings in order of time.

    Attributes
    ----------
    seconds, receiver, occupied
        Each reading's time, voltage after the attenuator, and `Log.occupied`.
    logs
        Shape ``(n_readings, n_channels)``.
    """

    atlas: Atlas
    seconds: Array
    logs: Array
    receiver: Array
    occupied: Array

    @property
    def step(self) -> float:
        """The usual time between readings, in seconds."""
        steps = np.diff(self.seconds)
        return float(np.median(steps[steps > 0])) if steps.any() else 1.0

    def passages(self) -> list[Passage]:
        """The dips that a train explains, in order. Other dips are left to be judged as faults."""
        if len(self.seconds) < 2 or np.isnan(self.receiver).all():
            return []
        step, level = self.step, np.log(np.hypot(filled(self.receiver), 0.005))
        # Readings that are far apart differ by their weather.
        depth = float(np.clip(6 * np.median(np.abs(np.diff(level))), _LEAST_DIP, 0.7))
        free, found = np.ones(len(level), bool), []
        # Standing trains, then any dip, then trains within the dips that were something else.
        for longest_s, any_dip in (_STANDING_S, False), (_PASSING_S, True), (_PASSING_S, False):
            reach = min(max(round(longest_s / step), 3), 2 * len(level)) // 2 + 1
            bridged = -highest_near(-highest_near(level, reach), reach)
            low = (level < bridged - depth) | (self.occupied == 1)
            if longest_s == _PASSING_S and not any_dip:
                low &= level < np.log(SHUNTED_V)
            for start, stop in self._joined(free & low):
                passage = self._judge(start, stop, level, depth, step)
                if passage and (any_dip or passage.kind == "train"):
                    free[start:stop] = False
                    found.append(passage)
        return sorted(found)

    def _joined(self, low: Array) -> Iterator[tuple[int, int]]:
        starts, stops = runs(low).T
        apart = self.seconds[starts[1:]] - self.seconds[stops[:-1] - 1] > _GAP_S + 1
        if len(starts):
            firsts, lasts = np.append(True, apart), np.append(apart, True)
            yield from zip(starts[firsts].tolist(), stops[lasts].tolist(), strict=True)

    def _judge(
        self, start: int, stop: int, level: Array, depth: float, step: float
    ) -> Passage | None:
        """What kind of passage a dip is, if it is one."""
        time = self.seconds[start:stop]
        edge = np.minimum(time - time[0], time[-1] - time) < _EDGE_S * (step <= _DENSE_S) - step / 2
        inside = start + np.flatnonzero(~edge & np.isfinite(self.receiver[start:stop]))
        if not len(inside):
            inside = start + level[start:stop].argmin(axis=0, keepdims=True)
        worst = int(inside[level[inside].argmax()])
        shunted, unfinished = self.receiver[worst] <= SHUNTED_V, stop == len(level)
        told = self.occupied[inside]
        if np.mean(told == 1) > 0.5 and not shunted:
            return Passage(start, stop, worst, "poor_shunt")

        before, after = max(start - 2, 0), min(stop + 1, len(level) - 1)
        sudden = (not start or level[before] - level[start : inside[0] + 1].min() > depth / 2) and (
            unfinished or level[after] - level[inside[-1] : stop].min() > depth / 2
        )
        seconds, whole = time[-1] - time[0] + step, start > 0 and not unfinished
        too_brief = whole and seconds + step < self.atlas.belief.section.main_m / _FASTEST_M_S
        if not sudden or too_brief or np.all(told == 0) or (not start and unfinished):
            return None
        moves = self._moves(inside, whole)
        if moves is False or (not moves and seconds - step > _PASSING_S):
            return None
        clear = before if start else after
        change = self.logs[inside[level[inside].argmin()]] - self.logs[clear]
        # The rails themselves have lost their voltage, and the transmitter has not.
        rails = not (np.any(change[FAR_END] > np.nanmin(change[FAR_END], initial=0) / 2))
        if not rails or change[INDEX["M1"]] < -_LEAST_DIP:
            return None
        brief = seconds <= _BRIEF_S and step <= _DENSE_S and whole
        odds = _TRAIN_ODDS if shunted else _TRAIN_ODDS / 2 if brief else 0
        if not (shunted and moves) and not self._fits_a_shunt(inside, clear, odds):
            return None
        if shunted:
            return Passage(
                start, stop, worst, "unfinished" if unfinished and not moves else "train"
            )
        return Passage(start, stop, worst, "poor_shunt")

    def _moves(self, inside: Array, whole: bool) -> bool | None:
        """Whether the sending end's voltages sweep; None if the readings cannot show it."""
        sweeping = self.logs[inside][:, _SWEEPING]
        sweeping = sweeping[:, np.isfinite(sweeping).sum(axis=0) >= 5]
        if not sweeping.size:
            return None
        low, high = np.nanquantile(sweeping, [0, 1], axis=0)
        if np.any(high - low > _LEAST_DIP):
            return True
        return False if whole else None

    def _fits_a_shunt(self, inside: Array, clear: int, log_odds: float) -> bool:
        """Whether a shunt explains the dip as well as any fault, given `log_odds` in its favour."""
        scores = self.atlas.score(self.logs[[clear, *inside[:: len(inside) // 12 + 1]]])
        # A train on a section that has a fault already fits no single state, or the wrong one.
        if log_odds == _TRAIN_ODDS and scores.log_p[0, 0] < -2:
            return True
        shunt = np.logaddexp(*scores.log_p[:, self.atlas.shunts].T)
        fits = scores.log_p.max(axis=1) - shunt < log_odds + 0.5
        return bool(np.mean((fits | ((scores.misfit > 0) & (log_odds > 0)))[1:]) > 0.5)
