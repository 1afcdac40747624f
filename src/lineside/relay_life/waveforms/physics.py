"""One operation of a DC relay in closed form: coil, armature, bounce and arc.

The rig is the paper's: a 110 V coil, and a 24 V load whose current rises to 95% in 1 ms. Times
are in seconds, travel in millimetres, and coil currents are shares of the steady one.
"""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np

from lineside.recording import Array
from lineside.relay_life.waveforms.options import FEATURES

COIL_V = 110.0
COIL_OHM = 3000.0
LOAD_V = 24.0
LOAD_TAU = 1e-3 / 3
ARC_V = 12.0  # the least voltage and current at which an arc burns on silver
ARC_A = 0.4
STROKE_MM = 2.0
# Once switched off, the coil's voltage dies away with its smoothing capacitor's charge.
SUPPLY_TAU = 9e-3
SEATED_TAU = 4e-3
_MOST_BOUNCES = 6
_SHORTEST_FLIGHT = 40e-6
_IMPACT = 120e-6


def falling_current(since_off: Array) -> Array:
    """The coil's current after it is switched off."""
    supply, coil = (tau * np.exp(-since_off / tau) for tau in (SUPPLY_TAU, SEATED_TAU))
    return (supply - coil) / (SUPPLY_TAU - SEATED_TAU)


@dataclass(frozen=True)
class Operations:
    """The state of a relay at each of some operations. Every field has shape ``(n,)``.

    Attributes
    ----------
    load_a
        The load's steady current.
    coil_tau
        L/R of the coil with the armature open.
    start, hold
        The coil currents at which the armature starts to move, and lets the contact part.
    stroke_s
        How long the armature takes over its stroke.
    overtravel_mm
        How far it goes on after the contacts touch, which gives them their force.
    restitution
        The share of its speed that the contact keeps in a bounce.
    arc_v_per_s
        How fast the widening gap raises the arc's voltage.
    contact_ohm
        The resistance of constriction and film.
    """

    load_a: Array
    coil_tau: Array
    start: Array
    hold: Array
    stroke_s: Array
    overtravel_mm: Array
    restitution: Array
    arc_v_per_s: Array
    contact_ohm: Array

    def take(self, rows: Array | slice) -> Self:
        """Some of the operations."""
        return replace(self, **{one.name: getattr(self, one.name)[rows] for one in fields(self)})

    @cached_property
    def moves(self) -> Array:
        """When the rising coil current starts the armature."""
        return -self.coil_tau * np.log1p(-self.start)

    @cached_property
    def seats(self) -> Array:
        """When the armature reaches the core."""
        return self.moves + self.stroke_s

    @cached_property
    def touches(self) -> Array:
        """When the contacts meet. The net force grows steadily, so travel goes with time cubed."""
        return self.moves + self.stroke_s * np.cbrt(1 - self.overtravel_mm / STROKE_MM)

    @cached_property
    def flights(self) -> tuple[Array, Array]:
        """When each bounce starts and ends after the touch, shape ``(n, 6)``; NaN for none."""
        speed = 3 * (STROKE_MM - self.overtravel_mm) / (self.touches - self.moves)
        # The spring's preload, and its compression by the overtravel, pull the contact back.
        pull = 6e5 * (1 + self.overtravel_mm)
        kept = self.restitution[:, None] ** np.arange(1, _MOST_BOUNCES + 1)
        lasting = 2 * kept * (speed / pull)[:, None]
        lasting[lasting < _SHORTEST_FLIGHT] = np.nan
        ends = np.cumsum(lasting + _IMPACT, axis=1)
        return ends - lasting, ends

    @cached_property
    def bounces_for(self) -> Array:
        """From the touch to the end of the last bounce."""
        return np.nan_to_num(self.flights[1]).max(axis=1)

    @cached_property
    def parts(self) -> Array:
        """When the contacts part, after the coil is switched off."""
        times = np.linspace(6 * SUPPLY_TAU, 0, 2000)
        return np.interp(self.hold, falling_current(times), times)

    def arc(self, since: Array) -> tuple[Array, Array]:
        """The arc's voltage and current, which solve ``L di/dt + R i + u = U``."""
        rise = self.arc_v_per_s
        lag = (ARC_V - rise * LOAD_TAU) * np.exp(-since / LOAD_TAU)
        driving = LOAD_V - ARC_V - rise * (since - LOAD_TAU) + lag
        return ARC_V + rise * since, driving * self.load_a / LOAD_V

    @cached_property
    def burns_for(self) -> Array:
        """How long the arc lasts, found by bisection."""
        step = (LOAD_V - ARC_V) / self.arc_v_per_s + 5 * LOAD_TAU
        since = np.zeros_like(step)
        for _ in range(20):
            step = step / 2
            since += step * (self.arc(since + step)[1] > ARC_A)
        return since

    @cached_property
    def arc_energy_j(self) -> Array:
        """The integral of the arc's power, by Gauss's rule."""
        nodes, weights = np.polynomial.legendre.leggauss(10)
        volts, amperes = self.arc(np.outer(nodes + 1, self.burns_for / 2))
        return weights @ (volts * amperes) * self.burns_for / 2

    def features(self) -> dict[str, Array]:
        """The true values of the paper's eight features."""
        values = (
            self.contact_ohm,
            1e3 * self.touches,
            1e3 * self.bounces_for,
            1e3 * (self.seats - self.touches),
            1e3 * self.parts,
            self.arc_energy_j,
            1e3 * self.burns_for,
            COIL_V * np.exp(-self.parts / SUPPLY_TAU),
        )
        return dict(zip(FEATURES, values, strict=True))
