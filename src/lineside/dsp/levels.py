"""How much a sound's level comes and goes."""

import numpy as np
from scipy import fft

from lineside.recording import Array

_FRAME_S = 0.025
_OCTAVES_HZ = np.array([125, 250, 500, 1000, 2000, 4000])


def octave_levels(samples: Array, sample_rate: float) -> tuple[Array, float]:
    """Power in a voice's octaves, shape ``(n_octaves, n_frames)``, and a frame's seconds."""
    size = min(fft.next_fast_len(max(int(_FRAME_S * sample_rate), 16), real=True), len(samples))
    frames = samples[: len(samples) - len(samples) % size].reshape(-1, size)
    edges = np.unique(np.clip(_OCTAVES_HZ * size // sample_rate, 1, size // 2).astype(int))
    spectra = fft.rfft(frames * np.hanning(size).astype(samples.dtype))[:, : edges[-1] + 1]
    power = spectra.real**2 + spectra.imag**2
    return np.add.reduceat(power, edges[: max(len(edges) - 1, 1)], axis=1).T, size / sample_rate


def swing_db(levels: Array, frames: int) -> float:
    """How far the level, averaged over `frames`, dips below its usual height in most octaves.

    Brief knocks do not count, because they leave the upper quartile alone.
    """
    frames = int(np.clip(frames, 1, max(levels.shape[-1] // 3, 1)))
    means = np.lib.stride_tricks.sliding_window_view(levels, frames, axis=-1).mean(axis=-1)
    low, high = np.quantile(means, [0.1, 0.75], axis=-1) + 1e-30
    return float(np.median(10 * np.log10(high / low)))
