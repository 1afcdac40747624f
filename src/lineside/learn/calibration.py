"""Temperature scaling: one number that makes a classifier as sure as it is right."""

import numpy as np

from lineside.recording import Array

_FLOOR = 1e-6
_TEMPERATURES = np.geomspace(0.05, 100, 200)


def softmax(scores: Array) -> Array:
    """Probabilities from log odds, along the last axis. SciPy's takes long to import."""
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def temper(probabilities: Array, temperature: float) -> Array:
    """Flatten (above 1) or sharpen probabilities along the last axis, keeping their order."""
    return softmax(np.log(probabilities + _FLOOR) / temperature)


def fit_temperature(probabilities: Array, truth: Array, groups: Array) -> float:
    """Find the temperature with the least log loss, every group counting once.

    As in Platt scaling, the targets allow for one more right and one more wrong group than were
    seen, so that a few units judged rightly do not make the classifier certain.

    Parameters
    ----------
    probabilities
        Shape ``(n_cases, n_classes)``, from classifiers that had not seen the case's group.
    truth, groups
        The right column and the group of each case.
    """
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    doubt = 1 / (len(sizes) + 2)
    targets = np.full(probabilities.shape, doubt / (probabilities.shape[1] - 1))
    targets[np.arange(len(truth)), truth] = 1 - doubt
    targets /= sizes[group, None]
    losses = [-(targets * np.log(temper(probabilities, t))).sum() for t in _TEMPERATURES]
    return float(_TEMPERATURES[np.argmin(losses)])
