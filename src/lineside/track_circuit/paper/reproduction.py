"""The steps of ``track-circuit reproduce``. The paper's data is private: ours is simulated."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lineside.message import Message
from lineside.nets.devices import require_torch
from lineside.track_circuit.paper import figures
from lineside.track_circuit.states import LABELS
from lineside.workflow.evaluation import Evaluation
from lineside.workflow.options import Split
from lineside.workflow.reproduction import Exhibit, Reproduction, Workshop, beside_paper, steps_at

_TITLE = (
    "Method for Fault Diagnosis of Track Circuits Based on a Time–Frequency Intelligent Network"
)


@dataclass(frozen=True)
class Size:
    """How much is simulated.

    Attributes
    ----------
    readings
        Of each state, on the paper's one section.
    sections, readings_each
        For the test on unseen sections, and the readings of each state on each.
    settings
        Of the methods.
    """

    readings: int
    sections: int
    readings_each: int
    settings: Mapping[str, Any] = field(default_factory=dict)


FULL = Size(readings=65, sections=50, readings_each=5)
REDUCED = Size(readings=65, sections=20, readings_each=3)


def reproduction(full: bool) -> Reproduction:
    """The steps. The paper's own experiment is at its full size either way."""
    require_torch()
    size = FULL if full else REDUCED
    stated = Message(
        "{n} readings of one section (the paper has 1300), and {more} of {sections} others.",
        n=len(LABELS) * size.readings,
        more=len(LABELS) * size.sections * size.readings_each,
        sections=size.sections,
    )
    steps = {
        "the circuit and its wavelet images": _signals,
        "the classifiers": _classifiers,
        "varied severities": _varied,
        "unseen sections": _unseen,
    }
    return Reproduction(_TITLE, stated, steps_at(size, steps))


def _simulate(workshop: Workshop, name: str, **options: Any) -> Path:
    return workshop.verbs.simulate(
        workshop.folder / name, force=True, seed=workshop.seed, **options
    )


def _evaluate(
    size: Size, workshop: Workshop, data: Path, methods: Sequence[str], split: Split, **more: Any
) -> Evaluation:
    return workshop.evaluate(data, methods=methods, split=split, settings={**size.settings, **more})


def _signals(size: Size, workshop: Workshop) -> list[Exhibit]:
    return [figures.states(), figures.field_voltages(), *figures.signals(workshop.seed)]


def _classifiers(size: Size, workshop: Workshop) -> list[Exhibit]:
    data = _simulate(workshop, "fixed", sections=1, readings=size.readings, fixed_severity=True)
    evaluation = _evaluate(size, workshop, data, [*figures.PUBLISHED, "dbn-no-cwt"], "paper")
    lower = _evaluate(size, workshop, data, ["dbn"], "paper", feature_layer=1)
    return figures.results(evaluation, lower["dbn"])


def _beyond(number: str, title: Message, evaluation: Evaluation) -> list[Exhibit]:
    published = {name: accuracy / 100 for name, (accuracy, _) in figures.PUBLISHED.items()}
    note = Message(
        "Readings have 1% noise. The default method is not trained: it is given each section's "
        "design and healthy reference."
    )
    return [Exhibit(number, title, (beside_paper(evaluation, published),), note)]


def _varied(size: Size, workshop: Workshop) -> list[Exhibit]:
    data = _simulate(workshop, "varied", sections=1, readings=size.readings)
    evaluation = _evaluate(size, workshop, data, ["default", *figures.PUBLISHED], "paper")
    title = Message("The same section, with faults of every severity in any weather")
    return _beyond("Beyond the paper, 1", title, evaluation)


def _unseen(size: Size, workshop: Workshop) -> list[Exhibit]:
    data = _simulate(workshop, "unseen", sections=size.sections, readings=size.readings_each)
    evaluation = _evaluate(size, workshop, data, ["default", "paper"], "group")
    return _beyond("Beyond the paper, 2", Message("Sections that training never saw"), evaluation)
