"""The small models that the default blends. They predict with numpy alone.

Ages and lives are counted in usual lives.
"""

import json
import math
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from lineside.recording import Array

_AGES = np.array([0, 0.02, 0.05, 0.1, 0.16, 0.24, 0.35, 0.5, 0.7, 1, 1.4])
_STRETCH = 0.1
_USED = np.array([0, 0.04, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 1])
_LEFT = np.geomspace(1e-3, 8, 120)
_WEAR = np.linspace(0, 1, 7)
_KERNEL_PENALTIES = 10.0 ** np.arange(-7, 0, 0.5)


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
        best = _best(held_out - used[:, None])
        self.learnt["wear"] = coefficients[:, best]
        return held_out[:, best]

    def _wear(self, X: Array) -> Array:
        return _linear(self._scaled(X), self.learnt["wear"])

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


def _linear(X: Array, coefficients: Array) -> Array:
    return X @ coefficients[:-1] + coefficients[-1]


def _best(errors: Array, weight: Array | float = 1.0) -> int:
    return int(np.argmin(np.sum(weight * errors.T**2, axis=1)))


class Prior(Member):
    """The logarithm of the whole life, not of what remains, from a unit's fixed conditions."""

    def fit(self, X: Array, task: Task) -> Array:
        _, first, unit = np.unique(task.unit, return_index=True, return_inverse=True)
        lives, X = task.log_life[first], self._learn_scale(X[first])
        # Without enough units to check a condition's effect, none is believed.
        penalties = 10.0 ** np.arange(3 if len(lives) < X.shape[1] + 4 else -2.5, 3.1, 0.5)
        held_out, coefficients = ridge(X, lives, task.fold[first], penalties)
        best = _best(held_out - lives[:, None])
        self.learnt["coefficients"] = coefficients[:, best]
        return held_out[unit, best]

    def predict(self, X: Array, age: Array) -> Array:
        return _linear(np.clip(self._scaled(X), -4, 4), self.learnt["coefficients"])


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
        beyond = np.vectorize(math.erfc, otypes=[float])
        z = np.clip((np.log(np.maximum(age, 1e-9)) - centre) / spread, None, 20)
        ratio = beyond((z - spread) / math.sqrt(2)) / beyond(z / math.sqrt(2))
        return np.exp(centre + spread**2 / 2) * ratio - np.minimum(
            age, np.exp(centre + 20 * spread)
        )


class Pace(Member):
    """Reads the share of life used off the inputs, and asks what life would explain it.

    The first input is the prior. With few parameters, it carries on to lives longer or shorter
    than any in training.
    """

    def fit(self, X: Array, task: Task) -> Array:
        used = task.age / np.exp(task.log_life)
        wear = self._learn_wear(X[:, 1:], task)
        shares = _shares(used, _USED)
        means, spreads = _moments(shares, wear[:, None])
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
        lives = age[:, None] + _LEFT
        used = age[:, None] / lives
        curve, scatter = (np.interp(used, _USED, self.learnt[key]) for key in ("curve", "scatter"))
        chances = _student((wear[:, None] - curve) / scatter, 8) / scatter * _LEFT / lives
        chances *= _student((np.log(lives) - prior) / self.learnt["spread"], 20)
        return chances @ np.minimum(_LEFT, self.learnt["cap"]) / chances.sum(axis=1)


def _student(z: Array, degrees: int) -> Array:
    """Student's density, up to a factor."""
    return (1 + z**2 / degrees) ** (-(degrees + 1) / 2) + 1e-150


def _shares(stages: Array, knots: Array) -> Array:
    """How much each row belongs to each knot, shape ``(n_rows, n_knots)``."""
    return np.column_stack([np.interp(stages, knots, one) for one in np.eye(len(knots))])


def _moments(shares: Array, values: Array) -> tuple[Array, Array]:
    """The mean and variance of each column of `values` at each knot."""
    bends = np.diff(np.eye(shares.shape[1]), axis=0)
    means = np.linalg.solve(shares.T @ shares + 0.1 * bends.T @ bends, shares.T @ values)
    weights = (shares + 1e-6) / (shares + 1e-6).sum(axis=0)
    return means, weights.T @ (values - shares @ means) ** 2 + 1e-6 * values.var(axis=0) + 1e-12


class Kernel(Member):
    """Kernel ridge regression on a few hundred of the training rows."""

    def fit(self, X: Array, task: Task) -> Array:
        self._learn_scale(np.column_stack([X, task.age]))
        X = self._inputs(X, task.age)
        centres, held_out, slopes = _kernel_ridge(X, task.target, task.fold, 300, task.seed)
        best = _best(np.clip(held_out, 0, task.cap) - task.target[:, None])
        self.learnt |= {"centres": centres, "slopes": slopes[:, best]}
        return held_out[:, best]

    def predict(self, X: Array, age: Array) -> Array:
        similar = _similarity(self._inputs(X, age), self.learnt["centres"])
        return _linear(similar, self.learnt["slopes"])

    def _inputs(self, X: Array, age: Array) -> Array:
        return self._scaled(np.column_stack([X, age])) * _weights(X.shape[1], 0.3, 2)


