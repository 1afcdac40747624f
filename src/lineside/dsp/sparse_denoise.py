"""Denoising by a sparse representation in the wavelet domain."""

from functools import lru_cache

import numpy as np
import pywt
from numpy.typing import ArrayLike

from lineside.dsp.statistics import rms
from lineside.errors import UsageError
from lineside.recording import Array

# The median of |x| for Gaussian x, in standard deviations.
_MEDIAN_ABSOLUTE = 0.6745
_BLOCK = 256


def wiener_gain(pilot: ArrayLike, noise: float) -> Array:
    """The empirical Wiener gain, from an estimate of the clean coefficients and the noise's RMS."""
    power = np.square(pilot, dtype=float)
    return np.divide(power, power + noise**2, out=np.zeros_like(power), where=power > 0)


def sparsity_gain(coefficients: ArrayLike, *, limit: float, scale: float = 0.5) -> Array:
    """A Laplace-shaped gain: 0 below `limit`, else ``1 - exp(-(|x| - limit) / scale) / (2 scale)``.

    Examples
    --------
    >>> sparsity_gain([0.5, -1.5, 9.0], limit=1.0).round(3)
    array([0.   , 0.632, 1.   ])
    """
    excess = np.abs(coefficients) - limit
    gain = 1 - np.exp(-np.maximum(excess, 0) / scale) / (2 * scale)
    return np.where(excess < 0, 0, np.maximum(gain, 0))


@lru_cache(maxsize=4)
def _gaussian_matrix(seed: int) -> Array:
    return np.random.default_rng(seed).standard_normal((_BLOCK, _BLOCK))


def measure_and_recover(coefficients: ArrayLike, *, seed: int = 0) -> Array:
    """Measure a sparse vector with a Gaussian matrix; recover it by orthogonal matching pursuit.

    The vector is dealt out like cards into blocks of 256, so that time grows in proportion to its
    length and no block is much denser than the rest. Each block gets as many measurements as its
    number of non-zeros calls for. One that is a quarter full cannot be compressed, and is passed
    on as it is.

    Parameters
    ----------
    coefficients
        Shape ``(n,)``, mostly zeros.
    seed
        Of the matrix.
    """
    from sklearn.linear_model import orthogonal_mp

    values = np.asarray(coefficients, float)
    blocks = np.pad(values, (0, -len(values) % _BLOCK)).reshape(_BLOCK, -1)
    for block in blocks.T:
        non_zeros = np.count_nonzero(block)
        measurements = 3 * non_zeros + 64
        if non_zeros and measurements < _BLOCK:
            matrix = _gaussian_matrix(seed)[:measurements]
            norms = np.linalg.norm(matrix, axis=0)
            measured = matrix @ block
            # scikit-learn's tolerances are absolute, so the residual to stop at is scaled to 1.
            negligible = 1e-7 * np.linalg.norm(measured)
            found = orthogonal_mp(matrix / norms, measured / negligible, tol=1)
            block[:] = negligible * found / norms
    return blocks.ravel()[: len(values)]


def sparse_denoise(
    signal: ArrayLike,
    *,
    wavelets: tuple[str, str] = ("db4", "sym8"),
    levels: int = 5,
    threshold: float = 2.0,
    scale: float = 0.5,
    omp: bool = True,
) -> Array:
    """Keep what stands out of the noise in the wavelet domain.

    A first transform, hard-thresholded, gives a pilot estimate. In a second transform the pilot
    sets a `wiener_gain`; then come `sparsity_gain` and `measure_and_recover`. The noise is
    estimated level by level, so it may be coloured. The result follows the gain.

    Parameters
    ----------
    signal
        Shape ``(..., n_samples)``.
    wavelets
        PyWavelets' names for the two transforms.
    levels
        The band below ``sample_rate / 2 ** (levels + 1)`` is left as it is.
    threshold
        The hard threshold, in standard deviations of the noise.
    scale
        Of the sparsity gain, in units of the coefficients' RMS. Its limit is their mean size.
    omp
        Whether to measure and recover the coefficients.
    """
    samples = np.asarray(signal, float)
    levels = min(levels, *(pywt.dwt_max_level(samples.shape[-1], name) for name in wavelets))
    if levels < 1:
        raise UsageError(f"{samples.shape[-1]} samples are too few for one wavelet level.")

    def split(row: Array, wavelet: str) -> list[Array]:
        return pywt.wavedec(row, wavelet, "periodization", levels)

    def join(bands: list[Array], wavelet: str) -> Array:
        return pywt.waverec(bands, wavelet, "periodization")[: samples.shape[-1]]

    def denoise(row: Array) -> Array:
        first, second = wavelets
        coarse, *details = split(row, first)
        kept = [np.where(np.abs(band) > threshold * _noise(band), band, 0) for band in details]
        _, *pilots = split(join([coarse, *kept], first), second)
        coarse, *details = split(row, second)
        filtered = np.concatenate(
            [band * wiener_gain(p, _noise(band)) for band, p in zip(details, pilots, strict=True)]
        )
        unit = float(rms(filtered)) or 1.0
        limit = np.abs(np.concatenate(details)).mean()
        filtered *= sparsity_gain(filtered / unit, limit=limit / unit, scale=scale)
        if omp:
            filtered = measure_and_recover(filtered)
        ends = np.cumsum([len(band) for band in details])
        return join([coarse, *np.split(filtered, ends[:-1])], second)

    return np.apply_along_axis(denoise, -1, samples)


def _noise(band: Array) -> float:
    return float(np.median(np.abs(band))) / _MEDIAN_ABSOLUTE
