"""Power equipment's default on real photos, real sounds and the simulator.

With no arguments it runs every part, in about ten minutes on one core. Name parts to run fewer:
sounds, photos, site, physics, fusion.
"""

import csv
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile
from harness import data_folder, print_table
from PIL import Image

from lineside import power_equipment as power
from lineside.io.output import write_sheet

HEALTHY = "no_marked_defect"


def percent(share: float) -> str:
    return f"{100 * share:.1f}"


def rows_of(manifest: Path) -> list[dict[str, str]]:
    """A manifest's rows, with paths that hold anywhere."""
    with manifest.open(encoding="utf-8-sig") as file:
        return [
            row | {key: str(manifest.parent / row[key]) for key in row.keys() & {"photo", "sound"}}
            for row in csv.DictReader(file)
        ]


def held_out(name: str, repeats: int, **options: object) -> None:
    manifest = data_folder() / name / "manifest.csv"
    (result,) = power.evaluate(manifest, repeats=repeats, jobs=1, **options).results
    print_table(
        ["Real data", "Splits", "Accuracy, %", "Lowest", "Highest", "Commonest label"],
        [
            [
                name,
                repeats,
                *map(percent, [result.accuracy, min(result.accuracies)]),
                *map(percent, [max(result.accuracies), result.baseline]),
            ]
        ],
    )
    print_table(
        ["Label", "Recall, %"], [[one.label, percent(one.recall)] for one in result.classes]
    )


def photos() -> None:
    held_out("images/insulator_defects", 3, healthy_label=HEALTHY)


def sounds() -> None:
    held_out("sound/discharge_sounds", 10)


def physics() -> None:
    counts: dict[str, Counter[str]] = {}
    for name in ("discharge_sounds", "esc10", "background_noise"):
        for found in power.diagnose(data_folder() / "sound" / name / "manifest.csv", jobs=1):
            kind = found.source.split("/")[0] if name == "discharge_sounds" else name
            counts.setdefault(kind, Counter())[found.verdict] += 1
    verdicts = ["fault", "unknown", "no_fault", "cannot_assess"]
    print_table(
        ["Real sounds, no model", *verdicts],
        [[kind, *(count[verdict] for verdict in verdicts)] for kind, count in counts.items()],
    )


def listed(folder: Path, rows: list[dict[str, str]], **changes: str) -> Path:
    write_sheet(folder / "rows.csv", [row | changes for row in rows])
    return folder / "rows.csv"


def scored(model: object, manifest: Path, distort: float = 0) -> list[str]:
    (result,) = power.evaluate(manifest, model=model, distort=distort, jobs=1).results
    keys = ["accuracy", "abstention_rate", "missed_fault_rate", "false_alarm_rate"]
    return [percent(result.summary()[key]) for key in keys]


def number(row: dict[str, str]) -> int:
    return int(row["unit"].rpartition("-")[2])


def fusion() -> None:
    with TemporaryDirectory() as scratch:
        compare_inputs(Path(scratch))


def compare_inputs(folder: Path) -> None:
    rows = rows_of(power.simulate(folder / "data", units=20, recordings=3))
    taught = [row for row in rows if number(row) <= 8]
    unseen = [row for row in rows if number(row) > 8][::3]
    rng = np.random.default_rng(0)
    hiss, snow = folder / "hiss.wav", folder / "snow.png"
    soundfile.write(hiss, rng.normal(0, 0.1, 32000), 16000)
    Image.fromarray(rng.integers(0, 256, (224, 224, 3), np.uint8)).save(snow)

    def score(model: object, distort: float = 0, **changes: str) -> list[str]:
        return scored(model, listed(folder, unseen, **changes), distort)

    model = power.train(listed(folder, taught), jobs=1)
    paper = power.train(listed(folder, taught), method="paper", jobs=1)
    healthy = power.train(listed(folder, [r for r in taught if r["label"] == "healthy"]), jobs=1)
    header = ["Accuracy, %", "Unknown", "Missed faults", "False alarms"]
    print_table(
        [f"Simulated, {len(unseen)} unseen units", *header],
        [
            ["Both inputs", *score(model)],
            ["Photo alone", *score(model, sound="")],
            ["Photo, and noise for the sound", *score(model, sound=str(hiss))],
            ["Sound alone", *score(model, photo="")],
            ["Sound, and noise for the photo", *score(model, photo=str(snow))],
            ["--distort 0.5", *score(model, 0.5)],
            ["--distort 1", *score(model, 1)],
            ["paper", *score(paper)],
            ["Healthy units alone", "", *score(healthy)[1:]],
        ],
    )


def site() -> None:
    with TemporaryDirectory() as scratch:
        folder, one = Path(scratch), {"sites": 1, "recordings": 1, "seconds": 1}
        old = rows_of(power.simulate(folder / "old", units=16, **one))
        new = rows_of(power.simulate(folder / "new", units=15, seed=2, line_hz=60, **one))
        before = power.train(listed(folder, [row for row in old if number(row) <= 8]), jobs=1)
        after = power.update(listed(folder, sorted(new, key=number)[:50]), model=before, jobs=1)
        unseen = {
            "Old site": [row for row in old if number(row) > 8],
            "New site, at 60 Hz": [row for row in new if number(row) > 7],
        }
        print_table(
            ["Simulated accuracy, %", "Before the update", "After"],
            [
                [name, *(scored(model, listed(folder, rows))[0] for model in (before, after))]
                for name, rows in unseen.items()
            ],
        )


if __name__ == "__main__":
    for part in (sounds, photos, site, physics, fusion):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
