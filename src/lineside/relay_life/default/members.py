"""What the blend's members share, and the simplest of them. All predict with numpy alone.

Ages and lives are counted in usual lives.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from lineside.recording import Array

_USED = np.array([0, 0.04, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 1])
_LEFT = np.geomspace(1e-3, 8, 120)


class Task(NamedTuple):
    """The truth for each training row, and the unit, group and fold that the row belongs to."""

    age: Array
    remaining: Array
    cap: float
    unit: Array
    group: Array
    fold: Array
    n_failed: int
    seed: int

    @property
    def target(self) -> Array:
        """The remaining life, capped."""
        return np.minimum(self.remaining, self.cap)

    @property
    def log_life(self) -> Array:
        """The logarithm of each row's whole life."""
        return np.log(np.maximum(self.age + self.remaining, 1e-3))

    def held_out(self) -> Iterator[Array]:
        """The mask of each fold's rows."""
        return (self.fold == fold for fold in np.unique(self.fold))


@dataclass
class Member:
    """A model of remaining life from inputs `X`, shape ``(n_rows, n_inputs)``, and age."""

    learnt: dict[str, Any] = field(default_factory=dict)

    def fit(self, X: Array, task: Task) -> Array:
        """Learn from all rows, and return what is predicted for each without its fold."""
        raise NotImplementedError

    def predict(self, X: Array, age: Array) -> Array:
        """The remaining life at each row."""
        raise NotImplementedError

    def _learn_scale(self, X: Array) -> Array:
        self.learnt |= {"mean": X.mean(axis=0), "scale": X.std(axis=0) + 1e-6}
        return self._scaled(X)

    def _learn_wear(self, X: Array, task: Task) -> Array:
        """Fit a line from `X` to the share of life used, and return its held-out values."""
        used, penalties = task.age / np.exp(task.log_life), 10.0 ** np.arange(-3, 1.1, 0.5)
        held_out, coefficients = ridge(self._learn_scale(X), used, task.fold, penalties)
        best = least(held_out - used[:, None])
        self.learnt["wear"] = coefficients[:, best]
        return held_out[:, best]

    def _wear(self, X: Array) -> Array:
        return linear(self._scaled(X), self.learnt["wear"])

    def _scaled(self, X: Array) -> Array:
        return (X - self.learnt["mean"]) / self.learnt["scale"]


def ridge(
    X: Array, y: Array, fold: Array, penalties: Array, weight: Array | None = None
) -> tuple[Array, Array]:
    """Ridge regression under each penalty: held-out predictions, and the coefficients from all.

    Their shapes are ``(n_rows, n_penalties)`` and ``(n_inputs + 1, n_penalties)``; the last
    coefficient is the intercept. With a single fold, the predictions are not held out.
    """
    weight = np.ones(len(y)) if weight is None else weight
    X = np.column_stack([X, np.ones(len(y))])
    masks = [fold == one for one in np.unique(fold)]
    grams = [(X[mask].T * weight[mask]) @ np.column_stack([X[mask], y[mask]]) for mask in masks]
    total = np.sum(grams, axis=0)

    def solve(gram: Array) -> Array:
        moments = gram / gram[-1, -2]
        means, centred = moments[-1, :-2], moments[:-1] - np.outer(moments[:-1, -2], moments[-1])
        sizes, axes = np.linalg.eigh(centred[:, :-2])
        slopes = axes @ ((axes.T @ centred[:, -1])[:, None] / (np.abs(sizes)[:, None] + penalties))
        return np.vstack([slopes, moments[-1, -1] - means @ slopes])

    held_out = np.empty((len(y), len(penalties)))
    for mask, gram in zip(masks, grams, strict=True):
        held_out[mask] = X[mask] @ solve(total - gram if len(masks) > 1 else total)
    return held_out, solve(total)


def linear(X: Array, coefficients: Array) -> Array:
    """Apply one column of what `ridge` gives."""
    return X @ coefficients[:-1] + coefficients[-1]


def least(errors: Array) -> int:
    """The column of `errors` with the least sum of squares."""
    return int(np.argmin(np.sum(errors**2, axis=0)))


