"""What the sound itself says about where the axles are, by how sharply the array focuses."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import uniform_filter1d

from lineside.bearing.trackside.axle import Microphones
from lineside.bearing.trackside.microphones import block_power, treble
from lineside.bearing.trackside.wheels import Motion, smooth_motion
from lineside.dsp.doppler import Trajectory, propagate
from lineside.dsp.warp import KNOT_STEP, warp
from lineside.errors import InputError
from lineside.message import Message
from lineside.recording import Array

# A glimpse is 12 ms of sound at 8 kHz. Aliasing does no harm to a measure of power.
_GLIMPSE_KNOTS = 6
_GLIMPSE_RATE = 8000.0
_MOST_AXLES = 16
_NEAR_M = 0.6
_SHIFTS_M = np.r_[np.arange(-8, -_NEAR_M, 0.1), np.arange(-30, 31) * 0.02, np.arange(0.7, 8, 0.1)]
_WAGON_M = 15.0
_MOST_LAG_S = 10.0
_SPEED_STEP = 1.006
_MOST_ACCELERATION = 1.5


class Focus:
    """Measures, for many guesses at once, whether a source moves as guessed."""

    def __init__(self, microphones: Microphones) -> None:
        self._rate, self._array = microphones.sample_rate, microphones.array
        self._signals = treble(microphones.signals, self._rate)
        self._block = round(_GLIMPSE_KNOTS * KNOT_STEP / _GLIMPSE_RATE * self._rate)
        self._power = block_power(self._signals, self._block)
        low, high = self._array.positions_m.min(), self._array.positions_m.max()
        margin = self._array.distance_m * (1 if high - low < self._array.distance_m else -0.2)
        self._spots = np.linspace(low - margin, high + margin, 4 if high > low else 1)
        self._spots += 0 if high > low else margin

    def __call__(self, time_s: float, positions_m: Array, speeds_ms: Array) -> Array:
        """The focus on a source at each of `positions_m` at `time_s`, with each of `speeds_ms`.

        It is the beam's power over what it would be if the microphones heard unrelated sounds.
        One microphone has no focus, so there it is how loud the source is when nearest.
        """
        positions, speeds = (a[:, None, None] for a in np.broadcast_arrays(positions_m, speeds_ms))
        steps = (np.arange(_GLIMPSE_KNOTS + 1) - _GLIMPSE_KNOTS / 2) * KNOT_STEP / _GLIMPSE_RATE
        nearest = time_s + (self._spots[:, None] - positions) / speeds
        # At unit speed a source's clock tells its position, which serves every guess at once.
        places = self._spots[:, None] + speeds * steps
        array, count = self._array, len(self._array.positions_m)
        delays, gains = propagate(
            Trajectory(0.0, 0.0, 1.0),
            places.ravel(),
            array.positions_m[:, None],
            array.distance_m,
            array.sound_speed,
        )
        read_at = (delays - places.ravel() + (nearest + steps).ravel()) * self._rate
        read_at = np.clip(read_at, 0, self._signals.shape[1])
        weights = gains / np.linalg.norm(gains, axis=0)
        beam = warp(self._signals, read_at, weights, places.size * KNOT_STEP)
        # The last stretch of each glimpse leads to the next, and is dropped.
        glimpses = beam.reshape(*places.shape[:2], -1)[..., :-KNOT_STEP]
        power = np.mean(glimpses**2, axis=-1)
        if count == 1:
            return power[:, 0] / self._power.mean()
        blocks = np.minimum(read_at // self._block, self._power.shape[1] - 1).astype(int)
        unrelated = np.sum(weights**2 * np.take_along_axis(self._power, blocks, axis=1), axis=0)
        ratios = power / (unrelated.reshape(places.shape).mean(axis=-1) + 1e-30)
        return np.minimum(ratios, count).mean(axis=-1)

    def out_of_step(self, trajectories: Sequence[Trajectory]) -> bool:
        """Whether the level follows the axles far better at another time than at theirs.

        Wagons are alike, so a clock that is wrong by a whole number of them still gives a focus.
        """
        block_s, array = self._block / self._rate, self._array
        middle = len(array.positions_m) // 2
        heard = np.log(self._power[middle] + 1e-3 * self._power[middle].mean())
        most = round(_MOST_LAG_S / block_s)
        times = (np.arange(-most, len(heard) + most) + 0.5) * block_s
        expected = np.full(len(times), 0.01)
        for axle in trajectories:
            along = (
                axle.position_m + axle.speed_ms * (times - axle.time_s) - array.positions_m[middle]
            )
            expected += 1 / (1 + (along / array.distance_m) ** 2)
        expected = np.log(expected)
        pace_m = abs(trajectories[0].speed_ms) * block_s
        near = round(array.distance_m / pace_m)
        given = slice(max(most - near, 0), most + near + 1)
        whole = _likeness(expected, heard)
        best = whole.argmax()
        # One very loud axle can pass for a short train's swell, but not for its bogies.
        size = round(_WAGON_M / pace_m) + 1
        bogies = _likeness(*(level - uniform_filter1d(level, size) for level in (expected, heard)))
        return bool(
            1 - whole[given].max() ** 2 > 2 * (1 - whole[best] ** 2)
            and bogies[best] > max(bogies[given].max(), 0.75)
        )


def _likeness(longer: Array, shorter: Array) -> Array:
    """The correlation coefficient of `shorter` with each stretch of `longer`."""
    centred, count = shorter - shorter.mean(), len(shorter)
    total, squares = (np.correlate(longer**power, np.ones(count)) for power in (1, 2))
    spread = np.sqrt(np.abs(squares - total**2 / count) * (centred @ centred)) + 1e-6
    return np.correlate(longer, centred) / spread


def align(microphones: Microphones, trajectories: Sequence[Trajectory]) -> float:
    """How far along the track the axles' sound is from where their pulses put them, in m.

    Raises
    ------
    InputError
        If the sound is far away, or runs the other way: the beam would listen to nothing.
    """
    if len(trajectories) < 4:
        return 0.0
    focus = Focus(microphones)
    if focus.out_of_step(trajectories):
        raise _disagreement()
    if np.ptp(microphones.array.positions_m) == 0:
        return 0.0
    ways = np.repeat([1, -1], len(_SHIFTS_M))
    shifts = np.tile(_SHIFTS_M, 2)
    sharpness = np.mean(
        [
            focus(axle.time_s, axle.position_m + shifts, ways * axle.speed_ms)
            for axle in (trajectories[index] for index in _sample(len(trajectories)))
        ],
        axis=0,
    )
    near = np.where((ways > 0) & (np.abs(shifts) <= _NEAR_M + 1e-9), sharpness, 0)
    if sharpness.max() > 1.4 * near.max():
        raise _disagreement()
    given = near[np.abs(shifts).argmin()]
    return float(shifts[near.argmax()]) if near.max() > 1.1 * given else 0.0


def _disagreement() -> InputError:
    return InputError(
        "sound_and_pulses_disagree",
        Message(
            "The sound does not come from where the wheel pulses put the axles. Check that "
            "microphones_m and wheel_sensors_m are in the order of the channels and sensors, and "
            "that the pulses' times count from the start of the recording."
        ),
    )


def shifted(trajectory: Trajectory, shift_m: float) -> Trajectory:
    """The motion of a source that is `shift_m` further along the track, anchored as before."""
    return replace(trajectory, time_s=trajectory.time_s - shift_m / trajectory.speed_ms)


def motion_by_ear(
    microphones: Microphones, pulses: Array, sensor_m: float, speed_kmh: float | None
) -> Motion:
    """Find a train's motion from one wheel sensor: the speeds that keep its axles in focus.

    One microphone tells only the direction, so it needs `speed_kmh`.
    """
    steps = np.ptp(microphones.array.positions_m) > 0
    if not (steps or speed_kmh):
        raise InputError(
            "speed_unknown",
            Message(
                "One microphone and one working wheel sensor cannot tell the train's speed. "
                "Give it with --speed-kmh."
            ),
        )
    speeds = np.array([(speed_kmh or 0) / 3.6])
    if steps:
        slowest, fastest = (0.7 * speed_kmh, 1.3 * speed_kmh) if speed_kmh else (8, 420)
        speeds = np.exp(np.arange(np.log(slowest), np.log(fastest), np.log(_SPEED_STEP))) / 3.6
    times = pulses[_sample(len(pulses))]
    focus = Focus(microphones)
    scores = np.array([focus(time, np.array(sensor_m), np.r_[speeds, -speeds]) for time in times])
    lines = [_best_line(half, times, speeds) for half in np.split(scores, 2, axis=1)]
    sign = 1 if lines[0][0] >= lines[1][0] else -1
    found = sign * lines[sign < 0][1]
    # Each speed is the mean on the way from the sensor to the array.
    midway = times + (microphones.array.positions_m.mean() - sensor_m) / found / 2
    return smooth_motion(midway, found, 0.003 * np.abs(found))


def _best_line(scores: Array, times: Array, speeds: Array) -> tuple[float, Array]:
    """The steady acceleration with the best mean of `scores`, of shape (n_times, n_speeds)."""
    best = -np.inf, np.full(len(times), speeds[0])
    elapsed = times - times.mean()
    most = min(np.ptp(times) * _MOST_ACCELERATION / speeds[0], 1.2) if len(speeds) > 1 else 0
    for change in np.linspace(-most, most, 2 * round(most / 0.008) + 1):
        factors = 1 + change * elapsed / (np.ptp(times) or 1)
        at = np.arange(len(speeds)) + np.log(np.maximum(factors, 0.1))[:, None] / np.log(
            _SPEED_STEP
        )
        at = np.clip(np.rint(at).astype(int), 0, len(speeds) - 1)
        totals = np.take_along_axis(scores, at, axis=1).mean(axis=0)
        totals[abs(change) * speeds > np.ptp(times) * _MOST_ACCELERATION] = -np.inf
        if totals.max() > best[0]:
            best = totals.max(), speeds[totals.argmax()] * factors
    return best


def _sample(count: int) -> Array:
    return np.linspace(0, count - 1, min(count, _MOST_AXLES)).round().astype(int)
