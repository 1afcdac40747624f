"""A linear classifier of bags of instances, in which a few instances may carry the bag's label."""

from dataclasses import dataclass

import numpy as np

from lineside.learn.calibration import softmax
from lineside.recording import Array

_SOFTNESS = 0.5
_PENALTY = 0.1
_STEPS = 30


@dataclass(frozen=True, eq=False)
class InstanceClassifier:
    """Scores every instance for every class; a bag's score is the soft maximum of its instances'.

    So it learns where in a photo a small defect is, from labels on whole photos.

    Attributes
    ----------
    centre, spread
        Shape ``(n_features,)``: how the instances are standardised.
    weights
        Shape ``(n_features + 1, n_classes)``; the last row is the bias.
    """

    centre: Array
    spread: Array
    weights: Array

    @classmethod
    def fit(
        cls, bags: Array, y: Array, n_classes: int, start: "InstanceClassifier | None" = None
    ) -> "InstanceClassifier":
        """Minimise the cross-entropy, with a penalty on the distance from `start`, or from zero.

        Parameters
        ----------
        bags
            Shape ``(n_bags, n_instances, n_features)``.
        y
            Each bag's class, from 0.
        """
        from scipy.optimize import minimize

        X = bags.reshape(-1, bags.shape[-1]).astype(np.float32)
        if start is None:
            spread = (X[::5].std(axis=0) + 1e-3) * np.float32(np.sqrt(X.shape[1]))
            start = cls(X.mean(axis=0), spread, np.zeros((X.shape[1] + 1, n_classes), np.float32))
        X -= start.centre
        X /= start.spread
        prior, truth = start.weights, np.eye(n_classes, dtype=np.float32)[y]
        # The penalty on the bias only keeps that of an absent class finite.
        stiffness = _PENALTY * np.append(np.ones(len(prior) - 1), 0.01)[:, None]

        def loss(flat: Array) -> tuple[float, Array]:
            change = flat.reshape(prior.shape)
            weights = (prior + change).astype(np.float32)
            pooled, shares = _pooled((X @ weights[:-1]).reshape(len(y), -1, n_classes))
            probabilities = softmax(pooled + weights[-1])
            error = probabilities - truth
            slope = (shares * error[:, None]).reshape(len(X), n_classes).T @ X
            value = -np.log(probabilities[np.arange(len(y)), y].astype(float) + 1e-30).sum()
            gradient = np.vstack([slope.T, error.sum(axis=0)]) + 2 * stiffness * change
            return value + (stiffness * change**2).sum(), gradient.ravel()

        options = {"maxiter": _STEPS}
        best = minimize(loss, np.zeros(prior.size), jac=True, method="L-BFGS-B", options=options)
        return cls(start.centre, start.spread, (prior + best.x.reshape(prior.shape)).astype("f4"))

    def scores(self, instances: Array) -> Array:
        """Shape ``(..., n_classes)``, for `instances` of shape ``(..., n_features)``."""
        return (instances - self.centre) / self.spread @ self.weights[:-1]

    def probabilities(self, bags: Array) -> Array:
        """Shape ``(..., n_classes)``, for `bags` of shape ``(..., n_instances, n_features)``."""
        return softmax(_pooled(self.scores(bags))[0] + self.weights[-1])


def _pooled(scores: Array) -> tuple[Array, Array]:
    """The soft maximum over the instances, and each one's share in it."""
    top = scores.max(axis=-2, keepdims=True)
    # Clipped, since numbers too small for float32's usual form are very slow to multiply.
    shares = np.exp(np.maximum((scores - top) / _SOFTNESS, -20))
    total = shares.sum(axis=-2, keepdims=True)
    return (top + _SOFTNESS * np.log(total / scores.shape[-2]))[..., 0, :], shares / total
