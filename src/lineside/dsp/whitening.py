"""A spectrum with its tones removed and its shape flattened, so that blows stand out."""

import math
from functools import lru_cache

import numpy as np

from lineside.dsp import fft
from lineside.dsp.statistics import means, median, quantile
from lineside.recording import Array

# Below this share of the usual level a spectrum holds rounding errors and codec artefacts.
_EMPTY = 1e-6
_LOUDER_HZ = 2000


def centred(samples: Array) -> Array:
    """A copy with next to no offset, as judged from about a thousand samples."""
    some = samples[:: len(samples) // 1000 | 1]
    return samples - some.sum() / len(some)


def _normalised(samples: Array) -> Array:
    """A `centred` float32 copy with a peak of 1, whatever the gain was."""
    copy = centred(samples)
    copy /= max(copy.max(), -copy.min())
    return copy.astype(np.float32, copy=False)


def tukey(length: int, share: float) -> Array:
    """A float32 window that is flat but for its cosine flanks, which take up `share` of it."""
    return tapered(np.ones(length, np.float32), share)


def tapered(values: Array, share: float) -> Array:
    """Multiply `values` in place by a `tukey` window along the last axis, and return them."""
    length = values.shape[-1]
    rise, fall = _flanks(int(share * length / 2), values.dtype)
    values[..., : len(rise)] *= rise
    values[..., length - len(fall) :] *= fall
    return values


@lru_cache(maxsize=16)
def _flanks(length: int, dtype: np.dtype) -> tuple[Array, Array]:
    rise = np.sin(np.arange(0.5, length, dtype=np.float32) * (math.pi / 2 / max(length, 1))) ** 2
    return rise.astype(dtype), rise[::-1].astype(dtype)


def long_spectrum(samples: Array) -> Array:
    """The `rfft`, less its last bin and at no set gain, of a multiple of 8 float32 samples.

    The FFT is vectorised only across rows, so a matrix product first splits the signal into
    rows that each hold every so many bins.
    """
    split, shifts = _splitter(len(samples))
    n_pieces = len(split)
    rows = (samples.reshape(n_pieces, -1).T @ split).view(np.complex64)
    rows *= shifts
    fft.fft(rows, axis=0, norm="ortho", out=rows)
    # What lies above the Nyquist frequency mirrors the rows that a real signal can do without.
    lower, upper = rows[: (len(rows) + 1) // 2], rows[len(rows) // 2 :].conj()
    spectrum = np.concatenate([lower, upper[::-1, (n_pieces - 1) // 2 : 0 : -1]], axis=1)
    return spectrum.ravel()[: len(samples) // 2]


@lru_cache(maxsize=1)
def _splitter(n_samples: int) -> tuple[Array, Array]:
    """The `rfft` across a signal's pieces as a matrix, and what shifts row k down by k bins."""
    # Fifteen pieces give eight rows, which fill the FFT's vectors best.
    n_pieces = 15 if n_samples % 15 == 0 else math.gcd(n_samples, 16)
    split = np.fft.rfft(np.eye(n_pieces)).astype(np.complex64)
    times = np.arange(n_samples // n_pieces, dtype=np.float32) * (-2 * math.pi / n_samples)
    angles = np.outer(times, np.arange(split.shape[1], dtype=np.float32))
    shifts = np.empty(angles.shape, np.complex64)
    shifts.real, shifts.imag = np.cos(angles), np.sin(angles)
    return split.view(np.float32), shifts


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
        n_samples = 8 * fft.prev_fast_len(len(samples) // 8, real=True)
        self.step_hz = sample_rate / n_samples
        # Without the taper a loud tone would leak into every band.
        spectrum = long_spectrum(tapered(_normalised(samples[:n_samples]), 0.01))
        n_cells = max(len(spectrum) // max(math.ceil(cell_hz / self.step_hz), 32), 8)
        cell = len(spectrum) // n_cells
        self.spectrum = spectrum[: n_cells * cell]
        self._starts_hz = np.arange(n_cells) * (cell * self.step_hz)
        self._power = np.abs(self.spectrum).reshape(n_cells, cell)
        self._power *= self._power
        self._power += 1e-24
        self._teeth = median(_neighbours(self._power.max(axis=1), 3))
        self._means = means(self._power)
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
