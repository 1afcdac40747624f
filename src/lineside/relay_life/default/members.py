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

_AGES = np.array([0, 0.05, 0.12, 0.22, 0.35, 0.5, 0.7, 1, 1.5])
_WEAR = np.linspace(0, 1, 7)
_EARLY = 0.05  # Added to an age before taking its logarithm.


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


class Survival(Member):
    """A log-normal life, longer or shorter by the unit's fixed conditions, given that it lasted."""

    def fit(self, X: Array, task: Task) -> Array:
        _, first, unit = np.unique(task.unit, return_index=True, return_inverse=True)
        lives, X = task.log_life[first], self._learn_scale(X[first])
        # Without enough units to check a condition's effect, none is believed.
        penalties = 10.0 ** np.arange(3 if len(lives) < X.shape[1] + 4 else -2.5, 3.1, 0.5)
        held_out, coefficients = ridge(X, lives, task.fold[first], penalties)
        best = _best(held_out - lives[:, None])
        squares = np.sum((held_out[:, best] - lives) ** 2)
        self.learnt |= {
            "coefficients": coefficients[:, best],
            "spread": math.sqrt((squares + 0.01) / (len(lives) + 1)),
        }
        return self._given_age(held_out[unit, best], task.age)

    def predict(self, X: Array, age: Array) -> Array:
        X = np.clip(self._scaled(X), -4, 4)
        return self._given_age(_linear(X, self.learnt["coefficients"]), age)

    def _given_age(self, centre: Array, age: Array) -> Array:
        spread, beyond = self.learnt["spread"], np.vectorize(math.erfc, otypes=[float])
        z = np.clip((np.log(np.maximum(age, 1e-9)) - centre) / spread, None, 20)
        ratio = beyond((z - spread) / math.sqrt(2)) / beyond(z / math.sqrt(2))
        return np.exp(centre + spread**2 / 2) * ratio - np.minimum(
            age, np.exp(centre + 20 * spread)
        )


class ByAge(Member):
    """At each of several ages, a linear model of how long units that look like this one live."""

    _knots = _AGES
    _penalties = 10.0 ** np.arange(-3, 1.6, 0.5)

    def _stage(self, X: Array, age: Array) -> Array:
        return age

    def fit(self, X: Array, task: Task) -> Array:
        stages = np.clip(self._stage(X, task.age), self._knots[0], self._knots[-1])
        # Every stage needs rows of several units, so a thin one draws on its neighbours.
        places = np.interp(stages, self._knots, np.arange(len(self._knots)))
        distances = np.abs(places - np.arange(len(self._knots))[:, None])
        nearest = np.sort([distances[:, mask].min(axis=1) for mask in task.held_out()], axis=0)
        enough = np.maximum(nearest[:3].max(axis=0), np.quantile(distances, 1 / 12, axis=1))
        widths = np.maximum(1.25, enough + 0.25)
        X = np.column_stack([X, np.log(task.age + _EARLY)])
        held_out = np.zeros((len(X), len(self._penalties)))
        shares, fitted = self._shares(stages), []
        for knot, width in enumerate(widths):
            near = np.abs(places - knot) < width
            own, weight = X[near], 1 - np.abs(places[near] - knot) / width
            mean, scale = own.mean(axis=0), own.std(axis=0) + 1e-3 * X.std(axis=0) + 1e-9
            stretch = np.append(np.ones(X.shape[1] - 1), 10)  # Age is hardly penalised.
            own = np.clip((own - mean) / scale, -4, 4) * stretch
            some, slopes = ridge(own, task.log_life[near], task.fold[near], self._penalties, weight)
            held_out[near] += shares[near, knot, None] * some
            fitted.append((mean, scale, slopes * np.append(stretch, 1)[:, None]))
        held_out = _remaining(held_out, task.age[:, None])
        best = _best(np.minimum(held_out, task.cap) - task.target[:, None])
        means, scales, slopes = map(np.array, zip(*fitted, strict=True))
        self.learnt |= {"means": means, "scales": scales, "slopes": slopes[..., best]}
        return held_out[:, best]

    def predict(self, X: Array, age: Array) -> Array:
        shares = self._shares(self._stage(X, age))
        X, log_life = np.column_stack([X, np.log(age + _EARLY)]), np.zeros(len(age))
        for share, mean, scale, slopes in zip(
            shares.T, *(self.learnt[key] for key in ("means", "scales", "slopes")), strict=True
        ):
            near = share > 0
            log_life[near] += share[near] * _linear(
                np.clip((X[near] - mean) / scale, -4, 4), slopes
            )
        return _remaining(log_life, age)

    def _shares(self, stages: Array) -> Array:
        return np.column_stack(
            [np.interp(stages, self._knots, e) for e in np.eye(len(self._knots))]
        )


