"""The track-circuit paper's pipeline from PyWavelets, torch, KernelRidge and pygad."""

import numpy as np
import polars as pl
import pygad
import pywt
import torch
from sklearn.kernel_ridge import KernelRidge
from sklearn.preprocessing import MinMaxScaler

from lineside.learn.lssvm import STEPS_PER_DECADE
from lineside.track_circuit.paper.images import ROWS


def read(rows):
    return pl.concat(pl.read_csv(row["file"]) for row in rows)


def pixels(table):
    """A transform of 10 ms of each reading's six signals, 28 by 28."""
    tone = np.sqrt(2) * np.cos(2 * np.pi * 2300 / 8000 * np.arange(80))
    signals = table.select(r"^M\d$").to_numpy()[..., None].astype("f4") * tone.astype("f4")
    transform = pywt.cwt(signals, 8000 / (2300 * ROWS), "cmor2-1", method="fft")[0]
    images = np.abs(transform[..., 8:72:13]).swapaxes(0, 1)
    return images.reshape(len(table), 28, -1)[..., :28].reshape(len(table), -1)


def tuned_network(X, y, epochs) -> torch.nn.Module:
    """Fine-tuning alone, with no pre-training."""
    nn = torch.nn
    layers = nn.Linear(784, 128), nn.Sigmoid(), nn.Linear(128, 64), nn.Sigmoid(), nn.Linear(64, 20)
    network = nn.Sequential(*layers)
    optimiser = torch.optim.SGD(network.parameters(), lr=0.01)
    for _ in range(epochs):
        for rows in torch.randperm(len(y)).split(10):
            optimiser.zero_grad()
            nn.functional.cross_entropy(network(X[rows]), y[rows]).backward()
            optimiser.step()
    return network[:-1].requires_grad_(False)


def searched_machine(X, y, generations) -> KernelRidge:
    """The same genes and operators. Lacking leave-one-out, it scores a held-out seventh."""
    targets, aside = np.eye(y.max() + 1)[y], np.arange(len(y)) % 7 == 0

    def machine(genes, rows) -> KernelRidge:
        variance, penalty = 10 ** (np.asarray(genes, float) / STEPS_PER_DECADE) * (0.6, 10)
        ridge = KernelRidge(1 / penalty, kernel="rbf", gamma=0.5 / variance)
        return ridge.fit(X[rows], targets[rows])

    search = pygad.GA(
        num_generations=generations,
        sol_per_pop=50,
        num_parents_mating=50,
        num_genes=2,
        gene_space=[list(range(-decades * STEPS_PER_DECADE, 1)) for decades in (6, 2)],
        fitness_func=lambda _, genes, __: np.mean(
            machine(genes, ~aside).predict(X[aside]).argmax(axis=1) == y[aside]
        ),
        parent_selection_type="tournament",
        crossover_probability=0.4,
        mutation_probability=0.1,
        random_seed=0,
        suppress_warnings=True,
    )
    search.run()
    return machine(search.best_solution(search.last_generation_fitness)[0], slice(None))


def train(rows, epochs, generations):
    table, scaler = read(rows), MinMaxScaler()
    labels, y = np.unique(table["label"], return_inverse=True)
    X = torch.tensor(scaler.fit_transform(pixels(table)))
    network = tuned_network(X, torch.tensor(y), epochs)
    return labels, scaler, network, searched_machine(network(X).double().numpy(), y, generations)


def diagnose(rows, learnt):
    labels, scaler, network, machine = learnt
    features = network(torch.tensor(scaler.transform(pixels(read(rows)))))
    return labels[machine.predict(features.double().numpy()).argmax(axis=1)]
