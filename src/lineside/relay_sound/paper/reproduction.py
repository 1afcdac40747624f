"""The steps of ``lineside relay-sound reproduce``, on simulated clicks."""

import csv
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lineside.asset import Case
from lineside.dsp.pyramid import laplacian_pyramid
from lineside.evidence import Curves, Image
from lineside.io.output import write_sheet
from lineside.message import Message
from lineside.nets.devices import require_torch
from lineside.recording import Array
from lineside.relay_sound.cases import cases, take_of
from lineside.relay_sound.paper import figures
from lineside.relay_sound.paper.colours import COLOURS
from lineside.relay_sound.paper.images import IMAGES
from lineside.relay_sound.paper.method import CLICK_S, Paper
from lineside.relay_sound.paper.settings import PaperSettings
from lineside.workflow.evaluation import Evaluation
from lineside.workflow.gather import gather
from lineside.workflow.reproduction import Exhibit, Reproduction, Workshop, steps_at
from lineside.workflow.simulate import simulate
from lineside.workflow.table import Table

_TITLE = (
    "Railway Signal Relay Voiceprint Fault Diagnosis Method Based on Swin-Transformer and Fusion "
    "of Gaussian-Laplacian Pyramid"
)
_RATE_HZ = 32_000
_STATES = 9  # six faults, and a healthy relay of each of three types
# Table 2, with training, validation and test added up.
_PAPERS_CLICKS = {
    "contact_deformation": 1059,
    "high_resistance": 1086,
    "coil_break": 1087,
    "contact_oxidation": 1020,
    "foreign_matter": 791,
    "stuck_armature": 908,
    "normal": 2558,
}


@dataclass(frozen=True)
class Size:
    """How much is simulated and trained.

    Attributes
    ----------
    recordings, operations
        Of each of the paper's nine relays, and the clicks in each recording.
    relays
        Of each state, for the test on unseen relays. Each is recorded once, and a third are tested.
    settings
        Of the networks.
    """

    recordings: int
    operations: int
    relays: int
    repeats: int
    settings: Mapping[str, Any]


FULL = Size(47, 20, relays=45, repeats=10, settings={"image_size": 224, "epochs": 10})
REDUCED = Size(3, 10, relays=6, repeats=3, settings={"image_size": 112, "epochs": 1})


def reproduction(full: bool) -> Reproduction:
    """The plan, at the paper's size or at one that two cores train in minutes."""
    require_torch()
    size = FULL if full else REDUCED
    stated = Message(
        "{n} clicks of nine relays (the paper has 8509), as images of {side} pixels a side (the "
        "paper's have 224), and {more} clicks of {relays} other relays.",
        n=_STATES * size.recordings * size.operations,
        side=size.settings["image_size"],
        more=_STATES * size.relays * size.operations,
        relays=_STATES * size.relays,
    )
    steps = {
        "simulating clicks": _simulate,
        "the images": _images,
        "the networks": _networks,
        "stability": _stability,
        "unseen relays": _unseen,
    }
    return Reproduction(_TITLE, stated, steps_at(size, steps))


def _simulate(size: Size, workshop: Workshop) -> list[Exhibit]:
    def rows_of(name: str, **options: int) -> list[dict[str, str]]:
        options |= {"operations": size.operations, "sample_rate": _RATE_HZ}
        manifest = simulate(workshop.verbs.asset, workshop.folder / name, options, force=True)
        return list(csv.DictReader(manifest.read_text("utf-8-sig").splitlines()))

    same = rows_of("same", units=1, recordings=size.recordings, seed=2 * workshop.seed)
    unseen = rows_of("unseen", units=size.relays, recordings=1, seed=2 * workshop.seed + 1)
    parts = [row | {"split": "train" if i % 3 else "test"} for i, row in enumerate(unseen)]
    write_sheet(_manifest(workshop, "unseen"), parts)

    ours = Counter(row["label"] for row in same)
    rows = tuple((label, n, ours[label] * size.operations) for label, n in _PAPERS_CLICKS.items())
    title = Message("The clicks of each class")
    columns = Message("label"), Message("paper"), Message("ours")
    return [Exhibit("Table 2", title, (Table("clicks", title, columns, rows),))]


