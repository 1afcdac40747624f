"""What a deep belief network and an LSSVM have learnt, as arrays that answer with NumPy alone.

Their estimators need scikit-learn and numba, which take longer to import than a diagnosis takes.
"""

from typing import NamedTuple

import numpy as np

from lineside.learn.calibration import softmax
from lineside.learn.novelty import squared_distances
from lineside.recording import Array

_BLOCK = 2000


class Layers(NamedTuple):
    """Sigmoid layers under a softmax layer, with the `weights` and `biases` of each."""

    classes: Array
    weights: list[Array]
    biases: list[Array]

    def activity(self, samples: Array) -> list[Array]:
        """That of each hidden layer, shapes ``(n_samples, n_units)``."""
        activity = [samples]
        for weights, bias in zip(self.weights[:-1], self.biases, strict=False):
            activity.append(1 / (1 + np.exp(np.minimum(-bias - activity[-1] @ weights, 80))))
        return activity[1:]

    def probabilities(self, samples: Array) -> Array:
        """Of each of `classes`, shape ``(n_samples, n_classes)``."""
        return softmax(self.activity(samples)[-1] @ self.weights[-1] + self.biases[-1])


class Machine(NamedTuple):
    """An LSSVM. The fields are the attributes of `lineside.learn.lssvm.LSSVM`."""

    classes: Array
    variance: float
    penalty: float
    support: Array
    weights: Array
    bias: Array
    sharpness: float

    def probabilities(self, samples: Array) -> Array:
        """Of each of `classes`, shape ``(n_samples, n_classes)``."""
        each = (kernel_of(part, self.support, self.variance) for part in blocks(samples))
        outputs = np.concatenate([kernel @ self.weights for kernel in each])
        return softmax(self.sharpness * (outputs + self.bias))


def kernel_of(samples: Array, support: Array, variance: float) -> Array:
    """``exp(-|sample - support|^2 / (2 variance))``, shape ``(n_samples, n_support)``."""
    centre = support.mean(axis=0, dtype=float)
    exponent = squared_distances(samples - centre, support - centre) * (-0.5 / variance)
    # The floor keeps later products clear of denormal numbers, which are slow.
    return np.exp(np.maximum(exponent, -100, out=exponent), out=exponent)


def blocks(rows: Array) -> list[Array]:
    """`rows` in parts whose kernels fit in memory."""
    return np.split(rows, range(_BLOCK, len(rows), _BLOCK))
