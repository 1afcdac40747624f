"""The options of the power-equipment verbs."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from lineside.options import RecordingOptions, SimulateOptions
from lineside.workflow.options import EvaluateOptions


def _mains(hz: float) -> float:
    if hz not in (50, 60):
        raise ValueError("it should be 50 or 60")
    return hz


LineHz = Annotated[float, AfterValidator(_mains)]


class PowerEquipmentOptions(RecordingOptions):
    """What describes a photo, a sound, or one of each."""

    photo: Annotated[
        Path | None, Field(description="The photo that goes with a sound of another name.")
    ] = None
    sound: Annotated[
        Path | None, Field(description="The sound that goes with a photo of another name.")
    ] = None

    def companions(self) -> tuple[Path, ...]:
        return tuple(path for path in (self.photo, self.sound) if path)


class PowerEquipmentEvaluateOptions(EvaluateOptions):
    """How methods are scored, on clean or on spoilt inputs."""

    distort: Annotated[
        float,
        Field(
            ge=0,
            le=1,
            description="Spoil the test cases with noise, blur, poor light and occlusion, "
            "from 0 (not at all) to 1 (badly).",
        ),
    ] = 0.0


class PowerEquipmentSimulateOptions(SimulateOptions):
    """What to simulate."""

    units: Annotated[int, Field(ge=1, le=1000, description="Units for each label.")] = 6
    recordings: Annotated[
        int, Field(ge=1, le=1000, description="Visits to each, with a photo and a sound.")
    ] = 3
    sites: Annotated[
        int, Field(ge=1, le=1000, description="Sites that the units are spread over.")
    ] = 2
    scene: Annotated[
        Literal["survey", "stream"],
        Field(
            description="survey: each unit stays in one state. stream: each starts healthy, and "
            "its defect grows from visit to visit."
        ),
    ] = "survey"
    inputs: Annotated[
        Literal["both", "photo", "sound"],
        Field(
            description="What to write. With one input, defects that it cannot show are left out."
        ),
    ] = "both"
    seconds: Annotated[float, Field(ge=0.5, le=60, description="Length of each sound.")] = 2.0
    sample_rate: Annotated[int, Field(ge=8000, le=192_000, description="Samples a second.")] = 16000
    line_hz: Annotated[LineHz, Field(description="The line frequency: 50 or 60.")] = 50.0
