"""A linear discriminant with strong shrinkage, for a few features measured on a few units."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lineside.recording import Array

_SHRINKAGE = 0.5


@dataclass(frozen=True, eq=False)
class Discriminant:
    """Log likelihoods of Gaussian classes that share a covariance. Predicting needs only NumPy."""

    weights: Array
    offsets: Array

    @classmethod
    def fit(cls, X: Array, y: Array, n_classes: int) -> Self:
        """From `X` of shape ``(n_rows, n_features)``. A class with no rows lies at the centre."""
        centre, spread = X.mean(axis=0), X.std(axis=0) + 1e-6
        scores, members = (X - centre) / spread, np.eye(n_classes)[y]
        means = members.T @ scores / np.maximum(members.sum(axis=0), 1)[:, None]
        within = scores - means[y]
        covariance = within.T @ within / len(X)
        sphere = (covariance.diagonal().mean() + 1e-6) * np.eye(X.shape[1])
        directions = np.linalg.solve((1 - _SHRINKAGE) * covariance + _SHRINKAGE * sphere, means.T)
        weights = directions / spread[:, None]
        return cls(weights, -centre @ weights - np.vecdot(means, directions.T) / 2)

    def scores(self, X: Array) -> Array:
        """Shape ``(n_rows, n_classes)``, up to a constant for each row."""
        return X @ self.weights + self.offsets
