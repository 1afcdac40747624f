"""Bench bearings by the fast kurtogram, whose tree of filters is cut from one spectrum."""

from functools import partial

import numpy as np
from scipy import fft

from peers import envelope


def kurtogram(samples, rate: float, orders: dict[str, float], rpm: float, tolerance: float) -> str:
    """Demodulate the most impulsive band that is wide enough for three harmonics."""
    spectrum = fft.rfft(samples - samples.mean())
    most_bands = rate / 2 / (4 * orders["inner"] * rpm / 60)
    candidates = []
    for n_bands in (n for n in (2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64) if n <= most_bands):
        width = fft.prev_fast_len(len(spectrum) // n_bands)
        bands = spectrum[: n_bands * width].reshape(n_bands, width)
        power = np.abs(fft.ifft(bands)) ** 2
        kurtosis = np.mean(power**2, axis=1) / np.mean(power, axis=1) ** 2
        candidates.append((kurtosis.max(), bands[kurtosis.argmax()]))
    _, band = max(candidates, key=lambda candidate: candidate[0])
    squared = np.abs(fft.ifft(band, 2 * len(band))) ** 2
    return envelope.strongest_part(squared, len(samples) / rate, orders, rpm, tolerance)


diagnose = partial(envelope.diagnose, method=kurtogram)
