"""The track-circuit paper's search at its full size, and its network, against pygad and torch."""

import numpy as np
import torch
from harness import print_machine, print_table, timed
from peers.track_circuit_paper import searched_machine, tuned_network
from threadpoolctl import threadpool_limits

from lineside.learn.dbn import DBN
from lineside.learn.lssvm import GeneticLSSVM
from lineside.track_circuit.installed import Installed, random_section
from lineside.track_circuit.paper.images import Scaling, Voltages
from lineside.track_circuit.states import LABELS

TRAINING, EPOCHS = 600, 100
SEARCH = {"population": 50, "generations": 100, "crossover": 0.4, "mutation": 0.1}


def main() -> None:
    print_machine()
    rng = np.random.default_rng(0)
    installed = Installed.build(random_section(rng, 2300), 0.02, rng)
    drawn = (installed.under(installed.draw(label, 55, None)) for label in LABELS)
    volts = np.concatenate([installed.read(parts, 0.001, rng)[:, :6] for parts in drawn])
    order = rng.permutation(len(volts))
    y, images = order // 55, [Voltages(own).image for own in volts[order]]
    pixels = Scaling.fit(images[:TRAINING])(images)
    train, test = np.s_[:TRAINING], np.s_[TRAINING:]

    tensors = torch.tensor(pixels[train], dtype=torch.float32), torch.tensor(y[train])
    DBN(epochs=1, pretraining_epochs=0).fit(pixels[train], y[train])  # compiles
    tuned_network(*tensors, 1)  # imports
    tuning, dbn = timed(lambda: DBN(epochs=EPOCHS).fit(pixels[train], y[train]))
    peer_tuning, _ = timed(lambda: tuned_network(*tensors, EPOCHS))
    X = dbn.layers(pixels)[-1]
    search, ours = timed(lambda: GeneticLSSVM(search=SEARCH).fit(X[train], y[train]))
    peer, theirs = timed(lambda: searched_machine(X[train], y[train], SEARCH["generations"]))

    rows = [
        (f"GA-LSSVM, 50 x 100, {TRAINING} samples", "pygad with `KernelRidge`", peer, search),
        (f"DBN, {EPOCHS} epochs", "torch, without pre-training", peer_tuning, tuning),
    ]
    print_table(
        ["Job", "Peer", "Peer, s", "Ours, s", "Ratio"],
        [[job, name, f"{a:.2f}", f"{b:.2f}", f"{a / b:.1f}x"] for job, name, a, b in rows],
        name="track-paper-speed",
    )
    right = np.mean(theirs.predict(X[test]).argmax(axis=1) == y[test])
    print(
        f"Test accuracy after the search: peer {right:.1%}, ours {ours.score(X[test], y[test]):.1%}"
    )


if __name__ == "__main__":
    torch.set_num_threads(1)
    with threadpool_limits(1):
        main()