class Prior(Member):
    """The logarithm of the whole life, not of what remains, from a unit's fixed conditions."""

    def fit(self, X: Array, task: Task) -> Array:
        _, first, unit = np.unique(task.unit, return_index=True, return_inverse=True)
        lives, X = task.log_life[first], self._learn_scale(X[first])
        # Without enough units to check a condition's effect, none is believed.
        penalties = 10.0 ** np.arange(3 if len(lives) < X.shape[1] + 4 else -2.5, 3.1, 0.5)
        held_out, coefficients = ridge(X, lives, task.fold[first], penalties)
        best = least(held_out - lives[:, None])
        self.learnt["coefficients"] = coefficients[:, best]
        return held_out[unit, best]

    def predict(self, X: Array, age: Array) -> Array:
        return linear(np.clip(self._scaled(X), -4, 4), self.learnt["coefficients"])


def _prior_spread(prior: Array, task: Task) -> float:
    errors = (task.log_life - prior)[np.unique(task.unit, return_index=True)[1]]
    return math.sqrt((errors @ errors + 0.01) / (len(errors) + 1))


class Survival(Member):
    """A log-normal life around the prior, its one input, given that the unit has lasted so far."""

    def fit(self, X: Array, task: Task) -> Array:
        self.learnt["spread"] = _prior_spread(X[:, 0], task)
        return self.predict(X, task.age)

    def predict(self, X: Array, age: Array) -> Array:
        centre, spread = X[:, 0], self.learnt["spread"]
        z = np.minimum((np.log(np.maximum(age, 1e-9)) - centre) / spread, 20)
        shifted, plain = (
            np.fromiter(map(math.erfc, (x / math.sqrt(2)).tolist()), float) for x in (z - spread, z)
        )
        life = np.exp(centre + spread**2 / 2) * shifted / plain
        return life - np.minimum(age, np.exp(centre + 20 * spread))


class Pace(Member):
    """Reads the share of life used off the inputs, and asks what life would explain it.

    The first input is the prior. With few parameters, it carries on to lives longer or shorter
    than any in training.
    """

    def fit(self, X: Array, task: Task) -> Array:
        used = task.age / np.exp(task.log_life)
        wear = self._learn_wear(X[:, 1:], task)
        shares = memberships(used, _USED)
        means, spreads = moments_at_knots(shares, wear[:, None])
        self.learnt |= {
            "curve": means[:, 0],
            "scatter": np.sqrt(spreads[:, 0]),
            "spread": max(_prior_spread(X[:, 0], task), 0.1),
            "cap": min(task.cap, 1e3),
        }
        return self._posterior_mean(X[:, :1], wear, task.age)

    def predict(self, X: Array, age: Array) -> Array:
        return self._posterior_mean(X[:, :1], self._wear(X[:, 1:]), age)

    def _posterior_mean(self, prior: Array, wear: Array, age: Array) -> Array:
        ages, own = np.unique(age, return_inverse=True)
        used = ages[:, None] / (lives := ages[:, None] + _LEFT)
        curve, scatter = (np.interp(used, _USED, self.learnt[key]) for key in ("curve", "scatter"))
        # What depends on the age alone is worked out once. Single precision does for the rest.
        grids = curve, scatter, np.log(lives), _LEFT * lives[:, -1:] / (scatter * lives)
        curve, scatter, log_lives, density = np.array(grids, np.float32).take(own, axis=1)
        chances = _log_student(curve, wear[:, None], scatter, 8)
        chances += _log_student(log_lives, prior, self.learnt["spread"], 20)
        chances -= chances.max(axis=1, keepdims=True)
        density *= np.exp(chances, out=chances)
        left = np.minimum(_LEFT, self.learnt["cap"]).astype(np.float32)
        return np.vecdot(density, left).astype(float) / np.einsum("rl->r", density)


def _log_student(values: Array, centre: Array, scale: Array | float, degrees: int) -> Array:
    """The logarithm of Student's density up to a constant, in place of `values`."""
    values -= centre.astype(values.dtype)
    values /= scale
    values *= values
    values += degrees
    return np.multiply(np.log(values, out=values), -(degrees + 1) / 2, out=values)


def memberships(stages: Array, knots: Array) -> Array:
    """How much each row belongs to each knot, shape ``(n_rows, n_knots)``."""
    steps = np.arange(len(knots))
    return np.maximum(1 - np.abs(np.interp(stages, knots, steps) - steps[:, None]), 0).T


def moments_at_knots(shares: Array, values: Array) -> tuple[Array, Array]:
    """The mean and variance of each column of `values` at each knot."""
    bends = np.diff(np.eye(shares.shape[1]), axis=0)
    means = np.linalg.solve(shares.T @ shares + 0.1 * bends.T @ bends, shares.T @ values)
    weights = (shares + 1e-6) / (shares + 1e-6).sum(axis=0)
    return means, weights.T @ (values - shares @ means) ** 2 + 1e-6 * values.var(axis=0) + 1e-12
