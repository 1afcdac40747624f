"""From wheel sensors' pulses to the motion of every axle."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lineside.dsp.doppler import Trajectory
from lineside.dsp.statistics import median
from lineside.errors import InputError
from lineside.message import Message
from lineside.recording import Array

MAX_AXLES = 2000
# No two axles are closer, so pulses within this much travel are one wheel.
_SAME_AXLE_M = 0.7
_CLOSEST_AXLES_M = 1.2
_TIMING_S = 3e-4
_LOOK_BACK = 12


@dataclass(frozen=True, eq=False)
class Motion:
    """A train's signed speed, in m/s, at evenly spaced `times` that cover its pass."""

    times: Array
    speeds: Array

    def travelled(self, times: Array) -> Array:
        """The distance covered by `times`, in m from an arbitrary start."""
        return np.interp(times, self.times, self._distances())

    def trajectory(self, travelled_m: float, position_m: float) -> Trajectory:
        """The motion of the axle that is at `position_m` when the train has covered so much."""
        time = float(np.interp(travelled_m, self._distances(), self.times))
        before, speed, after = np.interp(time + np.array([-0.25, 0, 0.25]), self.times, self.speeds)
        return Trajectory(time, position_m, float(speed), float(after - before) / 0.5)

    def _distances(self) -> Array:
        steps = np.abs(self.speeds[1:] + self.speeds[:-1]) / 2 * np.diff(self.times)
        return np.concatenate([[0], np.cumsum(steps)])


def pulse_times(signal: Array, sample_rate: float) -> Array:
    """The middle of each pulse, of either polarity, in a wheel sensor's signal, in s."""
    swing = np.abs(np.nan_to_num(signal - median(np.nan_to_num(signal[::7])), posinf=0, neginf=0))
    high = np.flatnonzero(swing > max(0.4 * swing.max(), 10 * median(swing[::7])))
    if not len(high):
        return np.empty(0)
    # The two lobes of an inductive sensor's pulse are one wheel.
    ends = np.flatnonzero(np.diff(high) > 0.004 * sample_rate)
    return (high[np.r_[0, ends + 1]] + high[np.r_[ends, -1]]) / 2 / sample_rate


