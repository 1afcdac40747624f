"""The bearing paper's method in the paper's set-up and size: four bearings, 1200 passes."""

import tempfile
from pathlib import Path

from harness import print_table

from lineside import bearing

PASSES = 300


def main(folder: Path) -> None:
    results = []
    for seed in 10, 11, 12:  # Each draws other bearings.
        options = {"scene": "pass", "speed_kmh": 96, "units": 1, "recordings": PASSES, "seed": seed}
        manifest = bearing.simulate(folder / str(seed), **options)
        result = bearing.evaluate(manifest, method="paper", split="paper", repeats=5)["paper"]
        results.append(result)
    scores = [*(one.accuracy for one in results), min(min(one.accuracies) for one in results)]
    print_table(
        ["Paper's split", "The paper", "Draw 1", "Draw 2", "Draw 3", "Worst single split"],
        [["% right", "97.22", *(f"{100 * score:.1f}" for score in scores)]],
        name="bearing-paper-passes",
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
