"""Short-time power in bands, and other small steps of sound analysis."""

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from lineside.recording import Array

_VALUES_AT_ONCE = 2**17


def resample(samples: Array, sample_rate: float, to_rate: float) -> Array:
    """One signal at another rate, both in Hz."""
    return samples if sample_rate == to_rate else soxr.resample(samples, sample_rate, to_rate)


def band_power(samples: Array, size: int, hop: int, filters: Array) -> Array:
    """The power of Hann frames through `filters`, which have the shape ``(n_bands, n_bins)``.

    Frame ``i`` covers `size` samples from ``i * hop``. The result is ``(n_bands, n_frames)``.
    """
    if len(samples) < size:
        samples = np.pad(samples, (0, size - len(samples)))
    frames = sliding_window_view(samples, size)[::hop]
    window = np.hanning(size + 1)[:-1].astype(np.float32)
    power = np.empty((len(filters), len(frames)), np.float32)
    step = max(_VALUES_AT_ONCE // size, 1)
    for start in range(0, len(frames), step):
        spectra = fft.rfft(frames[start : start + step] * window)
        power[:, start : start + step] = filters @ (spectra.real**2 + spectra.imag**2).T
    return power


def excerpt(samples: Array, start: int, length: int) -> Array:
    """`length` samples from `start`, with zeros where that lies outside the signal."""
    piece = np.zeros(length, samples.dtype)
    inside = samples[max(start, 0) : max(start + length, 0)]
    piece[max(-start, 0) :][: len(inside)] = inside
    return piece


def stretches(samples: Array, length: int) -> tuple[Array, Array]:
    """Evenly spread pieces, shape ``(n_pieces, length)``, and where each starts.

    A signal shorter than `length` is repeated.
    """
    if len(samples) <= length:
        return np.resize(samples, (1, length)), np.zeros(1, int)
    count = int(np.ceil(len(samples) / length - 0.25))
    starts = np.linspace(0, len(samples) - length, count).astype(int)
    return sliding_window_view(samples, length)[starts], starts
