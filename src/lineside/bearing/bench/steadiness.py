"""How much a recording's level comes and goes."""

import numpy as np
from scipy import fft

from lineside.dsp.statistics import median, quantile
from lineside.dsp.whitening import tukey
from lineside.recording import Array

_LOWEST_HZ = 125
_OCTAVES = 5


class Levels:
    """The power in each of a voice's octaves through a recording, from its one-sided spectrum."""

    def __init__(self, spectrum: Array, step_hz: float) -> None:
        n_frames = fft.next_fast_len(min(max(int(_LOWEST_HZ / step_hz), 3), len(spectrum) // 4))
        n_rows = min(len(spectrum) // n_frames, 2**_OCTAVES)
        rows = spectrum[: n_rows * n_frames].reshape(n_rows, -1) * tukey(n_frames, 0.5)
        power = np.abs(fft.ifft(rows, overwrite_x=True)[1:]) ** 2
        octaves = [power[2**k - 1 : 2 ** (k + 1) - 1] for k in range((n_rows - 1).bit_length())]
        self._totals = np.cumsum([octave.sum(axis=0) for octave in octaves], axis=1, dtype=float)
        self._frames_per_s = step_hz * n_frames

    def swing_db(self, span_s: float) -> float:
        """How far the level, averaged over `span_s`, dips below its usual height in most octaves.

        Brief knocks do not count, because they leave the upper quartile alone.
        """
        frames = min(max(round(span_s * self._frames_per_s), 1), self._totals.shape[1] // 3)
        levels = self._totals[:, frames:] - self._totals[:, :-frames] + 1e-30
        return float(median(10 * np.log10(quantile(levels, 0.75) / quantile(levels, 0.1))))
