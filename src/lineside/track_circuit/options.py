"""The options of the track-circuit verbs."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from lineside.options import CaseOptions, SimulateOptions


class TrackCircuitOptions(CaseOptions):
    """What describes a table of readings, a recording or a shunt-current curve."""

    section: Annotated[
        Path | None, Field(description="The section's TOML file: its design, and column names.")
    ] = None
    sections: Annotated[
        Path | None, Field(description="For an export of many sections: a sheet with a row each.")
    ] = None
    reference: Annotated[
        Path | None, Field(description="Readings of the same sections while they were healthy.")
    ] = None
    reference_from: Annotated[
        datetime | None,
        Field(description="The start of a healthy period of the export, or of --reference."),
    ] = None
    reference_until: Annotated[
        datetime | None, Field(description="Its end, such as '2027-01-04 08:00'.")
    ] = None
    accept_reference: Annotated[
        bool,
        Field(
            description="Use a reference that looks faulty beside the design, once the section "
            "has been checked on site."
        ),
    ] = False
    channels: Annotated[
        str | None,
        Field(description="What a recording's channels are, in order, such as M1,M6."),
    ] = None
    full_scale_v: Annotated[
        str | None,
        Field(
            description="The volts that 1 in a recording stands for: one number, or one for each "
            "channel.",
            coerce_numbers_to_str=True,
            pattern=r"^\s*\d*\.?\d+\s*(,\s*\d*\.?\d+\s*)*$",
        ),
    ] = None
    sample_rate: Annotated[
        float | None, Field(gt=0, description="Samples a second, for recordings that do not say.")
    ] = None

    @field_validator("reference_from", "reference_until", mode="before")
    @classmethod
    def _time(cls, value: Any) -> Any:
        from lineside.io.values import parse_time

        return parse_time(value) if isinstance(value, str) else value

    @field_validator("channels", "full_scale_v", mode="before")
    @classmethod
    def _joined(cls, value: Any) -> Any:
        return ",".join(map(str, value)) if isinstance(value, list | tuple) else value

    def missing(self) -> list[str]:
        if self.section or self.sections:
            return []
        return ["Describe the section: --section FILE.toml, or --sections SHEET for many."]


class TrackCircuitSimulateOptions(SimulateOptions):
    """What to simulate."""

    scene: Annotated[
        Literal["readings", "history", "waveforms", "curves"],
        Field(
            description="readings: a table of the 20 states. history: timed readings with rain, "
            "trains and a fault. waveforms: the 20 states as FSK signals. curves: an inspection "
            "car's shunt current."
        ),
    ] = "readings"
    section: Annotated[
        Path | None, Field(description="A section file to build from, in place of random designs.")
    ] = None
    sections: Annotated[int, Field(ge=1, le=1000, description="Sections, each built anew.")] = 5
    readings: Annotated[
        int | None,
        Field(
            ge=1,
            le=10_000,
            description="For each state on each section: 10 readings, or 1 waveform or curve.",
        ),
    ] = None
    states: Annotated[
        str | None,
        Field(
            description="Such as F1,F13,broken_rail,poor_shunt; by default F1 to F20. Each "
            "history takes the next."
        ),
    ] = None
    fixed_severity: Annotated[
        bool, Field(description="One severity, position and ballast for each state.")
    ] = False
    channels: Annotated[
        Literal["six", "monitoring", "all"],
        Field(description="M1 to M6, what centralised monitoring provides, or both."),
    ] = "six"
    tolerance_pct: Annotated[
        float, Field(ge=0, le=10, description="How far each part may be from its design.")
    ] = 2.0
    noise_pct: Annotated[
        float | None,
        Field(
            ge=0,
            le=20,
            description="Noise on each value: 1, or 0.1 with --fixed-severity, or 5 on curves.",
        ),
    ] = None
    hours: Annotated[float, Field(ge=0.1, le=10_000, description="Length of a history.")] = 2.0
    interval_s: Annotated[
        float, Field(ge=0.1, le=86_400, description="Time between a history's readings.")
    ] = 1.0
    seconds: Annotated[float, Field(ge=0.5, le=60, description="Length of a waveform.")] = 1.0
    sample_rate: Annotated[int, Field(ge=6000, le=192_000, description="Samples a second.")] = 8000
    snr_db: Annotated[
        float, Field(ge=-30, le=100, description="A waveform's power over its noise's.")
    ] = 40.0
