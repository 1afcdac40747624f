"""A deep belief network: restricted Boltzmann machines, stacked and then fine-tuned."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from lineside.dsp.compiled import compiled
from lineside.learn.estimator import Estimator
from lineside.learn.learnt import Layers
from lineside.recording import Array

# Directions in which the samples vary by less than this share of the most are rounding error.
_LEAST_VARIANCE = 1e-10


class RBM(NamedTuple):
    """A machine whose energy is ``-v @ visible_bias - h @ hidden_bias - v @ weights @ h``."""

    weights: Array
    visible_bias: Array
    hidden_bias: Array

    def up(self, visible: Array) -> Array:
        """The probability that each hidden unit is on."""
        return expit(visible @ self.weights + self.hidden_bias)

    def down(self, hidden: Array) -> Array:
        """The probability that each visible unit is on."""
        return expit(hidden @ self.weights.T + self.visible_bias)


def train_rbm(
    samples: Array,
    n_hidden: int,
    *,
    epochs: int = 10,
    learning_rate: float = 0.01,
    batch_size: int = 10,
    seed: int | np.random.Generator = 0,
) -> RBM:
    """Fit a restricted Boltzmann machine by one step of contrastive divergence for each batch.

    `samples` has the shape ``(n_samples, n_visible)`` and values from 0 to 1.
    """
    rng = np.random.default_rng(seed)
    samples = np.asarray(samples, np.float32)
    usual = samples.mean(axis=0).clip(0.01, 0.99)
    weights = _random_weights(samples.shape[1], n_hidden, rng)
    # Hidden units start half on for the mean sample, and visible units at their means.
    odds = np.log(usual / (1 - usual))
    machine = RBM(weights, odds - weights.sum(axis=1) / 2, -usual @ weights)
    _, visible_bias, hidden_bias = machine
    for _ in range(epochs):
        for seen in np.split(rng.permutation(samples), range(batch_size, len(samples), batch_size)):
            hidden = machine.up(seen)
            dreamt = machine.down((rng.random(hidden.shape) < hidden).astype(np.float32))
            again = machine.up(dreamt)
            step = learning_rate / len(seen)
            weights += np.vstack([seen, dreamt]).T @ (step * np.vstack([hidden, -again]))
            visible_bias += step * (seen - dreamt).sum(axis=0)
            hidden_bias += step * (hidden - again).sum(axis=0)
    return machine


def fine_tune(
    weights: Sequence[Array],
    biases: Sequence[Array],
    samples: Array,
    codes: Array,
    *,
    epochs: int,
    learning_rate: float,
    batch_size: int,
    rng: np.random.Generator,
) -> Array:
    """Train sigmoid layers and a last softmax layer in place, by stochastic gradient descent.

    The arrays are float32, and `codes` number the samples' classes. Returns each epoch's accuracy.
    """
    # Every step of the first layer is a sum of samples. Taking the steps in the samples' own span
    # gives the same result, far sooner where they have many inputs but few degrees of freedom.
    variances, axes = np.linalg.eigh(samples.T.astype(float) @ samples)
    span = axes[:, variances >= _LEAST_VARIANCE * variances[-1]].astype(np.float32)
    reduced, start = samples @ span, span.T @ weights[0]
    layers = (start.copy(), *weights[1:])
    rate = np.float32(learning_rate)
    right = [
        _epoch(layers, tuple(biases), reduced[order], codes[order], rate, batch_size)
        for order in (rng.permutation(len(samples)) for _ in range(epochs))
    ]
    weights[0][...] += span @ (layers[0] - start)
    return np.array(right) / len(samples)


@compiled(fastmath=True)
def _epoch(
    weights: tuple[Array, ...],
    biases: tuple[Array, ...],
    samples: Array,
    codes: Array,
    rate: np.float32,
    batch_size: int,
) -> int:
    # Batches are tiny, so the cost of a step in torch or NumPy is nearly all overhead.
    one, last, right = np.float32(1), len(weights) - 1, 0
    for first in range(0, len(samples), batch_size):
        inputs = [samples[first : first + batch_size]]
        for layer in range(last):
            sums = inputs[layer] @ weights[layer] + biases[layer]
            inputs.append(one / (one + np.exp(-np.maximum(sums, np.float32(-30)))))
        errors = inputs[last] @ weights[last] + biases[last]
        for row in range(len(errors)):
            best, code = errors[row].argmax(), codes[first + row]
            right += best == code
            odds = np.exp(np.maximum(errors[row] - errors[row, best], np.float32(-30)))
            total = odds.sum()
            odds[code] -= total
            for column in range(len(odds)):
                errors[row, column] = odds[column] / total * rate / len(errors)
        for layer in range(last, -1, -1):
            below, matrix, bias = inputs[layer], weights[layer], biases[layer]
            change = below.T @ errors
            bias -= errors.sum(axis=0)
            if layer:
                errors = (errors @ matrix.T) * below * (one - below)
            for row in range(len(matrix)):
                for column in range(len(bias)):
                    matrix[row, column] -= change[row, column]
    return right


def _random_weights(n_in: int, n_out: int, rng: np.random.Generator) -> Array:
    """Glorot's range for sigmoid units."""
    reach = 4 * np.sqrt(6 / (n_in + n_out))
    return rng.uniform(-reach, reach, (n_in, n_out)).astype(np.float32)


