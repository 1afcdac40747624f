"""Kernel ridge classifiers, one for each block of features, and the weights that join them.

Fitting is linear in the number of rows, and predicting needs only NumPy.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from lineside.learn.calibration import softmax
from lineside.learn.novelty import squared_distances
from lineside.recording import Array

_LANDMARKS = 400
_SHRINKAGE = 0.3
_WIDTH = 1.5
_RIDGE = 4e-4
_PULL_TO_EVEN = 0.01


@dataclass(frozen=True, eq=False)
class Space:
    """Standardised features, shrunk in the directions in which noise moves them."""

    centre: Array
    axes: Array

    @classmethod
    def fit(cls, X: Array) -> Self:
        """From rows of shape ``(n_rows, n_versions, n_features)``; version 0 is unaltered.

        It uses no labels, so rows that are held out later have had no unfair help.
        """
        centre, spread = X.mean(axis=(0, 1)), X.std(axis=(0, 1)) + 1e-3
        moves = ((X[:, 1:] - X[:, :1]) / spread).reshape(-1, X.shape[2])
        return cls(centre, whitening(moves, _SHRINKAGE) / spread[:, None])

    def __call__(self, X: Array) -> Array:
        """Rows ``(n_rows, n_features)`` in this space."""
        return (X - self.centre) @ self.axes


@dataclass(frozen=True, eq=False)
class Expert(Space):
    """Scores for each class: a weighted sum of Gaussian bumps on some of the training rows."""

    landmarks: Array
    weights: Array
    offsets: Array

    @classmethod
    def train(cls, X: Array, y: Array, folds: Array, chosen: Array) -> tuple[Self, Array, Array]:
        """Fit by Nyström's method, with the rows `balanced`.

        Parameters
        ----------
        X
            As for `Space.fit`.
        y, folds
            The class and the fold of each row's versions, shape ``(n_rows * n_versions,)``.
        chosen
            Which of those are landmarks.

        Returns
        -------
        expert, held_out, distances
            The scores of each row by a fit without its fold, and its `Panel.distances`.
        """
        from scipy.linalg import blas, cholesky, lapack

        space = Space.fit(X)
        distances = squared_distances(placed := space(X.reshape(len(y), -1)), placed[chosen])
        among = distances[chosen]
        middle = np.partition(among.ravel(), among.size // 2)[among.size // 2]
        scale = np.float32(max(middle, 0.1 * distances.mean(), 1e-6))
        distances /= scale
        kernel = _bumps(distances)
        root = cholesky(kernel[chosen] + 1e-3 * np.eye(len(chosen), dtype=np.float32))
        shares = balanced(y).astype(np.float32)
        mean = shares @ kernel
        kernel -= mean
        # Divided by the root, the landmarks' bumps are orthonormal.
        features = blas.strsm(1, root, kernel.T, trans_a=True, overwrite_b=True).T
        targets = np.eye(y.max() + 1, dtype=np.float32)[y]
        prior = shares @ targets
        targets -= prior

        roots = np.sqrt(shares)[:, None]
        members = [folds == fold for fold in range(folds.max() + 1)]
        parts = [features[own] * roots[own] for own in members]
        # Only their upper triangles are filled in, and only those are read.
        grams = [blas.ssyrk(1, part.T) for part in parts]
        aims = targets * roots
        moments = [part.T @ aims[own] for part, own in zip(parts, members, strict=True)]
        gram, moment = sum(grams[1:], grams[0].copy("F")), np.sum(moments, axis=0)
        gram[np.diag_indices_from(gram)] += _RIDGE * gram.trace() + 1e-9

        def solve(left: Array, right: Array) -> Array:
            return lapack.sposv(left, right, overwrite_a=True)[1]

        held_out = np.empty_like(targets)
        for own, its_gram, its_moment in zip(members, grams, moments, strict=True):
            held_out[own] = features[own] @ solve(gram - its_gram, moment - its_moment)
        weights, unit = blas.strsm(1, root, solve(gram, moment)), np.sqrt(scale)
        lean = prior - prior.mean()
        expert = cls(
            space.centre, space.axes / unit, placed[chosen] / unit, weights, lean - mean @ weights
        )
        return expert, held_out + lean, distances


class Panel:
    """`experts` by the block that each reads, which have the same training rows for landmarks.

    Results have the experts along their first axis, in the order of their names.
    """

    def __init__(self, experts: Mapping[str, Expert]) -> None:
        self.experts = dict(sorted(experts.items()))
        each = self.experts.values()
        self._squares = np.array([[np.vecdot(one.landmarks, one.landmarks)] for one in each])
        self._weights = np.array([one.weights for one in each])
        self._offsets = np.array([[one.offsets] for one in each])

    def distances(self, rows: Array) -> Array:
        """Squared, from each row to each landmark; 1 is usual between two landmarks."""
        squares = np.empty((len(self.experts), len(rows), self._squares.shape[2]), np.float32)
        own = np.empty(squares.shape[:2], np.float32)
        for i, (name, expert) in enumerate(self.experts.items()):
            placed = expert(rows[name])
            np.matmul(placed, expert.landmarks.T, out=squares[i])
            np.vecdot(placed, placed, out=own[i])
        squares *= -2
        squares += own[..., None]
        squares += self._squares
        return np.maximum(squares, 0, out=squares)

    def scores(self, distances: Array) -> Array:
        """For each row and class; about 1 apart between the right class and another."""
        return _bumps(distances) @ self._weights + self._offsets

    def state(self) -> dict[str, Any]:
        """Arrays, for a model file."""
        return {name: vars(expert) for name, expert in self.experts.items()}

    @classmethod
    def restore(cls, state: Mapping[str, Any]) -> Self:
        """Take back what `state` returned."""
        return cls({name: Expert(**expert) for name, expert in state.items()})


def _bumps(distances: Array) -> Array:
    # Bounded, since numbers too small for float32's usual form are very slow to multiply.
    exponents = distances * np.float32(-1 / _WIDTH)
    return np.exp(np.maximum(exponents, -30, out=exponents), out=exponents)


def whitening(rows: Array, shrinkage: float) -> Array:
    """Axes that even out the scatter of `rows`, once `shrinkage` times its mean is added to it."""
    from scipy import linalg

    scatter = rows.T @ rows
    scatter /= scatter.diagonal().mean() + 1e-9
    scatter[np.diag_indices_from(scatter)] += shrinkage
    root = linalg.cholesky(scatter.astype(np.float32, copy=False))
    return linalg.lapack.strtri(root, overwrite_c=True)[0]


def balanced(y: Array) -> Array:
    """Weights for rows that add up to 1. Rare classes are raised to an even share.

    Common ones are not cut down to it: a healthy class may hold several types of equipment, each
    of which must weigh as much as the faults that it is confused with.
    """
    counts = np.bincount(y)
    shares = np.maximum(counts / len(y), 1 / np.count_nonzero(counts)) * (counts > 0)
    return (shares / shares.sum())[y] / counts[y]


def choose_landmarks(y: Array, rng: np.random.Generator) -> Array:
    """A bounded, random choice of rows, with as many of each class as can be."""
    return take_turns(y, max(_LANDMARKS, 8 * (y.max() + 1)), rng)


def take_turns(kinds: Array, count: int, rng: np.random.Generator) -> Array:
    """The positions of at most `count` random rows, to which their `kinds` contribute in turn."""
    order = rng.permutation(len(kinds))
    turn = np.empty(len(kinds), int)
    for kind in np.unique(kinds):
        own = order[kinds[order] == kind]
        turn[own] = np.arange(len(own))
    return np.argsort(turn, kind="stable")[:count]


def weigh_experts(scores: Array, y: Array, n_units: int) -> Array:
    """The weights, none negative, that turn the experts' scores into the best log odds.

    Parameters
    ----------
    scores
        Held-out scores, shape ``(n_rows, n_classes, n_experts)``.
    n_units
        How many independent items the rows come from. With few, the weights stay nearly even.
    """
    from scipy.optimize import minimize

    n_rows, n_classes, n_experts = scores.shape
    even = np.full(n_experts, 6 / n_experts)
    if len(np.unique(y)) < 2:
        return even
    flat, shares = scores.reshape(-1, n_experts).astype(float), balanced(y)
    # One unit more is assumed to have gone wrong, so that a clean record gives no certainty.
    doubt = 1 / (n_units + 2)
    targets = np.eye(n_classes)[y] * (1 - doubt) + doubt / n_classes
    pull = _PULL_TO_EVEN * n_experts / n_units

    def loss(weights: Array) -> tuple[float, Array]:
        probabilities = softmax((flat @ weights).reshape(n_rows, n_classes))
        uneven = weights - weights.mean()
        value = -shares @ np.vecdot(targets, np.log(probabilities + 1e-12))
        slope = ((probabilities - targets) * shares[:, None]).ravel() @ flat
        return value + pull * uneven @ uneven / 2, slope + pull * uneven

    bounds = [(0.01, None)] * n_experts
    return minimize(loss, even, jac=True, bounds=bounds, options={"maxiter": 25}).x
