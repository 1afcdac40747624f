"""A spectrum with its tones removed and its shape flattened, so that blows stand out."""

import math

import numpy as np
from scipy import fft

from lineside.dsp.statistics import median
from lineside.recording import Array

# Below this share of the usual level a spectrum holds rounding errors and codec artefacts.
_EMPTY = 1e-6


def normalised(samples: Array) -> Array:
    """A float32 copy with no offset and a peak of 1, whatever the gain was."""
    centred = samples - samples.dtype.type(samples.mean(dtype=float))
    centred /= max(centred.max(), -centred.min())
    return centred.astype(np.float32, copy=False)


def tukey(length: int, share: float) -> Array:
    """A float32 window that is flat but for its cosine flanks, which take up `share` of it."""
    flank = int(share * length / 2)
    window = np.ones(length, np.float32)
    window[:flank] = np.sin(np.pi / 2 * (np.arange(flank) + 0.5) / max(flank, 1)) ** 2
    window[length - flank :] = window[:flank][::-1]
    return window


class Whitener:
    """One channel's spectrum, surveyed in cells of `cell_hz` for noise, tones and combs.

    A comb is a series of tones with a tooth in every cell. Blows that never slip make one, but so
    do shafts, gears and inverters.

    Attributes
    ----------
    step_hz
        The spacing of the spectrum's bins.
    noise_share
        The level between the tones, in the louder part of the spectrum, over the mean level.
    """

    def __init__(self, samples: Array, sample_rate: float, cell_hz: float) -> None:
        n_samples = fft.prev_fast_len(len(samples), real=True)
        self.step_hz = sample_rate / n_samples
        # Without the taper a loud tone would leak into every band.
        spectrum = fft.rfft(samples[:n_samples] * tukey(n_samples, 0.01))
        self._n_bins = len(spectrum)
        cell = min(max(math.ceil(cell_hz / self.step_hz), 32), len(spectrum) // 8)
        self._cells = np.pad(spectrum, (0, -len(spectrum) % cell), "reflect").reshape(-1, cell)
        self._starts_hz = np.arange(len(self._cells)) * cell * self.step_hz
        self._power = self._cells.real**2 + self._cells.imag**2 + np.float32(1e-20)
        self._noise = median(self._power[:, :: 1 + cell // 128]) / math.log(2)
        self._teeth = median(_neighbours(self._power.max(axis=1), 3))
        self.noise_share = float(np.quantile(self._noise, 0.85) / self._power.mean())

    def comb_share(self, above_hz: float) -> float:
        """The most that a comb above `above_hz` holds of the power around it."""
        noise = median(_neighbours(self._noise, 3))
        noise += _EMPTY * np.quantile(self._power.mean(axis=1), 0.9)
        surplus = np.maximum(self._teeth - 15 * noise, 0)
        shares = surplus / (surplus + self._cells.shape[1] * noise)
        return float(shares[self._starts_hz >= above_hz].max(initial=0))

    def whitened(self, combs_above_hz: float = math.inf) -> Array:
        """The one-sided spectrum, flat and without tones, but for combs above a frequency."""
        ceiling = np.where(self._starts_hz >= combs_above_hz, 2 * self._teeth, 6 * self._noise)
        gain = np.minimum(ceiling[:, None] / self._power, 1)
        level = _neighbours((self._power * gain**2).mean(axis=1), 1) @ np.array([0.25, 0.5, 0.25])
        level += _EMPTY * np.quantile(level, 0.9)
        # A narrow resonance keeps half its height in decibels, since that is where blows ring.
        level = np.sqrt(level * np.exp(np.log(_neighbours(level, 4)).mean(axis=-1)))
        # A gain that slides from cell to cell adds no echo.
        edges = np.pad(level**-0.5, 1, mode="edge")
        edges = ((edges[:-1] + edges[1:]) / 2).astype(np.float32)[:, None]
        slide = np.linspace(0, 1, gain.shape[1], dtype=np.float32)
        gain *= edges[:-1] + np.diff(edges, axis=0) * slide
        return (self._cells * gain).ravel()[: self._n_bins]


def _neighbours(values: Array, reach: int) -> Array:
    padded = np.pad(values, reach, mode="reflect")
    return np.lib.stride_tricks.sliding_window_view(padded, 2 * reach + 1)
