"""The paper's method and its comparisons, under the paper's split and on unseen bearings.

The goal is 97.22% under the paper's split. Name the parts to run, or none for all:

    python benchmarks/paper_accuracy.py [cwru] [rigs] [passes] [fleet] [eq18]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import data_folder, print_machine, print_table

from lineside import bearing
from lineside.bearing.paper.synthetic import synthetic_parts
from lineside.dsp.resonance import decompose_resonance, search_q
from lineside.workflow.reproduction import Workshop
from lineside.workflow.verbs import Verbs

HEADER = ["paper's split %", "worst of 5", "unseen %", "95% interval", "prepare s"]


def both_splits(manifest, methods, **options):
    """A row for each method. The features are prepared once for all splits."""
    workshop = Workshop(Verbs(bearing.ASSET), manifest.parent, seed=0, jobs=None)
    unseen = workshop.evaluate(manifest, methods=methods, split="group", **options)
    trained = [result.method for result in unseen.results if result.trained]
    draws = []
    for seed in range(5):
        workshop.seed = seed
        draws.append(workshop.evaluate(manifest, methods=trained, split="paper", **options))
    for result in unseen.results:
        leaky = ["", ""]
        if result.trained:
            scores = [100 * draw[result.method].accuracy for draw in draws]
            leaky = [f"{np.mean(scores):.1f}", f"{min(scores):.1f}"]
        interval = "{:.0f}-{:.0f}".format(*100 * np.array(result.interval))
        held_out = f"{100 * result.accuracy:.1f}"
        yield [result.method, *leaky, held_out, interval, f"{result.prepare_s:.0f}"]


def cwru(_):
    manifest = data_folder() / "bearing" / "cwru" / "manifest.csv"
    rows = both_splits(manifest, ["all"], geometry="9,0.3126,1.537", speed_tolerance_pct=2)
    print_table(["cwru, real", *HEADER], list(rows))


def rigs(_):
    rows = [
        [rig, *row[1:]]
        for rig in ("hit_sm", "fstf_sound")
        for row in both_splits(data_folder() / "bearing" / rig / "manifest.csv", ["paper"])
    ]
    print_table(["paper on other rigs, real", *HEADER], rows)


def passes(folder):
    """The paper's set-up and size: four bearings, 1200 samples. Each seed draws other bearings."""
    rows = []
    for seed in (10, 11, 12):
        options = {"scene": "pass", "speed_kmh": 96, "units": 1, "recordings": 300, "seed": seed}
        manifest = bearing.simulate(folder / str(seed), **options)
        result = bearing.evaluate(manifest, method="paper", split="paper", repeats=5)["paper"]
        rows.append([seed, f"{100 * result.accuracy:.1f}", f"{100 * min(result.accuracies):.1f}"])
    print_table(["seed of four simulated bearings", *HEADER[:2]], rows)


def fleet(folder):
    """40 bearings that pass 10 times each."""
    options = {"scene": "pass", "speed_kmh": 96, "units": 10, "recordings": 10, "seed": 13}
    manifest = bearing.simulate(folder / "fleet", **options)
    print_table(["40 simulated bearings", *HEADER], list(both_splits(manifest, ["all"])))


def eq18(_):
    rows = []
    for seed in range(5):
        harmonics, impacts, knocks = synthetic_parts(seed)
        signal = (harmonics + impacts + knocks).astype(np.float32)
        q_high, q_low = search_q(signal)
        parts = decompose_resonance(signal, q_high=q_high, q_low=q_low)
        errors = [
            f"{100 * np.linalg.norm(part - truth) / np.linalg.norm(truth):.2g}"
            for part, truth in zip(parts, (harmonics, impacts + knocks), strict=True)
        ]
        rows.append([seed, q_high, q_low, *errors])
    print_table(["Eq. 18, seed", "Q1", "Q2", "high part's error %", "low part's error %"], rows)


def main():
    parts = {part.__name__: part for part in (eq18, passes, fleet, cwru, rigs)}
    if not set(sys.argv[1:]) <= set(parts):
        sys.exit(__doc__)
    print_machine()
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or parts:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
