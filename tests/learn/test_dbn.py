from itertools import product

import numpy as np
import pytest
from scipy.special import logsumexp
from sklearn.datasets import load_digits

from lineside.learn.dbn import DBN, fine_tune, train_rbm


def probability(machine, patterns):
    """By summing exp(-energy) over every state."""
    states = (np.array(list(product([0, 1], repeat=n))) for n in machine.weights.shape)
    visible, hidden = states

    def marginal(v):
        own = (v @ machine.visible_bias)[:, None] + hidden @ machine.hidden_bias
        return logsumexp(own + v @ machine.weights @ hidden.T, axis=1)

    return np.exp(logsumexp(marginal(patterns)) - logsumexp(marginal(visible)))


def test_contrastive_divergence_moves_the_probability_to_what_was_seen():
    patterns = np.array([[1, 1, 1, 0, 0, 0], [0, 0, 0, 1, 1, 1]])
    seen = np.tile(patterns, (20, 1))
    before, after = (train_rbm(seen, 4, epochs=n, learning_rate=0.3) for n in (0, 150))
    assert probability(before, patterns) < 0.1
    assert probability(after, patterns) > 0.8


@pytest.mark.parametrize("rank", [3, 12])
def test_fine_tuning_takes_the_steps_that_autograd_takes(rank):
    import torch

    rng = np.random.default_rng(0)
    samples = (rng.random((23, rank)) @ rng.random((rank, 12)) / rank).astype(np.float32)
    codes = rng.integers(3, size=23)
    weights = [rng.standard_normal(shape, np.float32) for shape in [(12, 6), (6, 5), (5, 3)]]
    biases = [rng.standard_normal(size, np.float32) for size in (6, 5, 3)]
    theirs = [torch.tensor(array, requires_grad=True) for array in weights + biases]
    optimiser, order = torch.optim.SGD(theirs, lr=0.5), np.random.default_rng(1)
    for _ in range(4):
        for rows in np.split(order.permutation(23), [10, 20]):
            values = torch.tensor(samples[rows])
            for layer in range(3):
                values = (values.sigmoid() if layer else values) @ theirs[layer] + theirs[3 + layer]
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(values, torch.tensor(codes[rows])).backward()
            optimiser.step()

    steps = {"epochs": 4, "learning_rate": 0.5, "batch_size": 10}
    fine_tune(weights, biases, samples, codes, **steps, rng=np.random.default_rng(1))
    for ours, expected in zip(weights + biases, theirs, strict=True):
        np.testing.assert_allclose(ours, expected.detach(), atol=1e-4)


def test_it_reads_handwritten_digits():
    X, y = load_digits(return_X_y=True)
    network = DBN(pretraining_epochs=2, epochs=40).fit(X[::2] / 16, y[::2])
    assert network.score(X[1::2] / 16, y[1::2]) > 0.9
    assert network.history_[0] < 0.7 < network.history_[-1]
    assert [layer.shape for layer in network.layers(X[:5] / 16)] == [(5, 128), (5, 64)]
