"""Power equipment's default on real photos, real sounds and the simulator.

With no arguments it runs every part, in about five minutes on one core. Name parts to run fewer:
real, physics, unlearnt, fusion, site, labels.
"""

import csv
import sys
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile
from harness import data_folder, print_table
from PIL import Image

from lineside import LinesideError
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


def real() -> None:
    overall, each = [], []
    for title, name, options in [
        ("447 photos", "images/insulator_defects", {"repeats": 3, "healthy_label": HEALTHY}),
        ("215 sounds", "sound/discharge_sounds", {"repeats": 10}),
    ]:
        (result,) = power.evaluate(data_folder() / name / "manifest.csv", jobs=1, **options).results
        lowest, highest = (percent(end(result.accuracies)) for end in (min, max))
        spread = f"{lowest} to {highest}"
        overall.append(
            [title, options["repeats"], percent(result.accuracy), spread, percent(result.baseline)]
        )
        for one in result.classes:
            named = [p.assessment.label for p in result.predictions if p.case.label == one.label]
            right, unknown = (named.count(label) / len(named) for label in (one.label, None))
            shares = one.recall, right, unknown, abs(1 - right - unknown)
            each.append([f"`{one.label}`", *(f"{100 * share:.0f}" for share in shares)])
    header = ["Real data, %", "Splits", "Accuracy", "Over the splits", "Commonest label"]
    print_table(header, overall, name="power-real")
    header = ["Real data, %", "Recall when forced", "Named rightly", "`unknown`", "Named wrongly"]
    print_table(header, each, name="power-real-labels")


def physics() -> None:
    heard = defaultdict(list)
    others = {"esc10": "ESC-10", "background_noise": "Backgrounds, mains hum among them"}
    for name in ("discharge_sounds", *others):
        for found in power.diagnose(data_folder() / "sound" / name / "manifest.csv", jobs=1):
            heard[others.get(name) or found.source.split("/")[0].capitalize()].append(found)
    rows = []
    for kind, found in heard.items():
        verdicts = [one.verdict for one in found]
        sure = [one.confidence for one in found if one.verdict == "fault"]
        counts = map(verdicts.count, ["fault", "unknown", "no_fault"])
        rows.append([kind, *counts, f"{100 * np.mean(sure):.0f}" if sure else ""])
    header = ["Recordings", "`fault` (`discharge`)", "`unknown`", "`no_fault`"]
    print_table([*header, "A fault's mean confidence, %"], rows, name="power-physics")


def listed(folder: Path, rows: list[dict[str, str]], **changes: str) -> Path:
    write_sheet(folder / "rows.csv", [row | changes for row in rows])
    return folder / "rows.csv"


def scored(model: object, manifest: Path, distort: float = 0) -> list[str]:
    (result,) = power.evaluate(manifest, model=model, distort=distort, jobs=1).results
    keys = ["accuracy", "abstention_rate", "missed_fault_rate", "false_alarm_rate"]
    return [percent(result.summary()[key]) for key in keys]


def number(row: dict[str, str]) -> int:
    return int(row["unit"].rpartition("-")[2])


def unlearnt() -> None:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        heard = {"units": 48, "sites": 4, "recordings": 1, "inputs": "sound", "seed": 6}
        rows = rows_of(power.simulate(folder / "data", **heard))
        taught = [row for row in rows if number(row) <= 8]

        def cleared(label: str, model: object) -> int:
            unseen = [row for row in rows if number(row) > 8 and row["label"] == label]
            found = power.diagnose(listed(folder, unseen), model=model, jobs=1)
            return sum(one.verdict == "no_fault" for one in found)

        def trained(labels: set[str]) -> object:
            own = [row for row in taught if row["label"] in labels]
            return power.train(listed(folder, own, unit=""), jobs=1)

        labels = dict.fromkeys(row["label"] for row in rows)
        alone, table = trained({"healthy"}), []
        for label in labels:
            others = trained({"healthy", *labels.keys() - {label}})
            table.append([f"`{label}`", *(cleared(label, one) for one in (None, alone, others))])
    header = ["`no_fault`, of 40", "No model", "Healthy units alone", "Also the other faults"]
    print_table(header, table, name="power-unlearnt")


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
    few = power.train(listed(folder, [r for r in taught if number(r) <= 3][::3]), jobs=1)
    print_table(
        ["Simulated, %", "Accuracy", "`unknown`", "Missed faults", "False alarms"],
        [
            ["Both inputs", *score(model)],
            ["Photo alone", *score(model, sound="")],
            ["Photo, and noise for the sound", *score(model, sound=str(hiss))],
            ["Sound alone", *score(model, photo="")],
            ["Sound, and noise for the photo", *score(model, photo=str(snow))],
            ["`--distort 0.5`", *score(model, 0.5)],
            ["`--distort 1`", *score(model, 1)],
            ["`--method paper`", *score(paper)],
            ["Trained on one pair from each of 24 units", *score(few)],
            ["Trained on the 8 healthy units alone", "", *score(healthy)[1:]],
        ],
        name="power-fusion",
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
            name="power-site",
        )


def labels() -> None:
    with TemporaryDirectory() as scratch:
        folder, rng = Path(scratch), np.random.default_rng(0)
        heard = {"units": 6, "recordings": 1, "seconds": 1, "inputs": "sound"}
        model = power.train(power.simulate(folder / "old", seed=4, **heard), jobs=1)
        rows = rows_of(power.simulate(folder / "new", seed=5, sites=1, line_hz=60, **heard))
        for row in rows:  # an inverter whines and a road roars, each as loud as the unit
            samples, rate = soundfile.read(row["sound"])
            whine = np.sqrt(2) * np.sin(2 * np.pi * 1130 * np.arange(rate) / rate)
            noise = samples.std() * (whine + rng.standard_normal(rate))
            soundfile.write(row["sound"], 0.3 * (samples + noise), rate)
        right = [row["label"] for row in rows]
        swaps = [{"healthy": fault, fault: "healthy"} for fault in set(right) - {"healthy"}]
        trials = {
            "Right": [right],
            "`healthy` swapped with a fault": [[s.get(one, one) for one in right] for s in swaps],
            "Shuffled": [rng.permutation(right).tolist() for _ in range(3)],
        }

        def refused(given: list[str]) -> bool:
            confirmed = [row | {"label": label} for row, label in zip(rows, given, strict=True)]
            try:
                power.update(listed(folder, confirmed), model=model, jobs=1)
            except LinesideError as error:
                return "refused" in str(error)
            return False

        print_table(
            ["Labels", "Updates tried", "Refused"],
            [[name, len(each), sum(map(refused, each))] for name, each in trials.items()],
            name="power-labels",
        )


if __name__ == "__main__":
    for part in (real, physics, unlearnt, fusion, site, labels):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
