"""Short-time power in bands, and other small steps of sound analysis."""

from functools import lru_cache

import numpy as np
import soxr
from numpy.lib.stride_tricks import as_strided

from lineside.dsp import fft
from lineside.dsp.statistics import means
from lineside.recording import Array

_VALUES_AT_ONCE = 2**16


def resample(samples: Array, sample_rate: float, to_rate: float) -> Array:
    """One signal, or several as rows, at another rate, both in Hz."""
    return samples if sample_rate == to_rate else soxr.resample(samples.T, sample_rate, to_rate).T


def band_power(samples: Array, size: int, hop: int, filters: Array) -> Array:
    """The power of Hann frames through `filters`, which have the shape ``(n_bands, n_bins)``.

    Frame ``i`` covers `size` samples from ``i * hop``. For `samples` of shape ``(..., n_samples)``
    the result is ``(..., n_bands, n_frames)``. Bins past the end of `filters` are left out.
    """
    frames = framed(samples, size, hop)
    power = np.empty((*samples.shape[:-1], len(filters), frames.shape[-2]), np.float32)
    step = max(_VALUES_AT_ONCE // frames[..., 0, :].size, 16)
    for start in range(0, frames.shape[-2], step):
        spectra = power_spectra(frames[..., start : start + step, :], filters.shape[1])
        np.matmul(filters, spectra.mT, out=power[..., start : start + step])
    return power


def framed(samples: Array, size: int, hop: int) -> Array:
    """A view ``(..., n_frames, size)`` of at least one frame."""
    samples = delayed(samples, 0, size)
    *outer, inner = samples.strides
    shape = (*samples.shape[:-1], (samples.shape[-1] - size) // hop + 1, size)
    return as_strided(samples, shape, (*outer, hop * inner, inner), writeable=False)


def delayed(samples: Array, lead: int, least: int = 0) -> Array:
    """`samples` after `lead` zeros, and with more behind them to make `least` in all."""
    length = samples.shape[-1]
    if not lead and length >= least:
        return samples
    padded = np.zeros((*samples.shape[:-1], max(lead + length, least)), samples.dtype)
    padded[..., lead : lead + length] = samples
    return padded


def power_spectra(frames: Array, n_bins: int | None = None) -> Array:
    """The squared magnitude of each Hann-windowed frame's spectrum, or of its first `n_bins`."""
    spectra = fft.rfft(frames * _hann(frames.shape[-1]), norm="forward")
    magnitudes = np.abs(spectra[..., :n_bins])
    return np.square(magnitudes, out=magnitudes)


@lru_cache(maxsize=32)
def _hann(size: int) -> Array:
    """Times `size`, which the quickest kind of transform divides by."""
    return (size * np.hanning(size + 1)[:-1]).astype(np.float32)


def pooled(values: Array, count: int, axis: int = -2) -> Array:
    """The mean of each `count` neighbours along `axis`. Any left over are dropped."""
    values = values.swapaxes(axis, 0)
    end = len(values) // count * count
    total = sum((values[i:end:count] for i in range(1, count)), start=values[0:end:count])
    return total.swapaxes(0, axis) / count


def run_means(values: Array, count: int) -> Array:
    """The `means` of each `count` neighbours in time. Any left over are dropped."""
    whole = values[..., : values.shape[-1] // count * count]
    return means(whole.reshape(*values.shape[:-1], -1, count))


def median(rows: Array) -> Array:
    """As ``np.median(rows, axis=0)``, which takes five times as long on a few rows."""
    ranked = np.sort(rows, axis=0)
    return (ranked[len(rows) // 2] + ranked[(len(rows) - 1) // 2]) / 2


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
        if len(samples) < length:  # its ends must meet, or the joints would tick
            samples = samples - np.linspace(samples[0], samples[-1], len(samples), dtype="f4")
        return np.resize(samples, (1, length)), np.zeros(1, int)
    count = int(np.ceil(len(samples) / length - 0.25))
    starts = np.linspace(0, len(samples) - length, count, dtype=int)
    return np.array([samples[start : start + length] for start in starts]), starts
