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


def accuracies(options: dict, split: str, methods: object) -> dict[str, str]:
    with TemporaryDirectory() as folder:
        manifest = track_circuit.simulate(Path(folder), **options)
        evaluation = track_circuit.evaluate(manifest, method=methods, split=split, jobs=1)
    return {result.method: f"{100 * result.accuracy:.1f}" for result in evaluation.results}


def main() -> None:
    columns = [accuracies(*column) for column in COLUMNS.values()]
    rows = [[name, *(column.get(name, "") for column in columns)] for name in columns[0]]
    print_table(["Method", *COLUMNS], rows)
    others = {f"Section of seed {seed}": PAPERS | {"seed": seed} for seed in range(1, 5)}
    others["Waveforms"] = PAPERS | {"scene": "waveforms", "seconds": 0.5}
    rows = [[name, accuracies(own, "paper", "paper")["paper"]] for name, own in others.items()]
    print_table(["The paper's set-up", "paper"], rows)


if __name__ == "__main__":
    main()
