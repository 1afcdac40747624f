"""How much a recording's level comes and goes."""

import numpy as np

from lineside.dsp import fft
from lineside.dsp.statistics import median, quantile
from lineside.dsp.whitening import tapered
from lineside.recording import Array

_LOWEST_HZ = 125
_OCTAVES = 5


def swings_db(spectrum: Array, step_hz: float, span_s: float, n_octaves: int = _OCTAVES) -> Array:
    """How far the level, averaged over `span_s`, dips below its usual height in a voice's octaves.

    `spectrum` is one-sided. Brief knocks do not count, since they leave the upper quartile alone.
    """
    n_frames = fft.next_fast_len(min(max(int(_LOWEST_HZ / step_hz), 3), len(spectrum) // 4))
    n_rows = min(len(spectrum) // n_frames, 2**n_octaves)
    rows = tapered(spectrum[: n_rows * n_frames].reshape(n_rows, -1).copy(), 0.5)
    power = np.abs(fft.ifft(rows, out=rows)) ** 2
    firsts = [2**k for k in range((n_rows - 1).bit_length())]
    totals = np.array([power[first : 2 * first].sum(axis=0) for first in firsts], float).cumsum(1)
    frames = min(max(round(span_s * step_hz * n_frames), 1), n_frames // 3)
    levels = totals[:, frames:] - totals[:, :-frames] + 1e-34
    return 10 * np.log10(quantile(levels, 0.75) / quantile(levels, 0.1))


def swings_more(spectrum: Array, step_hz: float, span_s: float, limit_db: float) -> bool:
    """Whether most of the `swings_db` exceed `limit_db`."""
    # The lower octaves are a majority, and cost a quarter as much as all do.
    if swings_db(spectrum, step_hz, span_s, _OCTAVES // 2 + 1).max() <= limit_db:
        return False
    return bool(median(swings_db(spectrum, step_hz, span_s)) > limit_db)
