"""The I-Swin paper's method at its own image size, on the simulator."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from harness import print_table

from lineside import relay_sound
from lineside.relay_sound.asset import ASSET
from lineside.workflow.methods import choose_methods
from lineside.workflow.options import EvaluateOptions
from lineside.workflow.selection import Selection
from lineside.workflow.trials import plan_trials
from lineside.workflow.verbs import Verbs


def right(findings: list, labels: list[str]) -> str:
    hits = [one.candidates[0].label == label for one, label in zip(findings, labels, strict=True)]
    return f"{100 * np.mean(hits):.1f}"


def main(folder: Path) -> None:
    """Train under the paper's split, and test on its held-out clicks and on other relays."""
    known = Verbs(ASSET).read(relay_sound.simulate(folder / "known"), {})
    others = Verbs(ASSET).read(relay_sound.simulate(folder / "new", seed=1, recordings=1), {})
    rows = [["The paper's own data", 96.3, "", ""]]
    for name in "paper", "default":
        method = choose_methods(ASSET, name, None, EvaluateOptions())[name]
        Selection(known).prepare([method], [method])
        (trial,) = plan_trials(method, known, known.samples, "paper", healthy="normal", seed=0)
        method.fit(trial.training, "normal")
        others.prepare([method], others.samples)
        new = [(s.label, heard) for s, heard in others.prepared(method, others.samples).items()]
        tests = [
            [(piece.sample.label, piece.prepared) for piece in trial.test],
            [(label, click) for label, heard in new for click in method.segments(heard)],
            new,
        ]
        scores = (right(method.assess([h for _, h in t]), [label for label, _ in t]) for t in tests)
        rows.append([f"`{name}`", *scores])
    names = "Paper's split, {} clicks", "New relays, {} clicks", "New relays, {} recordings"
    header = [name.format(len(test)) for name, test in zip(names, tests, strict=True)]
    print_table(["% right", *header], rows, name="sound-paper-full-size")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
