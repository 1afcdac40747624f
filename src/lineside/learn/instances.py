"""A linear classifier of bags of instances, in which a few instances may carry the bag's label."""

from dataclasses import dataclass

import numpy as np

from lineside.learn.calibration import softmax
from lineside.learn.experts import take_turns
from lineside.recording import Array

_SOFTNESS = 0.5
_PENALTY = 0.1
_STEPS = 30
_MOST_COMPARED = 2048
_FIRST_GAIN = 40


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
        """Minimise the cross-entropy, with a penalty on the distance from `start`.

        Without one, it starts from the instances that set each class apart. No class is favoured
        for being common: the probabilities are those for classes that are equally so.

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
            centre = X.mean(axis=0)
        else:
            centre, spread = start.centre, start.spread
        X -= centre
        X /= spread
        prior = start.weights if start else _telling(X.reshape(bags.shape), y, n_classes)
        truth = np.eye(n_classes, dtype=np.float32)[y]
        commonness = np.log(truth.sum(axis=0).clip(1))
        # The penalty on the bias only keeps that of an absent class finite.
        stiffness = _PENALTY * np.append(np.ones(len(prior) - 1), 0.01)[:, None]

        def loss(flat: Array) -> tuple[float, Array]:
            change = flat.reshape(prior.shape)
            weights = (prior + change).astype(np.float32)
            pooled, shares = _pooled((X @ weights[:-1]).reshape(len(y), -1, n_classes))
            probabilities = softmax(pooled + weights[-1] + commonness)
            error = probabilities - truth
            slope = (shares * error[:, None]).reshape(len(X), n_classes).T @ X
            value = -np.log(probabilities[np.arange(len(y)), y].astype(float) + 1e-30).sum()
            gradient = np.vstack([slope.T, error.sum(axis=0)]) + 2 * stiffness * change
            return value + (stiffness * change**2).sum(), gradient.ravel()

        options = {"maxiter": _STEPS}
        best = minimize(loss, np.zeros(prior.size), jac=True, method="L-BFGS-B", options=options)
        return cls(centre, spread, (prior + best.x.reshape(prior.shape)).astype("f4"))

    def scores(self, instances: Array) -> Array:
        """Shape ``(..., n_classes)``, for `instances` of shape ``(..., n_features)``."""
        weights = self.weights[:-1] / self.spread[:, None]
        return instances.astype(np.float32) @ weights - self.centre @ weights

    def probabilities(self, bags: Array) -> Array:
        """Shape ``(..., n_classes)``, for `bags` of shape ``(..., n_instances, n_features)``."""
        return softmax(_pooled(self.scores(bags))[0] + self.weights[-1])


def _telling(bags: Array, y: Array, n_classes: int) -> Array:
    """Weights that point to the instances which recur in a class's bags, and not in the others.

    From zero, a fit to a few bags settles on whatever fills them, and never finds a small defect.
    """
    chosen = take_turns(
        y, max(_MOST_COMPARED // bags.shape[1], 3 * n_classes), np.random.default_rng(0)
    )
    bags, y = bags[chosen], y[chosen]
    directions = bags / (np.linalg.norm(bags, axis=-1, keepdims=True) + 1e-9)
    flat = directions.reshape(-1, bags.shape[-1])
    # For each instance of each bag, how like it is to its best match in every bag.
    matches = (
        (flat @ flat.T).reshape(*bags.shape[:2], -1).max(axis=1).T.reshape(*bags.shape[:2], -1)
    )
    weights = np.zeros((bags.shape[-1], n_classes), np.float32)
    for label in np.unique(y):
        if 1 < (count := np.count_nonzero(own := y == label)) < len(y):
            inside, outside = matches[own][..., own], matches[own][..., ~own]
            leads = (inside.sum(axis=-1) - 1) / (count - 1) - outside.mean(-1) - outside.std(-1)
            best = directions[own, leads.argmax(axis=1)]
            weights[:, label] = _FIRST_GAIN * leads.max(axis=1).clip(0) @ best / count
    return np.vstack([weights, -_pooled(bags @ weights)[0].mean(axis=0)])


def _pooled(scores: Array) -> tuple[Array, Array]:
    """The soft maximum over the instances, and each one's share in it."""
    top = scores.max(axis=-2, keepdims=True)
    # Clipped, since numbers too small for float32's usual form are very slow to multiply.
    shares = np.exp(np.maximum((scores - top) / _SOFTNESS, -20))
    total = shares.sum(axis=-2, keepdims=True)
    return (top + _SOFTNESS * np.log(total / scores.shape[-2]))[..., 0, :], shares / total
