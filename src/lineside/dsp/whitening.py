"""A spectrum with its tones removed and its shape flattened, so that blows stand out."""

import math
from functools import lru_cache

import numpy as np
from scipy import fft

from lineside.dsp.statistics import median, quantile
from lineside.recording import Array

# Below this share of the usual level a spectrum holds rounding errors and codec artefacts.
_EMPTY = 1e-6
_LOUDER_HZ = 2000
_PHASES = 4
_MERGE = fft.fft(np.eye(_PHASES, dtype=np.complex64))


def normalised(samples: Array) -> Array:
    """A float32 copy with no offset and a peak of 1, whatever the gain was."""
    centred = samples - samples.mean()
    centred /= max(centred.max(), -centred.min())
    return centred.astype(np.float32, copy=False)


def tukey(length: int, share: float) -> Array:
    """A float32 window that is flat but for its cosine flanks, which take up `share` of it."""
    return tapered(np.ones(length, np.float32), share)


def tapered(values: Array, share: float) -> Array:
    """Multiply `values` in place by a `tukey` window along the last axis, and return them."""
    length = values.shape[-1]
    rise = _rise(int(share * length / 2))
    values[..., : len(rise)] *= rise
    values[..., length - len(rise) :] *= rise[::-1]
    return values


@lru_cache(maxsize=16)
def _rise(length: int) -> Array:
    return np.sin(np.arange(0.5, length, dtype=np.float32) * (math.pi / 2 / max(length, 1))) ** 2


def long_spectrum(samples: Array) -> Array:
    """The `rfft`, less its last bin, of float32 samples whose number is a multiple of 8.

    SciPy vectorises only across rows, so this merges the transforms of interleaved rows.
    """
    rows = fft.rfft(samples.reshape(-1, _PHASES).T)
    rows[1:] *= _delays(len(samples))
    half = rows.shape[1] - 1
    spectrum = np.empty((_PHASES // 2, 2, half), np.complex64)
    np.matmul(_MERGE[: _PHASES // 2], rows[:, :half], out=spectrum[:, 0])
    # What lies above the Nyquist frequency mirrors the gaps between those.
    mirrored = _MERGE[_PHASES // 2 :] @ rows[:, 1:]
    spectrum[:, 1] = np.conjugate(mirrored, out=mirrored)[::-1, ::-1]
    return spectrum.ravel()


@lru_cache(maxsize=1)
def _delays(n_samples: int) -> Array:
    """What delaying by 1, 2 and 3 samples does to the lowest eighth of a spectrum."""
    bins = np.arange(n_samples // (2 * _PHASES) + 1, dtype=np.float32)
    angles = np.arange(1, _PHASES, dtype=np.float32)[:, None] * (-2 * math.pi / n_samples) * bins
    return np.cos(angles) + 1j * np.sin(angles)


class Whitener:
    """One channel's spectrum, surveyed in cells of `cell_hz` for noise, tones and combs.

    A comb is a series of tones with a tooth in every cell. Blows that never slip make one, but so
    do shafts, gears and inverters.

    Attributes
    ----------
    spectrum, step_hz
        The one-sided spectrum in whole cells, at no set gain, and the spacing of its bins.
    noise
        The power between the tones, in each cell.
    noise_share
        That in the louder part of the spectrum, over the mean power.
    """

    def __init__(self, samples: Array, sample_rate: float, cell_hz: float) -> None:
        n_samples = 2 * _PHASES * fft.prev_fast_len(len(samples) // (2 * _PHASES), real=True)
        self.step_hz = sample_rate / n_samples
        # Without the taper a loud tone would leak into every band.
        spectrum = long_spectrum(tapered(normalised(samples[:n_samples]), 0.01))
        n_cells = max(len(spectrum) // max(math.ceil(cell_hz / self.step_hz), 32), 8)
        cell = len(spectrum) // n_cells
        self.spectrum = spectrum[: n_cells * cell]
        self._starts_hz = np.arange(n_cells) * (cell * self.step_hz)
        self._power = np.abs(self.spectrum).reshape(n_cells, cell)
        self._power *= self._power
        self._power += 1e-20
        self._teeth = median(_neighbours(self._power.max(axis=1), 3))
        self._means = self._power @ np.full(cell, 1 / cell, np.float32)
        self.noise = median(self._power[:, :: 1 + cell // 128]) / math.log(2)
        louder = quantile(self.noise, max(0.85, 1 - _LOUDER_HZ / (sample_rate / 2)))
        self.noise_share = float(louder / self._means.mean())

    def comb_share(self, above_hz: float) -> float:
        """The most that a comb above `above_hz` holds of the power around it."""
        noise = median(_neighbours(self.noise, 3)) + _EMPTY * quantile(self._means, 0.9)
        surplus = np.maximum(self._teeth - 15 * noise, 0)
        shares = surplus / (surplus + self._power.shape[1] * noise)
        return float(shares[self._starts_hz >= above_hz].max(initial=0))

    def whitened(self, combs_above_hz: float = math.inf) -> Array:
        """The `spectrum`, flat and without tones, but for combs above a frequency."""
        ceiling = np.where(self._starts_hz >= combs_above_hz, 2 * self._teeth, 6 * self.noise)
        gain = ceiling[:, None] / self._power
        gain.clip(0, 1, out=gain)
        level = np.vecdot(self._power * gain, gain) / gain.shape[1]
        level = _neighbours(level, 1) @ np.array([0.25, 0.5, 0.25])
        level += _EMPTY * quantile(level, 0.9)
        # A narrow resonance keeps half its height in decibels, since that is where blows ring.
        level = np.sqrt(level * np.exp(_neighbours(np.log(level), 4) @ np.full(9, 1 / 9)))
        # A gain that slides from cell to cell adds no echo.
        slide = np.arange(gain.shape[1], dtype=np.float32) / (2 * gain.shape[1])
        blend = np.array([0.5 - slide, np.full_like(slide, 0.5), slide])
        gain *= _neighbours((level**-0.5).astype(np.float32), 1) @ blend
        return self.spectrum * gain.ravel()


def _neighbours(values: Array, reach: int) -> Array:
    """Each value amid `reach` others on either side, reflected at the ends."""
    padded = np.concatenate([values[reach:0:-1], values, values[-2 : -reach - 2 : -1]])
    return np.ndarray(
        (len(values), 2 * reach + 1), padded.dtype, padded, strides=2 * padded.strides
    )