class ByAge(Member):
    """A kernel model at each of several ages, of how a unit differs from others of that age."""

    _knots = _AGES
    _age_weight = 0.0

    def _learn_stage(self, X: Array, task: Task) -> Array:
        return task.age

    def _stage(self, X: Array, age: Array) -> Array:
        return age

    def fit(self, X: Array, task: Task) -> Array:
        shares = _shares(self._learn_stage(X, task), self._knots)
        both = np.column_stack([X, task.age, task.target])
        means, spreads = _moments(shares, both)
        left = both - shares @ means
        self.learnt |= {"means": means, "spreads": spreads}

        # Every stage needs rows of several units, so a thin one draws on its neighbours.
        steps = np.arange(len(self._knots))
        distances = np.abs(shares @ steps - steps[:, None])
        nearest = np.sort([distances[:, mask].min(axis=1) for mask in task.held_out()], axis=0)
        enough = np.maximum(nearest[:3].max(axis=0), np.quantile(distances, 0.08, axis=1))
        weights = 1 - distances / np.maximum(1.5, enough + 0.25)[:, None]
        X, models = self._inputs(X, task.age, shares), []
        held_out = np.tile(shares @ means[:, -1:], len(_KERNEL_PENALTIES))
        for share, weight in zip(shares.T, weights, strict=True):
            near = weight > 0
            centres, some, slopes = _kernel_ridge(
                X[near], left[near, -1], task.fold[near], 150, task.seed, weight[near]
            )
            held_out[near] += share[near, None] * some
            models.append((centres, slopes))
        best = _best(np.clip(held_out, 0, task.cap) - task.target[:, None])
        self.learnt["models"] = [(centres, slopes[:, best]) for centres, slopes in models]
        return held_out[:, best]

    def predict(self, X: Array, age: Array) -> Array:
        shares = _shares(self._stage(X, age), self._knots)
        X, total = self._inputs(X, age, shares), shares @ self.learnt["means"][:, -1]
        for share, (centres, slopes) in zip(shares.T, self.learnt["models"], strict=True):
            near = share > 0
            total[near] += share[near] * _linear(_similarity(X[near], centres), slopes)
        return total

    def _inputs(self, X: Array, age: Array, shares: Array) -> Array:
        means, spreads = (shares @ self.learnt[key][:, :-1] for key in ("means", "spreads"))
        scores = np.clip((np.column_stack([X, age]) - means) / spreads**0.5, -4, 4)
        return scores * _weights(X.shape[1], 0.1, self._age_weight * math.sqrt(X.shape[1]))


class ByWear(ByAge):
    """The same at each of several degrees of wear: the share of life that seems used."""

    _knots = _WEAR
    _age_weight = 1.0

    def _stage(self, X: Array, age: Array) -> Array:
        return self._wear(X)

    def _learn_stage(self, X: Array, task: Task) -> Array:
        return self._learn_wear(X, task)


def _weights(n_inputs: int, sharpness: float, age_weight: float) -> Array:
    """What to multiply standard scores by, the age's last, to give a kernel of that sharpness."""
    weights = np.append(np.ones(n_inputs), age_weight)
    return weights * math.sqrt(sharpness / (weights @ weights))


def _similarity(X: Array, centres: Array) -> Array:
    centres = centres.astype(float)
    return np.exp(2 * X @ centres.T - (X**2).sum(axis=1)[:, None] - (centres**2).sum(axis=1))


def _kernel_ridge(
    X: Array, y: Array, fold: Array, n_centres: int, seed: int, weight: Array | None = None
) -> tuple[Array, Array, Array]:
    """Some rows as centres, and what `ridge` gives on the similarity to them (Nyström's method)."""
    centres = X[np.random.default_rng(seed).permutation(len(X))[:n_centres]].astype(np.float32)
    sizes, axes = np.linalg.eigh(_similarity(centres.astype(float), centres))
    whitening = axes[:, sizes > 1e-6] / np.sqrt(sizes[sizes > 1e-6])
    features = _similarity(X, centres) @ whitening
    held_out, slopes = ridge(features, y, fold, _KERNEL_PENALTIES, weight)
    return centres, held_out, np.vstack([whitening @ slopes[:-1], slopes[-1]])


