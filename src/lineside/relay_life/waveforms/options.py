"""The options of ``relay-life features`` and ``relay-life simulate``."""

from typing import Annotated, Any, Literal

from pydantic import Field

from lineside.options import CaseOptions, SimulateOptions

FEATURES = (
    "contact_resistance_ohm",
    "pickup_time_ms",
    "bounce_time_ms",
    "overtravel_time_ms",
    "release_time_ms",
    "arc_energy_j",
    "arc_time_ms",
    "release_voltage_v",
)
"""The paper's eight features, as tables name them."""

INSTANTS = ("coil_on", "touch", "bounce_end", "seated", "coil_off", "arc_start", "arc_end")
"""The paper's instants t1 to t7."""

VOLTAGE, CURRENT = "contact_voltage", "contact_current"
ROLES = ("coil_voltage", "coil_current", VOLTAGE, CURRENT)
"""The signals of a life test."""


def _channel(what: str) -> Any:
    return Field(
        description=f"The channel with {what}, by name or by number from 1; 'none' to do without.",
        coerce_numbers_to_str=True,
    )


def _scale(unit: str, what: str) -> Any:
    return Field(gt=0, description=f"{unit} for each 1 that is recorded of the {what}.")


class FeatureOptions(CaseOptions):
    """What describes one file of waveforms."""

    coil_voltage: Annotated[str | None, _channel("the coil's voltage")] = None
    coil_current: Annotated[str | None, _channel("the coil's current")] = None
    contact_voltage: Annotated[str | None, _channel("the voltage across the contact")] = None
    contact_current: Annotated[str | None, _channel("the current through the contact")] = None
    sample_rate: Annotated[
        float | None, Field(gt=0, description="Samples a second, for files that do not say.")
    ] = None
    closed: Annotated[
        Literal["auto", "low", "high"],
        Field(description="The contact voltage's level while the contact is closed."),
    ] = "auto"
    settle_ms: Annotated[
        float, Field(gt=0, le=1000, description="A contact that is still this long has settled.")
    ] = 10.0
    coil_v_per_unit: Annotated[float, _scale("Volts", "coil's voltage")] = 1.0
    contact_v_per_unit: Annotated[float, _scale("Volts", "contact's voltage")] = 1.0
    contact_a_per_unit: Annotated[float, _scale("Amperes", "contact's current")] = 1.0
    contact_offset_v: Annotated[
        float, Field(description="What the contact voltage reads with its probe shorted.")
    ] = 0.0
    cycle: Annotated[
        int | None,
        Field(
            ge=0,
            description="The cycle of the first operation. Without it, a unit's cycles count from "
            "1, and on from file to file.",
        ),
    ] = None
    cycle_step: Annotated[
        int, Field(ge=1, description="N, if only every Nth operation was recorded.")
    ] = 1


class RelayLifeSimulateOptions(SimulateOptions):
    """What to simulate."""

    scene: Annotated[
        Literal["table", "waveforms"],
        Field(
            description="table: the eight features over each relay's life. waveforms: the four "
            "signals of some of its operations, with their true instants."
        ),
    ] = "table"
    units: Annotated[int, Field(ge=1, le=2000, description="Relays.")] = 20
    every: Annotated[
        int,
        Field(ge=10, le=20_000, description="Operations between rows; a life is about 200,000."),
    ] = 1000
    loads: Annotated[
        int, Field(ge=1, le=4, description="How many of the loads 10, 6, 14 and 8 A are in use.")
    ] = 3
    modes: Annotated[
        int,
        Field(
            ge=1,
            le=4,
            description="How many of the fault modes erosion, film, welding and spring occur.",
        ),
    ] = 4
    working_pct: Annotated[
        float, Field(ge=0, le=100, description="Relays whose record stops before they fail.")
    ] = 0.0
    rul: Annotated[bool, Field(description="Add the true remaining life to the table.")] = False
    operations: Annotated[
        int, Field(ge=1, le=1000, description="Waveforms of each relay, spread over its life.")
    ] = 10
    sample_rate: Annotated[
        int, Field(ge=10_000, le=1_000_000, description="Samples a second of the waveforms.")
    ] = 200_000
    noise_pct: Annotated[
        float, Field(ge=0, le=5, description="RMS noise of each waveform, against its full level.")
    ] = 0.2
