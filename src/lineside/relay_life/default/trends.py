"""What a history looks like from one of its rows: means over windows that end at or before it.

Windows are spans of cycles, and a mean is the integral of the line through the readings. So the
result does not count rows, and a straight trend gives the same result at any spacing.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np

from lineside.recording import Array
from lineside.relay_life.history import Stack

# The last so much of a usual life, the first so much of it, and shares of the unit's own history.
RECENT = np.array([0.02, 0.05, 0.1, 0.2, 0.4, np.inf])
_FIRST = np.array([0.05, 0.2])
_SHARES = np.array([0, 0.06, 0.2, 0.4, 0.6, 0.75, 0.87, 0.95, 1])
# Where each window begins and ends, among the bounds of those three. The first has no width.
_START, _NOW = len(RECENT) + len(_FIRST), len(RECENT) + len(_FIRST) + len(_SHARES) - 1
_BEGINS = np.r_[_NOW, : len(RECENT), [_START] * len(_FIRST), _START:_NOW]
_ENDS = np.r_[[_NOW] * (1 + len(RECENT)), len(RECENT) : _START, _START + 1 : _NOW + 1]
_MOST_INDICES, _MOST_FEATURES = 8, 40


class Trends(NamedTuple):
    """Rows of histories. Means have shape ``(n_windows, n_channels, n_rows)``.

    `age` is in usual lives. `now` holds the rows' own readings, shape ``(n_rows, n_channels)``.
    """

    age: Array
    now: Array
    recent: Array
    first: Array
    shares: Array

    def share(self, start: int, stop: int) -> Array:
        """The mean over several of `shares`, shape ``(n_channels, n_rows)``."""
        widths, some = _SHARES[start + 1 : stop + 1] - _SHARES[start:stop], self.shares[start:stop]
        return (widths / widths.sum() @ some.reshape(len(some), -1)).reshape(some.shape[1:])

    @classmethod
    def of(cls, age: Array, means: Array) -> "Trends":
        """From what `windows` gives."""
        first, shares = 1 + len(RECENT), 1 + _START
        return cls(age, means[0].T, means[1:first], means[first:shares], means[shares:])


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

    def clipped(self, stack: Stack) -> Stack:
        """Standardised features without their glitches, ready for `mixing`."""
        return stack._replace(values=np.clip(stack.values, self.low, self.high))


def windows(stack: Stack, rows: Array, span: float) -> tuple[Array, Array]:
    """The age at some `rows` of the stack, and there its readings and each window's mean.

    The latter has shape ``(1 + n_windows, n_features, n_rows)``. `span` is the length that windows
    are shares of, in cycles.
    """
    cycles, values, edges = stack.cycles, stack.values.T, stack.edges
    owners = np.repeat(np.arange(len(edges) - 1), np.diff(edges))
    ages, start = cycles[rows], cycles[edges[owners[rows]]]
    recent, first = ages - RECENT[:, None] * span, start + _FIRST[:, None] * span
    until = np.concatenate([recent, first, start + (ages - start) * _SHARES[:, None]])
    until = until.clip(start, ages)

    areas, before = np.empty_like(values), np.empty_like(values)
    np.add(values[:, 1:], values[:, :-1], out=areas[:, 1:])
    areas[:, edges[:-1]] = 0
    areas[:, 1:] *= np.diff(cycles) / 2
    # Each history is summed by itself, so that not even its rounding depends on the others.
    for own in starmap(slice, pairwise(edges.tolist())):
        np.add.accumulate(areas[:, own], axis=1, out=before[:, own])
    # Complex numbers sort by their real part first, here by history.
    row = (owners + 1j * cycles).searchsorted(owners[rows] + 1j * until, side="right") - 1
    after, past = np.minimum(row + 1, rows), until - cycles[row]
    later = past**2 / np.where(after > row, 2 * (cycles[after] - cycles[row]), 1)
    integral = before.take(row, axis=1) + (past - later) * values.take(row, axis=1)
    integral += later * values.take(after, axis=1)

    width, integral = (until[_ENDS] - until[_BEGINS])[:, None], integral.swapaxes(0, 1)
    means = np.repeat(values[None, :, rows], len(_ENDS), axis=0)
    totals = integral[_ENDS] - integral[_BEGINS]
    return ages, np.divide(totals, width, out=means, where=width > 1e-9 * span)
