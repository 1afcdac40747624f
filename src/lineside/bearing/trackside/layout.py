"""Where a site's microphones and wheel sensors stand."""

from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, ValidationError, model_validator

from lineside.bearing.options import GeometryOption
from lineside.dsp.beamform import LineArray
from lineside.dsp.doppler import speed_of_sound
from lineside.errors import InputError, naming
from lineside.io.settings import read_toml, typed
from lineside.message import Message
from lineside.options import Options

MAX_ARRAY_M = 100.0
MAX_SITE_M = 300.0
# Between the two bearings of a wheelset.
AXLE_LENGTH_M = 2.0


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Positions = Annotated[tuple[float, ...], BeforeValidator(_listed), Field(max_length=128)]
Names = Annotated[
    tuple[Annotated[str, Field(coerce_numbers_to_str=True)], ...], BeforeValidator(_listed)
]


class Layout(Options):
    """The contents of ``layout.toml``. Positions are along the track, from any one origin.

    Attributes
    ----------
    microphones_m
        The position of each microphone, in the order of the channels.
    distance_m
        From the microphones to the line of the bearings on their side.
    wheel_sensors_m
        The position of sensor 1, 2, ...
    wheel_diameter_m, geometry
        Of the usual wagon. Options and a consist take precedence.
    sides
        A name for the side of the track of each microphone.
    wheel_channels
        The channel of each wheel sensor, by name or by number from 1, where pulses are recorded
        with the sound. By default they follow the microphones.
    speed_range_kmh
        The slowest and fastest train that the site judges.
    """

    microphones_m: Annotated[Positions, Field(min_length=1)]
    distance_m: Annotated[float, Field(ge=0.2, le=50)]
    wheel_sensors_m: Positions = ()
    wheel_diameter_m: Annotated[float | None, Field(ge=0.1, le=2.5)] = None
    geometry: GeometryOption | None = None
    temperature_c: Annotated[float, Field(ge=-60, le=60)] = 20.0
    sides: Names = ()
    wheel_channels: Names = ()
    speed_range_kmh: tuple[Annotated[float, Field(ge=10)], Annotated[float, Field(le=400)]] = (
        25.0,
        250.0,
    )

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if len(self.sides) not in (0, len(self.microphones_m)) or len(set(self.sides)) > 2:
            raise ValueError("sides must name one of two sides for each of microphones_m")
        if len(self.wheel_channels) not in (0, len(self.wheel_sensors_m)):
            raise ValueError("wheel_channels must name a channel for each of wheel_sensors_m")
        if np.diff(sorted(self.wheel_sensors_m)).min(initial=1) < 0.05:
            raise ValueError("no two of wheel_sensors_m can be at the same place")
        if np.ptp(self.microphones_m) > MAX_ARRAY_M:
            raise ValueError(f"microphones_m must lie within {MAX_ARRAY_M:g} m; give metres")
        if np.ptp(self.microphones_m + self.wheel_sensors_m) > MAX_SITE_M:
            raise ValueError(f"wheel_sensors_m must lie within {MAX_SITE_M:g} m of the microphones")
        if self.speed_range_kmh[0] >= self.speed_range_kmh[1]:
            raise ValueError("speed_range_kmh must give the slower speed first")
        return self

    @property
    def centre_m(self) -> float:
        """The middle of the array."""
        return (min(self.microphones_m) + max(self.microphones_m)) / 2

    def by_side(self) -> dict[str, list[int]]:
        """The microphones' indices on each side. A site with one side leaves it unnamed."""
        sides = self.sides if len(set(self.sides)) == 2 else ("",) * len(self.microphones_m)
        return {side: [i for i, its in enumerate(sides) if its == side] for side in sides}

    def array(self, microphones: list[int]) -> LineArray:
        """The array that these microphones form."""
        positions = np.array(self.microphones_m)[microphones]
        return LineArray(positions, self.distance_m, speed_of_sound(self.temperature_c))


def read_layout(path: Path) -> Layout:
    """Read and check a layout file."""
    with naming(path.name):
        try:
            return Layout.model_validate(typed(read_toml(path, "bad_layout"), Layout, path.parent))
        except ValidationError as error:
            cause = "; ".join(map(_explain, error.errors()))
        raise InputError("bad_layout", Message("Correct the layout: {cause}.", cause=cause))


def _explain(problem: Any) -> str:
    cause = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    if not problem["loc"]:
        return cause
    key = problem["loc"][0]
    if problem["type"] == "extra_forbidden":
        return f"there is no key {key!r} (the keys are {', '.join(Layout.model_fields)})"
    if problem["type"] == "missing" and len(problem["loc"]) == 1:
        return f"{key} is missing"
    return f"{key} cannot be {problem['input']!r}: {cause}"
