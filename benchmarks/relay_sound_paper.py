"""The I-Swin paper's accuracy: at its image size on the simulator, and its tables on real taps.

With an argument, ``simulator`` or ``flange``, only that part runs. The simulated comparison and
ablation tables come from ``lineside relay-sound reproduce``.
"""

import csv
import sys
from copy import copy
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from harness import data_folder, print_machine, print_table

from lineside import relay_sound
from lineside.asset import Learner
from lineside.nets.onnx_file import read_onnx_model, write_onnx_model
from lineside.relay_sound.asset import ASSET
from lineside.workflow.methods import choose_methods
from lineside.workflow.options import EvaluateOptions
from lineside.workflow.selection import Selection
from lineside.workflow.trials import plan_trials
from lineside.workflow.verbs import Verbs

TAPS_A_RECORDING = 2
SMALL = {"image_size": 112, "epochs": 1, "batch_size": 4}


def simulator(folder: Path) -> None:
    """One training under the paper's split, tested on its held-out clicks and on other relays."""
    data = Verbs(ASSET).read(relay_sound.simulate(folder / "known"), {})
    others = Verbs(ASSET).read(relay_sound.simulate(folder / "new", seed=1, recordings=1), {})
    methods = choose_methods(ASSET, ["paper", "default"], None, EvaluateOptions())
    Selection(data).prepare(methods.values(), list(methods.values()))
    rows = []
    for name, method in methods.items():
        (trial,) = plan_trials(method, data, data.samples, "paper", healthy="normal", seed=0)
        method.fit(trial.training, "normal")
        others.prepare([method], others.samples)
        recordings = [
            (s.label, heard) for s, heard in others.prepared(method, others.samples).items()
        ]
        tests = [
            [(piece.sample.label, piece.prepared) for piece in trial.test],
            [(label, click) for label, heard in recordings for click in method.segments(heard)],
            recordings,
        ]
        row = [f"`{name}`"]
        for test in tests:
            found = method.assess([heard for _, heard in test])
            right = [
                one.candidates[0].label == label
                for one, (label, _) in zip(found, test, strict=True)
            ]
            row.append(f"{np.mean(right):.1%} of {len(right)}")
        rows.append(row)
    header = ["Method", "Paper's split, clicks", "Unseen relays, clicks", "Unseen, recordings"]
    print_table(header, rows)
    paper = methods["paper"]
    unseen = list(others.prepared(paper, others.samples).values())
    agreement(paper, np.concatenate([heard.rows["image"][:4] for heard in unseen]), folder)


def agreement(paper: Learner, images: np.ndarray, folder: Path) -> None:
    """How often the fast ways of running I-Swin name the class that torch names in 32 bits."""
    write_onnx_model(folder / "paper.onnx", {"method": "paper", "state": paper.state()})
    exported = copy(paper)
    exported.restore(read_onnx_model(folder / "paper.onnx")["state"])
    exact = paper.network.predict(images, batch_size=8)[0].argmax(axis=1)
    for name, method in ("torch", paper), ("exported", exported):
        fast = method.network.predict(images, batch_size=8, coarse=True)[0].argmax(axis=1)
        print(f"{name}: {np.sum(fast == exact)} of {len(images)} unseen clicks unchanged\n")


def flange(folder: Path) -> None:
    """Every method, trained on three flanges and tested on the fourth, in turn."""
    source = data_folder() / "sound" / "flange_taps"
    recordings = {}
    for row in csv.DictReader((source / "manifest.csv").read_text("utf-8-sig").splitlines()):
        recordings.setdefault((row["label"], row["group"], row["area"]), []).append(row)
    taps = [row for rows in recordings.values() for row in rows[2::6][:TAPS_A_RECORDING]]
    print(f"flange_taps: {len(taps)} taps, unseen flanges, {SMALL}\n")
    print("| Method | Accuracy % | Recall % | F1 % |\n|---|---|---|---|")
    for name in ASSET.methods:
        (result,) = relay_sound.evaluate(
            [source / row["file"] for row in taps],
            labels=[row["label"] for row in taps],
            groups=[row["group"] for row in taps],
            method=name,
            method_settings={} if name == "default" else SMALL,
        ).results
        scores = result.accuracy, *map(result.macro_scores.get, ("macro_recall", "macro_f1"))
        print(f"| `{name}` |", " | ".join(f"{100 * x:.1f}" for x in scores), "|", flush=True)


if __name__ == "__main__":
    print_machine()
    for part in simulator, flange:
        if sys.argv[1:] in ([], [part.__name__]):
            with TemporaryDirectory() as scratch:
                part(Path(scratch))
