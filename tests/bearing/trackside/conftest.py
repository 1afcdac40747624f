from dataclasses import dataclass, replace

import numpy as np
import pytest

import lineside
from lineside.bearing import Geometry
from lineside.bearing.trackside.layout import Layout
from lineside.bearing.trackside.scene import Conditions, Defect, Train, record_pass
from lineside.bearing.trackside.simulator import SITE, write_layout, write_pulses

GEOMETRY = Geometry(21, 23, 180.5, 9)
RATE = 16_000


@dataclass(frozen=True)
class Pass:
    layout: Layout
    samples: np.ndarray
    pulses: list

    def but(self, **changes):
        site = {key: changes.pop(key) for key in list(changes) if key in Layout.model_fields}
        return replace(self, layout=self.layout.model_copy(update=site), **changes)

    def write(self, folder, name="pass"):
        write_layout(folder / "layout.toml", self.layout)
        write_pulses(folder / f"{name}.csv", self.pulses)
        return {"layout": folder / "layout.toml", "wheels": folder / f"{name}.csv"}

    @property
    def recording(self):
        return lineside.Recording(self.samples, RATE)


@pytest.fixture(scope="session")
def make_pass():
    """`faults` maps an axle number, or (number, side), to (part, dB) or to a sound."""

    def make(faults, n_axles=12, seed=0, site=None, wheel_m=0.86, **conditions):
        rng = np.random.default_rng(seed)
        layout = SITE.model_copy(update={"geometry": GEOMETRY, **(site or {})})
        emitters = {}
        for key, fault in faults.items():
            number, side = key if isinstance(key, tuple) else (key, "")
            drawn = fault if callable(fault) else Defect.draw(*fault, GEOMETRY, RATE, rng)
            emitters[number - 1, side] = drawn
        train = Train.freight(n_axles, wheel_m, rng)
        conditions = Conditions(sample_rate=RATE, **conditions)
        return Pass(layout, *record_pass(layout, train, emitters, conditions, rng))

    return make


@pytest.fixture(scope="session")
def faulty(make_pass):
    """Twelve axles: the third has an outer-race fault and the tenth an inner-race one."""
    return make_pass({3: ("outer", -7), 10: ("inner", -5)})


@pytest.fixture
def diagnose(tmp_path):
    def run(passing, **options):
        return lineside.bearing.diagnose(passing.recording, **passing.write(tmp_path) | options)

    return run


@pytest.fixture(scope="session")
def flagged():
    """The label, or else the reason, of each finding that is not clear."""

    def find(findings):
        return {
            (f.item, f.columns["side"]) if "side" in f.columns else f.item: f.label or f.reason
            for f in findings
            if f.verdict != "no_fault"
        }

    return find
