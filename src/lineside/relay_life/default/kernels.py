"""The members that judge a unit by the training rows that are like it."""

import math

import numpy as np

from lineside.recording import Array
from lineside.relay_life.default.members import (
    Member,
    Task,
    least,
    linear,
    memberships,
    moments_at_knots,
    ridge,
)

_AGES = np.array([0, 0.02, 0.05, 0.1, 0.16, 0.24, 0.35, 0.5, 0.7, 1, 1.4])
_WEAR = np.linspace(0, 1, 7)
_KERNEL_PENALTIES = 10.0 ** np.arange(-7, 0, 0.5)


class Kernel(Member):
    """Kernel ridge regression on some of the training rows."""

    def fit(self, X: Array, task: Task) -> Array:
        self._learn_scale(np.column_stack([X, task.age]))
        X = self._inputs(X, task.age)
        n_centres = min(4 * task.n_failed, 150)
        centres, held_out, slopes = _kernel_ridge(X, task.target, task.fold, n_centres, task.seed)
        best = least(np.clip(held_out, 0, task.cap) - task.target[:, None])
        self.learnt |= {"centres": centres, "slopes": slopes[:, best]}
        return held_out[:, best]

    def predict(self, X: Array, age: Array) -> Array:
        similar = _similarity(self._inputs(X, age), self.learnt["centres"])
        return linear(similar, self.learnt["slopes"])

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
        shares = memberships(self._learn_stage(X, task), self._knots)
        both = np.column_stack([X, task.age, task.target])
        means, spreads = moments_at_knots(shares, both)
        left = both - shares @ means
        self.learnt |= {"means": means, "spreads": spreads}

        # Every stage needs rows of several units, so a thin one draws on its neighbours.
        steps = np.arange(len(self._knots))
        distances = np.abs(shares @ steps - steps[:, None])
        nearest = np.sort([distances[:, mask].min(axis=1) for mask in task.held_out()], axis=0)
        enough = np.maximum(nearest[:3].max(axis=0), np.quantile(distances, 0.08, axis=1))
        weights = 1 - distances / np.maximum(1.5, enough + 0.25)[:, None]
        X, models = self._inputs(X, task.age, shares), []
        n_centres = min(2 * task.n_failed, 80)
        held_out = np.tile(shares @ means[:, -1:], len(_KERNEL_PENALTIES))
        for share, weight in zip(shares.T, weights, strict=True):
            near = weight > 0
            centres, some, slopes = _kernel_ridge(
                X[near], left[near, -1], task.fold[near], n_centres, task.seed, weight[near]
            )
            held_out[near] += share[near, None] * some
            models.append((centres, slopes))
        best = least(np.clip(held_out, 0, task.cap) - task.target[:, None])
        self.learnt["models"] = [(centres, slopes[:, best]) for centres, slopes in models]
        return held_out[:, best]

    def predict(self, X: Array, age: Array) -> Array:
        shares = memberships(self._stage(X, age), self._knots)
        X, total = self._inputs(X, age, shares), shares @ self.learnt["means"][:, -1]
        for share, (centres, slopes) in zip(shares.T, self.learnt["models"], strict=True):
            if len(near := share.nonzero()[0]):
                total[near] += share[near] * linear(_similarity(X[near], centres), slopes)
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
    closeness = X @ (2 * centres.T)
    closeness -= np.vecdot(X, X)[:, None]
    closeness -= np.vecdot(centres, centres)
    return np.exp(closeness, out=closeness)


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
