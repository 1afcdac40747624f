"""Background noise to train and test with."""

import hashlib
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from lineside.dsp import fft
from lineside.recording import Array

_TRAINING_SNR_DB = ((-4, 2), (-4, 4), (0, 10), (10, 25))
_STOCK = 128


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
    noise = noises[int(rng.integers(len(noises)))]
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


def noisy_copies(clips: Array, sample_rate: float, noises: Sequence[Array] = ()) -> Array:
    """Each clip in a few backgrounds, shape ``(n_clips, n_copies, n_samples)``, to train on.

    The backgrounds are synthetic, and two more copies take theirs from any `noises`.
    """
    rng, length = seeded_by(clips), clips.shape[1]
    bank: Sequence[Array] = _backgrounds(length, sample_rate)
    plan = [(bank, snr_db) for snr_db in _TRAINING_SNR_DB]
    plan += [(noises, snr_db) for snr_db in _TRAINING_SNR_DB[::2] if noises]

    def copy(clip: Array, source: Sequence[Array], snr_db: tuple[int, int]) -> Array:
        return mix(clip, draw_noise(source, length, rng), rng.uniform(*snr_db))

    return np.array([[copy(clip, *step) for step in plan] for clip in clips], np.float32)


@lru_cache(maxsize=2)
def _backgrounds(length: int, sample_rate: float) -> list[Array]:
    """Making a background costs as much as describing a sound, so a stock is kept."""
    rng = np.random.default_rng(0)
    return [synthetic_noise(length + length // 2, sample_rate, rng) for _ in range(_STOCK)]


def decoys(length: int, sample_rate: float) -> Array:
    """Sounds that are no equipment at all, shape ``(n_decoys, length)``: noises and tones."""
    rng = np.random.default_rng(1)
    time = np.arange(length) / sample_rate
    sounds = [noise[:length] for noise in _backgrounds(length, sample_rate)[:48]]
    for exponent in np.repeat([0, 0.25, 0.5, 1], 6):
        spectrum = fft.rfft(rng.standard_normal(length))
        slope = (fft.rfftfreq(length, 1 / sample_rate) + rng.uniform(1, 30)) ** -exponent
        sounds.append(fft.irfft(spectrum * slope, length))
    for hz in np.geomspace(45, 0.4 * sample_rate, 48):
        phase = 2 * np.pi * hz * time * (1 + rng.choice([0, 0, 0, 0.5]) * time / time[-1])
        orders = [k for k in range(1, rng.choice([2, 2, 2, 6])) if k * hz < sample_rate / 2]
        tone = sum(np.sin((k * phase % (2 * np.pi)).astype("f4")) / k for k in orders)
        sounds.append(tone + rng.standard_normal(length) * 10 ** min(rng.uniform(-4, 0.5), 0))
    return np.array(sounds, np.float32)


def _unit(samples: Array) -> Array:
    return samples / (np.sqrt(np.mean(samples**2)) or 1)