class _Bagged(Member):
    """The mean of one model for each fold."""

    def _bag(self, X: Array, task: Task, train: Callable[[Array], Any]) -> Array:
        held_out, self.learnt["models"] = np.empty(len(X)), []
        for mask in task.held_out():
            self.learnt["models"].append(model := train(np.flatnonzero(~mask)))
            held_out[mask] = self._run(model, X[mask])
        return held_out

    def _mean(self, X: Array) -> Array:
        return np.mean([self._run(model, X) for model in self.learnt["models"]], axis=0)

    def _run(self, model: Any, X: Array) -> Array:
        raise NotImplementedError


class Perceptrons(_Bagged):
    """Small neural networks."""

    def fit(self, X: Array, task: Task) -> Array:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.neural_network import MLPRegressor

        random = np.random.RandomState(task.seed)
        mean, scale = self.learnt["target"] = task.target.mean(), task.target.std() + 1e-9

        def train(rows: Array) -> list[tuple[Array, Array]]:
            net = MLPRegressor(
                hidden_layer_sizes=(48, 16),
                alpha=0.1,
                batch_size=min(128, len(rows)),
                random_state=random,
                warm_start=True,
                n_iter_no_change=100,
            )
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                for rate, epochs in (4e-3, 30), (5e-4, 6):
                    net.set_params(learning_rate_init=rate, max_iter=epochs)
                    net.fit(X[rows].astype(np.float32), y[rows].astype(np.float32))
            return list(zip(net.coefs_, net.intercepts_, strict=True))

        X, y = self._learn_scale(np.column_stack([X, task.age])), (task.target - mean) / scale
        return mean + scale * self._bag(X, task, train)

    def predict(self, X: Array, age: Array) -> Array:
        mean, scale = self.learnt["target"]
        return mean + scale * self._mean(self._scaled(np.column_stack([X, age])))

    def _run(self, model: Any, X: Array) -> Array:
        for weights, bias in model[:-1]:
            X = np.maximum(X @ weights + bias, 0)
        return (X @ model[-1][0] + model[-1][1])[:, 0]


class Trees(_Bagged):
    """Gradient-boosted trees on levels and rates. Two fifths of the inputs are levels.

    They learn the root of the remaining life, which favours the end of life. They also learn from
    copies of the units that wear a little faster or slower, since no two paces are the same.
    """

    _depth = 4

    def fit(self, X: Array, task: Task) -> Array:
        import xgboost

        base = self.learnt["base"] = float(np.sqrt(task.target).mean())
        random = np.random.default_rng(task.seed)
        parameters = {
            "max_depth": self._depth,
            "eta": 0.07,
            "max_bin": 32,
            "subsample": 0.6,
            "colsample_bytree": 0.3,
            "min_child_weight": 20,
            "base_score": 0,
            "nthread": 1,
            "seed": task.seed,
        }

        def train(rows: Array) -> dict[str, Array]:
            rows = np.resize(rows, max(len(rows), min(2 * len(rows), 6000)))
            pace = np.exp(_STRETCH * random.standard_normal(len(rows)))
            y = np.sqrt(np.minimum(pace * task.remaining[rows], task.cap)) - base
            inputs = _with_rates(X[rows], pace * task.age[rows])
            data = xgboost.QuantileDMatrix(inputs, y, max_bin=32, nthread=1)
            saved = json.loads(xgboost.train(parameters, data, 150).save_raw("json"))
            trees = saved["learner"]["gradient_booster"]["model"]["trees"]
            size = 2 ** (self._depth + 1)
            keys = {"left_children": "i1", "split_indices": "i2", "split_conditions": "f4"}
            return {
                key: np.array([(tree[key] + [0] * size)[:size] for tree in trees], kind)
                for key, kind in keys.items()
            }

        return self._life(self._bag(_with_rates(X, task.age), task, train))

    def predict(self, X: Array, age: Array) -> Array:
        return self._life(self._mean(_with_rates(X, age)))

    def _life(self, root: Array) -> Array:
        return np.maximum(root + self.learnt["base"], 0) ** 2

    def _run(self, model: Any, X: Array) -> Array:
        """Walk all trees at once. A leaf has no child, and its value in place of a threshold."""
        left, column, value = (array.ravel() for array in model.values())
        roots = np.arange(0, len(left), model["left_children"].shape[1])
        X, nodes = X.astype(np.float32), np.tile(roots, (len(X), 1))
        for _ in range(self._depth):
            right = np.take_along_axis(X, column[nodes], axis=1) >= value[nodes]
            nodes = np.where(left[nodes] < 0, nodes, roots + left[nodes] + right)
        return value[nodes].sum(axis=1, dtype=float)


def _with_rates(X: Array, age: Array) -> Array:
    levels, changes = np.split(X, [2 * X.shape[1] // 5], axis=1)
    return np.column_stack([levels, changes / (age[:, None] + 0.02), age])