def working_sensors(pulses: Sequence[Array]) -> list[int]:
    """The sensors that saw a fair share of the wheels, the most typical one first."""
    counts = np.array([len(times) for times in pulses])
    if not counts.any():
        raise InputError(
            "no_wheel_pulses",
            Message("The wheel sensors gave no pulse. Check them, and that a train passed."),
        )
    if counts.max() > 2 * MAX_AXLES:
        raise InputError(
            "too_many_wheel_pulses",
            Message(
                "A wheel sensor gave {count} pulses, and a train may have {limit} axles. "
                "Give one pass a file.",
                count=int(counts.max()),
                limit=MAX_AXLES,
            ),
        )
    typical = np.sort(counts[counts > 0])[np.count_nonzero(counts) // 2]
    order = np.argsort(np.abs(counts - typical), kind="stable")
    return [int(sensor) for sensor in order if counts[sensor] >= 0.4 * typical]


def measure_motion(pulses: Sequence[Array], positions_m: Sequence[float]) -> Motion:
    """Find speed, direction and acceleration from the pulses of two or more sensors.

    Parameters
    ----------
    pulses
        For each sensor, the sorted times of its pulses in s. Some may be missing or doubled.
    """
    times, speeds, errors = [], [], []
    for other, position in zip(pulses[1:], positions_m[1:], strict=True):
        way = position - positions_m[0]
        first, second = _pair(pulses[0], other, abs(way))
        if len(first) >= 0.6 * min(len(pulses[0]), len(other)) and (first != second).all():
            times.append((first + second) / 2)
            speeds.append(way / (second - first))
            errors.append(np.abs(speeds[-1] * _TIMING_S / (second - first)))
    if len({np.sign(speed[0]) for speed in speeds}) != 1:
        raise _disagreement()
    return smooth_motion(*map(np.concatenate, (times, speeds, errors)))


def smooth_motion(times: Array, speeds: Array, errors: Array) -> Motion:
    """Fit speeds measured at `times`, with standard `errors`, by lines a few seconds long."""
    margin = min(120 / np.abs(speeds).min(), 60.0)
    grid = np.linspace(times.min() - margin, times.max() + margin, 600)
    anchors = np.clip(grid, times.min(), times.max())
    apart = times - anchors[:, None]
    width = np.maximum(np.sort(np.abs(apart))[:, min(7, len(times) - 1)], 1.5)
    nearness = np.exp(-0.5 * (apart / width[:, None]) ** 2)
    trust = np.ones(len(times))
    for _ in range(4):
        weights = nearness * trust / errors**2
        total, first, second = (np.sum(weights * apart**power, axis=1) for power in range(3))
        # Trains accelerate by about 1 m/s² at most, which steadies the slope of a short one.
        second += 1.0
        mean, moment = weights @ speeds, (weights * apart) @ speeds
        slope = (total * moment - first * mean) / (total * second - first**2)
        fitted = (mean - slope * first) / total + slope * np.clip(grid - anchors, -3, 3)
        misfit = np.abs(speeds - np.interp(times, grid, fitted)) / errors
        trust = 1 / (1 + (misfit / max(4 * median(misfit), 1)) ** 2)
    direction = np.sign(speeds[0])
    return Motion(grid, direction * np.maximum(direction * fitted, 0.01))


def locate_axles(
    pulses: Sequence[Array],
    positions_m: Sequence[float],
    numbers: Sequence[int],
    motion: Motion,
    centre_m: float,
) -> tuple[list[Trajectory], Array, list[Message]]:
    """Gather the pulses of each axle.

    Parameters
    ----------
    numbers
        What the user calls each sensor.

    Returns
    -------
    trajectories
        One per axle in order of passing, anchored where it passes `centre_m`.
    behind_m
        How far each axle is behind the first.
    warnings
        The pulses that were missed, doubled or stray.
    """
    ways = np.sign(motion.speeds[0]) * (centre_m - np.asarray(positions_m))
    sensors = np.repeat(np.arange(len(pulses)), [len(times) for times in pulses])
    marks = motion.travelled(np.concatenate(pulses)) + ways[sensors]
    order = np.argsort(marks)
    groups = np.split(order, np.flatnonzero(np.diff(marks[order]) > _SAME_AXLE_M) + 1)
    counts = np.array([np.bincount(sensors[group], minlength=len(pulses)) for group in groups])
    # A bounce follows its pulse, so each sensor's first one counts.
    places = np.array(
        [median(marks[list({sensors[i]: i for i in group[::-1]}.values())]) for group in groups]
    )
    support = (counts > 0).mean(axis=1)
    if np.sum(support > 0.5) < 0.45 * min(map(len, pulses)):
        raise _disagreement()
    real = _real_axles(places, support)
    warnings = []
    for number, count, stray in zip(numbers, counts[real].T, counts[~real].T, strict=True):
        if (count == 0).any():
            warnings.append(
                Message(
                    "Wheel sensor {sensor} missed a pulse at axle {axles}; the others were used.",
                    sensor=number,
                    axles=_listed(count == 0),
                )
            )
        if (count > 1).any():
            warnings.append(
                Message(
                    "Wheel sensor {sensor} gave a doubled pulse at axle {axles}; it counts once.",
                    sensor=number,
                    axles=_listed(count > 1),
                )
            )
        if stray.any():
            warnings.append(
                Message(
                    "Wheel sensor {sensor} gave stray pulses that fit no axle ({count}); "
                    "they were left out.",
                    sensor=number,
                    count=int(stray.sum()),
                )
            )
    places = places[real]
    if len(pulses) == 1 and len(places) % 2 and len(places) > 1:
        warnings.append(
            Message(
                "The only wheel sensor counted {count} axles, an odd number. If it missed one, "
                "that axle has no finding and the later ones are numbered too low.",
                count=len(places),
            )
        )
    return [motion.trajectory(place, centre_m) for place in places], places - places[0], warnings


def _disagreement() -> InputError:
    return InputError(
        "wheel_pulses_disagree",
        Message(
            "The wheel sensors' pulses do not fit one train moving one way. Check the sensors, "
            "and their order in wheel_sensors_m."
        ),
    )


def _listed(flags: Array) -> str:
    numbers = [str(index + 1) for index in np.flatnonzero(flags)]
    return ", ".join(numbers if len(numbers) <= 8 else [*numbers[:8], "..."])


def _real_axles(places: Array, support: Array) -> Array:
    """Tell an axle that some sensors missed from a stray pulse, by majority where there is one.

    Between two sensors, a lone pulse is an axle if it stands at a spacing that the train shows
    elsewhere. If the count then comes out odd, the most doubtful of these choices is reversed.
    """
    real = support > 0.5
    spacings = np.diff(places[real])
    doubts = []
    for index in np.flatnonzero(support == 0.5):
        gaps = np.sort(np.abs(places[real] - places[index]))[:2]
        if gaps.min(initial=np.inf) > _CLOSEST_AXLES_M:
            mismatch = np.abs(gaps[:1, None] - spacings).min(initial=np.inf)
            real[index] = mismatch < 0.1 or len(spacings) < 6
            doubts.append((mismatch, index))
    if real.sum() % 2 and doubts and len(places) > 3:
        ranked = [index for _, index in sorted(doubts)]
        turned = next((index for index in ranked if not real[index]), ranked[-1])
        real[turned] = not real[turned]
    return real


def _pair(first: Array, second: Array, way_m: float) -> tuple[Array, Array]:
    """The times at which the same wheels passed two sensors `way_m` apart.

    Dynamic programming finds the longest chain of pairs whose delay changes smoothly.
    """
    band = min(len(second), 2 * (8 + int(way_m / 1.5)))
    start = np.clip(np.searchsorted(second, first) - band // 2, 0, len(second) - band)
    partner = start[:, None] + np.arange(band)
    delay = second[partner] - first[:, None]
    delay[delay == 0] = 1e-9
    # Pairing each wheel with the next wagon's is as smooth, but puts the axles absurdly close.
    gaps = np.pad(np.diff(first), (3, 3), "reflect") if len(first) > 1 else np.full(6, np.inf)
    usual = median(np.lib.stride_tricks.sliding_window_view(gaps, 6))
    score = np.where(usual[:, None] * way_m / np.abs(delay) > _CLOSEST_AXLES_M, 1.0, 0.7)
    previous = np.full(delay.shape, -1)
    for row in range(1, len(first)):
        back = slice(max(0, row - _LOOK_BACK), row)
        now, before = delay[row][:, None], delay[back].ravel()
        change = np.abs(now - before) / np.minimum(np.abs(now), np.abs(before))
        allowed = 0.02 + 6 * _TIMING_S / np.abs(now)
        total = score[back].ravel() - 5 * np.maximum(change - allowed, 0) - 0.01 * change
        total[(partner[back].ravel() >= partner[row][:, None]) | (now * before < 0)] = -np.inf
        linked = total.max(axis=1) > 0
        score[row, linked] += total.max(axis=1)[linked]
        previous[row, linked] = total.argmax(axis=1)[linked] + back.start * band
    chain = [int(score.argmax())]
    while previous.flat[chain[-1]] >= 0:
        chain.append(previous.flat[chain[-1]])
    nodes = np.array(chain[::-1])
    return first[nodes // band], second[partner.ravel()[nodes]]
