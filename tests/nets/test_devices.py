"""The GPU's path: on a GPU where there is one, and as far as it goes without."""

from functools import partial

import numpy as np
import pytest
import torch
from torch import nn
from torch._subclasses import FakeTensorMode

from lineside.errors import LinesideError
from lineside.nets import Network, Schedule, training
from lineside.nets.batches import several, take
from lineside.nets.onnx_file import in_onnx
from lineside.nets.weights import backbone
from lineside.power_equipment.paper import encoders, stages
from lineside.power_equipment.paper.settings import PaperSettings
from lineside.relay_life.paper.networks import Recurrent
from lineside.relay_sound.paper import networks
from lineside.track_circuit.paper.comparisons import CNN
from lineside.track_circuit.paper.images import SIDE

RNG = np.random.default_rng(0)
CLASSES = np.arange(4) % 2
PAIRS = RNG.integers(0, 256, (4, 96, 96, 3), "u1"), RNG.normal(size=(4, 16, 96)), np.ones((4, 2))
IMAGES = RNG.integers(0, 256, (4, 32, 32), "u1")
SHALLOW = {"vit_": {"depth": 2, "embed_dim": 24}}


def both_stages():
    first = stages.FirstStage(2, PaperSettings(width=8), (True, True))
    return stages.BothStages(first, stages.SecondStage(2, 2, 8))


def life(cell):
    return Recurrent(2, cell=cell, both_ways=True, cells=(4, 2), kernels=2, kernel_size=3, pool=2)


def track():
    method = CNN()
    method.classes = ["a", "b"]
    return method._build()


# How each network is built, what it takes, and its loss.
KINDS = {
    "power": (both_stages, PAIRS, stages.joint_loss),
    "power-lstm": (partial(encoders.SeparateLSTMs, 2, 8, (True, False)), PAIRS, None),
    "power-cnn": (partial(encoders.PlainCNN, 2, 8), PAIRS, None),
    "track-cnn": (track, RNG.normal(size=(4, SIDE * SIDE)), None),
    **{f"life-{c}": (partial(life, c), RNG.normal(size=(4, 6, 2)), None) for c in ("lstm", "rnn")},
    **{
        name: (partial(build, 2, 32, "random"), IMAGES, networks.smoothed_cross_entropy)
        for name, build in networks.NETWORKS.items()
    },
}


@pytest.fixture(autouse=True)
def shallow(monkeypatch):
    def small(name, weights, **arguments):
        return backbone(name, weights, **arguments, **SHALLOW.get(name[:4], {}))

    monkeypatch.setattr(networks, "backbone", small)
    monkeypatch.setitem(networks.SHAPE, "depths", (2, 1, 1, 1))
    monkeypatch.setitem(networks.SHAPE, "mlp_ratio", 0.5)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind not in ("swin", "vit")])
def test_no_tensor_stays_on_the_cpu(kind, monkeypatch):
    # A crop's corner is drawn on the CPU on purpose, and a fake tensor has no value to give.
    monkeypatch.setattr(torch, "randint", lambda high, size: np.zeros(size, int))
    build, inputs, _ = KINDS[kind]
    module = build().to("meta")
    # Unlike plain meta tensors, fake ones refuse every operation on two devices.
    with FakeTensorMode(allow_non_fake_inputs=True):
        batch = [torch.from_numpy(array).to("meta") for array in take(inputs, np.arange(4))]
        assert {output.device.type for output in several(module(*batch))} == {"meta"}


def test_float16_learns_from_gradients_that_would_underflow_without_scaling(monkeypatch):
    monkeypatch.setattr(training, "mixed_precision", lambda *_: torch.autocast("cpu", torch.half))
    X = RNG.normal(size=(64, 4))
    y = (X[:, 0] > 0).astype(int)

    def faint(output, target):
        return 1e-6 * nn.functional.cross_entropy(output, target)

    network = Network(lambda: nn.Linear(4, 2), device="cpu")
    schedule = Schedule(epochs=30, batch_size=64, learning_rate=0.1, clip=1.0)
    network.fit(X, y, schedule, loss=faint, validation=(X, y))
    assert np.mean(network.predict(X).argmax(axis=1) == y) > 0.9


def test_a_full_gpu_gets_its_remedy():
    class Greedy(nn.Linear):
        def forward(self, values):
            raise torch.OutOfMemoryError

    with pytest.raises(LinesideError, match="--device cpu"):
        Network(lambda: Greedy(1, 1)).fit(np.ones((2, 1)), np.ones(2), Schedule(epochs=1))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no NVIDIA GPU")
def test_each_network_trains_on_a_gpu_and_predicts_alike_on_the_cpu():
    for kind, (build, inputs, loss) in KINDS.items():
        network = Network(build)
        assert network.device.type == "cuda"
        before, generator = network.state()["weights"], torch.cuda.get_rng_state()
        targets = CLASSES.astype(float if "life" in kind else int)
        schedule = Schedule(epochs=12, learning_rate=1e-4, clip=1.0)
        network.fit(inputs, targets, schedule, loss=loss)
        state = network.state()
        assert any((state["weights"][name] != old).any() for name, old in before.items()), kind
        assert torch.equal(generator, torch.cuda.get_rng_state())
        here, there = (
            several(one.predict(inputs))[0]
            for one in (network, Network.restore(state, build, "cpu"))
        )
        assert here == pytest.approx(there, rel=0.02, abs=0.02), kind
        if kind == "life-lstm":
            assert len(in_onnx({"state": state})["state"]["onnx"])
