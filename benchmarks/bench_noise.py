"""Recordings with no bearing fault in them, of the kinds that fool envelope analysis."""

import numpy as np
from scipy import fft, signal

KINDS = ("white", "coloured", "hum", "shaft harmonics", "stray knocks")


def noise(kind: str, rpm: float, seconds: float, rate: float, rng: np.random.Generator):
    """One recording of `kind`, from a machine turning at about `rpm`."""
    n = int(seconds * rate)
    time = np.arange(n) / rate
    samples = rng.standard_normal(n)
    if kind == "coloured" or (kind != "white" and rng.random() < 0.5):
        hz = fft.rfftfreq(n, 1 / rate)
        shape = (1 + hz / rng.uniform(5, 500)) ** -rng.uniform(0.3, 1.5)
        centre = rng.uniform(0.05, 0.4) * rate
        shape *= 1 + rng.uniform(0, 20) / np.hypot(1, rng.uniform(10, 60) * (hz / centre - 1))
        samples = fft.irfft(fft.rfft(samples) * shape, n)
    samples /= samples.std()
    if kind in ("hum", "shaft harmonics"):
        base = rng.choice([50, 60]) if kind == "hum" else rpm / 60 * rng.uniform(0.985, 1.015)
        wander = rng.choice([0, 0.001]) * np.sin(2 * np.pi * rng.uniform(0.1, 0.5) * time)
        phase = 2 * np.pi * base * np.cumsum(1 + wander) / rate
        level, fall, scatter = 10 ** rng.uniform(-0.3, 1.3), rng.uniform(0, 1.2), rng.integers(2)
        for k in range(1, rng.integers(3, 30)):
            samples += level / k**fall * np.sin(k * phase + scatter * rng.uniform(0, 2 * np.pi))
    if kind == "stray knocks":
        knocks = np.zeros(n)
        count = rng.integers(1, 5 * seconds + 2)
        knocks[rng.integers(n, size=count)] = 10 ** rng.uniform(0.5, 1.8, count)
        age = time[: int(0.1 * rate)]
        ringing = np.exp(-age / rng.uniform(0.0005, 0.015))
        ringing *= np.sin(2 * np.pi * rng.uniform(0.02, 0.35) * rate * age)
        samples += signal.fftconvolve(knocks, ringing)[:n]
    return samples
