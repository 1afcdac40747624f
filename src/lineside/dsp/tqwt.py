"""The tunable-Q wavelet transform (Selesnick, IEEE Trans. Signal Processing 59(8), 2011).

This is the radix-2 form, whose subbands have power-of-two lengths. The cascade of two-channel
filters is multiplied out once, so that each subband is a weighted slice of one real FFT.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from lineside.errors import UsageError
from lineside.recording import Array


@dataclass(frozen=True, eq=False)
class Subband:
    """One filter of the transform.

    Attributes
    ----------
    start, gain
        The first bin of the signal's real FFT that it passes, and its response from there on.
    length
        The number of coefficients.
    nyquist
        Whether it also takes the signal's Nyquist bin, as its own.
    """

    start: int
    gain: Array
    length: int
    nyquist: bool = False

    @property
    def norm(self) -> float:
        """The 2-norm of the wavelet that one coefficient stands for."""
        energy = 2 * np.sum(self.gain**2) - self.gain[0] ** 2 + self.nyquist
        return math.sqrt(energy / self.length)


def max_levels(n_samples: int, *, q: float, redundancy: float = 3.0) -> int:
    """The most levels at which the longest wavelet still fits into the signal.

    Examples
    --------
    >>> max_levels(22800, q=4)
    49
    """
    if not (1 <= q < np.inf and 1 < redundancy < np.inf):
        raise UsageError(f"q must be at least 1 and redundancy above 1, not {q} and {redundancy}.")
    shrink = (q + 1) / (q + 1 - 2 / redundancy)
    return max(0, math.floor(math.log(max(n_samples, 1) / (4 * (q + 1))) / math.log(shrink)))


@lru_cache(maxsize=64)
def subbands(
    n_samples: int, q: float, redundancy: float = 3.0, levels: int | None = None
) -> tuple[Subband, ...]:
    """The filters for an even `n_samples`: `levels` band-passes, highest first, and a low-pass."""
    most = max_levels(n_samples, q=q, redundancy=redundancy)
    if most < 1:
        raise UsageError(f"{n_samples} samples are too few for a transform with q = {q}.")
    levels = most if levels is None else levels
    if not 1 <= levels <= most:
        raise UsageError(f"levels must be from 1 to {most} for this signal, not {levels}.")
    beta = 2 / (q + 1)
    alpha = 1 - beta / redundancy
    half = n_samples // 2
    # The response of all the low-pass stages so far, up to their Nyquist bin.
    cascade = np.ones(half)
    bands = []
    for level in range(levels):
        low = round(alpha ** (level + 1) * half)
        # Rounding must not open a gap between the two channels.
        high = max(round(beta * alpha**level * half), len(cascade) - low + 1)
        start = len(cascade) - high
        angle = np.linspace(0, np.pi, low - start + 1)
        fall = 0.5 * (1 + np.cos(angle)) * np.sqrt(2 - np.cos(angle))
        gain = cascade[start:].copy()
        gain[: low - start] *= fall[:0:-1]
        bands.append(Subband(start, gain, _power_of_two(2 * high), nyquist=level == 0))
        cascade = cascade[:low]
        cascade[start:] *= fall[:-1]
    return (*bands, Subband(0, cascade, _power_of_two(2 * len(cascade))))


def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()


def tqwt(
    signal: ArrayLike, *, q: float, redundancy: float = 3.0, levels: int | None = None
) -> list[Array]:
    """Split a signal into subbands of constant Q, keeping its energy.

    Parameters
    ----------
    signal
        Shape ``(..., n_samples)``. An odd length is padded with one zero.
    q
        Centre frequency over bandwidth, at least 1. The higher, the longer each wavelet rings.
    redundancy
        The oversampling rate; 3 or more keeps the wavelets short.
    levels
        `max_levels` when absent.

    Returns
    -------
    list of numpy.ndarray
        ``levels + 1`` arrays of shape ``(..., length)``, from the highest band to the low-pass.

    Examples
    --------
    >>> [band.size for band in tqwt(np.ones(256), q=1, levels=3)]
    [256, 256, 128, 128]
    """
    samples = np.asarray(signal, float)
    even = samples.shape[-1] + samples.shape[-1] % 2
    bands = subbands(even, q, redundancy, levels)
    spectrum = fft.rfft(samples, even, norm="ortho")
    coefficients = []
    for band in bands:
        part = np.zeros((*spectrum.shape[:-1], band.length // 2 + 1), complex)
        part[..., : len(band.gain)] = band.gain * spectrum[..., _bins(band)]
        part[..., -1] = band.nyquist * spectrum[..., -1]
        coefficients.append(fft.irfft(part, norm="ortho"))
    return coefficients


def inverse_tqwt(
    coefficients: Sequence[Array], n_samples: int, *, q: float, redundancy: float = 3.0
) -> Array:
    """Rebuild a signal of shape ``(..., n_samples)`` from what `tqwt` returned."""
    even = n_samples + n_samples % 2
    bands = subbands(even, q, redundancy, len(coefficients) - 1)
    if [band.length for band in bands] != [values.shape[-1] for values in coefficients]:
        raise UsageError(
            f"These are not the coefficients of {n_samples} samples at q = {q} "
            f"and redundancy {redundancy}."
        )
    spectrum = np.zeros((*coefficients[0].shape[:-1], even // 2 + 1), complex)
    for band, values in zip(bands, coefficients, strict=True):
        part = fft.rfft(values, norm="ortho")
        spectrum[..., _bins(band)] += band.gain * part[..., : len(band.gain)]
        spectrum[..., -1] += band.nyquist * part[..., -1]
    return fft.irfft(spectrum, norm="ortho")[..., :n_samples]


def _bins(band: Subband) -> slice:
    return slice(band.start, band.start + len(band.gain))
