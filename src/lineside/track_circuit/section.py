"""The design of one ZPW-2000A section."""

from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

NOMINAL_CARRIERS_HZ = (1700, 2000, 2300, 2600)
# Each transmit level's range of open-circuit voltage.
LEVELS_V = {1: (167, 183), 2: (150, 164), 3: (130, 142), 4: (105, 115), 5: (74.5, 81.5)}

# What the receiver must see, after its attenuator, on a clear track and under a train.
CLEAR_V = 0.24
SHUNTED_V = 0.14
ATTENUATOR_TURNS = 116
STANDARD_SHUNT_OHM = 0.15


def nominal_carrier(hz: float) -> int:
    """The nearest of 1700, 2000, 2300 and 2600 Hz."""
    return min(NOMINAL_CARRIERS_HZ, key=lambda nominal: abs(nominal - hz))


class Section(BaseModel):
    """What a section file says. A value that is None comes from the carrier or the level.

    Attributes
    ----------
    carrier_hz
        1700, 2000, 2300 or 2600, or an exact variant such as 1701.4 or ``"1700-1"``.
    length_m
        The main track and one tuning zone.
    capacitors, capacitor_uf
        The compensation capacitors, evenly spaced, with half a spacing at each end.
    transmit_level, receive_level
        The transmitter's level, 1 to 5, and the attenuator's turns out of 116.
    cable_total_km, cable_laid_km
        At each end: the real cable with its simulating network, and the real cable alone.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    carrier_hz: float
    length_m: Annotated[float, Field(ge=100, le=2500)]
    capacitors: Annotated[int, Field(ge=0, le=40)]
    capacitor_uf: Annotated[float, Field(ge=5, le=150)]
    transmit_level: Annotated[int, Field(ge=1, le=5)]
    cable_total_km: Annotated[float, Field(ge=1, le=20)]
    cable_laid_km: Annotated[float, Field(ge=0, le=20)]
    receive_level: Annotated[int | None, Field(ge=1, le=200)] = None

    rx_cable_laid_km: Annotated[float | None, Field(ge=0, le=20)] = None
    source_v: Annotated[float | None, Field(ge=10, le=250)] = None
    rail_ohm_per_km: Annotated[float | None, Field(ge=0.3, le=5)] = None
    rail_mh_per_km: Annotated[float | None, Field(ge=0.5, le=3)] = None
    cable_ohm_per_km: Annotated[float, Field(ge=10, le=100)] = 47.0
    cable_mh_per_km: Annotated[float, Field(ge=0.1, le=3)] = 0.825
    cable_nf_per_km: Annotated[float, Field(ge=5, le=100)] = 28.0
    matching_inductor_mh: Annotated[float, Field(ge=0.1, le=30)] = 4.2
    matching_ratio: Annotated[float | None, Field(ge=3, le=20)] = None
    receiver_mh: Annotated[float, Field(ge=0.5, le=100)] = 3.367
    tuning_zone_m: Annotated[float, Field(ge=15, le=50)] = 29.0
    min_ballast_ohm_km: Annotated[float | None, Field(ge=0.1, le=10)] = None

    @field_validator("carrier_hz", mode="before")
    @classmethod
    def _variant(cls, value: Any) -> Any:
        nominal, _, variant = str(value).partition("-")
        offset = {"1": 1.4, "2": -1.3}.get(variant)
        return int(nominal) + offset if offset and nominal.isdecimal() else value

    @field_validator("carrier_hz")
    @classmethod
    def _is_a_carrier(cls, hz: float) -> float:
        if abs(hz - nominal_carrier(hz)) > 2:
            raise ValueError("it should be 1700, 2000, 2300 or 2600")
        return hz

    @model_validator(mode="after")
    def _cable_fits(self) -> Self:
        if max(self.cable_laid_km, self.rx_cable_laid_km or 0) > self.cable_total_km:
            raise ValueError("cable_laid_km cannot be more than cable_total_km")
        return self

    @property
    def main_m(self) -> float:
        """The length of track between the two tuning zones."""
        return self.length_m - self.tuning_zone_m

    def capacitor_m(self, number: int) -> float:
        """How far a capacitor, counted from 1 at the receiving end, lies from that end."""
        return (number - 0.5) * self.main_m / self.capacitors

    def capacitor_at(self, metres: float) -> int:
        """The number of the capacitor that is nearest to a distance from the receiving end."""
        return min(int(metres / self.main_m * self.capacitors) + 1, self.capacitors)
