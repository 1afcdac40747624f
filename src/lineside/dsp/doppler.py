"""What a microphone beside a straight track hears of a moving source, and how to undo it.

A sound emitted at time ``t`` from a range ``R`` arrives at ``t + R / c``, scaled by
``1 / (R (1 - M cos θ)²)``: spreading, and the convective gain of a monopole at Mach number ``M``.
Gains here are relative to the same source at rest, straight across from the microphone.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from lineside.dsp.warp import knots, warp
from lineside.recording import Array

# Beyond this many times the distance from the track, a source is 8.6 dB down and fading.
REACH = 2.5


def speed_of_sound(temperature_c: float = 20.0) -> float:
    """In dry air, in m/s."""
    return 331.3 * (1 + temperature_c / 273.15) ** 0.5


SOUND_SPEED = speed_of_sound()


@dataclass(frozen=True)
class Trajectory:
    """Motion along the track at constant acceleration, through `position_m` at `time_s`.

    `speed_ms` is negative towards lower positions.
    """

    time_s: float
    position_m: float
    speed_ms: float
    acceleration_ms2: float = 0.0

    def position(self, times: ArrayLike) -> Array:
        """Where the source is at `times`, in m."""
        elapsed = np.subtract(times, self.time_s)
        return self.position_m + elapsed * (self.speed_ms + self.acceleration_ms2 / 2 * elapsed)

    def speed(self, times: ArrayLike) -> Array:
        """Its signed speed at `times`, in m/s."""
        return self.speed_ms + self.acceleration_ms2 * np.subtract(times, self.time_s)

    def time_at(self, positions: ArrayLike) -> Array:
        """When it is at `positions`, in s. One that it stops short of gives a later time."""
        way = np.subtract(positions, self.position_m)
        squared = np.maximum(self.speed_ms**2 + 2 * self.acceleration_ms2 * way, 0)
        return self.time_s + 2 * way / (self.speed_ms + np.sign(self.speed_ms) * np.sqrt(squared))


def propagate(
    trajectory: Trajectory,
    emitted_s: ArrayLike,
    microphones_m: ArrayLike,
    distance_m: ArrayLike,
    sound_speed: float = SOUND_SPEED,
) -> tuple[Array, Array]:
    """When, and with what gain, sound emitted at `emitted_s` reaches microphones.

    `emitted_s`, `microphones_m` (along the track) and `distance_m` (across it) broadcast.
    """
    ahead = np.subtract(microphones_m, trajectory.position(emitted_s))
    ranges = np.sqrt(ahead**2 + np.square(distance_m))
    closing = trajectory.speed(emitted_s) * ahead / (ranges * sound_speed)
    return np.add(emitted_s, ranges / sound_speed), np.divide(
        distance_m, ranges * (1 - closing) ** 2
    )


def emission_time(
    trajectory: Trajectory,
    heard_s: ArrayLike,
    microphones_m: ArrayLike,
    distance_m: ArrayLike,
    sound_speed: float = SOUND_SPEED,
) -> Array:
    """Solve the retarded-time equation: when sound heard at `heard_s` left a subsonic source."""
    ahead = np.subtract(microphones_m, trajectory.position(heard_s))
    squared = ahead**2 + np.square(distance_m)
    speed = trajectory.speed(heard_s)
    delay = np.zeros(())
    # The closed form for a steady source, at the mean speed over the delay found so far.
    for _ in range(4 if trajectory.acceleration_ms2 else 1):
        mean = speed - trajectory.acceleration_ms2 / 2 * delay
        closing = ahead * mean
        delay = squared / (np.sqrt(closing**2 + (sound_speed**2 - mean**2) * squared) - closing)
    return np.subtract(heard_s, delay)


def fly_past(
    source: Array,
    sample_rate: float,
    trajectory: Trajectory,
    *,
    distance_m: float,
    microphone_m: float = 0.0,
    sound_speed: float = SOUND_SPEED,
) -> Array:
    """What a microphone hears of a moving source.

    Parameters
    ----------
    source
        Shape ``(n_samples,)``: the sound at rest, starting at time zero.

    Returns
    -------
    Shape ``(n_samples,)``, on the same clock.
    """
    path = microphone_m, distance_m, sound_speed
    emitted = emission_time(trajectory, knots(len(source))[None] / sample_rate, *path)
    _, gain = propagate(trajectory, emitted, *path)
    return warp(source[None], emitted * sample_rate, gain, len(source))


def estimate_passing_time(
    signal: Array,
    sample_rate: float,
    *,
    speed_ms: float,
    distance_m: float,
    sound_speed: float = SOUND_SPEED,
) -> float:
    """When one source was straight across from the microphone, in s from the start of `signal`.

    The rise and fall of the level above 200 Hz (wind lies below) is fitted with that of a steady
    source over a steady background, by maximum likelihood.
    """
    from scipy.ndimage import uniform_filter1d
    from scipy.optimize import minimize
    from scipy.signal import butter, sosfilt

    crossing_s = distance_m / abs(speed_ms)
    block = int(np.clip(crossing_s * sample_rate / 16, 1, len(signal)))
    high_pass = butter(4, min(200, sample_rate / 8), "highpass", fs=sample_rate, output="sos")
    filtered = sosfilt(high_pass, signal[: len(signal) // block * block] - np.mean(signal))
    power = np.mean(filtered.reshape(-1, block) ** 2, axis=1)
    times = (np.arange(len(power)) * block + (block - 1) / 2) / sample_rate
    # Amplitudes, so that a stray knock does not outweigh the pass.
    level = uniform_filter1d(np.sqrt(power), 48, mode="constant")
    peak = int(level.argmax())
    if not level[peak] > 0:
        return len(signal) / sample_rate / 2
    near = np.abs(times - times[peak]) < 4 * REACH * crossing_s
    power, times, guess = power[near] / level[peak] ** 2, times[near], times[peak]

    def misfit(values: Array) -> float:
        trajectory = Trajectory(guess + values[0] * crossing_s, 0.0, speed_ms)
        emitted = emission_time(trajectory, times, 0.0, distance_m, sound_speed)
        _, gain = propagate(trajectory, emitted, 0.0, distance_m, sound_speed)
        expected = np.exp(values[1]) * gain**2 + np.exp(values[2])
        return float(np.mean(np.log(expected) + power / expected))

    best = minimize(misfit, [0.0, 0.0, -3.0], bounds=[(-3, 3), (-8, 8), (-14, 4)])
    return float(np.clip(guess + best.x[0] * crossing_s, 0, len(signal) / sample_rate))


def correct_doppler(
    signal: Array,
    sample_rate: float,
    *,
    speed_ms: float,
    distance_m: float,
    passing_s: float | None = None,
    duration_s: float | None = None,
    sound_speed: float = SOUND_SPEED,
) -> Array:
    """Restore the sound of one source that passed one microphone at a steady speed.

    This is time-domain interpolation resampling: the signal is read at the moments when evenly
    spaced emissions arrived, and divided by their gain.

    Parameters
    ----------
    signal
        Shape ``(n_samples,)``.
    passing_s
        When the source was straight across from the microphone; estimated when absent.
    duration_s
        How much to restore, centred on the passing. By default, the time for which the source
        was within `REACH` times `distance_m` along the track. What was not recorded is zero.

    Returns
    -------
    Shape ``(round(duration_s * sample_rate),)``: the source as heard at rest from `distance_m`.
    """
    if passing_s is None:
        passing_s = estimate_passing_time(
            signal, sample_rate, speed_ms=speed_ms, distance_m=distance_m, sound_speed=sound_speed
        )
    if duration_s is None:
        duration_s = 2 * REACH * distance_m / abs(speed_ms)
    n_samples = round(duration_s * sample_rate)
    emitted = passing_s - duration_s / 2 + knots(n_samples)[None] / sample_rate
    trajectory = Trajectory(passing_s, 0.0, speed_ms)
    heard, gain = propagate(trajectory, emitted, 0.0, distance_m, sound_speed)
    return warp(signal[None], heard * sample_rate, 1 / gain, n_samples)
