"""The options of the relay-sound verbs."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from lineside.options import RecordingOptions, SimulateOptions


class RelaySoundOptions(RecordingOptions):
    """What describes one recording of a relay."""

    reference: Annotated[
        Path | None,
        Field(
            description="In place of a model: earlier recordings of the same relay to compare it "
            "with, as a file, a folder or a manifest."
        ),
    ] = None


class RelaySoundSimulateOptions(SimulateOptions):
    """What to simulate."""

    units: Annotated[
        int,
        Field(ge=1, le=1000, description="Relays for each fault, and healthy ones of each type."),
    ] = 6
    recordings: Annotated[int, Field(ge=1, le=1000, description="Recordings of each.")] = 2
    operations: Annotated[
        int,
        Field(ge=1, le=1000, description="Clicks in each recording: pick-up and release in turn."),
    ] = 10
    scene: Annotated[
        Literal["depot", "field"],
        Field(
            description="depot: one workshop and one recorder, as in the paper. field: a room and "
            "a phone for each recording, with AAC, automatic gain, clipping and other relays."
        ),
    ] = "depot"
    sample_rate: Annotated[int, Field(ge=8000, le=96_000, description="Samples a second.")] = 32000
