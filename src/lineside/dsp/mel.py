"""Bands evenly spaced on the mel scale."""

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
    hz = np.fft.rfftfreq(n_fft, 1 / sample_rate)
    edges = mel_edges(n_bands, low_hz, high_hz)
    filters = np.array(
        [np.interp(hz, edges[band : band + 3], [0, 1, 0]) for band in range(n_bands)], np.float32
    )
    filters.flags.writeable = False
    return filters
