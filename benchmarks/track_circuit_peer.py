"""The same section as a SPICE netlist, solved by ngspice. Every line is a lumped ladder."""

import itertools
import math
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from lineside.track_circuit.circuit import NEIGHBOUR_OHM

PROBES = ("M1", "M2", "M3", "M4", "M5", "M6", "tx_cable", "rx_cable", "small_track")
_CABLE_RUNG_KM = 0.5


class Netlist:
    """Builds from the transmitter to the receiver. Each method returns the node that it ends at."""

    def __init__(self, parts, rung_m):
        self.rung_km = rung_m / 1000
        self.parts, self.lines, self.nodes = parts, [], {}
        self.w, self.count = 2 * math.pi * parts["hz"], itertools.count(1)
        self.lines.append(f"V0 source 0 AC {parts['source_v']}")
        node = self.probe("M1", self.impedance("source", parts["source_z"]))
        node = self.transformer(self.tee(node, "tx_lightning"), parts["tx_lightning_ratio"])
        node = self.probe("tx_cable", self.cable(node, "tx_network", 1))
        node = self.probe("M2", self.laid(node, "tx"))
        node = self.tee(
            self.series(node, R=parts["tx_inductor_r"], L=parts["tx_inductor_l"]), "tx_matching"
        )
        node = self.blocking(self.transformer(node, parts["tx_matching_ratio"]), "tx")
        self.unit(node, "tx_tu1")
        node = self.probe("M3", self.impedance(node, parts["tx_lead"]))
        self.probe("small_track", self.zone(node, "tx"))
        node = self.probe("M4", self.track(node))
        self.zone(node, "rx")
        self.unit(node := self.impedance(node, parts["rx_lead"]), "rx_tu1")
        node = self.transformer(self.blocking(node, "rx"), 1 / parts["rx_matching_ratio"])
        node = self.series(
            self.tee(node, "rx_matching"), R=parts["rx_inductor_r"], L=parts["rx_inductor_l"]
        )
        node = self.probe("rx_cable", self.laid(self.probe("M5", node), "rx"))
        node = self.transformer(self.cable(node, "rx_network", 1), 1 / parts["rx_lightning_ratio"])
        node = self.probe("M6", self.tee(node, "rx_lightning"))
        self.across(node, R=parts["receiver_r"], L=parts["receiver_l"])

    def probe(self, name, node):
        self.nodes[name] = node
        return node

    def series(self, node, to=None, **values):
        values = [(kind, float(value)) for kind, value in values.items() if value]
        for index, (kind, value) in enumerate(values, start=1):
            number = next(self.count)
            end = to if to and index == len(values) else f"n{number}"
            self.lines.append(f"{kind}{number} {node} {end} {value:.12g}")
            node = end
        return node

    def across(self, node, **values):
        for kind, value in values.items():
            self.series(node, "0", **{kind: value})

    def impedance(self, node, z, to=None):
        reactive = {"L": z.imag / self.w} if z.imag > 0 else {"C": -1 / (self.w * z.imag)}
        return self.series(node, to, R=z.real, **reactive)

    def transformer(self, node, turns):
        """An ideal one, whose far side has 1 / `turns` of the voltage."""
        n = next(self.count)
        self.lines += [
            f"E{n} e{n} 0 {node} 0 {1 / turns}",
            f"V{n} e{n} n{n} 0",
            f"F{n} {node} 0 V{n} {1 / turns}",
        ]
        return f"n{n}"

    def tee(self, node, name):
        arm = {"R": self.parts[f"{name}_series_r"], "L": self.parts[f"{name}_series_l"]}
        node = self.series(node, **arm)
        self.across(node, R=self.parts[f"{name}_shunt_r"], L=self.parts[f"{name}_shunt_l"])
        return self.series(node, **arm)

    def ladder(self, node, km, rung_km, ohm, henry, siemens=0.0, farad=0.0):
        n = math.ceil(km / rung_km - 1e-9)
        for rung in range(n + 1 if n else 0):
            share = km / n / (2 if rung in (0, n) else 1)
            self.across(node, R=siemens and 1 / (siemens * share), C=farad * share)
            if rung < n:
                node = self.series(node, R=ohm * km / n, L=henry * km / n)
        return node

    def cable(self, node, name, share):
        ohm, henry, farad, km = (self.parts[f"{name}_{key}"] for key in ("r", "l", "c", "km"))
        return self.ladder(node, km * share, _CABLE_RUNG_KM, ohm, henry, farad=farad)

    def laid(self, node, side):
        node = self.series(
            self.cable(node, f"{side}_cable", 0.5), R=self.parts[f"{side}_cable_fault"]
        )
        return self.cable(node, f"{side}_cable", 0.5)

    def rails(self, node, km):
        parts = self.parts
        return self.ladder(
            node, km, self.rung_km, parts["rail_r"], parts["rail_l"], 1 / parts["ballast"]
        )

    def blocking(self, node, side):
        return self.series(
            node, R=self.parts[f"{side}_matching_fault"], C=self.parts[f"{side}_matching_c"]
        )

    def unit(self, node, name):
        parts = self.parts
        node = self.series(node, R=parts[f"{name}_r"] + parts[f"{name}_fault"])
        self.series(node, "0", L=parts[f"{name}_l"], C=parts[f"{name}_c"])
        self.across(node, C=parts[f"{name}_c3"])

    def zone(self, node, side):
        parts, lead = self.parts, self.parts[f"{side}_lead"]
        node = self.rails(node, parts["zone_km"] / 2)
        coil = parts[f"{side}_sva_r"] + parts[f"{side}_sva_fault"]
        self.series(self.impedance(node, lead), "0", R=coil, L=parts[f"{side}_sva_l"])
        node = self.rails(node, parts["zone_km"] / 2)
        farad = len(parts["capacitor_each"]) * parts["capacitor_c"] / parts["main_km"]
        rail = parts["rail_r"] + 1j * self.w * parts["rail_l"]
        self.impedance(node, np.sqrt(rail / (1 / parts["ballast"] + 1j * self.w * farad)), "0")
        self.unit(node := self.impedance(node, lead), f"{side}_tu2")
        self.across(node, R=NEIGHBOUR_OHM)
        return node

    def track(self, node):
        parts, km = self.parts, self.parts["main_km"]
        n = len(parts["capacitor_each"])
        stops = [
            ((i + 0.5) * km / n, "C", share) for i, share in enumerate(parts["capacitor_each"])
        ]
        for kind in "shunt", "break":
            if f"{kind}_ohm" in parts:
                stops.append((float(parts["event_km"]), kind, parts[f"{kind}_ohm"]))
        for at, kind, value in sorted(stops, reverse=True):
            node, km = self.rails(node, km - at), at
            if kind == "C" and value:
                self.series(node, "0", R=parts["capacitor_r"], C=parts["capacitor_c"] * value)
            elif kind == "shunt":
                self.across(node, R=value)
            elif kind == "break":
                node = self.series(node, R=value)
        return self.rails(node, km)


def ngspice(parts, rung_m=2.0, analyses=1):
    """The voltage at each of `PROBES`, after that many AC analyses in one run of ngspice.

    The ladder's error goes with the square of `rung_m`, the length of rail in one rung.
    """
    netlist = Netlist(parts, rung_m)
    control = [
        f"repeat {analyses}",
        "destroy all",
        f"ac lin 1 {parts['hz']} {parts['hz']}",
        "end",
        *(f"print vm({netlist.nodes[name]})" for name in PROBES),
        "quit",
    ]
    deck = ["section", *netlist.lines, ".option noopac", ".control", *control, ".endc", ".end", ""]
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "section.cir").write_text("\n".join(deck))
        command = ["ngspice", "-b", "section.cir"]
        ran = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    volts = map(float, re.findall(r"^vm\(.*\) = (\S+)", ran.stdout, re.MULTILINE))
    return dict(zip(PROBES, volts, strict=True))
