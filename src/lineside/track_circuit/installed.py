"""A simulated section as it was built, and what can be measured on it."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from lineside.recording import Array
from lineside.track_circuit.channels import measure
from lineside.track_circuit.circuit import receive_level, solve
from lineside.track_circuit.parts import Parts, nominal_parts, within_tolerance
from lineside.track_circuit.section import NOMINAL_CARRIERS_HZ, STANDARD_SHUNT_OHM, Section
from lineside.track_circuit.states import HEALTHY, STATES, TRAIN, in_state, weather

_CAPACITOR_UF = dict(zip(NOMINAL_CARRIERS_HZ, (55, 50, 46, 40), strict=True))


def random_section(rng: np.random.Generator, carrier_hz: int) -> Section:
    """A design from 450 to 1400 m, with capacitors and levels like the adjustment tables'."""
    length = 10 * int(rng.integers(45, 141))
    spacing = rng.uniform(80, 100) if length < 1250 else rng.uniform(68, 85)
    section = Section(
        carrier_hz=carrier_hz,
        length_m=length,
        capacitors=round((length - 29) / spacing),
        capacitor_uf=_CAPACITOR_UF[carrier_hz],
        transmit_level=4 if length < 850 else 3 if length < 1300 else 2,
        cable_total_km=10,
        cable_laid_km=round(rng.uniform(2, 7), 1),
    )
    return section.model_copy(update={"receive_level": receive_level(section)})


class Condition(NamedTuple):
    """A state with its size, its distance from the receiving end, and the weather's ballast."""

    label: str
    size: Any
    at_km: Any
    ballast: Any


@dataclass(frozen=True)
class Installed:
    """A design, and the parts that one section of that design really has."""

    section: Section
    parts: Parts

    @classmethod
    def build(cls, section: Section, tolerance: float, rng: np.random.Generator) -> "Installed":
        """Draw every part within `tolerance`, a fraction, of its design."""
        return cls(section, within_tolerance(nominal_parts(section), tolerance, rng))

    def draw(self, label: str, n: int, rng: np.random.Generator | None) -> Condition:
        """`n` conditions in the state `label`. Without `rng`, all are in mid-range."""
        size, along, wetness = rng.random((3, n)) if rng else np.full((3, n), 0.5)
        sizes = STATES[label].size(size)
        ballast = sizes if STATES[label].part == "ballast" else weather(wetness)
        return Condition(label, sizes, along * self.parts["main_km"], ballast)

    def under(self, condition: Condition) -> Parts:
        """The parts in `condition`."""
        parts = self.parts | {"ballast": condition.ballast}
        if condition.label == HEALTHY:
            return parts
        return in_state(parts, condition.label, condition.size, condition.at_km)

    def read(self, parts: Parts, noise: float, rng: np.random.Generator) -> Array:
        """Every channel, shape ``(..., n_channels)``, with a share `noise` of Gaussian error."""
        values = measure(parts, receive_level(self.section))
        return values * (1 + noise * rng.standard_normal(values.shape))

    def shunt_current(self, condition: Condition, position_m: Array) -> Array:
        """What an inspection car's standard shunt draws at each distance from the receiving end."""
        parts = in_state(self.under(condition), TRAIN, STANDARD_SHUNT_OHM, position_m / 1000)
        return solve(parts)["shunt_current"]
