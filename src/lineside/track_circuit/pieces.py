"""Cutting a run of readings into short, steady pieces that can be averaged."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lineside.recording import Array
from lineside.track_circuit.atlas import MOST_POOLED, Atlas, chance_limit
from lineside.track_circuit.passages import filled, highest_near

_WINDOWS = (1, 4, 16, 60)
_SUDDEN = 4  # A step that windows this short can see is an event, and no drift.
_MAD = 0.954  # The median size of the difference of two standard Gaussians.


class Pieces(NamedTuple):
    """Where each piece starts, how many readings it has, and the sudden step before it.

    A step is a squared distance in standard deviations, and is zero where there was none.
    """

    starts: Array
    counts: Array
    steps: Array

    def means(self, values: Array) -> Array:
        """Each piece's mean along the first axis, without NaN where it has any number."""
        known = np.isfinite(values)
        counts = np.add.reduceat(known, self.starts, dtype=float)
        sums = np.add.reduceat(np.where(known, values, 0), self.starts)
        return sums / np.where(counts > 0, counts, np.nan)


def cut(logs: Array, atlas: Atlas, breaks: Array) -> Pieces:
    """Cut wherever the mean of the next few readings differs from that of the last few.

    What is left is cut before each index in `breaks`, and every `MOST_POOLED` readings. The rules
    look only at nearby readings, so that adding more to the end leaves earlier cuts in place.
    """
    white = _whitened(logs, atlas)
    n, sums = len(white), np.vstack([np.zeros(white.shape[1]), np.cumsum(white, axis=0)])
    at, cuts, sudden = np.arange(1, n), np.zeros(n - 1, bool), np.zeros(n - 1)
    for window in _WINDOWS if n > 1 else ():
        first, last = np.maximum(at - window, 0), np.minimum(at + window, n)
        before = (sums[at] - sums[first]) / (at - first)[:, None]
        after = (sums[last] - sums[at]) / (last - at)[:, None]
        step = np.sum((after - before) ** 2, axis=1) / (1 / (at - first) + 1 / (last - at))
        peaks = step == highest_near(step, window - 1)
        near_a_cut = highest_near(cuts, window - 1)
        found = peaks & ~near_a_cut & (step > chance_limit(white.shape[1], z=4.2))
        cuts |= found
        if window <= _SUDDEN:
            sudden[found] = step[found]
    edges = sorted({0, *at[cuts].tolist(), *breaks.tolist(), n})
    starts = np.array(
        [
            start
            for first, stop in pairwise(edges)
            for start in range(first, max(stop - MOST_POOLED, first) + 1, MOST_POOLED)
        ]
    )
    return Pieces(starts, np.diff(starts, append=n), np.append(0, sudden)[starts])


def _whitened(logs: Array, atlas: Atlas) -> Array:
    """The measured channels, in units of how much they vary from one reading to the next."""
    channels = np.flatnonzero(np.isfinite(logs).any(axis=0))
    noise = atlas.belief.noise[channels]
    white = np.column_stack([filled(logs[:, channel]) for channel in channels]) / noise
    if len(white) < 3:
        return white
    rain = (atlas.healthy(2) - atlas.healthy(20))[channels] / noise
    along = white @ (direction := rain / np.linalg.norm(rain))
    rest = white - np.outer(along, direction)
    # Past these bounds it is the section that changes, and no longer noise or weather.
    weather = np.clip(np.median(np.abs(np.diff(along))) / _MAD, 1, np.linalg.norm(rain) / 3 + 1)
    scatter = np.clip(np.median(np.abs(np.diff(rest, axis=0)), axis=0) / _MAD, 1, 3)
    return rest / scatter + np.outer(along / weather, direction)
