"""The track-circuit paper's method against the same steps in pygad, torch and PyWavelets."""

import time
from collections.abc import Callable

import numpy as np
import pygad
import pywt
import torch
from harness import print_machine, print_table
from sklearn.kernel_ridge import KernelRidge
from threadpoolctl import threadpool_limits

from lineside.asset import Example
from lineside.learn.dbn import DBN
from lineside.learn.lssvm import STEPS_PER_DECADE, GeneticLSSVM
from lineside.track_circuit.installed import Installed, random_section
from lineside.track_circuit.paper.images import ROWS, Scaling, Voltages
from lineside.track_circuit.paper.method import Paper
from lineside.track_circuit.paper.settings import PaperSettings
from lineside.track_circuit.states import LABELS

TRAINING, VALIDATION, EPOCHS = 600, 100, 100
SEARCH = {"population": 50, "generations": 100, "crossover": 0.4, "mutation": 0.1}


def timed(work: Callable[[], object]) -> tuple[float, object]:
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def peer_search(X, y, X_validation, y_validation) -> KernelRidge:
    """The same genes and operators. Lacking leave-one-out, it scores a held-out set."""
    targets = np.eye(len(LABELS))[y]

    def machine(genes) -> KernelRidge:
        variance, penalty = 10 ** (np.asarray(genes, float) / STEPS_PER_DECADE) * (0.6, 10)
        return KernelRidge(1 / penalty, kernel="rbf", gamma=0.5 / variance).fit(X, targets)

    search = pygad.GA(
        num_generations=SEARCH["generations"],
        sol_per_pop=SEARCH["population"],
        num_parents_mating=SEARCH["population"],
        num_genes=2,
        gene_space=[list(range(-decades * STEPS_PER_DECADE, 1)) for decades in (6, 2)],
        fitness_func=lambda _, genes, __: np.mean(
            machine(genes).predict(X_validation).argmax(axis=1) == y_validation
        ),
        parent_selection_type="tournament",
        crossover_probability=SEARCH["crossover"],
        mutation_probability=SEARCH["mutation"],
        random_seed=0,
        suppress_warnings=True,
    )
    search.run()
    return machine(search.best_solution(search.last_generation_fitness)[0])


def peer_network(pixels, y) -> torch.nn.Module:
    """Fine-tuning alone, by the same stochastic gradient descent."""
    nn = torch.nn
    layers = nn.Linear(784, 128), nn.Sigmoid(), nn.Linear(128, 64), nn.Sigmoid(), nn.Linear(64, 20)
    network = nn.Sequential(*layers)
    optimiser = torch.optim.SGD(network.parameters(), lr=0.01)
    inputs, targets = torch.tensor(pixels, dtype=torch.float32), torch.tensor(y)
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(y)).split(10):
            optimiser.zero_grad()
            nn.functional.cross_entropy(network(inputs[rows]), targets[rows]).backward()
            optimiser.step()
    return network


def peer_diagnosis(volts, network: torch.nn.Module, machine: KernelRidge):
    """A transform of 10 ms of each reading's signals, the network's features, and the machine."""
    tone = np.sqrt(2) * np.cos(2 * np.pi * 2300 / 8000 * np.arange(80))
    images = [
        np.abs(pywt.cwt(own[:, None] * tone, 8000 / (2300 * ROWS), "cmor2-1")[0])[..., 8:72:13]
        for own in volts
    ]
    pixels = np.array(images, np.float32).reshape(len(volts), 28, -1)[..., :28]
    with torch.no_grad():
        return machine.predict(network[:-1](torch.tensor(pixels).flatten(1)).numpy())


def main() -> None:
    print_machine()
    rng = np.random.default_rng(0)
    installed = Installed.build(random_section(rng, 2300), 0.02, rng)
    drawn = (installed.under(installed.draw(label, 55, None)) for label in LABELS)
    volts = np.concatenate([installed.read(parts, 0.001, rng)[:, :6] for parts in drawn])
    order = rng.permutation(len(volts))
    volts, y = volts[order], order // 55
    images = [Voltages(own).image for own in volts]
    pixels = Scaling.fit(images[:TRAINING])(images)
    parts = np.split(np.arange(len(y)), [TRAINING, TRAINING + VALIDATION])
    train, validation, test = parts

    DBN(epochs=1, pretraining_epochs=0).fit(pixels[train], y[train])  # compiles
    tuning, dbn = timed(lambda: DBN(epochs=EPOCHS).fit(pixels[train], y[train]))
    peer_tuning, network = timed(lambda: peer_network(pixels[train], y[train]))
    X = dbn.layers(pixels)[-1]
    search, ours = timed(lambda: GeneticLSSVM(search=SEARCH).fit(X[train], y[train]))
    peer, theirs = timed(lambda: peer_search(X[train], y[train], X[validation], y[validation]))

    method = Paper(PaperSettings(epochs=1, generations=0))
    method.fit([Example(Voltages(volts[i]), LABELS[y[i]], "section", 0) for i in train], "F1")
    judging, _ = timed(lambda: method.assess([Voltages(own) for own in volts]))
    peer_judging, _ = timed(lambda: peer_diagnosis(volts, network, theirs))

    rows = [
        (f"GA-LSSVM, 50 x 100, {TRAINING} samples", "pygad, KernelRidge", peer, search),
        (f"DBN, {EPOCHS} epochs", "torch, without pre-training", peer_tuning, tuning),
        (f"Judging {len(volts)} readings", "PyWavelets, torch, KernelRidge", peer_judging, judging),
    ]
    print_table(
        ["Job", "Peer", "Peer, s", "Ours, s", "Ratio"],
        [[job, name, f"{a:.2f}", f"{b:.2f}", f"{a / b:.1f}x"] for job, name, a, b in rows],
    )
    right = np.mean(theirs.predict(X[test]).argmax(axis=1) == y[test])
    print(
        f"Test accuracy after the search: peer {right:.1%}, ours {ours.score(X[test], y[test]):.1%}"
    )


if __name__ == "__main__":
    torch.set_num_threads(1)
    with threadpool_limits(1):
        main()
