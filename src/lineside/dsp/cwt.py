"""The Morlet scalogram, pooled straight into an image.

A scale's coefficients hold only a narrow band, so a short inverse FFT gives them at a low rate.
Their power is then integrated over each column, and the full transform is never formed.
"""

from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

import numpy as np
from scipy import fft

from lineside.dsp.compiled import compiled
from lineside.recording import Array

_REACH = 3.7  # standard deviations of the wavelet, in time and in frequency: 0.1% of its peak
_GROUPS_PER_OCTAVE = 2
_POINTS_PER_COLUMN = 12  # with fewer, a column's edges need a higher rate than the band does
_EDGE_OVERSAMPLING = 1.6
_BATCH_POINTS = 2**18


class _Group(NamedTuple):
    """Neighbouring scales that share their transforms' lengths and their pooling."""

    rows: Array
    padded: int
    first_bin: int
    gains: Array
    n_points: int
    starts: Array
    weights: Array


def scalogram(
    signals: Array, sample_rate: float, frequencies_hz: Array, n_columns: int, *, omega: float = 6.0
) -> Array:
    """The magnitude of the Morlet transform, as its RMS over each of `n_columns` equal stretches.

    It is in the signal's unit: a steady tone of amplitude A reads A in its own row. Multiplied by
    ``pi**0.25 * sqrt(a / 2)``, with the scale ``a = omega / (2 pi f)`` in seconds, it is the
    magnitude of ``integral(x(t) conj(psi((t - tau) / a)) dt) / sqrt(a)``, where
    ``psi(t) = pi**-0.25 exp(i omega t - t**2 / 2)``. The signal is zero outside its ends.

    Parameters
    ----------
    signals
        Real, shape ``(..., n)``.
    frequencies_hz
        The centre of each row, in any order, above 0 and up to half the sample rate.
    n_columns
        With ``n`` of them, nothing is pooled.
    omega
        The wavelet's centre frequency in radians, 5 or more. A row's bandwidth is ``f / omega``.

    Returns
    -------
    Shape ``(..., len(frequencies_hz), n_columns)``, float32, within 0.5% of the integral.
    """
    cycles = np.asarray(frequencies_hz, float) / sample_rate
    if not (cycles.min() > 0 and cycles.max() <= 0.5 + 1e-9):
        raise ValueError(f"The frequencies must lie above 0 and up to {sample_rate / 2:g} Hz.")
    *shape, n = np.shape(signals)
    flat = np.asarray(signals, np.float32).reshape(-1, n)
    groups = _plan(n, tuple(cycles.tolist()), n_columns, omega)
    image = np.empty((len(flat), len(cycles), n_columns), np.float32)
    step = max(1, _BATCH_POINTS // max(len(group.rows) * group.n_points for group in groups))
    for start in range(0, len(flat), step):
        for padded, alike in groupby(groups, key=lambda group: group.padded):
            spectra = fft.rfft(flat[start : start + step], padded)
            for group in alike:
                bands = _bands(spectra, group.first_bin, group.gains, group.n_points)
                points = fft.ifft(bands, norm="forward", overwrite_x=True)
                _pool(points, group.starts, group.weights, group.rows, image[start : start + step])
    return image.reshape(*shape, len(cycles), n_columns)


@lru_cache(maxsize=8)
def _plan(n: int, frequencies: tuple[float, ...], n_columns: int, omega: float) -> list[_Group]:
    """The groups for frequencies in cycles a sample, from the highest down."""
    cycles = np.array(frequencies)
    numbers = np.floor(np.log2(cycles.max() / cycles) * _GROUPS_PER_OCTAVE)
    groups, padded = [], 0
    for number in np.unique(numbers):
        rows = np.flatnonzero(numbers == number)
        centres = cycles[rows, None]
        tail = int(_REACH * omega / (2 * np.pi * centres.min()))
        if padded < n + tail:  # generously, so that the next groups can use the same spectrum
            padded = fft.next_fast_len(n + max(4 * tail, n // 32, 64), real=True)
        first = int(padded * centres.min() * (1 - _REACH / omega))
        last = min(int(padded * centres.max() * (1 + _REACH / omega)) + 1, padded // 2)
        bins = np.arange(first, last + 1)
        gains = np.exp(-0.5 * (omega * (bins / padded / centres - 1)) ** 2) * 2 / padded
        gains[:, 2 * bins == padded] /= 2
        gains[gains < 1e-9 / padded] = 0  # subnormal numbers would slow everything down
        band = 2 * _REACH / omega * centres.max() * padded
        for_edges = min(_EDGE_OVERSAMPLING * band, _POINTS_PER_COLUMN * n_columns * padded / n)
        n_points = fft.next_fast_len(int(max(len(bins), for_edges, 16)), real=True)
        if n_points > padded / 2 and n < _POINTS_PER_COLUMN * n_columns:
            n_points = padded
        pooling = _pooling(n, n_columns, n_points / padded)
        groups.append(_Group(rows, padded, first, gains.astype(np.float32), n_points, *pooling))
    return groups


def _pooling(n: int, n_columns: int, rate: float) -> tuple[Array, Array]:
    """For each column, its first point and the weights that give its mean from there on.

    There are `rate` points to a sample, and a six-point polynomial passes between them.
    """
    per_column = max(round(n / n_columns), 1)
    times = (np.arange(n_columns * per_column) + 0.5) * n / (n_columns * per_column) - 0.5
    below, fraction = np.divmod(times.reshape(n_columns, per_column) * rate, 1)
    offsets = (below - below[:, :1]).astype(int)
    width = offsets.max() + 6
    cells = offsets + width * np.arange(n_columns)[:, None]
    weights = np.zeros(n_columns * width)
    for tap in range(6):
        lagrange = np.prod([(fraction + 2 - k) / (tap - k) for k in range(6) if k != tap], axis=0)
        weights += np.bincount((cells + tap).ravel(), lagrange.ravel(), len(weights))
    weights = weights.reshape(n_columns, width) / per_column
    return below[:, 0].astype(np.int64) - 2, weights.astype(np.float32)


@compiled(nogil=True, fastmath=True)
def _bands(spectra: Array, first_bin: int, gains: Array, n_points: int) -> Array:
    """Each scale's band, moved down to zero frequency, which changes no magnitude."""
    n_rows, n_bins = gains.shape
    bands = np.empty((len(spectra), n_rows, n_points), np.complex64)
    for signal in range(len(spectra)):
        source = spectra[signal, first_bin : first_bin + n_bins]
        for row in range(n_rows):
            band, gain = bands[signal, row], gains[row]
            for k in range(n_bins):
                band[k] = source[k] * gain[k]
            band[n_bins:] = 0
    return bands


@compiled(nogil=True, fastmath=True)
def _pool(points: Array, starts: Array, weights: Array, rows: Array, image: Array) -> None:
    n_points, width = points.shape[2], weights.shape[1]
    lead = -starts[0]
    power = np.empty(max(starts[-1] + width, n_points) + lead, np.float32)
    for signal in range(len(points)):
        for row in range(len(rows)):
            line, body = points[signal, row], power[lead:]
            for k in range(n_points):
                body[k] = line[k].real ** 2 + line[k].imag ** 2
            # The points are periodic: those before the start lie at the end.
            for k in range(lead):
                power[k] = body[(k - lead) % n_points]
            for k in range(n_points, len(body)):
                body[k] = body[k - n_points]
            for column in range(len(starts)):
                stretch, weight = power[starts[column] + lead :], weights[column]
                mean = np.float32(0)
                for k in range(width):
                    mean += stretch[k] * weight[k]
                image[signal, rows[row], column] = np.sqrt(max(mean, np.float32(0)))
