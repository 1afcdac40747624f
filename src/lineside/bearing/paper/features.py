"""The ten statistical features of the paper's Table 5."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from lineside.dsp.statistics import kurtosis, rms, unit_rms
from lineside.message import Message
from lineside.recording import Array

FEATURES = {
    "mean": Message("F1, mean"),
    "rms": Message("F2, RMS"),
    "root_amplitude": Message("F3, square-root amplitude"),
    "mean_absolute": Message("F4, mean absolute value"),
    "impulse_factor": Message("F5, impulse factor"),
    "third_moment": Message("F6, third moment"),
    "shape_factor": Message("F7, shape factor"),
    "kurtosis": Message("F8, kurtosis"),
    "spectrum_mean": Message("F9, mean of the spectrum"),
    "spectrum_variance": Message("F10, variance of the spectrum"),
}
_TINY = 1e-12
_BANDS = 12


def ten_features(segments: ArrayLike) -> Array:
    """F1 to F10, in the order of `FEATURES`.

    F8 is the kurtosis, which the paper misprints. The spectrum of F9 and F10 is the one-sided
    amplitude spectrum, scaled so that noise has the same level at any length. The ratios are 0
    for silence.

    Parameters
    ----------
    segments
        Shape ``(..., n_samples)``.

    Returns
    -------
    numpy.ndarray
        Shape ``(..., 10)``.
    """
    x = np.asarray(segments, float)
    size = np.abs(x)
    unit = unit_rms(x)
    unit_size = np.abs(unit).mean(axis=-1)
    shape_factor = np.divide(1, unit_size, out=np.zeros_like(unit_size), where=unit_size > 0)
    spectrum = np.abs(fft.rfft(x, norm="ortho"))
    features = [
        x.mean(axis=-1),
        rms(x),
        np.sqrt(size).mean(axis=-1) ** 2,
        size.mean(axis=-1),
        unit.max(axis=-1) * shape_factor,
        (x * x * x).mean(axis=-1),
        shape_factor,
        kurtosis(x),
        spectrum.mean(axis=-1),
        spectrum.var(axis=-1),
    ]
    return np.stack(features, axis=-1)


def compressed(features: Array) -> Array:
    """`ten_features` on scales where distances mean the same for faint and strong impacts.

    The two signed features are divided by the matching power of the RMS. The rest are logarithms.
    """
    scaled = np.log(np.maximum(features, _TINY))
    level = np.maximum(features[..., 1], _TINY)
    scaled[..., 0] = features[..., 0] / level
    scaled[..., 5] = np.arcsinh(features[..., 5] / level**3)
    return scaled


def band_levels(segments: Array, lowest: float, highest: float) -> Array:
    """Each segment's log power in 12 bands between two frequencies, given in cycles a sample.

    The ten features hardly see where in the spectrum a sound lies, so by them alone plain noise
    passes for a healthy bearing. These levels only serve to tell what is unfamiliar.
    """
    n_samples = segments.shape[-1]
    power = np.abs(fft.rfft(segments * np.hanning(n_samples), norm="forward")) ** 2
    edges = (np.geomspace(lowest, highest, _BANDS + 1) * n_samples).astype(int)
    return np.log(np.add.reduceat(power, edges, axis=-1)[..., :-1] + 1e-8)


def relief(levels: Array) -> float:
    """How far the mean of some segments' `band_levels` strays from a straight line.

    Resonances and tones give any machine some relief. White, pink and brown noise have none.
    """
    inner = levels[:, 1:-1].mean(axis=0)  # the band filter's flanks bend the outermost two
    bands = np.arange(len(inner))
    weights = 1.15**bands  # wider bands are measured more precisely
    line = np.polyval(np.polyfit(bands, inner, 1, w=weights), bands)
    return float(rms(weights * (inner - line)) / rms(weights))