def _images(size: Size, workshop: Workshop) -> list[Exhibit]:
    inputs = gather(workshop.verbs.asset, _manifest(workshop, "same"), {})
    last = {str(case.label): case for case in inputs if isinstance(case, Case)}
    cutter = Paper(PaperSettings(rate_hz=_RATE_HZ, cut="clicks", clip_s=CLICK_S))
    clips = np.array([cutter.clips(take_of(next(cases(case)))).rows[0] for case in last.values()])
    images = np.stack([draw(clips, _RATE_HZ, 160) for draw in IMAGES.values()], axis=1)
    classes = tuple(
        Image("images", Message("{label}", label=label), COLOURS[np.hstack(three)])
        for label, three in zip(last, images, strict=True)
    )
    names = Message("MFCC"), Message("Wavelet"), Message("Fused")
    pyramids = tuple(
        Image("pyramid", name, _side_by_side(laplacian_pyramid(image.astype(float), 4)))
        for name, image in zip(names, images[0], strict=True)
    )
    return [
        Exhibit("Figures 2 to 4", Message("Pyramids of one click, finest level first"), pyramids),
        Exhibit("Figure 9", Message("The MFCC, wavelet and fused image of each class"), classes),
    ]


def _side_by_side(levels: Sequence[Array]) -> Array:
    """The levels in a row, each on its own scale."""
    height = len(levels[0])
    scaled = [(level - level.min()) / np.ptp(level) for level in levels]
    return np.hstack([np.pad(level, ((0, height - len(level)), (0, 4))) for level in scaled])


def _networks(size: Size, workshop: Workshop) -> list[Exhibit]:
    comparison = {**figures.COMPARISON, "default": (None, None, None)}
    evaluation = _as_in_paper(size, workshop, list(comparison | figures.ABLATION))
    paper = evaluation["paper"]
    return [
        Exhibit(
            "Table 3",
            Message("I-Swin (paper) against other networks"),
            (figures.score_table(evaluation, comparison),),
            Message(
                "The same relays are in training and test, as in the paper, so no figure here says "
                "anything about a new relay. One of the {n} test clicks is {share:.1%}.",
                n=paper.n_scored,
                share=1 / paper.n_scored,
            ),
        ),
        Exhibit(
            "Table 4",
            Message("What each network costs"),
            (figures.cost_table(evaluation),),
            Message("The paper's times are for a GPU, and for its own size of images and data."),
        ),
        Exhibit(
            "Table 6",
            Message("Swin and I-Swin on each image"),
            (figures.score_table(evaluation, figures.ABLATION),),
        ),
        Exhibit(
            "Figures 10 and 11",
            Message("The training of I-Swin"),
            tuple(item for item in paper.history if isinstance(item, Curves)),
        ),
        Exhibit(
            "Figure 12",
            Message("What I-Swin confuses"),
            (paper.confusion_table(),),
            Message("The paper's only errors are 25 clicks of oxidised contacts."),
        ),
    ]


def _stability(size: Size, workshop: Workshop) -> list[Exhibit]:
    evaluation = _as_in_paper(size, workshop, ["paper"], repeats=size.repeats)
    note = Message("Each of our runs also deals the clicks anew; the paper keeps one test set.")
    table = figures.stability_table(evaluation)
    return [Exhibit("Table 5", Message("I-Swin with other seeds"), (table,), note)]


def _unseen(size: Size, workshop: Workshop) -> list[Exhibit]:
    evaluation = workshop.evaluate(
        _manifest(workshop, "unseen"),
        methods=["paper", "default"],
        split="manifest",
        settings=size.settings,
    )
    title = Message("Recordings of relays that training never heard")
    return [Exhibit("Beyond the paper", title, (evaluation.table(),))]


def _as_in_paper(size: Size, workshop: Workshop, methods: list[str], **more: int) -> Evaluation:
    data = _manifest(workshop, "same")
    return workshop.evaluate(data, methods=methods, split="paper", settings=size.settings, **more)


def _manifest(workshop: Workshop, name: str) -> Path:
    return workshop.folder / name / "manifest.csv"
