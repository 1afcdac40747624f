"""The sound of a damaged bearing: blows that slip, swell in the load zone and ring a resonance."""

from typing import NamedTuple

import numpy as np
from scipy import fft

from lineside.bearing.geometry import Geometry
from lineside.dsp.statistics import unit_rms
from lineside.recording import Array


class Resonance(NamedTuple):
    """A structural mode: its frequency, and its quality factor."""

    frequency_hz: float
    q: float


def blows(
    part: str, geometry: Geometry, n_turns: float, rng: np.random.Generator, *, slip: float = 0.01
) -> tuple[Array, Array]:
    """When a defect strikes, in turns of the shaft from 0 to `n_turns`, and how hard.

    Parameters
    ----------
    part
        ``outer``, ``inner``, ``roller`` or ``cage``.
    slip
        The standard deviation of each interval, as a share of it. The errors add up.
    """
    order = geometry.orders[part]
    count = int(n_turns * order * (1 + 5 * slip)) + 3
    turns = (np.cumsum(1 + slip * rng.standard_normal(count)) - rng.random()) / order
    strength = rng.lognormal(0, 0.2, count)
    # An inner-race defect passes through the load zone with the shaft, a roller's with the cage.
    carried_by = {"inner": 1.0, "roller": geometry.orders["cage"]}.get(part)
    if carried_by:
        angle = 2 * np.pi * (carried_by * turns + rng.random())
        half_zone = rng.uniform(0.4, 0.9)
        load = np.clip(1 - (1 - np.cos(angle)) / (2 * half_zone), 0, None) ** 1.1
        strength *= 0.1 + 0.9 * load
    if part == "roller":  # it meets the two races in turn, and they do not carry sound alike
        strength[::2] *= rng.uniform(0.4, 1)
    within = (turns >= 0) & (turns < n_turns)
    return turns[within], strength[within]


def ring(
    times_s: Array, strengths: Array, resonance: Resonance, n_samples: int, sample_rate: float
) -> Array:
    """A damped sinusoid starting at each of `times_s`, scaled to a power of 1 over `n_samples`."""
    decay = np.pi * resonance.frequency_hz / resonance.q
    length = int(9 / decay * sample_rate) + 2
    index = np.ceil(times_s * sample_rate).astype(int)[:, None] + np.arange(length)
    age = index / sample_rate - times_s[:, None]
    wave = strengths[:, None] * np.exp(-decay * age)
    wave *= np.sin(2 * np.pi * resonance.frequency_hz * age)
    within = (index >= 0) & (index < n_samples)
    return unit_rms(np.bincount(index[within], wave[within], n_samples))


def shaped_noise(gain: Array, n_samples: int, rng: np.random.Generator) -> Array:
    """Gaussian noise of power 1 whose amplitude spectrum is `gain`, at each `rfftfreq` bin."""
    return unit_rms(fft.irfft(fft.rfft(rng.standard_normal(n_samples)) * gain, n_samples))
