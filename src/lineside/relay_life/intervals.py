"""A 90% interval for any method, from the errors that it made on held-out units."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lineside.recording import Array
from lineside.relay_life.history import Unit

LEVEL = 0.9
FEWEST_UNITS = 4

_N_KNOTS = 13
_TAIL = (1 - LEVEL) / 2
# The held-out units also chose the model, so a few of them understate its errors.
_FLATTERY = 40
# Without held-out units, a life may be this many times longer or shorter than predicted.
_UNCALIBRATED_FACTOR = 2.5


class HeldOut(NamedTuple):
    """What was `predicted` at some `rows` of a unit that the method had not been fitted to."""

    unit: Unit
    rows: Array
    predicted: Array


@dataclass(frozen=True, eq=False)
class Interval:
    """How far the truth lies from a prediction, by the prediction and by the share of life used.

    Attributes
    ----------
    predictions, shares
        The knots of the two axes.
    below, above
        The truth minus the prediction at the interval's ends, shape ``(n_knots, n_knots)``.
    """

    predictions: Array
    shares: Array
    below: Array
    above: Array

    @classmethod
    def fit(cls, held_out: Sequence[HeldOut], cap: float) -> "Interval | None":
        """Calibrate on `held_out`; None if too few of its units failed.

        A censored unit counts where most of its remaining life was seen and not guessed: without
        it, only short lives would. The interval is widened as Student's t is, counting units.
        """
        from scipy.special import stdtrit

        n_units = len({one.unit.group for one in held_out if not one.unit.censored})
        if n_units < FEWEST_UNITS:
            return None
        rows = np.hstack(
            [
                [u.history.cycles[r], u.remaining[r], some, np.full(len(r), u.guessed)]
                for u, r, some in held_out
            ]
        )
        ages, truth, predicted, _ = rows[:, rows[1] - rows[3] >= np.minimum(rows[3], cap)]
        predicted, at_cap = np.clip(predicted, 0, cap), truth >= cap
        errors = np.minimum(truth, cap) - predicted
        axes = predicted, _share_used(ages, predicted)
        knots = [np.quantile(axis, np.linspace(0, 1, _N_KNOTS)) for axis in axes]
        places = [_place(axis, some) for axis, some in zip(axes, knots, strict=True)]
        width = 0.5 * (_N_KNOTS - 1) * n_units**-0.35

        sizes = _nearness(places, width / 2)
        scale = sizes @ np.abs(errors) / sizes.sum(axis=-1) + 1e-9 * predicted.max() + 1e-300
        scores = errors / _interpolate(scale, places)
        # The truth is only known to be at or beyond the cap, however near that is.
        scores[at_cap] = np.abs(scores).max() + 1
        order = np.argsort(scores, kind="stable")
        scores, near = scores[order], _nearness(places, width)[..., order]
        near /= near.sum(axis=-1, keepdims=True)
        reached = near.cumsum(axis=-1)
        capped = near @ at_cap[order] > _TAIL
        low, high = (
            scores[np.minimum((reached < level).sum(axis=-1), len(scores) - 1)]
            for level in (_TAIL, 1 - _TAIL)
        )
        normal = stdtrit(math.inf, 1 - _TAIL)
        widening = stdtrit(n_units - 1, 1 - _TAIL) / normal
        widening *= math.sqrt(1 + 1 / n_units + _FLATTERY / n_units**2)
        below = scale * np.minimum(low, 0) * widening
        above = np.where(capped, cap, scale * np.maximum(high, 0) * widening)
        return cls(knots[0], knots[1], below, above)

    def around(self, ages: Array, predicted: Array) -> tuple[Array, Array]:
        """The ends of the interval, before they are clipped."""
        places = [
            _place(predicted, self.predictions),
            _place(_share_used(ages, predicted), self.shares),
        ]
        growth = np.maximum(predicted / max(self.predictions[-1], 1e-300), 1)
        return (
            predicted + growth * _interpolate(self.below, places),
            predicted + growth * _interpolate(self.above, places),
        )


def uncalibrated(ages: Array, predicted: Array) -> tuple[Array, Array]:
    """A wide interval, for a model with too few units to hold any out."""
    lives = ages + predicted
    return lives / _UNCALIBRATED_FACTOR - ages, lives * _UNCALIBRATED_FACTOR - ages


def _share_used(ages: Array, predicted: Array) -> Array:
    return ages / np.maximum(ages + predicted, 1e-300)


def _place(values: Array, knots: Array) -> Array:
    """Where values fall among the knots, counted from 0; in the middle of knots that coincide."""
    middles = (knots.searchsorted(knots) + knots.searchsorted(knots, side="right") - 1) / 2
    return np.interp(values, knots, middles)


def _nearness(places: Sequence[Array], width: float) -> Array:
    """Each row's weight at each pair of knots, shape ``(n_knots, n_knots, n_rows)``."""
    first, second = (((np.arange(_N_KNOTS)[:, None] - place) / width) ** 2 for place in places)
    return (1 + (first[:, None] + second) / 8) ** -5


def _interpolate(grid: Array, places: Sequence[Array]) -> Array:
    first, second = (np.maximum(1 - np.abs(p[:, None] - np.arange(len(grid))), 0) for p in places)
    return np.sum((first @ grid) * second, axis=1)
