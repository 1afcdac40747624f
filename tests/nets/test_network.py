import logging

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from torch import nn

from lineside.errors import UsageError
from lineside.learn.checkpoints import discard_finished
from lineside.learn.model_file import read_model_file, write_model_file
from lineside.nets import Network, Schedule, training
from lineside.nets.weights import backbone

X = np.random.default_rng(0).normal(size=(97, 4))
CLASSES = (X[:, 0] > X[:, 1]).astype(np.int32)
SCHEDULE = Schedule(epochs=8, batch_size=16, learning_rate=0.03, cosine=True, clip=1.0)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LINESIDE_CACHE", str(tmp_path))
    return tmp_path / "checkpoints"


def small():
    return nn.Sequential(nn.Linear(4, 16), nn.BatchNorm1d(16), nn.Dropout(0.1), nn.Linear(16, 2))


def trained(seed=0, **more):
    network = Network(small, seed=seed, device="cpu")
    return network, network.fit(X, CLASSES, SCHEDULE, **more)


def test_learns_classes_and_repeats_itself_under_a_seed():
    before = torch.get_rng_state()
    network, history = trained()
    assert np.mean(network.predict(X).argmax(axis=1) == CLASSES) > 0.95
    assert [curves.name for curves in history.curves()] == ["loss", "accuracy"]
    assert np.array_equal(network.predict(X), trained()[0].predict(X))
    assert not np.array_equal(network.predict(X), trained(seed=1)[0].predict(X))
    assert torch.equal(before, torch.get_rng_state())


def test_regression_on_two_inputs_finds_the_least_squares_line():
    class Two(nn.Linear):
        def forward(self, first, second):
            return super().forward(torch.cat([first, second], 1))

    network = Network(lambda: Two(4, 1))
    slopes = np.array([1, -2, 0.5, 0])
    schedule = Schedule(epochs=40, learning_rate=0.1, cosine=True)
    history = network.fit((X[:, :1], X[:, 1:]), X @ slopes, schedule)
    assert network.state()["weights"]["weight"][0] == pytest.approx(slopes, abs=0.02)
    assert not history.accuracy


def test_steps_are_those_of_torchs_own_adamw():
    ours, theirs = (Network(lambda: nn.Linear(4, 2), device="cpu") for _ in range(2))
    schedule = Schedule(epochs=9, batch_size=97, learning_rate=0.1, weight_decay=0.3, clip=0.3)
    ours.fit(X, CLASSES, schedule)
    optimiser = torch.optim.AdamW(theirs.module.parameters(), 0.1, weight_decay=0.3)
    for _ in range(9):
        optimiser.zero_grad()
        scores = theirs.module(torch.tensor(X).float())
        nn.functional.cross_entropy(scores, torch.tensor(CLASSES).long()).backward()
        nn.utils.clip_grad_norm_(theirs.module.parameters(), 0.3)
        optimiser.step()
    assert ours.predict(X) == pytest.approx(theirs.predict(X), abs=1e-5)


def test_stops_early_and_keeps_the_best_epoch():
    network = Network(small, device="cpu")
    schedule = Schedule(epochs=50, learning_rate=0.03, patience=3)
    history = network.fit(X, CLASSES, schedule, validation=(X, 1 - CLASSES))
    assert len(history.loss) == np.argmin(history.validation_loss) + 4 < 50
    kept = nn.functional.cross_entropy(
        torch.tensor(network.predict(X)), torch.tensor(1 - CLASSES).long()
    )
    assert kept.item() == pytest.approx(min(history.validation_loss), rel=1e-4)


def test_an_interrupted_training_resumes_and_ends_with_the_same_weights(monkeypatch, cache, caplog):
    steps, limit = [], [np.inf]

    def loss(output, target):
        steps.append(output.requires_grad)
        if sum(steps) > limit[0]:
            raise KeyboardInterrupt
        return nn.functional.cross_entropy(output, target)

    more = {"loss": loss, "validation": (X[:20], CLASSES[:20])}
    whole, history = trained(**more)
    total = sum(steps)
    monkeypatch.setattr(training, "CHECKPOINT_EVERY_S", 0)
    monkeypatch.setattr(training, "_WORK_PER_WRITE", 0)
    steps[:], limit[0] = [], total - 10
    with pytest.raises(KeyboardInterrupt):
        trained(**more)
    steps.clear()
    with caplog.at_level(logging.INFO, "lineside"):
        resumed, continued = trained(**more)
    assert sum(steps) == 10
    assert "resuming" in caplog.text
    assert np.array_equal(resumed.predict(X), whole.predict(X))
    assert continued.loss == history.loss
    assert np.array_equal(trained(**more)[0].predict(X), whole.predict(X))
    assert sum(steps) == 10
    discard_finished()
    assert not list(cache.iterdir())


def test_survives_a_model_file_and_predicts_alike_in_any_batch(tmp_path):
    network = trained()[0]
    write_model_file(tmp_path / "model", network.state())
    restored = Network.restore(read_model_file(tmp_path / "model"), small)
    assert restored.predict(X, batch_size=1) == pytest.approx(network.predict(X), abs=1e-4)


def test_divergence_is_named():
    with pytest.raises(ValueError, match="Lower the learning rate"):
        Network(small).fit(X * np.inf, CLASSES, SCHEDULE)


def test_counts_parameters_and_multiply_adds():
    network = Network(small)
    assert network.n_parameters() == 5 * 16 + 2 * 16 + 17 * 2
    assert network.flops(X) == 4 * 16 + 16 * 2
    assert Network(lambda: nn.GRU(4, 8, batch_first=True)).flops(X[None]) == 97 * 3 * 8 * (4 + 8)


def test_missing_torch_or_device_gets_its_remedy(monkeypatch):
    with pytest.raises(UsageError, match="Use auto or cpu"):
        Network(small, device="cuda:99")
    monkeypatch.setattr("lineside.extras.find_spec", lambda name: None)
    with pytest.raises(UsageError, match=r"lineside\[deep\]"):
        Network(small)


def test_a_backbone_loads_from_a_local_file_and_names_a_wrong_one(tmp_path):
    name, path = "test_resnet.r160_in1k", tmp_path / "weights.safetensors"
    original = backbone(name, "random")
    save_file(original.state_dict(), path)
    loaded = backbone(name, str(path), num_classes=3)
    assert torch.equal(loaded.conv1[0].weight, original.conv1[0].weight)
    with pytest.raises(UsageError, match="does not hold the weights of test_vit"):
        backbone("test_vit.r160_in1k", str(path))
    with pytest.raises(UsageError, match="no weights file absent"):
        backbone(name, str(tmp_path / "absent"))