class DBN(Estimator):
    """Sigmoid layers, each pre-trained as an `RBM`, then fine-tuned under a softmax layer.

    Parameters
    ----------
    hidden
        The number of units in each hidden layer.
    pretraining_epochs, epochs
        Passes over the samples, for each machine and for the whole network.
    learning_rate, batch_size
        Of stochastic gradient descent, in both phases.
    random_state
        The same value gives the same network.

    Attributes
    ----------
    weights_, biases_
        An array for each layer, the softmax layer last.
    history_
        The accuracy on the training samples during each epoch of fine-tuning.
    """

    def __init__(
        self,
        hidden: Sequence[int] = (128, 64),
        *,
        pretraining_epochs: int = 10,
        epochs: int = 1000,
        learning_rate: float = 0.01,
        batch_size: int = 10,
        random_state: int | None = 0,
    ) -> None:
        self.hidden = hidden
        self.pretraining_epochs = pretraining_epochs
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from `X`, shape ``(n_samples, n_features)`` and scaled to 0..1, and its labels."""
        samples, codes = self._begin_fit(X, y, np.float32)
        rng = np.random.default_rng(self._seed())
        self.weights_, self.biases_ = [], []
        below = samples
        for size in self.hidden:
            machine = train_rbm(
                below,
                size,
                epochs=self.pretraining_epochs,
                learning_rate=self.learning_rate,
                batch_size=self.batch_size,
                seed=rng,
            )
            self.weights_.append(machine.weights)
            self.biases_.append(machine.hidden_bias)
            below = machine.up(below)
        self.weights_.append(_random_weights(below.shape[1], len(self.classes_), rng))
        self.biases_.append(-below.mean(axis=0) @ self.weights_[-1])
        self.history_ = fine_tune(
            self.weights_,
            self.biases_,
            samples,
            codes,
            epochs=self.epochs,
            learning_rate=self.learning_rate,
            batch_size=self.batch_size,
            rng=rng,
        )
        return self

    def learnt(self) -> Layers:
        """The fitted network as plain arrays."""
        return Layers(self.classes_, self.weights_, self.biases_)

    def layers(self, X: ArrayLike) -> list[Array]:
        """The activity of each hidden layer, shapes ``(n_samples, n_units)``."""
        samples = self._checked(X)
        return self.learnt().activity(samples)

    def predict_proba(self, X: ArrayLike) -> Array:
        """The probability of each of ``classes_``, shape ``(n_samples, n_classes)``."""
        samples = self._checked(X)
        return self.learnt().probabilities(samples)