class ByWear(ByAge):
    """The same at each of several degrees of wear: the share of life that seems used."""

    _knots = _WEAR

    def _stage(self, X: Array, age: Array) -> Array:
        return _linear(self._scaled(X), self.learnt["wear"])

    def fit(self, X: Array, task: Task) -> Array:
        used, penalties = task.age / np.exp(task.log_life), 10.0 ** np.arange(-2, 1.1, 0.5)
        held_out, coefficients = ridge(self._learn_scale(X), used, task.fold, penalties)
        self.learnt["wear"] = coefficients[:, _best(held_out - used[:, None])]
        return super().fit(X, task)


def _remaining(log_life: Array, age: Array) -> Array:
    return np.maximum(np.exp(np.minimum(log_life, 3)) - age, 0)


class Kernel(Member):
    """Kernel ridge regression on a few hundred of the training rows."""

    def fit(self, X: Array, task: Task) -> Array:
        X = self._learn_scale(np.column_stack([X, task.age]))
        centres = np.random.default_rng(task.seed).permutation(len(X))[:300]
        self.learnt["centres"] = X[centres].astype(np.float32)
        similar = self._similarity(X)
        sizes, axes = np.linalg.eigh(similar[centres])
        whitening = axes[:, sizes > 1e-6] / np.sqrt(sizes[sizes > 1e-6])
        penalties = 10.0 ** np.arange(-7, -0.9, 0.5)
        held_out, slopes = ridge(similar @ whitening, task.target, task.fold, penalties)
        best = _best(np.clip(held_out, 0, task.cap) - task.target[:, None])
        self.learnt["slopes"] = np.append(whitening @ slopes[:-1, best], slopes[-1, best])
        return held_out[:, best]

    def predict(self, X: Array, age: Array) -> Array:
        X = self._scaled(np.column_stack([X, age]))
        return _linear(self._similarity(X), self.learnt["slopes"])

    def _similarity(self, X: Array) -> Array:
        weight = np.append(np.ones(X.shape[1] - 1), 2) * math.sqrt(0.3 / (X.shape[1] + 3))
        X, centres = X * weight, self.learnt["centres"] * weight
        return np.exp(2 * X @ centres.T - (X**2).sum(axis=1)[:, None] - (centres**2).sum(axis=1))


class _Bagged(Member):
    """The mean of one model for each fold."""

    def _bag(self, X: Array, y: Array, task: Task, train: Callable[[Array, Array], Any]) -> Array:
        held_out, self.learnt["models"] = np.empty(len(y)), []
        for mask in task.held_out():
            self.learnt["models"].append(model := train(X[~mask], y[~mask]))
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

        def train(X: Array, y: Array) -> list[tuple[Array, Array]]:
            net = MLPRegressor(
                hidden_layer_sizes=(48, 16),
                alpha=0.1,
                batch_size=min(128, len(X)),
                random_state=random,
                warm_start=True,
                n_iter_no_change=100,
            )
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                for rate, epochs in (4e-3, 30), (5e-4, 6):
                    net.set_params(learning_rate_init=rate, max_iter=epochs)
                    net.fit(X.astype(np.float32), y.astype(np.float32))
            return list(zip(net.coefs_, net.intercepts_, strict=True))

        X = self._learn_scale(np.column_stack([X, task.age]))
        return mean + scale * self._bag(X, (task.target - mean) / scale, task, train)

    def predict(self, X: Array, age: Array) -> Array:
        mean, scale = self.learnt["target"]
        return mean + scale * self._mean(self._scaled(np.column_stack([X, age])))

    def _run(self, model: Any, X: Array) -> Array:
        for weights, bias in model[:-1]:
            X = np.maximum(X @ weights + bias, 0)
        return (X @ model[-1][0] + model[-1][1])[:, 0]


class Trees(_Bagged):
    """Gradient-boosted trees on the root of the remaining life, which favours the end of life."""

    _depth = 4

    def fit(self, X: Array, task: Task) -> Array:
        import xgboost

        y = np.sqrt(task.target)
        self.learnt["base"] = float(y.mean())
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

        def train(X: Array, y: Array) -> dict[str, Array]:
            data = xgboost.QuantileDMatrix(X, y, max_bin=32, nthread=1)
            saved = json.loads(xgboost.train(parameters, data, 150).save_raw("json"))
            trees = saved["learner"]["gradient_booster"]["model"]["trees"]
            size = 2 ** (self._depth + 1)
            keys = {"left_children": "i1", "split_indices": "i2", "split_conditions": "f4"}
            return {
                key: np.array([(tree[key] + [0] * size)[:size] for tree in trees], kind)
                for key, kind in keys.items()
            }

        return self._life(self._bag(np.column_stack([X, task.age]), y - y.mean(), task, train))

    def predict(self, X: Array, age: Array) -> Array:
        return self._life(self._mean(np.column_stack([X, age])))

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
