"""A first look at every band and rate at once, by the lines of the envelope spectrum."""

from functools import lru_cache

import numpy as np

from lineside.bearing.trackside.cells import COARSE, FINE, Cells
from lineside.bearing.trackside.rows import around, between
from lineside.dsp import fft
from lineside.recording import Array

# The power of each harmonic of the faintest rhythm worth finding, over that of the noise.
_HARMONICS = np.array([3.5, 3.0, 2.3, 1.6, 1.0, 0.6], np.float32)
# Of that, what blows that swell and fade have below, at and above each harmonic.
_SIDES, _SIDEBANDS = np.array([[-1, 0, 1], [0.35, 0.6, 0.35]])[..., None]

Trials = tuple[tuple[float, float], ...]


class Lines:
    """The envelope spectrum of each row of cells.

    Parameters
    ----------
    excess
        Shape ``(n_bands, n_steps)``: power over its usual level, less one, weighted by clarity.
    fastest
        The most blows a turn that a part of the bearing can make.

    Attributes
    ----------
    step
        The spacing of the bins, in blows a turn.
    depth
        Shape ``(n_rows, n_bins)``: the size of each.
    """

    def __init__(self, excess: Array, cells: Cells, fastest: float) -> None:
        if cells.grain == FINE:  # no line that counts is high enough to need its steps
            excess = excess[:, ::2] + excess[:, 1::2]
        size = 128 * -(-excess.shape[1] // 128)
        self.step = cells.turn * COARSE / cells.grain / size
        block = min(round(fastest / 2 / self.step), size // 2)
        n_bins = min(2 * len(_HARMONICS) + 1, size // 2 // block) * block
        spectra = fft.rfft(excess, size)[:, :n_bins].view(np.float32)
        self.depth = np.abs(cells.bands.rows(spectra).view(np.complex64))
        power = np.square(self.depth)
        counts = around(np.ones(n_bins, np.float32), block)
        self._relative = power * between(counts / (around(power, block) + 1e-20), block)
        self._width = round(cells.turn * float(cells.gain @ cells.gain / cells.gain.sum() ** 2), 2)

    def evidence(self, trials: Trials) -> Array:
        """Rough log odds of each trial rhythm, of shape ``(n_trials, n_rows)``.

        A trial gives its blows a turn, and how often a turn they swell, or 0.
        """
        weights, cost = _combs(trials, self.step, self.depth.shape[1], self._width)
        return weights @ self._relative.T - cost


@lru_cache(maxsize=16)
def _combs(trials: Trials, step: float, n_bins: int, width: float) -> tuple[Array, Array]:
    """The log likelihood ratio of Gaussian lines over a floor of 1, as weights and a constant."""
    orders, swells = np.array(trials).T[..., None, None, None]
    harmonics = np.arange(1, len(_HARMONICS) + 1)[:, None, None]
    sharpest = max(width, step) / 2.5
    spread = np.hypot(sharpest, 0.004 * harmonics * orders)
    centres, reach = harmonics * orders + _SIDES * swells, round(3 * spread.max() / step)
    # By trial, harmonic, side, and bin near that line.
    bins = np.rint(centres / step).astype(int) + np.arange(-reach, reach + 1)
    heights = _HARMONICS[:, None, None] * np.where(swells > 0, _SIDEBANDS, _SIDES == 0)
    lines = heights * sharpest / spread * np.exp(-0.5 * ((bins * step - centres) / spread) ** 2)
    lines *= (bins >= 0) & (bins < n_bins) & (lines > 1e-4)
    bins = bins % n_bins + n_bins * np.arange(len(trials))[:, None, None, None]
    power = np.bincount(bins.ravel(), lines.ravel(), len(trials) * n_bins)
    power = power.reshape(-1, n_bins).astype(np.float32)
    worth = min(step / width, 1)
    return worth * power / (1 + power), worth * np.log1p(power).sum(axis=1, keepdims=True)
