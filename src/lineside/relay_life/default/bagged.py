"""The members that keep one model for each fold, and average them."""

import json
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from lineside.recording import Array
from lineside.relay_life.default.members import Member, Task

_STRETCH = 0.1
_TREE_TYPES = {"left_children": "i1", "split_indices": "i2", "split_conditions": "f4"}


class _Bagged(Member):
    """The mean of one model for each fold."""

    def _bag(self, X: Array, task: Task, train: Callable[[Array], Any]) -> Array:
        held_out, self.learnt["models"] = np.empty(len(X)), []
        for mask in task.held_out():
            self.learnt["models"].append(model := train(np.flatnonzero(~mask)))
            held_out[mask] = self._run(model, X[mask])
        return held_out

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
        X = self._scaled(np.column_stack([X, age]))
        return mean + scale * np.mean([self._run(one, X) for one in self.learnt["models"]], axis=0)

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
            return {
                key: np.array([(tree[key] + [0] * size)[:size] for tree in trees], kind)
                for key, kind in _TREE_TYPES.items()
            }

        return self._life(self._bag(aged, task, train))

    def predict(self, X: Array, age: Array) -> Array:
        return self._life(self._forest.total(_with_rates(X, age)) / len(self.learnt["models"]))

    def _life(self, root: Array) -> Array:
        return np.maximum(root + self.learnt["base"], 0) ** 2

    def _run(self, model: Any, X: Array) -> Array:
        return _Forest([model], self._depth).total(X)

    @cached_property
    def _forest(self) -> "_Forest":
        return _Forest(self.learnt["models"], self._depth)


class _Forest:
    """Trees filled out to the same `depth`, so that all are walked at once for all rows.

    In the `models`, a leaf has no child, and its value in place of a threshold.
    """

    def __init__(self, models: Sequence[Mapping[str, Array]], depth: int) -> None:
        left, column, value = (np.vstack([one[key] for one in models]) for key in _TREE_TYPES)
        trees, nodes, tests = np.arange(len(left)), np.zeros((1, len(left)), np.intp), []
        for _ in range(depth):
            tests.append(column[trees, nodes] + 1j * value[trees, nodes].astype(float))
            child, leaf = left[trees, nodes], left[trees, nodes] < 0
            tests[-1][leaf] = 0
            nodes = np.vstack([np.where(leaf, nodes, child), np.where(leaf, nodes, child + 1)])
        # A test is column + threshold * 1j. Many nodes share one, which is answered once.
        distinct, index = np.unique(np.vstack(tests), return_inverse=True)
        self.columns, self.thresholds = distinct.real.astype(int), distinct.imag.astype(np.float32)
        self.levels = np.split(index.reshape(-1, len(left)), 2 ** np.arange(1, depth) - 1)
        self.leaves = value[trees, nodes].T.astype(float, order="C")

    def total(self, X: Array) -> Array:
        """The sum of the leaves that each row reaches. On the way, a row is one bit."""
        answers = X.T.astype(np.float32, order="C")[self.columns] >= self.thresholds[:, None]
        answers = np.packbits(answers, axis=1)
        path: list[Array] = []
        for level in self.levels:
            # Each earlier turn halves the nodes of this level that a row may have come to.
            turns = answers.take(level, axis=0)
            for went_right in reversed(path):
                left, right = turns[: len(turns) // 2], turns[len(turns) // 2 :]
                turns = left ^ ((left ^ right) & went_right)
            path.append(turns[0])
        leaf, *earlier = np.unpackbits(path[::-1], axis=-1, count=len(X))
        for went_right in earlier:
            leaf += leaf + went_right
        firsts = np.arange(0, self.leaves.size, self.leaves.shape[1])
        return self.leaves.take(leaf + firsts[:, None]).sum(axis=0)


def _with_rates(X: Array, age: Array) -> Array:
    levels, changes = X[:, : 2 * X.shape[1] // 5], X[:, 2 * X.shape[1] // 5 :]
    return np.column_stack([levels, changes.round(9) / (age[:, None] + 0.02), age])
