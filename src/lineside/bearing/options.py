"""The options of the bearing verbs."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator

from lineside.bearing.catalogue import CATALOGUE, look_up
from lineside.bearing.geometry import Geometry, wheel_rpm
from lineside.options import RecordingOptions, SimulateOptions


def _geometry(value: Any) -> Any:
    if isinstance(value, list | tuple):
        value = ",".join(map(str, value))
    return value if isinstance(value, Geometry) else Geometry.parse(str(value))


GeometryOption = Annotated[Geometry, BeforeValidator(_geometry)]


class BearingOptions(RecordingOptions):
    """What describes one bearing recording."""

    alternatives = (("rpm", "speed_kmh"), ("geometry", "bearing"))

    rpm: Annotated[
        float | None, Field(ge=5, le=60_000, description="Shaft speed, in turns a minute.")
    ] = None
    geometry: Annotated[
        GeometryOption | None,
        Field(
            description="N,d,D[,angle]: rollers in a row, roller diameter, pitch diameter and "
            "contact angle in degrees."
        ),
    ] = None
    bearing: Annotated[
        str | None,
        Field(
            description=f"In place of --geometry, one of {', '.join(CATALOGUE)}.",
            coerce_numbers_to_str=True,
        ),
    ] = None
    speed_kmh: Annotated[
        float | None, Field(ge=1, le=600, description="Train speed, in place of --rpm.")
    ] = None
    wheel_diameter_m: Annotated[
        float | None, Field(ge=0.1, le=2.5, description="Wheel diameter, with --speed-kmh.")
    ] = None
    speed_tolerance_pct: Annotated[
        float,
        Field(
            ge=0,
            le=25,
            description="How far the true speed may be from that given: about 2 if it was "
            "measured, 10 for a set point.",
        ),
    ] = 5.0
    layout: Annotated[
        Path | None,
        Field(description="For a passing train: where the microphones and wheel sensors stand."),
    ] = None
    wheels: Annotated[
        Path | None, Field(description="Its wheel pulses: a table of sensor and time_s.")
    ] = None
    consist: Annotated[
        Path | None,
        Field(description="Its axles in order of passing: unit, wheel_diameter_m and geometry."),
    ] = None
    distance_m: Annotated[
        float | None,
        Field(
            ge=0.2,
            le=50,
            description="For one source passing one microphone, with --speed-kmh: how far the "
            "microphone is from its path.",
        ),
    ] = None

    @field_validator("bearing")
    @classmethod
    def _is_listed(cls, name: str) -> str:
        look_up(name)
        return name

    @property
    def shaft_rpm(self) -> float | None:
        """The shaft speed, however it was given."""
        if self.speed_kmh and self.wheel_diameter_m:
            return wheel_rpm(self.speed_kmh, self.wheel_diameter_m)
        return self.rpm

    @property
    def bearing_geometry(self) -> Geometry | None:
        """The geometry, however it was given."""
        return look_up(self.bearing) if self.bearing else self.geometry

    @property
    def is_pass(self) -> bool:
        """Whether the bearings move past the microphones."""
        return any((self.layout, self.wheels, self.consist, self.distance_m))

    def missing(self) -> list[str]:
        if self.layout:  # it may hold the rest
            return []
        if self.wheels or (self.consist and not self.distance_m):
            return ["Give the site's --layout with --wheels or --consist."]
        lacking = []
        if self.distance_m and not (self.speed_kmh and self.wheel_diameter_m):
            lacking.append("Give --speed-kmh and --wheel-diameter-m with --distance-m.")
        elif self.shaft_rpm is None:
            lacking.append("Give the speed: --rpm, or --speed-kmh with --wheel-diameter-m.")
        if self.bearing_geometry is None:
            lacking.append("Give the bearing: --geometry N,d,D or --bearing NAME.")
        return lacking


class BearingSimulateOptions(SimulateOptions):
    """What to simulate."""

    scene: Annotated[
        Literal["bench", "train", "pass"],
        Field(
            description="bench: bearings that stay in place. train: whole trains passing an array. "
            "pass: one bearing passing one microphone."
        ),
    ] = "bench"
    units: Annotated[
        int, Field(ge=1, le=1000, description="Bearings for each label, or trains.")
    ] = 4
    recordings: Annotated[int, Field(ge=1, le=1000, description="Recordings of each.")] = 2
    axles: Annotated[int, Field(ge=1, le=400, description="Axles of each train.")] = 40
    speed_kmh: Annotated[
        float, Field(ge=25, le=250, description="Mean speed of a train or a pass.")
    ] = 100.0
    seconds: Annotated[float, Field(ge=0.1, le=600, description="Length of each recording.")] = 4.0
    sample_rate: Annotated[int, Field(ge=4000, le=192_000, description="Samples a second.")] = 48000
    rpm: Annotated[
        float, Field(ge=60, le=12_000, description="Mean shaft speed; recordings differ by 15%.")
    ] = 600.0
    geometry: Annotated[GeometryOption, Field(description="N,d,D[,angle], as for diagnose.")] = (
        Geometry(21, 23, 180.5, 9)
    )
    snr_db: Annotated[
        float,
        Field(ge=-60, le=60, description="A fault's power over the noise's; bearings differ by 5."),
    ] = -3.0
