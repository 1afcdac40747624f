"""The members that keep one model for each fold, and average them."""

import json
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from lineside.recording import Array
from lineside.relay_life.default.members import Member, Task

_STRETCH = 0.1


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
        n_trees = 60 if task.n_failed < 30 else 150
        parameters = {
            "max_depth": self._depth,
            "eta": 10.5 / n_trees,
            "max_bin": 32,
            "subsample": 0.6,
            "colsample_bytree": 0.3,
            "min_child_weight": 20,
            "base_score": 0,
            "nthread": 1,
            "seed": task.seed,
        }
        aged = _with_rates(X, task.age)
        bins = xgboost.QuantileDMatrix(aged, max_bin=32, nthread=1)

        def train(rows: Array) -> dict[str, Array]:
            rows = np.resize(rows, max(len(rows), min(2 * len(rows), 6000)))
            pace = np.exp(_STRETCH * random.standard_normal(len(rows)))
            y = np.sqrt(np.minimum(pace * task.remaining[rows], task.cap)) - base
            inputs = _with_rates(X[rows], pace * task.age[rows])
            data = xgboost.QuantileDMatrix(inputs, y, ref=bins, max_bin=32, nthread=1)
            saved = json.loads(xgboost.train(parameters, data, n_trees).save_raw("json"))
            trees = saved["learner"]["gradient_booster"]["model"]["trees"]
            size = 2 ** (self._depth + 1)
            keys = {"left_children": "i1", "split_indices": "i2", "split_conditions": "f4"}
            return {
                key: np.array([(tree[key] + [0] * size)[:size] for tree in trees], kind)
                for key, kind in keys.items()
            }

        return self._life(self._bag(aged, task, train))

    def predict(self, X: Array, age: Array) -> Array:
        return self._life(self._mean(_with_rates(X, age)))

    def _life(self, root: Array) -> Array:
        return np.maximum(root + self.learnt["base"], 0) ** 2

    def _run(self, model: Any, X: Array) -> Array:
        """Walk all trees at once. A leaf has no child, and its value in place of a threshold."""
        left, column, value = (array.ravel() for array in model.values())
        size = model["left_children"].shape[1]
        own, leaf = np.arange(len(left)), left < 0
        child = np.where(leaf, own, own - own % size + left)
        threshold, column = np.where(leaf, np.nan, value), column.astype(int)
        X, nodes = X.astype(np.float32), own[::size]
        rows = X.shape[1] * np.arange(len(X))[:, None]
        for _ in range(self._depth):
            nodes = child.take(nodes) + (X.take(rows + column.take(nodes)) >= threshold.take(nodes))
        return value.take(nodes).sum(axis=1, dtype=float)


def _with_rates(X: Array, age: Array) -> Array:
    levels, changes = np.split(X, [2 * X.shape[1] // 5], axis=1)
    return np.column_stack([levels, changes.round(9) / (age[:, None] + 0.02), age])
