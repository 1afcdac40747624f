"""What the sound itself says about where the axles are, by how sharply the array focuses."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lineside.bearing.trackside.axle import Microphones
from lineside.bearing.trackside.microphones import block_power, treble
from lineside.bearing.trackside.wheels import Motion, smooth_motion
from lineside.dsp.doppler import Trajectory
from lineside.dsp.warp import runs
from lineside.errors import InputError
from lineside.message import Message
from lineside.recording import Array

# A glimpse is a few short runs of samples, spread over 12 ms.
_GLIMPSE_S = 0.012
_RUNS = 6
_RUN_S = 7e-4
_MOST_AXLES = 16
_NEAR_M = 0.6
_SHIFTS_M = np.r_[np.arange(-8, -_NEAR_M, 0.1), np.arange(-30, 31) * 0.02, np.arange(0.7, 8, 0.1)]
_PROBES_M = np.array([0, -0.04, 0.04, -_NEAR_M, _NEAR_M])
_WAGON_M = 15.0
_MOST_LAG_S = 10.0
_SPEED_STEP = 1.006
_MOST_ACCELERATION = 1.5


class Focus:
    """Measures, for many guesses at once, whether a source moves as guessed."""

    def __init__(self, microphones: Microphones) -> None:
        self._microphones, self._array = microphones.fine, microphones.array
        low, high = self._array.positions_m.min(), self._array.positions_m.max()
        margin = self._array.distance_m * (1 if high - low < self._array.distance_m else -0.2)
        self._spots = np.linspace(low - margin, high + margin, 4 if high > low else 1)
        self._spots += 0 if high > low else margin

    def __call__(self, times_s: Array, positions_m: Array, speeds_ms: Array) -> Array:
        """The focus on a source at `positions_m` at `times_s`, with `speeds_ms`. They broadcast.

        It is the beam's power over what it would be if the microphones heard unrelated sounds.
        One microphone has no focus, so there it is how loud the source is when nearest.
        """
        array, rate = self._array, self._microphones.sample_rate
        times, positions, speeds = (
            guess[..., None, None] for guess in np.broadcast_arrays(times_s, positions_m, speeds_ms)
        )
        places = self._spots[:, None] + speeds * np.linspace(-0.5, 0.5, _RUNS) * _GLIMPSE_S
        emitted = times + (places - positions) / speeds
        along = places[..., None, :] - array.positions_m[:, None]
        ranges = np.sqrt(along**2 + array.distance_m**2)
        heard = (emitted[..., None, :] + ranges / array.sound_speed) * rate
        run = round(_RUN_S * rate)
        glimpses = treble(runs(self._microphones.signals, heard + 0.5, run), rate)
        glimpses = glimpses.reshape(*ranges.shape[:-1], -1)
        powers = np.vecdot(glimpses, glimpses)
        if len(array.positions_m) == 1:
            return powers[..., 0, 0]
        weights = (1 / ranges[..., _RUNS // 2]).astype(np.float32)
        beam = (weights[..., None, :] @ glimpses)[..., 0, :]
        return np.mean(np.vecdot(beam, beam) / (np.vecdot(weights**2, powers) + 1e-30), axis=-1)

    def out_of_step(self, trajectories: Sequence[Trajectory]) -> bool:
        """Whether the level follows the axles far better at another time than at theirs.

        Wagons are alike, so a clock that is wrong by a whole number of them still gives a focus.
        """
        array, rate = self._array, self._microphones.sample_rate
        middle, block = len(array.positions_m) // 2, round(_GLIMPSE_S * rate)
        power = block_power(treble(self._microphones.signals[middle], rate), block)
        heard, block_s = np.log(power + 1e-3 * power.mean()), block / rate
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
        bogies = _likeness(*(_ripple(level, size) for level in (expected, heard)))
        return bool(
            1 - whole[given].max() ** 2 > 2 * (1 - whole[best] ** 2)
            and bogies[best] > max(bogies[given].max(), 0.75)
        )


def _ripple(level: Array, size: int) -> Array:
    """A level less its mean over `size` points."""
    padded = np.pad(level, (size // 2, (size - 1) // 2), "symmetric")
    return level - np.correlate(padded, np.full(size, 1 / size))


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
    axles = [trajectories[index] for index in _sample(len(trajectories))]
    motions = np.array([[axle.time_s, axle.position_m, axle.speed_ms] for axle in axles])
    times, positions, speeds = motions.T[..., None]
    # Nothing need be searched if nearly every axle is in sharp focus just where it should be.
    probed = focus(times, positions + _PROBES_M, speeds)
    sharp = probed[:, 0] > 1.3 * probed[:, 3:].max(axis=1)
    if sharp.mean() > 0.7 and probed[:, 1:3].mean(axis=0).max() < 1.03 * probed[:, 0].mean():
        return 0.0
    ways = np.repeat([1, -1], len(_SHIFTS_M))
    shifts = np.tile(_SHIFTS_M, 2)
    sharpness = np.mean(
        [focus(time, position + shifts, ways * speed) for time, position, speed in motions], axis=0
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
