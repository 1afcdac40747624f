"""The hum of the mains in each second of a sound, and what any search for its lines needs."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from lineside.dsp import fft
from lineside.dsp.statistics import median
from lineside.dsp.whitening import tukey
from lineside.recording import Array

N_HARMONICS = 40
# Places in `Hums.power`. The first harmonic is left out of every ratio, as cables pick it up.
ODD, EVEN, HIGH = slice(2, None, 2), slice(1, None, 2), slice(11, None)

NOMINAL_HZ = np.array([50.0, 60.0])
# Grids keep well within this of their nominal frequency, and engines seldom stay inside it.
_TOLERANCE = 0.008
STEPS = np.linspace(1 - _TOLERANCE, 1 + _TOLERANCE, 33)
TRIED_HZ = np.outer(NOMINAL_HZ, STEPS)
PADDING = 4

_ORDERS = np.arange(1, N_HARMONICS + 1)
_AROUND = np.arange(-PADDING, PADDING + 1)
_PADDED = 24_000


class Hums(NamedTuple):
    """The harmonics of the line frequency. Most fields have a row for each second.

    Attributes
    ----------
    power, floor
        From the first harmonic: the power in each, and that of the noise under it, as shares of
        the sound's. Harmonics that the sample rate cannot hold have 0.
    clear
        `power` less the noise, for harmonics that stand 10 dB above it; otherwise 0.
    spectrum, step_hz
        The power spectrum up to the last harmonic and the spacing of its bins, with a row for
        each few seconds that were analysed together.
    """

    line_hz: Array
    power: Array
    floor: Array
    clear: Array
    spectrum: Array
    step_hz: Array


def find_hums(windowed: Array, spectra: Array, sample_rate: float) -> Hums:
    """For each clip, the hum near 50 or 60 Hz that has the most harmonics above the noise.

    The clips are `windowed` by Hann's window, and `spectra` are their transforms.
    """
    plan = _Plan.of(windowed.shape[1], sample_rate)
    power = finer(spectra, plan.length, _PADDED, plan.count) ** 2
    # On this scale a pure tone's peak is 1.
    power *= 3 / (windowed.shape[1] - 1) / (np.vecdot(windowed, windowed)[:, None] + 1e-20)
    # No recorder has less noise than this, and leakage must not pass for harmonics.
    floors = np.maximum(plan.floor(power), 1e-7 * power.max(axis=1)[:, None, None] + 1e-30)
    fits = np.log1p(power.take(plan.floor.bins, axis=1) / (4 * floors))
    rows, best = np.arange(len(power)), np.vecdot(fits, plan.held).argmax(axis=1)
    held = plan.held[best]
    near = np.minimum(np.maximum(plan.floor.bins[best, :, None] + _AROUND, 0), plan.count - 1)
    peaks = power[rows[:, None, None], near] * held[..., None]
    # The centres of the peaks give the frequency more finely than the steps that were tried.
    weights = (peaks * _ORDERS[:, None]) ** 2 + 1e-30
    centres = np.vecdot(weights, near) @ (1 / _ORDERS) / weights.sum(axis=(1, 2))
    lines, floor = peaks.max(axis=2), floors[rows, best] * held
    clear = (lines - floor) * (lines > 10 * floor)
    spectrum = power.sum(axis=0, keepdims=True)
    return Hums(centres * plan.step_hz, lines, floor, clear, spectrum, np.array([plan.step_hz]))


class Floor:
    """The mean noise under some `bins` of power spectra, from medians over cells of `size` bins."""

    def __init__(self, bins: Array, size: int, n_cells: int) -> None:
        self.bins, self._cells = bins, (n_cells, size)
        at = np.clip(bins.ravel() / size - 0.5, 0, n_cells - 1)
        shares = np.maximum(1 - np.abs(at - np.arange(n_cells)[:, None]), 0)
        self._shares = (shares / math.log(2)).astype(np.float32)

    def __call__(self, power: Array) -> Array:
        """For spectra of shape ``(..., n_bins)``, an array of shape ``(..., *bins.shape)``."""
        cells = power[..., : math.prod(self._cells)].reshape(-1, *self._cells)
        floors = (median(cells[..., ::2]) + 1e-30) @ self._shares
        return floors.reshape(power.shape[:-1] + self.bins.shape)


def finer(spectra: Array, length: int, padded: int, count: int) -> Array:
    """The first `count` magnitudes of `spectra` on a finer grid. Their signals fade at both ends.

    Each signal is brought down to `length` samples, and then `padded` to that many with zeros.
    """
    low = spectra[..., : length // 2]
    low = low * _fading(length // 2)[: low.shape[-1]]
    return np.abs(fft.rfft(fft.irfft(low, length), padded)[..., :count])


@dataclass(frozen=True, eq=False)
class _Plan:
    """What the search for a hum needs that depends only on a clip's length and rate."""

    length: int
    count: int
    step_hz: float
    held: Array
    floor: Floor

    @staticmethod
    @lru_cache(maxsize=4)
    def of(n_samples: int, sample_rate: float) -> "_Plan":
        # The bins are those of a clip that is padded to this size, which stored models rely on.
        size = PADDING * fft.next_fast_len(n_samples, real=True)
        length = round(_PADDED * n_samples / size)
        step_hz = sample_rate * length / n_samples / _PADDED
        count = min(round((N_HARMONICS + 1) * 61 / step_hz), size // 2 + 1)
        bins = (TRIED_HZ.reshape(-1, 1) * _ORDERS / step_hz).round().astype(int)
        held, cell = bins < count, round(50 / step_hz)
        floor = Floor(bins * held, cell, count // cell)
        return _Plan(length, count, step_hz, held.astype(np.float32), floor)


@lru_cache(maxsize=8)
def _fading(length: int) -> Array:
    return tukey(2 * length, 0.1)[length:]
