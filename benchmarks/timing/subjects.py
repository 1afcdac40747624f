"""What is timed: each asset's methods and verbs, their simulated inputs, and their peers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

COMMON = "diagnose", "train", "evaluate"


@dataclass(frozen=True)
class Subject:
    """One method of an asset on one kind of input.

    Attributes
    ----------
    usual
        The simulator's options for the usual input. The first of them makes the other sizes.
    training
        The same for training data, if the method learns.
    settings
        What shortens a paper's training, for lineside and for its peer alike.
    labels
        The only states that are kept, where a peer knows no others.
    """

    asset: str
    method: str
    inputs: str
    peers: tuple[str, ...]
    usual: Mapping[str, Any]
    training: Mapping[str, Any] | None = None
    settings: Mapping[str, int] = field(default_factory=dict)
    verbs: tuple[str, ...] = COMMON
    labels: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return f"{self.asset} {self.method}, {self.inputs}"


PARTS = "healthy", "outer", "inner", "roller"
BRIEF = {"recordings": 1, "seconds": 2.4, "sample_rate": 12_000}
AT_WORK = {"units": 50, "working_pct": 100, "rul": True}
WORN_OUT = {"units": 20, "rul": True}
ONE_DESIGN = {"sections": 1, "section": Path(__file__).with_name("section.toml")}
SOUNDS = {"recordings": 1, "sites": 4, "inputs": "sound"}
PAIRS = {"recordings": 1, "sites": 4}
DEFAULT, PAPER = (*COMMON, "simulate", "report"), (*COMMON, "reproduce")

SUBJECTS = [
    Subject(
        "bearing",
        "default",
        "4 s at 48 kHz",
        ("envelope", "kurtogram"),
        {"units": 4, "recordings": 1, "snr_db": -12},
        verbs=DEFAULT,
        labels=PARTS,
    ),
    Subject(
        "bearing",
        "default",
        "passing axles",
        ("trackside",),
        {"units": 1, "recordings": 1, "scene": "train", "axles": 24},
        verbs=DEFAULT,
    ),
    Subject(
        "bearing",
        "paper",
        "2.4 s at 12 kHz",
        ("bearing_paper",),
        {"units": 1, **BRIEF},
        {"units": 1, **BRIEF},
        verbs=PAPER,
        labels=PARTS[:2],
    ),
    Subject(
        "relay-sound",
        "default",
        "files of 10 clicks",
        ("relay_sound",),
        {"units": 2, "recordings": 1},
        {"units": 3, "recordings": 1},
        verbs=DEFAULT,
    ),
    Subject(
        "relay-sound",
        "paper",
        "files of 10 clicks",
        ("relay_sound_paper",),
        {"units": 1, "recordings": 1},
        {"units": 1, "recordings": 1},
        {"epochs": 1, "late_epochs": 3},
        PAPER,
        ("coil_break", "stuck_armature"),
    ),
    Subject("relay-life", "default", "relays", ("relay_life",), AT_WORK, WORN_OUT, verbs=DEFAULT),
    Subject(
        "relay-life",
        "paper",
        "relays",
        ("relay_life_paper",),
        AT_WORK,
        WORN_OUT,
        {"epochs": 5},
        PAPER,
    ),
    Subject(
        "relay-life",
        "default",
        "operations",
        ("relay_waveforms",),
        {"units": 1, "scene": "waveforms", "operations": 100},
        verbs=("features",),
    ),
    Subject(
        "relay-life",
        "default",
        "lives",
        ("weibull",),
        {"units": 50, "working_pct": 30},
        verbs=("weibull",),
    ),
    Subject(
        "track-circuit",
        "default",
        "readings",
        ("track_circuit",),
        {"sections": 2, "readings": 5},
        verbs=DEFAULT,
    ),
    Subject(
        "track-circuit",
        "paper",
        "readings",
        ("track_circuit_paper",),
        {"readings": 10, **ONE_DESIGN},
        {"readings": 30, **ONE_DESIGN},
        {"epochs": 50, "generations": 10},
        PAPER,
    ),
    Subject(
        "power-equipment",
        "default",
        "sounds",
        ("power_sound",),
        {"units": 4, **SOUNDS},
        {"units": 4, **SOUNDS},
        verbs=(*DEFAULT, "update"),
    ),
    Subject(
        "power-equipment",
        "default",
        "photos with sounds",
        ("power_dinov2", "power_resnet"),
        {"units": 1, **PAIRS},
        {"units": 3, **PAIRS},
        verbs=(*DEFAULT, "update"),
    ),
    Subject(
        "power-equipment",
        "paper",
        "photos with sounds",
        ("power_paper",),
        {"units": 4, **PAIRS},
        {"units": 4, **PAIRS},
        {"epochs": 20},
        (*PAPER, "update", "stream"),
    ),
]
