"""A simulated train, and what a site records as it passes.

Levels are relative to one wheel's rolling noise, heard at rest from the layout's distance.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from scipy import fft

from lineside.bearing.geometry import Geometry
from lineside.bearing.synthesis import Resonance, blows, ring, shaped_noise
from lineside.bearing.trackside.layout import AXLE_LENGTH_M, Layout
from lineside.dsp.doppler import Trajectory, emission_time, propagate, speed_of_sound
from lineside.dsp.statistics import unit_rms
from lineside.dsp.warp import knots, warp
from lineside.recording import Array

# Wheels further from the array add up to under 7% of one wheel's power.
_EARSHOT_M = 30.0
_RUN_IN_M = 12.0
_HEIGHTS_M = 0.6, 0.8
_FAR_SIDE_GAIN = 0.5


class Emitter(Protocol):
    """A sound that an axle makes besides its rolling noise."""

    def __call__(self, turns: Array, sample_rate: float, rng: np.random.Generator) -> Array:
        """One sample for each of `turns`, the wheel's angle counted from zero."""


@dataclass(frozen=True)
class Defect:
    """A bearing's damaged `part`, or a ``wheel_flat``, that rings one resonance.

    `level_db` is its whole power over that of one wheel's rolling noise.
    """

    part: str
    level_db: float
    geometry: Geometry
    resonance: Resonance

    @classmethod
    def draw(
        cls,
        part: str,
        level_db: float,
        geometry: Geometry,
        sample_rate: float,
        rng: np.random.Generator,
    ) -> "Defect":
        """A bearing rings at 2.5 to 7 kHz with a Q of 8 to 20; a flat thuds lower."""
        if part == "wheel_flat":
            resonance = Resonance(rng.uniform(500, 2000), rng.uniform(2, 8))
        else:
            top = min(7000, 0.4 * sample_rate)
            resonance = Resonance(rng.uniform(top * 2.5 / 7, top), rng.uniform(8, 20))
        return cls(part, level_db, geometry, resonance)

    def __call__(self, turns: Array, sample_rate: float, rng: np.random.Generator) -> Array:
        if self.part == "wheel_flat":
            at = np.arange(rng.random(), turns[-1])
            strengths = rng.lognormal(0, 0.2, len(at))
        else:
            at, strengths = blows(self.part, self.geometry, turns[-1], rng)
        times = np.interp(at, turns, np.arange(len(turns)) / sample_rate)
        sound = ring(times, strengths, self.resonance, len(turns), sample_rate)
        return 10 ** (self.level_db / 20) * sound


@dataclass(frozen=True, eq=False)
class Playback:
    """A bench recording at the pass's sample rate, played from a random place and looped."""

    samples: Array
    level_db: float = 0.0

    def __call__(self, turns: Array, sample_rate: float, rng: np.random.Generator) -> Array:
        start = rng.integers(max(len(self.samples) - len(turns), 1))
        sound = unit_rms(self.samples - self.samples.mean())
        return 10 ** (self.level_db / 20) * np.resize(sound[start:], len(turns))


