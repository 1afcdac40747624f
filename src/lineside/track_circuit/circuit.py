"""The section as a chain of two-ports, solved for many operating points at once.

A current is assumed at the receiver and followed back to the transmitter. Everything is then
scaled to the source's real voltage, which is exact because the circuit is linear.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from lineside.recording import Array
from lineside.track_circuit.parts import ENDS, Parts, nominal_parts, scaled
from lineside.track_circuit.section import ATTENUATOR_TURNS, CLEAR_V, LEVELS_V, Section

# What the neighbouring section's own equipment puts across its tuning unit.
NEIGHBOUR_OHM = 5.0


class _Port(NamedTuple):
    """Complex voltage, and current towards the receiver."""

    v: Any
    i: Any

    def series(self, impedance: Any) -> "_Port":
        return _Port(self.v + impedance * self.i, self.i)

    def shunt(self, admittance: Any) -> "_Port":
        return _Port(self.v, self.i + admittance * self.v)

    def ratio(self, turns: Any) -> "_Port":
        return _Port(self.v * turns, self.i * (1 / turns))

    def tee(self, impedance: Any, admittance: Any) -> "_Port":
        return self.series(impedance).shunt(admittance).series(impedance)

    def line(self, line: tuple[Any, Any, Any]) -> "_Port":
        a, b, c = line
        return _Port(a * self.v + b * self.i, c * self.v + a * self.i)

    def mixed(self, of_volt: "_Port", of_ampere: "_Port") -> "_Port":
        """What this becomes, given what one volt alone and one ampere alone become."""
        return _Port(
            of_volt.v * self.v + of_ampere.v * self.i, of_volt.i * self.v + of_ampere.i * self.i
        )


def _line(impedance: Any, admittance: Any, km: Any) -> tuple[Any, Any, Any]:
    """A, B and C of a uniform line, from its constants per kilometre."""
    gamma = np.sqrt(impedance * admittance)
    grow = 0.5 * np.exp(gamma * km)
    decay = 0.25 / grow
    sinh = (grow - decay) / gamma
    return grow + decay, impedance * sinh, admittance * sinh


class _End:
    """The equipment at one end, as impedances, admittances and lines."""

    def __init__(self, parts: Parts, side: str, half_zone: Any, track_y: Any) -> None:
        own = {name[3:]: value for name, value in parts.items() if name[:2] == side}
        jw = 2j * math.pi * parts["hz"]

        def tee(name: str) -> tuple[Any, Any]:
            series = own[f"{name}_series_r"] + jw * own[f"{name}_series_l"]
            return series, 1 / own[f"{name}_shunt_r"] + 1 / own[f"{name}_shunt_l"] * (1 / jw)

        def cable(name: str, share: float) -> tuple[Any, Any, Any]:
            impedance = own[f"{name}_r"] + jw * own[f"{name}_l"]
            return _line(impedance, jw * own[f"{name}_c"], own[f"{name}_km"] * share)

        def unit(name: str) -> Any:
            branch = jw.imag * own[f"{name}_l"] - 1 / (jw.imag * own[f"{name}_c"])
            reactance = branch / (1 - branch * jw.imag * own[f"{name}_c3"])
            return 1 / (own[f"{name}_r"] + own[f"{name}_fault"] + 1j * reactance)

        self.lightning, self.lightning_ratio = tee("lightning"), own["lightning_ratio"]
        self.network, self.half_cable = cable("network", 1), cable("cable", 0.5)
        self.cable_fault = own["cable_fault"]
        self.inductor = own["inductor_r"] + jw * own["inductor_l"]
        self.matching, self.matching_ratio = tee("matching"), own["matching_ratio"]
        self.blocking = own["matching_fault"] + 1 / own["matching_c"] * (1 / jw)
        self.unit_y, self.lead = unit("tu1"), own["lead"]

        # From one volt across the neighbour's unit, back through the zone to this end's rails.
        far = _Port(1.0, unit("tu2") + 1 / NEIGHBOUR_OHM).series(self.lead).shunt(track_y)
        coil = own["sva_r"] + own["sva_fault"] + jw * own["sva_l"] + self.lead
        near = far.line(half_zone).shunt(1 / coil).line(half_zone)
        self.zone_y, self.zone_drop = near.i / near.v, near.v

    def cable(self, port: _Port) -> _Port:
        """Through the real cable, which is the same from either side."""
        return port.line(self.half_cable).series(self.cable_fault).line(self.half_cable)


def solve(parts: Parts) -> dict[str, Array]:
    """The RMS value of every channel, in volts or amperes.

    Parameters
    ----------
    parts
        As from `nominal_parts`. With ``shunt_ohm`` an axle shorts the rails, and with
        ``break_ohm`` a rail is broken, at ``event_km`` from the receiving end.

    Returns
    -------
    dict
        ``M1`` to ``M6``, ``tx_current``, ``tx_cable``, ``tx_cable_current``, ``rx_cable``,
        ``small_track`` and ``shunt_current``, each of the shape that the parts broadcast to.
    """
    jw = 2j * math.pi * parts["hz"]
    rail_z, leak = parts["rail_r"] + jw * parts["rail_l"], 1 / parts["ballast"]
    per_km = parts["capacitor_each"].shape[-1] / parts["main_km"]
    track_y = np.sqrt((leak + jw * per_km * parts["capacitor_c"]) / rail_z)
    half_zone = _line(rail_z, leak, parts["zone_km"] / 2)
    tx, rx = (_End(parts, side, half_zone, track_y) for side in ENDS)

    m6 = _Port(1.0, 1 / parts["receiver_r"] + 1 / (jw * parts["receiver_l"]))
    rx_cable = m6.tee(*rx.lightning).ratio(1 / rx.lightning_ratio).line(rx.network)
    m5 = rx.cable(rx_cable)
    rx_low = m5.series(rx.inductor).tee(*rx.matching).ratio(1 / rx.matching_ratio)
    m4 = rx_low.series(rx.blocking).shunt(rx.unit_y).series(rx.lead).shunt(rx.zone_y)
    m3, shunt_current = _main_track(parts, m4, rail_z, leak)
    tx_low = m3.shunt(tx.zone_y).series(tx.lead).shunt(tx.unit_y).series(tx.blocking)
    m2 = tx_low.ratio(tx.matching_ratio).tee(*tx.matching).series(tx.inductor)
    tx_cable = tx.cable(m2)
    m1 = tx_cable.line(tx.network).ratio(tx.lightning_ratio).tee(*tx.lightning)

    scale = parts["source_v"] / np.abs(m1.series(parts["source_z"]).v)
    ports = {"M1": m1, "M2": m2, "M3": m3, "M4": m4, "M5": m5, "M6": m6}
    values = {name: port.v for name, port in ports.items()} | {
        "tx_current": m1.i,
        "tx_cable": tx_cable.v,
        "tx_cable_current": tx_cable.i,
        "rx_cable": rx_cable.v,
        # Across the neighbour's tuning unit, from where that section's receiver hears it.
        "small_track": m3.v / tx.zone_drop,
        "shunt_current": shunt_current,
    }
    return {name: abs(value) * scale for name, value in values.items()}


def _main_track(parts: Parts, port: _Port, rail_z: Any, leak: Any) -> tuple[_Port, Any]:
    """From the receiving end's rails to the sending end's; and the current in any shunt.

    One volt and one ampere are followed along the track, and not `port` itself. So the work does
    not grow with the number of ways in which the ends, a shunt or a break are varied.
    """
    each, main_km = parts["capacitor_each"], parts["main_km"]
    if not each.shape[-1]:
        each = np.zeros(1)
    n = each.shape[-1]
    spacing = main_km / n
    a, b, _ = _line(rail_z, leak, spacing / 2)
    ideal = np.asarray(2j * math.pi * parts["hz"] * parts["capacitor_c"])[..., None] * each
    admittances = ideal / (1 + ideal * np.asarray(parts["capacitor_r"])[..., None])
    # The voltage at each capacitor follows from those at the two before it. The first and the last
    # of `volts` lie half a spacing beyond the track's ends.
    steps = np.asarray(4 * a * a - 2)[..., None] + np.asarray(2 * a * b)[..., None] * admittances
    volts = np.empty((n + 2, 2, *steps.shape[:-1]), complex)
    volts[:2, 0], volts[0, 1], volts[1, 1] = a, -b, b
    for number in range(n):
        volts[number + 2] = steps[..., number] * volts[number + 1] - volts[number]

    def midway(before: Array, after: Array) -> Iterator[_Port]:
        return map(_Port, (after + before) * (0.5 / a), (after - before) * (0.5 / b))

    current: Any = 0.0
    if "event_km" in parts:
        at = np.clip(parts["event_km"], 0, main_km)
        span, size = (at / spacing + 0.5) // 1, volts[0, 0].size
        index = span.astype(int) * size + np.arange(size).reshape(volts.shape[2:])
        table = volts.swapaxes(0, 1).reshape(2, -1)
        onward = _line(rail_z, leak, at - span * spacing)
        nearest = midway(table.take(index, axis=1), table.take(index + size, axis=1))
        volt, ampere = (start.line(onward) for start in nearest)
        met = port.mixed(volt, ampere)
        current = met.v * (1 / parts.get("shunt_ohm", math.inf))
        # The port from which a clear, whole track would carry on alike beyond the event.
        past = _Port(met.v + met.i * parts.get("break_ohm", 0.0), met.i + current)
        port = past.mixed(_Port(ampere.i, -volt.i), _Port(-ampere.v, volt.v))
    return port.mixed(*midway(volts[-2], volts[-1])), current


def receive_level(section: Section) -> int:
    """The attenuator's setting: as given, or else as a maintainer would choose it.

    That is the least that gives 240 mV on the wettest ballast that the section is designed for,
    with the transmitter at the bottom of its range.
    """
    if section.receive_level:
        return section.receive_level
    by_length = np.interp(section.length_m, [350, 1200], [0.25, 1.0])
    ballast = section.min_ballast_ohm_km or (2.0 if section.capacitor_uf < 30 else by_length)
    low, high = LEVELS_V[section.transmit_level]
    wet = scaled(nominal_parts(section, ballast), {"source_v": 2 * low / (low + high)})
    return min(math.ceil(CLEAR_V * ATTENUATOR_TURNS / float(solve(wet)["M6"])), 146)
