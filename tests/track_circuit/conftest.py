"""One section as it was built, and the files that a user would bring for it."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from lineside import track_circuit
from lineside.track_circuit.channels import INDEX, SIX
from lineside.track_circuit.description import write_section
from lineside.track_circuit.installed import Installed
from lineside.track_circuit.parts import scaled
from lineside.track_circuit.section import Section
from lineside.track_circuit.states import in_state, weather

DESIGN = Section(
    carrier_hz=2300,
    length_m=1000,
    capacitors=10,
    capacitor_uf=46,
    transmit_level=3,
    cable_total_km=10,
    cable_laid_km=6,
    receive_level=45,
)


class Site:
    start = datetime(2027, 3, 1)

    def __init__(self, folder):
        self.folder, self.design, self.rng = folder, DESIGN, np.random.default_rng(1)
        built = Installed.build(DESIGN, 0.02, self.rng).parts
        wrong = {"rail_r": 1.05, "rail_l": 1.05, "cable_r": 43 / 47, "network_r": 43 / 47}
        self.installed = Installed(DESIGN, scaled(built, wrong))
        self.section = folder / "section.toml"
        write_section(self.section, DESIGN)
        self.healthy = self.read(30, ballast=weather(self.rng.random(30)))
        self.reference = self.write("healthy.csv", self.healthy, channels=list(INDEX)[:11])

    def read(self, n, *states, ballast=6.0, noise=0.01):
        """`n` readings, in states given as (label, size) or (label, size, km)."""
        parts = self.installed.parts | {"ballast": np.broadcast_to(ballast, n)}
        for state in states:
            parts = in_state(parts, *state)
        return self.installed.read(parts, noise, self.rng)

    def train(self, *states, seconds=40, ohm=0.05):
        return self.read(seconds, *states, ("shunt", ohm, np.linspace(0, 1.2, seconds)))

    def frame(self, values, channels=SIX, step_s=None, **more):
        values = np.vstack(values)
        if step_s:
            more["time"] = [self.start + timedelta(seconds=step_s * i) for i in range(len(values))]
        return pl.DataFrame({name: values[:, INDEX[name]] for name in channels} | more)

    def write(self, name, values, **how):
        self.frame(values, **how).write_csv(self.folder / name)
        return self.folder / name

    def diagnose(self, values, options=None, **how):
        path = values if hasattr(values, "suffix") else self.write("readings.csv", values, **how)
        given = {"section": self.section, "reference": self.reference} | (options or {})
        return track_circuit.diagnose(path, jobs=1, **given)

    @staticmethod
    def value(finding, name):
        (item,) = (item for item in finding.evidence if item.name == name)
        return item.value


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)
