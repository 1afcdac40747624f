"""Mel-frequency cepstral coefficients.

Frames go through the transform side by side, so that each step is one vector instruction for many
frames and nothing leaves the processor's cache between the samples and the mel bands.
"""

from functools import lru_cache

import numpy as np

from lineside.dsp.compiled import compiled
from lineside.dsp.mel import cosines, mel_filters
from lineside.errors import UsageError
from lineside.recording import Array

_LANES = 64
_LEAST_POWER = 1e-10


def mfcc(
    samples: Array,
    sample_rate: float,
    *,
    n_mfcc: int = 20,
    n_mels: int = 40,
    n_fft: int = 512,
    hop: int = 128,
    pre_emphasis: float = 0.0,
    top_db: float | None = 80.0,
) -> Array:
    """Pre-emphasis, Hamming frames, power spectrum, mel bands, decibels and an orthonormal DCT.

    It equals ``librosa.feature.mfcc`` with ``window="hamming", htk=True, mel_norm=None``.

    Parameters
    ----------
    samples
        Shape ``(..., n_samples)``. Each signal is treated on its own.
    sample_rate
        In Hz. The bands span 0 to half of it.
    n_fft, hop
        A frame's length, a power of two, and the step between frames, in samples. Frame ``i`` is
        centred on sample ``i * hop``, with zeros beyond the ends.
    pre_emphasis
        The share of the previous sample that is taken off each; 0.97 is usual for speech.
    top_db
        How far below its loudest band a signal's levels are cut off; None for no limit.

    Returns
    -------
    Array
        float32, shape ``(..., n_mfcc, 1 + n_samples // hop)``.
    """
    if n_fft < 8 or n_fft & (n_fft - 1) or hop < 1 or not 0 < n_mfcc <= n_mels:
        raise UsageError(
            "n_fft must be a power of two, hop positive, and n_mfcc from 1 to n_mels, "
            f"not {n_fft}, {hop}, {n_mfcc} and {n_mels}."
        )
    signals = np.ascontiguousarray(samples, np.float32).reshape(-1, samples.shape[-1])
    if pre_emphasis:
        signals = signals - np.float32(pre_emphasis) * np.pad(signals[:, :-1], ((0, 0), (1, 0)))
    levels = _band_power(signals, hop, *_plan(sample_rate, n_fft, n_mels))
    np.log10(np.maximum(levels, _LEAST_POWER, out=levels), out=levels)
    if top_db is not None:
        np.maximum(levels, levels.max(axis=(1, 2), keepdims=True) - top_db / 10, out=levels)
    return (10 * cosines(n_mfcc, n_mels) @ levels).reshape(*samples.shape[:-1], n_mfcc, -1)


@lru_cache(maxsize=16)
def _plan(sample_rate: float, n_fft: int, n_mels: int) -> tuple[Array, ...]:
    """The window, roots of unity, bit-reversed order, filters and the bins that each covers."""
    roots = np.exp(-2j * np.pi * np.arange(n_fft) / n_fft).astype(np.complex64)
    order = np.zeros(1, np.int64)
    while len(order) < n_fft // 2:
        order = np.concatenate([2 * order, 2 * order + 1])
    filters = mel_filters(sample_rate, n_fft, n_mels, 0.0, sample_rate / 2)
    first = (filters > 0).argmax(axis=1)
    spans = np.column_stack([first, first + (filters > 0).sum(axis=1)])
    return np.float32(0.54) - np.float32(0.46) * roots.real, roots, order, filters, spans


@compiled(fastmath=True, nogil=True)
def _band_power(
    signals: Array,
    hop: int,
    window: Array,
    roots: Array,
    order: Array,
    filters: Array,
    spans: Array,
) -> Array:
    half, n_samples = len(order), signals.shape[1]
    n_frames = 1 + n_samples // hop
    # A short clip goes through in one round, with few lanes to spare.
    lanes = -(-n_frames // 16) * 16 if n_frames <= _LANES + 16 else _LANES
    bands = np.empty((len(signals), len(filters), n_frames), np.float32)
    # Column c holds the samples from c * hop, so a row's neighbours are those of successive frames.
    columns = np.zeros((hop, n_frames + lanes + 2 * half // hop), np.float32)
    real, imag = np.empty((half, lanes), np.float32), np.empty((half, lanes), np.float32)
    power, total = np.empty((half + 1, lanes), np.float32), np.empty(lanes, np.float32)
    for row in range(len(signals)):
        for i in range(min(hop, n_samples)):
            samples, places = signals[row, i::hop], columns[(half + i) % hop, (half + i) // hop :]
            for j in range(len(samples)):
                places[j] = samples[j]
        for start in range(0, n_frames, lanes):
            # Even samples are the real part and odd ones the imaginary part of half as many.
            for i in range(2 * half):
                samples = columns[i % hop, start + i // hop :]
                places = imag[order[i // 2]] if i % 2 else real[order[i // 2]]
                weight = window[i]
                for lane in range(len(places)):
                    places[lane] = weight * samples[lane]
            _transform(real, imag, roots)
            _untangle(real, imag, roots, power)
            for band in range(len(filters)):
                total[:] = 0
                for k in range(spans[band, 0], spans[band, 1]):
                    weight, one = filters[band, k], power[k]
                    for lane in range(len(total)):
                        total[lane] += weight * one[lane]
                places = bands[row, band, start : start + lanes]
                for lane in range(len(places)):
                    places[lane] = total[lane]
    return bands


@compiled(fastmath=True, nogil=True)
def _transform(real: Array, imag: Array, roots: Array) -> None:
    """A radix-2 FFT down each column, in place, of rows given in bit-reversed order."""
    size = 1
    while size < len(real):
        for k in range(size):
            root = roots[k * len(real) // size]
            for i in range(k, len(real), 2 * size):
                ar, ai, br, bi = real[i], imag[i], real[i + size], imag[i + size]
                for lane in range(len(ar)):
                    re = br[lane] * root.real - bi[lane] * root.imag
                    im = br[lane] * root.imag + bi[lane] * root.real
                    ar[lane], br[lane] = ar[lane] + re, ar[lane] - re
                    ai[lane], bi[lane] = ai[lane] + im, ai[lane] - im
        size *= 2


@compiled(fastmath=True, nogil=True)
def _untangle(real: Array, imag: Array, roots: Array, power: Array) -> None:
    """The real signal's power spectrum, from the transform of its packed samples."""
    half = len(real)
    for k in range(half + 1):
        ar, ai, br, bi = real[k % half], imag[k % half], real[-k % half], imag[-k % half]
        root, out = roots[k], power[k]
        for lane in range(len(out)):
            odd_re, odd_im = ai[lane] + bi[lane], br[lane] - ar[lane]
            re = ar[lane] + br[lane] + odd_re * root.real - odd_im * root.imag
            im = ai[lane] - bi[lane] + odd_re * root.imag + odd_im * root.real
            out[lane] = np.float32(0.25) * (re * re + im * im)
