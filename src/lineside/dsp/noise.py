"""Background noise to train and test with."""

import hashlib
from collections.abc import Sequence

import numpy as np
from scipy import fft

from lineside.recording import Array


def seeded_by(samples: Array, seed: int = 0) -> np.random.Generator:
    """A generator that depends on the samples, so that a file's noise is the same in any batch."""
    digest = hashlib.sha256(np.ascontiguousarray(samples).data).digest()
    return np.random.default_rng([seed, int.from_bytes(digest[:8])])


def mix(samples: Array, noise: Array, snr_db: float) -> Array:
    """Add `noise` so that the mean power of `samples` is `snr_db` above its own."""
    ratio = np.mean(samples**2) / (np.mean(noise**2) or 1.0)
    return samples + noise * np.float32(np.sqrt(ratio) * 10 ** (-snr_db / 20))


def draw_noise(noises: Sequence[Array], length: int, rng: np.random.Generator) -> Array:
    """`length` samples from a random place in one of `noises`, which repeats if it is short."""
    noise = noises[rng.integers(len(noises))]
    start = rng.integers(max(len(noise) - length, 0) + 1)
    return np.resize(noise[start : start + length], length)


def synthetic_noise(length: int, sample_rate: float, rng: np.random.Generator) -> Array:
    """A random background of power 1: rumble or hiss, perhaps with hum, swells and patter."""
    size = fft.next_fast_len(length, real=True)
    hz = fft.rfftfreq(size, 1 / sample_rate)

    def coloured(source: Array) -> Array:
        corners = np.geomspace(20, 20_000, 21)
        slope = rng.uniform(-5, 0.5) * np.maximum(np.arange(21) - rng.uniform(0, 10), 0)
        shape = slope + np.cumsum(rng.normal(0, 1.5, 21)) + rng.normal(0, 2, 21)
        shape -= 6 * np.maximum(rng.uniform(-4, 8) - np.arange(21), 0)
        gain = np.interp(hz, corners, 10 ** (shape / 20)).astype(np.float32)
        return _unit(fft.irfft(fft.rfft(source) * gain, size))

    noise = coloured(rng.standard_normal(size, np.float32))
    if rng.random() < 0.5:
        knots = int(size / sample_rate * 10 ** rng.uniform(0, 1.3)) + 2
        swell = np.exp(rng.normal(0, rng.uniform(0.05, 0.4), knots))
        noise *= np.interp(np.linspace(0, knots - 1, size), np.arange(knots), swell)
    if rng.random() < 0.25:
        drops = np.zeros(size, np.float32)
        count = int(size / sample_rate * 10 ** rng.uniform(1, 2.7)) + 1
        drops[rng.integers(size, size=count)] = rng.laplace(size=count)
        noise += coloured(drops) * 10 ** rng.uniform(-1, 0)
    if rng.random() < 0.5:
        base = rng.choice([50, 60, 100, 120, rng.uniform(25, 400)])
        orders = np.arange(1, int(hz[-1] / base))
        strengths = orders ** -rng.uniform(0.5, 2.5) * rng.lognormal(0, 1, len(orders))
        lines = np.zeros(len(hz), np.complex64)
        phases = np.exp(2j * np.pi * rng.random(len(orders)))
        lines[np.round(orders * base / hz[1]).astype(int)] = strengths * phases
        noise += _unit(fft.irfft(lines, size)) * 10 ** rng.uniform(-0.7, 1.3)
    return _unit(noise[:length])


def _unit(samples: Array) -> Array:
    return samples / (np.sqrt(np.mean(samples**2)) or 1)
