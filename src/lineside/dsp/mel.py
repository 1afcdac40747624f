"""Bands evenly spaced on the mel scale, and the cosines that make a cepstrum of them."""

from functools import lru_cache

import numpy as np

from lineside.recording import Array


def mel_edges(n_bands: int, low_hz: float, high_hz: float) -> Array:
    """The ``n_bands + 2`` corners, in Hz, of triangles on the scale ``2595 log10(1 + f / 700)``."""
    return np.geomspace(700 + low_hz, 700 + high_hz, n_bands + 2) - 700


@lru_cache(maxsize=32)
def mel_filters(
    sample_rate: float, n_fft: int, n_bands: int, low_hz: float, high_hz: float
) -> Array:
    """Triangular filters of height 1, shape ``(n_bands, n_fft // 2 + 1)``. Read-only."""
    return triangles(sample_rate, n_fft, mel_edges(n_bands, low_hz, high_hz))


def triangles(sample_rate: float, n_fft: int, edges_hz: Array) -> Array:
    """A filter of height 1 on each three neighbours among `edges_hz`. Read-only."""
    hz = np.fft.rfftfreq(n_fft, 1 / sample_rate)
    filters = np.array(
        [np.interp(hz, edges_hz[i : i + 3], [0, 1, 0]) for i in range(len(edges_hz) - 2)], "f4"
    )
    filters.flags.writeable = False
    return filters


@lru_cache(maxsize=32)
def cosines(count: int, length: int) -> Array:
    """The first `count` rows of the orthonormal DCT-II of `length` values."""
    basis = np.cos(np.pi * np.outer(np.arange(count), np.arange(length) + 0.5) / length)
    return (basis / np.linalg.norm(basis, axis=1, keepdims=True)).astype(np.float32)
