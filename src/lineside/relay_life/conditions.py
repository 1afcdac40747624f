"""Operating conditions that change from row to row, and hide wear unless they are taken out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from lineside.recording import Array
from lineside.relay_life.history import History, Stack, held

_MOST_LEVELS, _MOST_REGIMES, _FEWEST_ROWS = 16, 48, 20


@dataclass(frozen=True, eq=False)
class Conditions:
    """Puts each row on the scale of the others that were measured at the same settings.

    Attributes
    ----------
    settings
        The indices of the features that name the regime; empty if there is only one.
    centres
        Their values in each regime, in units of `steps`, shape ``(n_regimes, n_settings)``.
    mean, scale
        Of each feature in each regime, shape ``(n_regimes, n_features)``.
    covariance
        Of the standardised features.
    """

    settings: Array
    steps: Array
    centres: Array
    mean: Array
    scale: Array
    covariance: Array

    @classmethod
    def fit(cls, histories: Sequence[History], fallback: Array) -> "Conditions":
        """Find the regimes in the rows of `histories`, whose gaps may be filled from `fallback`.

        A setting is a feature that keeps to a few levels, and whose level explains much of how
        other features jump from one row to the next.
        """
        values = np.concatenate([history.filled(fallback) for history in histories])
        read = ~np.isnan(np.concatenate([history.values for history in histories]))
        unit = np.repeat(np.arange(len(histories)), [len(history) for history in histories])
        levels = {j: found for j, x in enumerate(values.T) if (found := _levels(x)) is not None}
        regime, settings = np.zeros(len(values), np.intp), []

        floor = 1e-12 * np.sum(values**2, axis=0) + 1e-300

        def jumps(regime: Array, sure: Array) -> Array:
            left = values - _by_regime(values, regime, sure)[regime]
            both = sure[1:] & sure[:-1] & (np.diff(unit) == 0)[:, None]
            return np.sum(np.diff(left, axis=0) ** 2, axis=0, where=both) + floor

        for j in sorted(levels, key=lambda j: -levels[j].max()):
            _, finer = np.unique(regime * _MOST_LEVELS + levels[j], return_inverse=True)
            counts = np.bincount(finer)
            if len(counts) > _MOST_REGIMES or np.median(counts) < _FEWEST_ROWS:
                continue
            sure = read & read[:, [j]]
            if (np.delete(jumps(finer, sure) / jumps(regime, sure), j) < 0.6).any():
                regime, read = finer, sure
                settings.append(j)
        mean = _by_regime(values, regime, read)
        scale = np.sqrt(_by_regime((values - mean[regime]) ** 2, regime, read))
        counts = np.bincount(regime)[:, None]
        pooled = np.sqrt(np.sum(counts * scale**2, axis=0) / len(values))
        scale = np.where((counts >= 5 * _FEWEST_ROWS) & (scale > pooled / 10), scale, pooled)
        # A feature that never varies is measured against its own size.
        size = np.where(mean.any(axis=0), np.abs(mean).max(axis=0), 1)
        scale = np.where(pooled > 1e-9 * size, scale, size)
        steps = values[:, settings].std(axis=0)
        conditions = cls(
            np.array(settings, np.intp), steps, mean[:, settings] / steps, mean, scale, np.empty(0)
        )
        rows = conditions._held(histories, fallback).values
        rows = np.nan_to_num(rows[np.isnan(rows).sum(axis=1) == np.isnan(rows).sum(axis=1).min()])
        return replace(conditions, covariance=rows.T @ rows / len(rows))

    def regimes(self, values: Array) -> Array:
        """The nearest regime to each row of `values`, which has no gaps."""
        settings = values[..., self.settings] / self.steps
        return np.argmin((self.centres**2).sum(axis=1) - 2 * settings @ self.centres.T, axis=-1)

    def standardise(self, histories: Sequence[History], fallback: Array) -> Stack:
        """The histories' values in standard deviations from their regime's mean, without gaps.

        A gap holds the reading before it or, if there is none, what the row's others suggest.
        """
        stack = self._held(histories, fallback)
        for index in np.flatnonzero(np.isnan(stack.values[stack.edges[:-1]]).any(axis=1)):
            values = stack.values[slice(*stack.edges[index : index + 2])]
            # The first rows lack the most, and each feature that begins ends a stretch of them.
            for start, stop in pairwise(np.unique([0, *np.isnan(values).sum(axis=0)])):
                read = ~np.isnan(values[start])
                known = self.covariance[read][:, read] + 0.05 * np.eye(read.sum())
                slopes = np.linalg.solve(known, self.covariance[read][:, ~read])
                values[start:stop, ~read] = values[start:stop, read] @ slopes
        return stack

    def _held(self, histories: Sequence[History], fallback: Array) -> Stack:
        """A reading can be carried into another regime only once it is standardised."""
        stack, regime = Stack.of(histories), np.zeros(1, np.intp)
        values = stack.values
        if len(self.settings):
            regime = self.regimes(np.concatenate([one.filled(fallback) for one in histories]))
            values[np.isnan(values[:, self.settings]).any(axis=1)] = np.nan
        values -= self.mean.T.take(regime, axis=1).T
        values /= self.scale.T.take(regime, axis=1).T
        if np.isnan(values).any():
            for run in stack.runs:
                run[:] = held(run)
        return stack

    def restated(self, standard: Array, values: Array) -> Array:
        """What a `standard` row would read in the regime of each row of `values`, or of all."""
        regime = self.regimes(values) if len(self.settings) else 0
        return self.mean[regime] + standard * self.scale[regime]


def _levels(values: Array) -> Array | None:
    """The level of each value, if they keep to a few that lie well apart."""
    distinct = np.unique(values)
    gaps = np.diff(distinct)
    wide = gaps > 0.02 * gaps.sum()
    if not 0 < wide.sum() < _MOST_LEVELS or gaps[wide].sum() < 0.6 * gaps.sum():
        return None
    return np.searchsorted(distinct[1:][wide], values, side="right")


def _by_regime(values: Array, regime: Array, read: Array) -> Array:
    """The mean of the values that were `read` in each regime, or of all if none was."""
    members = (regime == one for one in range(regime.max() + 1))
    return np.array([np.average(values[m], axis=0, weights=read[m] + 1e-12) for m in members])
