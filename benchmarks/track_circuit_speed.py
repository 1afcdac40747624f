"""The circuit model beside ngspice, and whole diagnoses from a cold command line."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import best_time, print_machine, print_table
from track_circuit_peer import Netlist, ngspice

from lineside import track_circuit
from lineside.track_circuit.circuit import solve
from lineside.track_circuit.parts import nominal_parts, within_tolerance
from lineside.track_circuit.section import Section

SECTION = Section(
    carrier_hz=2300,
    length_m=1000,
    capacitors=10,
    capacitor_uf=46,
    transmit_level=3,
    cable_total_km=10,
    cable_laid_km=6,
)
POINTS, ANALYSES = 4000, 200
RUNG_M = 25  # Coarse, which favours ngspice: it is within 0.5% only on dry ballast.


def model():
    """Every part differs from point to point. ngspice starts once, and repeats its analysis."""
    parts, rng = nominal_parts(SECTION), np.random.default_rng(0)
    many = within_tolerance(parts, 0.02, rng, (POINTS,)) | {"ballast": rng.uniform(2, 20, POINTS)}
    ours = best_time(lambda: solve(many), 10) / POINTS
    start = best_time(lambda: ngspice(parts, RUNG_M))
    theirs = (best_time(lambda: ngspice(parts, RUNG_M, ANALYSES + 1)) - start) / ANALYSES
    peer = f"ngspice, {len(Netlist(parts, RUNG_M).lines)} elements"
    print_table(
        ["One operating point", "lineside", peer, "Ratio"],
        [
            [
                f"In a batch of {POINTS}",
                f"{1e6 * ours:.2f} µs",
                f"{1e3 * theirs:.2f} ms",
                f"{theirs / ours:.0f}x",
            ]
        ],
        name="track-model-speed",
    )


def commands(folder):
    sets = {
        "A day of one-second readings": {"scene": "history", "hours": 24},
        "Ten days": {"scene": "history", "hours": 240},
        "One reading": {"states": "F8", "readings": 1},
        "1,000 readings without times": {"readings": 50},
        "One second of six waveforms": {"scene": "waveforms", "states": "F8"},
        "One shunt-current curve": {"scene": "curves", "states": "F13"},
    }
    rows = []
    for number, (name, options) in enumerate(sets.items()):
        manifest = track_circuit.simulate(folder / str(number), sections=1, **options)
        command = [
            sys.executable,
            "-m",
            "lineside",
            "track-circuit",
            "diagnose",
            manifest,
            "--json",
        ]
        seconds = best_time(lambda c=command: subprocess.run(c, check=True, capture_output=True), 1)
        rows.append([name, f"{seconds:.2f} s"])
    print_table(["From a cold command line to JSON", "Time"], rows, name="track-commands-speed")


if __name__ == "__main__":
    print_machine()
    model()
    with tempfile.TemporaryDirectory() as scratch:
        commands(Path(scratch))
