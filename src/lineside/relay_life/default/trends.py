"""What a history looks like from one of its rows: means over windows that end at or before it.

Windows are spans of cycles, and a mean is the integral of the line through the readings. So the
result does not count rows, and a straight trend gives the same result at any spacing.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from lineside.recording import Array

# The last so much of a usual life, the first so much of it, and shares of the unit's own history.
RECENT = np.array([0.02, 0.05, 0.1, 0.2, 0.4, np.inf])
_FIRST = np.array([0.05, 0.2])
_SHARES = np.array([0, 0.06, 0.2, 0.4, 0.6, 0.75, 0.87, 0.95, 1])
_MOST_INDICES, _MOST_FEATURES = 8, 40


class Trends(NamedTuple):
    """Rows of histories. Means have shape ``(n_rows, n_windows, n_channels)``.

    `age` is in usual lives, and `now` holds the row's own readings.
    """

    age: Array
    now: Array
    recent: Array
    first: Array
    shares: Array

    def share(self, start: int, stop: int) -> Array:
        """The mean over several of `shares`, shape ``(n_rows, n_channels)``."""
        return np.average(self.shares[:, start:stop], axis=1, weights=np.diff(_SHARES)[start:stop])

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The rows of all `parts`, in order."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True, eq=False)
class Channels:
    """Turns standardised features into the channels whose trends are followed.

    The first `n_indices` channels are health indices: the mixtures of features that change most
    over a life for the least noise from row to row. Each fault mode gives one. The other channels
    are the features that are not mere noise, and `steady` marks those that are fixed in a unit.
    """

    low: Array
    high: Array
    mixing: Array
    n_indices: int
    steady: Array

    @classmethod
    def fit(cls, runs: Sequence[Array]) -> "Channels":
        """Learn from each unit's rows, which have shape ``(n_rows, n_features)``."""
        from scipy.linalg import eigh

        # A glitch must not set the scale, nor swamp a mean.
        low, high = np.quantile(values := np.concatenate(runs), [0.02, 0.98], axis=0)
        reach = 1.5 * np.where(high > low, high - low, np.ptp(values, axis=0))
        low, high = low - reach, high + reach
        runs = [np.clip(run, low, high) for run in runs]
        values = np.concatenate(runs)
        spread = np.maximum(values.std(axis=0), 1e-6)
        steps = np.concatenate([np.diff(run, axis=0) for run in runs]) / spread
        drift = np.concatenate([run - run.mean(axis=0) for run in runs]) / spread
        noise = np.sum(steps**2, axis=0) / max(2 * len(steps), 1)
        varied = np.flatnonzero(spread > 1e-6)
        kept = varied[np.argsort(noise[varied], kind="stable")[: 5 * _MOST_FEATURES]]
        steps, drift = steps[:, kept], drift[:, kept]
        jitter = steps.T @ steps / max(2 * len(steps), 1) + 1e-3 * np.eye(len(kept))
        ratios, directions = eigh(drift.T @ drift / len(drift), jitter)
        n_indices = min(_MOST_INDICES, int((ratios > 1.3).sum()))
        live = np.flatnonzero(noise[kept] < 0.85)[:_MOST_FEATURES]
        mixing = np.zeros((len(spread), n_indices + len(live)))
        mixing[kept] = np.hstack([directions[:, ::-1][:, :n_indices], np.eye(len(kept))[:, live]])
        mixing /= spread[:, None]
        mixing /= (values @ mixing).std(axis=0)
        steady = np.concatenate([np.zeros(n_indices, bool), drift[:, live].var(axis=0) < 0.02])
        return cls(low, high, mixing, n_indices, steady)

    def clipped(self, values: Array) -> Array:
        """Standardised features without their glitches, ready for `mixing`."""
        return np.clip(values, self.low, self.high)


def trends(cycles: Array, values: Array, rows: Array, life: float, span: float) -> Trends:
    """The trends of `values`, shape ``(n, n_channels)``, as seen from each of `rows`.

    `life` is the usual life and `span` the length that windows are shares of, both in cycles.
    """
    ages = cycles[rows, None]
    start = np.full_like(ages, cycles[0])
    edges = start + (ages - start) * _SHARES
    begins = [np.maximum(ages - RECENT * span, start), start + 0 * _FIRST, edges[:, :-1]]
    ends = [ages + np.zeros(len(RECENT)), np.minimum(start + _FIRST * span, ages), edges[:, 1:]]
    begin, end = np.hstack(begins), np.minimum(np.hstack(ends), ages)
    steps = np.diff(cycles, append=cycles[-1] + 1)[:, None]
    slopes = np.diff(values, axis=0, append=values[-1:]) / steps
    areas = steps * (values + steps * slopes / 2)
    before = np.zeros_like(values)
    np.cumsum(areas[:-1], axis=0, out=before[1:])

    def integral(until: Array) -> Array:
        row = np.searchsorted(cycles, until, side="right") - 1
        past = (until - cycles[row])[..., None]
        return before[row] + past * (values[row] + past * slopes[row] / 2)

    width = (end - begin)[..., None]
    means = np.repeat(values[rows, None], begin.shape[1], axis=1)
    np.divide(integral(end) - integral(begin), width, out=means, where=width > 1e-9 * span)
    parts = np.split(means, np.cumsum([len(RECENT), len(_FIRST)]), axis=1)
    return Trends(ages[:, 0] / life, values[rows], *parts)
