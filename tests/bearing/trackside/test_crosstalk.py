import numpy as np
import pytest

from lineside.bearing import Geometry
from lineside.bearing.synthesis import Resonance, ring
from lineside.bearing.trackside.scene import Defect

OUTER_HZ = 94.4
ONE = {"microphones_m": (0.0,)}
SPREAD = {"microphones_m": (-4.0, -2.5, -1.0, 0.5, 2.5, 4.0)}


def with_fan(passing, level_db):
    """A source at rest, 3 m behind the microphones, that strikes at the outer race's rate."""
    rate, n_samples = passing.recording.sample_rate, passing.samples.shape[1]
    blows = np.arange(0, n_samples / rate, 1 / OUTER_HZ)
    ranges = np.hypot(np.subtract(passing.layout.microphones_m, 1), 3)
    fan = [
        ring(blows + way / 343, np.ones(len(blows)), Resonance(4000, 12), n_samples, rate) * 3 / way
        for way in ranges
    ]
    level = np.diff(passing.samples).std() * 10 ** (level_db / 20)
    return passing.but(samples=passing.samples + level * np.array(fan))


@pytest.mark.parametrize("site", [None, ONE])
def test_a_fan_is_not_taken_for_a_part_and_hides_no_fault(make_pass, diagnose, site):
    fault = Defect("inner", 0, Geometry(21, 23, 180.5, 9), Resonance(5500, 12))
    findings = diagnose(with_fan(make_pass({3: fault}, 4, site=site), -3))
    assert {f.item: f.label for f in findings if f.verdict == "fault"} == {3: "inner"}
    assert sum(f.verdict == "no_fault" for f in findings) >= 2
    rates = [item.value for f in findings for item in f.evidence if item.name == "fixed_source_hz"]
    assert np.median(rates) == pytest.approx(OUTER_HZ, rel=0.01)


def test_a_fan_that_drowns_a_band_clears_no_axle(make_pass, diagnose, flagged):
    found = flagged(diagnose(with_fan(make_pass({}, 4, site=SPREAD), 15)))
    assert "fixed_source" in found.values()
    assert set(found.values()) <= {"fixed_source", "irregular_impacts"}


def test_a_fault_that_strikes_along_with_a_louder_one_is_told_by_its_ring(
    make_pass, diagnose, flagged
):
    def striking(level, hz):
        def sound(turns, rate, rng):
            blows = np.interp(
                np.arange(0, turns[-1], 1 / 9.18), turns, np.arange(len(turns)) / rate
            )
            return level * ring(blows, np.ones(len(blows)), Resonance(hz, 10), len(turns), rate)

        return sound

    findings = diagnose(make_pass({1: striking(10, 3000), 2: striking(5, 5500)}, 2))
    assert flagged(findings) == {1: "outer", 2: "outer"}
    louder, quieter = (e.value for f in findings for e in f.evidence if e.name == "evidence")
    assert quieter > 0.8 * louder
