"""What the paper compares its method with, besides the deep belief network alone."""

import warnings
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from lineside.evidence import Evidence
from lineside.learn.baselines import BPNetwork
from lineside.learn.calibration import softmax
from lineside.nets import History, Network, Schedule
from lineside.recording import Array
from lineside.track_circuit.channels import SIX
from lineside.track_circuit.paper.images import SIDE, Voltages
from lineside.track_circuit.paper.method import BeliefNetwork, ImageMethod

if TYPE_CHECKING:
    from torch import nn

_CNN = Schedule(epochs=40, learning_rate=0.005, cosine=True)


class WithoutWavelets(BeliefNetwork):
    """The deep belief network alone, on the six RMS voltages themselves."""

    name = "dbn-no-cwt"
    columns = np.arange(len(SIX))

    def image(self, case: Voltages) -> Array:
        return case.volts[None]


class BP(ImageMethod):
    """A back-propagation network with one hidden layer."""

    name = "bp"
    estimator: Any

    def learn(self, pixels: Array, y: Array) -> None:
        self.estimator = BPNetwork(random_state=self.seed).fit(pixels, y)

    def probabilities(self, pixels: Array) -> Array:
        return self.estimator.predict_proba(pixels)


class MLP(BP):
    """A perceptron with the belief network's layers, and no pre-training."""

    name = "mlp"

    def learn(self, pixels: Array, y: Array) -> None:
        network = MLPClassifier((128, 64), n_iter_no_change=200, random_state=self.seed)
        # A fixed budget of steps is part of the comparison.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self.estimator = network.fit(pixels.astype(np.float32), y)


class CNN(ImageMethod):
    """Two convolutions, each with pooling, and two fully connected layers."""

    name = "cnn"
    network: Network
    training: History

    def learn(self, pixels: Array, y: Array) -> None:
        self.network = Network(self._build, seed=self.seed, device=self.device)
        self.training = self.network.fit(pixels, y, _CNN, title="CNN")

    def probabilities(self, pixels: Array) -> Array:
        return softmax(self.network.predict(pixels))

    def history(self) -> tuple[Evidence, ...]:
        return self.training.curves()

    def _build(self) -> "nn.Module":
        from torch import nn

        return nn.Sequential(
            nn.Unflatten(1, (1, SIDE, SIDE)),
            *(nn.Conv2d(1, 8, 5), nn.MaxPool2d(2), nn.ReLU()),
            *(nn.Conv2d(8, 16, 5), nn.MaxPool2d(2), nn.ReLU()),
            *(nn.Flatten(), nn.Linear(16 * 4 * 4, 64), nn.BatchNorm1d(64), nn.ReLU()),
            nn.Linear(64, len(self.classes)),
        )
