"""One bearing of a passing train, and the microphones that hear it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from lineside.bearing.geometry import Geometry
from lineside.dsp.beamform import LineArray, follow, splice
from lineside.dsp.doppler import REACH, Trajectory
from lineside.errors import InputError
from lineside.message import Message
from lineside.recording import Array, Recording

if TYPE_CHECKING:
    from lineside.bearing.trackside.hearing import Passing

Beam = Callable[..., Array]

_FEWEST_TURNS = 3.6
_FURTHEST_M = 12.0
_FINE_RATE = 40_000


@dataclass(frozen=True, eq=False)
class Microphones:
    """The working microphones on one side, and their `signals` of shape ``(n, n_samples)``.

    `sample_rate` is `oversampling` times that of the recording.
    """

    signals: Array
    sample_rate: float
    array: LineArray
    oversampling: int = 1

    @cached_property
    def fine(self) -> "Microphones":
        """The same at a multiple of the rate, high enough to be read without interpolation."""
        factor = math.ceil(_FINE_RATE / self.sample_rate)
        if factor == 1:
            return replace(self)  # not itself, or the cycle would keep the signals in memory
        import soxr

        signals = np.array([soxr.resample(one, 1, factor, "MQ") for one in self.signals])
        return Microphones(signals, factor * self.sample_rate, self.array, factor)

    def follow(
        self, trajectory: Trajectory, start_s: float, end_s: float, by: Beam = splice
    ) -> Array:
        """The corrected sound that a source emitted between two times."""
        rate, n_samples = self.sample_rate, round((end_s - start_s) * self.sample_rate)
        return by(self.signals, rate, self.array, trajectory, start_s=start_s, n_samples=n_samples)


@dataclass(frozen=True, eq=False, kw_only=True)
class Axle:
    """The data of one case in a pass. Methods that need only a signal use `sound`.

    Attributes
    ----------
    number, side
        From 1, in order of passing; the side is ``""`` at a site with one.
    behind_m
        How far it is behind the first axle.
    trajectory
        Its motion, anchored at the middle of the array.
    wheel_diameter_m, geometry
        None where the user gave none.
    reach
        How far beyond the array it is followed, in multiples of the distance from the track.
    refusal
        Why it cannot be judged, if so.
    passing
        The pass that it is part of.
    """

    number: int
    side: str = ""
    behind_m: float = 0.0
    microphones: Microphones
    trajectory: Trajectory
    wheel_diameter_m: float | None = None
    geometry: Geometry | None = None
    reach: float = REACH
    refusal: InputError | None = None
    passing: "Passing | None" = field(default=None, repr=False)

    @property
    def sample_rate(self) -> float:
        """In Hz."""
        return self.microphones.sample_rate

    @property
    def speed_kmh(self) -> float:
        """Its speed at the middle of the array."""
        return abs(self.trajectory.speed_ms) * 3.6

    @property
    def turn_hz(self) -> float:
        """Turns a second of a wheel of the nominal size."""
        assert self.wheel_diameter_m is not None
        return abs(self.trajectory.speed_ms) / (np.pi * self.wheel_diameter_m)

    @cached_property
    def span_m(self) -> tuple[float, float]:
        """Where along the track it comes into earshot, and where it leaves."""
        array = self.microphones.array
        turns_m = _FEWEST_TURNS * np.pi * (self.wheel_diameter_m or 0)
        reach = max(min(self.reach * array.distance_m, _FURTHEST_M), turns_m / 2)
        low, high = array.positions_m.min() - reach, array.positions_m.max() + reach
        return (low, high) if self.trajectory.speed_ms > 0 else (high, low)

    @property
    def start_s(self) -> float:
        """When it comes into earshot."""
        return float(self.trajectory.time_at(self.span_m[0]))

    @property
    def sound(self) -> Recording:
        """Its sound over `span_m`, as one microphone would hear it at rest.

        Raises
        ------
        InputError
            If it cannot be judged: too slow, too fast or not recorded.
        """
        return Recording(self.followed(follow), self.sample_rate)

    def followed(self, by: Beam = splice) -> Array:
        """The samples of `sound`, by either beam."""
        if self.refusal:
            raise self.refusal
        start, end = self.trajectory.time_at(self.span_m)
        samples = self.microphones.follow(self.trajectory, start, end, by)
        if np.mean(samples[len(samples) // 4 : -len(samples) // 4 : 7] == 0) > 0.2:
            raise InputError(
                "not_recorded",
                Message(
                    "The sound of much of its passing, {start:.2f} to {end:.2f} s, is missing. "
                    "Record from before a train arrives until it has gone.",
                    start=float(start),
                    end=float(end),
                ),
            )
        return samples
