"""The accuracy tables of docs/track-circuit-paper.md. All the data is simulated."""

from pathlib import Path
from tempfile import TemporaryDirectory

from harness import print_table

from lineside import track_circuit

PAPERS = {"sections": 1, "readings": 65, "fixed_severity": True}
# The simulator's options, the split and the methods of each column.
COLUMNS = {
    "The paper's set-up": (PAPERS, "paper", "all"),
    "The same, 1% noise": (PAPERS | {"noise_pct": 1}, "paper", ["default", "paper", "dbn"]),
    "Varied severities": ({"sections": 1, "readings": 65}, "paper", "all"),
    "Unseen sections": ({"sections": 20, "readings": 3}, "group", ["default", "paper"]),
}
# What each method is, and its accuracy in the paper.
METHODS = {
    "paper": ("DBN and GA-LSSVM", "99.6"),
    "dbn": ("The DBN's own answer", "92.0"),
    "dbn-no-cwt": ("The same on the six RMS values", ""),
    "mlp": ("784-128-64-20, ReLU, Adam, 200 epochs", "91.2"),
    "cnn": ("Two convolutions, 40 epochs", "97.8"),
    "bp": ("20 tanh units, L-BFGS", "91.3"),
    "default": ("The circuit model, no training", ""),
}


def accuracies(options: dict, split: str, methods: object) -> dict[str, str]:
    with TemporaryDirectory() as folder:
        manifest = track_circuit.simulate(Path(folder), **options)
        evaluation = track_circuit.evaluate(manifest, method=methods, split=split, jobs=1)
    return {result.method: f"{100 * result.accuracy:.1f}" for result in evaluation.results}


def main() -> None:
    columns = [accuracies(*column) for column in COLUMNS.values()]
    rows = [
        [f"`{name}`", *known, *(column.get(name, "") for column in columns)]
        for name, known in METHODS.items()
    ]
    print_table(["`--method`", "Is", "In the paper", *COLUMNS], rows, name="track-paper")
    others = {f"Section {seed + 1}": PAPERS | {"seed": seed} for seed in range(1, 5)}
    others["0.5 s waveforms at 40 dB"] = PAPERS | {"scene": "waveforms", "seconds": 0.5}
    row = [accuracies(own, "paper", "paper")["paper"] for own in others.values()]
    print_table(["The paper's set-up", *others], [["`paper`", *row]], name="track-paper-others")


if __name__ == "__main__":
    main()
