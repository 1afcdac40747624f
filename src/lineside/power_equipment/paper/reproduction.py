"""The steps of ``power-equipment reproduce``. The paper's data is private: ours is simulated."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from lineside.message import Message
from lineside.nets.devices import require_torch
from lineside.power_equipment.paper import figures
from lineside.power_equipment.paper.stream import followed
from lineside.power_equipment.simulator import LABELS
from lineside.workflow.evaluation import Evaluation
from lineside.workflow.reproduction import Exhibit, Reproduction, Workshop, steps_at

_TITLE = (
    "Defect Identification and Diagnosis for Distribution Network Electrical Equipment Based on "
    "Fused Image and Voiceprint Joint Perception"
)
DISTORTION = 0.5
ABLATIONS = (
    *("paper-photo", "paper-sound", "no-lstm", "no-affine", "no-self-attention"),
    *("no-cross-attention", "no-second-stage", "no-groups", "no-feedback"),
)


@dataclass(frozen=True)
class Size:
    """How much is simulated.

    Attributes
    ----------
    units, visits
        Units of each label to train on, and the visits to each.
    new_units, weeks
        Units of each label that training never sees, and the length of each one's stream.
    settings
        Of the methods.
    """

    units: int
    visits: int
    new_units: int
    weeks: int = 16
    settings: Mapping[str, Any] = field(default_factory=dict)


FULL = Size(units=50, visits=25, new_units=20, settings={"epochs": 30})
REDUCED = Size(units=10, visits=10, new_units=6)


def reproduction(full: bool) -> Reproduction:
    """The steps, at the paper's size or a reduced one."""
    require_torch()
    size = FULL if full else REDUCED
    stated = Message(
        "{n} pairs of {units} units (the paper has 10,000), and {new} other units for the stream.",
        n=len(LABELS) * size.units * size.visits,
        units=len(LABELS) * size.units,
        new=len(LABELS) * size.new_units,
    )
    steps = {
        "simulating": _simulate,
        "the method and its baselines": _baselines,
        "under distortion": _distorted,
        "each part's worth": _ablations,
        "unseen units and early warning": _unseen,
    }
    return Reproduction(_TITLE, stated, steps_at(size, steps))


def _simulate(size: Size, workshop: Workshop) -> list[Exhibit]:
    """One seed gives both scenes the same sites. The stream's units are kept out of training."""
    simulate = partial(workshop.verbs.simulate, force=True, seed=workshop.seed)
    folder = workshop.folder
    simulate(folder / "stream", scene="stream", units=size.new_units, recordings=size.weeks)
    survey = simulate(folder / "survey", units=size.new_units + size.units, recordings=size.visits)
    rows = pl.read_csv(survey)
    new = rows["unit"].is_in(pl.read_csv(folder / "stream" / "manifest.csv")["unit"].to_list())
    rows.filter(new).write_csv(_manifest(workshop, "new"))
    rows.filter(~new).write_csv(_manifest(workshop, "known"))
    return []


def _manifest(workshop: Workshop, name: str) -> Path:
    return workshop.folder / "survey" / f"{name}.csv"


def _evaluate(size: Size, workshop: Workshop, methods: Sequence[str], **options: Any) -> Evaluation:
    known = _manifest(workshop, "known")
    return workshop.evaluate(
        known, methods=methods, split="paper", settings=size.settings, **options
    )


def _baselines(size: Size, workshop: Workshop) -> list[Exhibit]:
    return figures.comparison(_evaluate(size, workshop, figures.COMPARED))


def _distorted(size: Size, workshop: Workshop) -> list[Exhibit]:
    evaluation = _evaluate(size, workshop, figures.COMPARED, distort=DISTORTION)
    return [figures.distortion(evaluation, DISTORTION)]


def _ablations(size: Size, workshop: Workshop) -> list[Exhibit]:
    title = Message("Each input alone, and the method with one part left out")
    table = figures.scores(_evaluate(size, workshop, ABLATIONS))
    return [Exhibit("Beyond the paper, 1", title, (table,))]


def _unseen(size: Size, workshop: Workshop) -> list[Exhibit]:
    verbs, jobs = workshop.verbs, workshop.jobs
    model = verbs.train(
        _manifest(workshop, "known"),
        method="paper",
        method_settings=size.settings,
        out=workshop.folder / "paper.model",
        force=True,
        seed=workshop.seed,
        jobs=jobs,
    )
    evaluation = verbs.evaluate(_manifest(workshop, "new"), model=model, jobs=jobs)
    title = Message("The method on other units of the same sites")
    stream = workshop.folder / "stream" / "manifest.csv"
    alone = verbs.findings(stream, {}, model, jobs=jobs)
    in_order = followed(verbs, stream, {}, model)
    return [
        Exhibit("Beyond the paper, 2", title, (figures.scores(evaluation), evaluation.table())),
        figures.early_warning(pl.read_csv(stream), alone, in_order),
    ]