class Train(NamedTuple):
    """How far each axle is behind the first, and its wheels' true diameter, in m."""

    behind_m: Array
    diameters_m: Array

    @classmethod
    def freight(cls, n_axles: int, wheel_diameter_m: float, rng: np.random.Generator) -> "Train":
        """Bogie wagons of uneven length, whose wheels are 96 to 102% of their nominal size."""
        wagons = -(-n_axles // 4)
        gaps = np.tile([3.2, 1.8, 8.9, 1.8], (wagons, 1))
        gaps[:, 2] += rng.uniform(-1.5, 1.8, wagons)
        behind = np.cumsum(gaps.ravel()[:n_axles]) - 3.2
        return cls(behind, wheel_diameter_m * rng.uniform(0.96, 1.02, n_axles))


@dataclass(frozen=True, kw_only=True)
class Conditions:
    """How the train runs, and what else is heard.

    Attributes
    ----------
    speed_kmh, acceleration_ms2
        The speed halfway through the pass, negative towards lower positions, and its growth.
    rolling_db
        Each wheel's noise: Gaussian, flat from 300 Hz to 2.5 kHz and falling 6 dB an octave
        above. Wheels differ by 1 dB.
    wind_db, hiss_db
        Gusty rumble, and white noise, each independent between microphones.
    echo
        The ground's reflection coefficient.
    pulse_jitter_s
        The standard error of each wheel pulse's time.
    """

    speed_kmh: float = 100.0
    acceleration_ms2: float = 0.0
    sample_rate: float = 48_000.0
    rolling_db: float = 0.0
    wind_db: float = 0.0
    hiss_db: float = -30.0
    echo: float = 0.3
    pulse_jitter_s: float = 1e-4


def record_pass(
    layout: Layout,
    train: Train,
    emitters: Mapping[tuple[int, str], Emitter],
    conditions: Conditions,
    rng: np.random.Generator,
) -> tuple[Array, list[Array]]:
    """Simulate one pass.

    Parameters
    ----------
    emitters
        By axle, counted from 0, and side, which is ``""`` at a site with one.

    Returns
    -------
    samples
        Shape ``(n_microphones, n_samples)``, with a peak of 0.9.
    pulses
        The times of each wheel sensor's pulses, in s.
    """
    rate = conditions.sample_rate
    trajectories, seconds = _run(layout, train, conditions)
    samples = np.array(
        [_ambient(round(seconds * rate), conditions, rng) for _ in layout.microphones_m]
    )
    earshot = np.array([-1, 1]) * (_EARSHOT_M + np.ptp(layout.microphones_m) / 2)
    for axle, trajectory in enumerate(trajectories):
        start, end = np.clip(np.sort(trajectory.time_at(layout.centre_m + earshot)), -0.2, seconds)
        times = start + np.arange(round((end - start) * rate)) / rate
        rolled = np.abs(trajectory.position(times) - trajectory.position(start))
        for side in layout.by_side():
            gain = 10 ** ((conditions.rolling_db + rng.standard_normal()) / 20)
            sound = gain * _rolling_noise(len(times), rate, rng)
            if emitter := emitters.get((axle, side)):
                sound += emitter(rolled / (np.pi * train.diameters_m[axle]), rate, rng)
            _radiate(samples, sound, start, side, trajectory, layout, conditions)
    pulses = [
        np.array([trajectory.time_at(sensor) for trajectory in trajectories])
        + rng.normal(0, conditions.pulse_jitter_s, len(trajectories))
        for sensor in layout.wheel_sensors_m
    ]
    return samples * np.float32(0.9 / np.abs(samples).max()), pulses


def _run(layout: Layout, train: Train, conditions: Conditions) -> tuple[list[Trajectory], float]:
    """Each axle's motion, and the length of a recording that covers the whole site."""
    site = layout.microphones_m + layout.wheel_sensors_m
    run_in = max(_RUN_IN_M, 4 * layout.distance_m)
    way = train.behind_m[-1] + np.ptp(site) + 2 * run_in
    speed, sign = abs(conditions.speed_kmh) / 3.6, np.sign(conditions.speed_kmh)
    seconds = way / speed
    # A long, slow train cannot keep up a rate of change that would stop it.
    acceleration = np.clip(
        conditions.acceleration_ms2, -0.6 * speed / seconds, 0.6 * speed / seconds
    )
    first = (min(site) if sign > 0 else max(site)) - sign * run_in
    initial = sign * (speed - acceleration * seconds / 2)
    return [
        Trajectory(0.0, first - sign * behind, initial, sign * acceleration)
        for behind in train.behind_m
    ], seconds


def _radiate(
    samples: Array,
    sound: Array,
    start_s: float,
    side: str,
    trajectory: Trajectory,
    layout: Layout,
    conditions: Conditions,
) -> None:
    """Add one source's sound to every microphone, directly and by way of the ground."""
    rate, sound_speed = conditions.sample_rate, speed_of_sound(layout.temperature_c)
    first = max(round(start_s * rate), 0)
    n_samples = min(len(sound), samples.shape[1] - first)
    heard = (first + knots(n_samples)) / rate
    source = sound[None].astype(np.float32)
    for its_side, microphones in layout.by_side().items():
        near = its_side == side
        direct = layout.distance_m + (0 if near else AXLE_LENGTH_M)
        distances = np.sqrt([[direct**2], [direct**2 + 4 * np.prod(_HEIGHTS_M)]])
        loss = np.array([[1], [conditions.echo]]) * (1 if near else _FAR_SIDE_GAIN)
        for index in microphones:
            path = layout.microphones_m[index], distances, sound_speed
            emitted = emission_time(trajectory, heard, *path)
            gains = propagate(trajectory, emitted, *path)[1] * loss * layout.distance_m / distances
            wave = warp(source, (emitted - start_s) * rate, gains, n_samples)
            samples[index, first : first + n_samples] += wave


def _rolling_noise(n_samples: int, sample_rate: float, rng: np.random.Generator) -> Array:
    size = fft.next_fast_len(n_samples, real=True)
    hz = fft.rfftfreq(size, 1 / sample_rate)
    return shaped_noise((hz >= 300) * 2500 / np.maximum(hz, 2500), size, rng)[:n_samples]


def _ambient(n_samples: int, conditions: Conditions, rng: np.random.Generator) -> Array:
    size = fft.next_fast_len(n_samples, real=True)
    hz = fft.rfftfreq(size, 1 / conditions.sample_rate)
    strengths = rng.lognormal(0, 0.5, int(size / conditions.sample_rate) + 2)
    gusts = np.interp(np.arange(size) / conditions.sample_rate, range(len(strengths)), strengths)
    wind = unit_rms(gusts * shaped_noise(1 / (1 + (hz / 40) ** 2), size, rng))[:n_samples]
    hiss = rng.standard_normal(n_samples)
    noise = 10 ** (conditions.wind_db / 20) * wind + 10 ** (conditions.hiss_db / 20) * hiss
    return noise.astype(np.float32)
