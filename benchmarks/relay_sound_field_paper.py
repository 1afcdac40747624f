"""A small I-Swin in the field: with slower recorders, exported, and quantised. All simulated."""

from operator import eq
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
from harness import print_table
from peers import read_rows

import lineside
from lineside import relay_sound
from lineside.dsp.frames import resample
from lineside.io.listening import read_sound

SMALL = {"image_size": 112, "epochs": 1}


def lower_rates(model: lineside.Model, new: Path) -> None:
    """New relays, as slower recorders would hear them."""
    sounds = [read_sound(Path(row["file"])) for row in read_rows(new)]
    labels, rows = np.array([row["label"] for row in read_rows(new)]), []
    for rate in 22_050, 16_000:
        lower = [
            lineside.Recording(
                resample(one.samples[0], one.sample_rate, rate), rate, simulated=True
            )
            for one in sounds
        ]
        found = relay_sound.diagnose(lower, model=model, jobs=1)
        right = np.mean([one.candidates[0].label for one in found] == labels)
        verdicts, healthy = np.array([one.verdict for one in found]), labels == "normal"
        wrong = (verdicts == "no_fault") & ~healthy, (verdicts == "fault") & healthy
        rows.append([rate, f"{100 * right:.1f}", *map(np.sum, (verdicts == "unknown", *wrong))])
    header = ["Rate, Hz", "% right", "`unknown`", "Faults missed", "False alarms"]
    print_table(header, rows, name="sound-paper-rates")


def faster_forms(model: lineside.Model, folder: Path) -> None:
    """How often the fast ways of running I-Swin give the verdict that torch gives in 32 bits."""
    validation = relay_sound.simulate(folder / "validation", seed=2, recordings=4, operations=2)

    def verdicts(one: lineside.Model | Path) -> list[tuple[str, str | None]]:
        found = relay_sound.diagnose(validation, model=one, jobs=1)
        return [(finding.verdict, finding.label) for finding in found]

    predict = model.learner.network.predict
    with patch.object(model.learner.network, "predict", lambda images, **_: predict(images)):
        exact = verdicts(model)

    def row(title: str, file: Path) -> list[object]:
        same = sum(map(eq, verdicts(file), exact))
        return [title, f"{file.stat().st_size / 1e6:.0f}", f"{same} of {len(exact)}"]

    model.save(folder / "paper.model")
    model.export(folder / "paper.onnx")
    rows = [row("Under torch", folder / "paper.model"), row("Exported", folder / "paper.onnx")]
    try:
        model.export(folder / "int8.onnx", quantise=validation)
        rows.append(row("Quantised", folder / "int8.onnx"))
    except lineside.LinesideError as refusal:
        rows.append(["Quantised", "", str(refusal).partition(" It takes")[0]])
    print_table(["I-Swin", "File, MB", "Same verdict and label"], rows, name="network-forms")


def main(folder: Path) -> None:
    known = relay_sound.simulate(folder / "known", recordings=1)
    new = relay_sound.simulate(folder / "new", seed=1, recordings=1)
    model = relay_sound.train(known, method="paper", method_settings=SMALL, jobs=1)
    lower_rates(model, new)
    faster_forms(model, folder)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
