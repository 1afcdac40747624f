"""Simulated passes for the trackside benchmarks, diagnosed through their files."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import lineside
from lineside.bearing import Geometry
from lineside.bearing.trackside.scene import Conditions, Defect, Train, record_pass
from lineside.bearing.trackside.simulator import SITE, WHEEL_M, write_layout, write_pulses

GEOMETRY = Geometry(21, 23, 180.5, 9)
COMPACT = SITE.model_copy(update={"geometry": GEOMETRY})
SITES = {
    "one microphone": COMPACT.model_copy(update={"microphones_m": (0.0,)}),
    "8 microphones, 8 cm apart": COMPACT,
    "8 microphones, 1.5 m apart": COMPACT.model_copy(
        update={"microphones_m": tuple(1.5 * index - 5.25 for index in range(8))}
    ),
}


def simulate(layout, n_axles, faults, speed_kmh, rng):
    """A freight train from either direction. `faults` gives axles a (part, level in dB)."""
    conditions = Conditions(
        speed_kmh=rng.choice([-1, 1]) * speed_kmh, acceleration_ms2=rng.uniform(-0.3, 0.3)
    )
    emitters = {
        (axle, ""): Defect.draw(part, level_db, GEOMETRY, conditions.sample_rate, rng)
        for axle, (part, level_db) in faults.items()
    }
    train = Train.freight(n_axles, WHEEL_M, rng)
    samples, pulses = record_pass(layout, train, emitters, conditions, rng)
    return lineside.Recording(samples, conditions.sample_rate, simulated=True), pulses


def diagnose(layout, recording, pulses):
    """The default method's findings for a recording or its file."""
    with TemporaryDirectory() as folder:
        files = {"layout": Path(folder, "layout.toml"), "wheels": Path(folder, "wheels.csv")}
        write_layout(files["layout"], layout)
        write_pulses(files["wheels"], pulses)
        return lineside.bearing.diagnose(recording, jobs=1, **files)


def share(flags):
    """A count and its percentage."""
    return f"{np.sum(flags)}/{len(flags)} ({np.mean(flags):.0%})"
