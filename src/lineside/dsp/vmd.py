"""Variational mode decomposition (Dragomiretskiy and Zosso, IEEE Trans. Signal Proc. 62, 2014)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from lineside.dsp.compiled import compiled
from lineside.errors import UsageError
from lineside.recording import Array


class Modes(NamedTuple):
    """Narrow-band modes, lowest first.

    Attributes
    ----------
    signals
        Shape ``(..., n_modes, n_samples)``.
    centres
        Shape ``(..., n_modes)``, in cycles per sample.
    """

    signals: Array
    centres: Array


@compiled(fastmath=True, nogil=True)
def _solve(rest: Array, centres: Array, alpha: float, tolerance: float, iterations: int) -> Array:
    """The modes' cosine spectra. Updates `centres`, and `rest` to what the modes leave."""
    modes = np.zeros((len(centres), len(rest)))
    frequency = np.arange(len(rest)) / (2 * len(rest))
    enough = tolerance * np.sum(rest**2)
    for _ in range(iterations):
        change = 0.0
        for index, mode in enumerate(modes):
            centre, energy, moment = centres[index], 0.0, 0.0
            for k in range(len(rest)):
                value = (rest[k] + mode[k]) / (1 + 2 * alpha * (frequency[k] - centre) ** 2)
                rest[k] -= value - mode[k]
                change += (value - mode[k]) ** 2
                mode[k] = value
                energy += value**2
                moment += value**2 * frequency[k]
            if energy > 0:
                centres[index] = moment / energy
        if change <= enough:
            break
    return modes


def vmd(
    signal: ArrayLike,
    *,
    n_modes: int = 5,
    alpha: float = 1000.0,
    tolerance: float = 1e-7,
    iterations: int = 300,
) -> Modes:
    """Split a signal into narrow-band modes whose centre frequencies adapt to it.

    The ends are mirrored, which makes the spectrum a cosine transform. The modes need not add up
    to the signal: noise between them is left out.

    Parameters
    ----------
    signal
        Shape ``(..., n_samples)``.
    n_modes
        How many. They start evenly spread from zero to the Nyquist frequency.
    alpha
        The penalty on bandwidth: a mode's filter is ``1 / (1 + 2 alpha (f - centre)^2)``.
    tolerance, iterations
        Stop when a sweep changes less than this share of the energy, or after this many sweeps.
    """
    if n_modes < 1 or alpha <= 0:
        raise UsageError(f"n_modes and alpha must be positive, not {n_modes} and {alpha}.")
    spectra = fft.dct(np.asarray(signal, float), norm="ortho")
    centres = np.empty((*spectra.shape[:-1], n_modes))
    modes = np.empty((*centres.shape, spectra.shape[-1]))
    for row in np.ndindex(spectra.shape[:-1]):
        found = np.arange(n_modes) / (2 * n_modes)
        solved = _solve(spectra[row], found, float(alpha), tolerance, iterations)
        modes[row], centres[row] = solved[np.argsort(found)], np.sort(found)
    return Modes(fft.idct(modes, norm="ortho"), centres)
