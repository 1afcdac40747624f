"""What the training units were like, to tell when a prediction cannot be trusted."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lineside.recording import Array
from lineside.relay_life.history import History, Stack, Unit, spread

_SMOOTH_ROWS, _N_FOLDS = 5, 5


class Departures(NamedTuple):
    """How a unit differs from the training units. All but `older` name features.

    `worn` are beyond any in the direction of wear, and `odd` far outside in another way.
    `unread` show wear but have no recent reading.
    """

    older: bool
    worn: Sequence[str]
    odd: Sequence[str]
    unread: Sequence[str]


@dataclass(frozen=True, eq=False)
class Envelope:
    """The extremes of the training units, in standardised features.

    Attributes
    ----------
    new
        The features of a usual new unit.
    low, high
        Shape ``(2, n_features)``: of single readings, and of the median of five.
    wear
        1 for a feature that rises with wear, -1 for one that falls, and otherwise 0.
    wear_margin, odd_margin
        How far beyond the extremes a feature must be. Both are wider when units are few.
    longest_gap
        The most cycles for which a feature may go unread.
    whitening, radius
        Features that are usual one by one are odd together beyond this distance.
    """

    oldest: float
    new: Array
    low: Array
    high: Array
    wear: Array
    wear_margin: Array
    odd_margin: Array
    longest_gap: Array
    whitening: Array
    radius: float

    @classmethod
    def fit(cls, units: Sequence[Unit], runs: Sequence[Array]) -> "Envelope":
        """`runs` holds each unit's standardised values, without gaps."""
        smooth = [_smoothed(run) for run in runs]
        low = np.array([np.min([x.min(axis=0) for x in some], axis=0) for some in (runs, smooth)])
        high = np.array([np.max([x.max(axis=0) for x in some], axis=0) for some in (runs, smooth)])
        extent, n_units = high[1] - low[1], len({unit.group for unit in units})
        starts, ends = (np.array([run[row] for run in smooth]) for row in (0, -1))
        drift = (ends - starts)[[not unit.censored for unit in units]]
        sign = np.sign(drift.mean(axis=0))
        shared = np.mean(sign * drift > 0, axis=0) >= 0.7
        oldest = max(unit.life for unit in units)
        return cls(
            oldest=oldest,
            new=np.median(starts, axis=0),
            low=low,
            high=high,
            wear=np.where(shared & (np.abs(drift.mean(axis=0)) > 0.15 * extent), sign, 0),
            wear_margin=0.02 * extent + 3 * starts.std(axis=0) / n_units**0.5,
            odd_margin=np.maximum((0.2 + 2 / n_units) * extent, 0.02),
            longest_gap=np.max([_unread(unit.history).max(axis=0) for unit in units], axis=0)
            + 0.05 * oldest,
            whitening=_whitening(np.concatenate(smooth)),
            radius=_radius(smooth),
        )

    @property
    def varied(self) -> Array:
        """Which features varied in training."""
        return self.high[0] - self.low[0] > 1e-6

    def compare(self, histories: Sequence[History], standard: Stack) -> list[Departures]:
        """Judge the last row of each history, whose standardised values are in `standard`."""
        recent = standard.latest(_SMOOTH_ROWS)
        # The median is NaN for a history that is too short, and then counts for nothing.
        median = np.where(
            np.isnan(recent[:, 0]), np.nan, np.sort(recent, axis=1)[:, _SMOOTH_ROWS // 2]
        )
        levels = np.stack([recent[:, -1], median], axis=1)
        above, below = (np.fmax.reduce(x, axis=1) for x in (levels - self.high, self.low - levels))
        worn = (self.wear != 0) & (np.where(self.wear > 0, above, below) > self.wear_margin)
        odd = ~worn & (np.maximum(above, below) > self.odd_margin)
        whitened = median @ self.whitening
        far = ~(worn | odd).any(axis=1) & (np.linalg.norm(whitened, axis=1) > self.radius)
        for index in np.flatnonzero(far).tolist():
            odd[index, np.argmax(median[index] * (self.whitening @ whitened[index]))] = True
        unread = np.isnan([history.values[-1] for history in histories]) & (self.wear != 0)
        for index in np.flatnonzero(unread.any(axis=1)).tolist():
            never = np.isnan(histories[index].values).all(axis=0)
            unread[index] &= never | (_unread(histories[index])[-1] > self.longest_gap)
        older = standard.cycles[standard.edges[1:] - 1] > self.oldest
        found = [Departures(one, (), (), ()) for one in older.tolist()]
        for index in np.flatnonzero((worn | odd | unread).any(axis=1)).tolist():
            names = (tuple(compress(histories[index].names, m[index])) for m in (worn, odd, unread))
            found[index] = Departures(found[index].older, *names)
        return found

    def suspects(self, standard: Stack, most: int) -> Array:
        """For each history, the features that are farthest from a usual new unit's, and then -1."""
        recent = standard.latest(_SMOOTH_ROWS) - self.new
        read = ~np.isnan(recent)
        distances = np.abs(recent.sum(axis=1, where=read) / read.sum(axis=1))
        distances *= np.where(self.wear, 1, 0.25)
        order = np.argsort(-distances)[:, :most]
        return np.where(np.take_along_axis(distances, order, axis=1) > 1e-6, order, -1)


def _smoothed(run: Array) -> Array:
    windows = sliding_window_view(run, min(_SMOOTH_ROWS, len(run)), axis=0)
    rows = np.union1d(spread(len(windows), 300), np.arange(len(windows))[-20:])
    return np.median(windows[rows], axis=-1)


def _unread(history: History) -> Array:
    """The cycles since each feature was last read, shape ``(n_rows, n_features)``."""
    ages = history.cycles[:, None]
    return ages - np.maximum.accumulate(np.where(np.isnan(history.values), ages[0], ages), axis=0)


def _whitening(values: Array) -> Array:
    sizes, axes = np.linalg.eigh(values.T @ values / len(values))
    return axes / np.sqrt(sizes + 0.01)


def _radius(runs: Sequence[Array]) -> float:
    """Half as far again as any unit lay from the others."""
    if len(runs) < _N_FOLDS:
        return 1e300
    folds = [np.concatenate(runs[fold::_N_FOLDS]) for fold in range(_N_FOLDS)]
    return 1.5 * max(
        np.linalg.norm(own @ _whitening(np.concatenate(folds[:i] + folds[i + 1 :])), axis=1).max()
        for i, own in enumerate(folds)
    )
