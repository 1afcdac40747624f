import json
import lzma
from pathlib import Path

import numpy as np
import pytest
import soxr

import lineside
from lineside.bearing import Geometry
from lineside.bearing.synthesis import Resonance, ring
from lineside.bearing.trackside.scene import Defect, Playback
from lineside.finding import SEVERITY_ACT, SEVERITY_INSPECT

GEOMETRY = Geometry(21, 23, 180.5, 9)
SPREAD = {"microphones_m": (-4.0, -2.5, -1.0, 0.5, 2.5, 4.0)}
ONE = {"microphones_m": (0.0,)}


def measured(finding, name):
    return next(item.value for item in finding.evidence if item.name == name)


def test_every_axle_gets_a_finding_with_its_evidence(faulty, diagnose, flagged):
    findings = diagnose(faulty)
    assert [finding.item for finding in findings] == list(range(1, 13))
    assert flagged(findings) == {3: "outer", 10: "inner"}
    # 9.18 blows a turn of an 860 mm wheel at 100 km/h, give or take its wear.
    assert measured(findings[2], "impact_rate_hz") == pytest.approx(94.4, rel=0.05)
    assert measured(findings[2], "level_db") == pytest.approx(-7, abs=4)
    for finding in findings:
        assert (finding.severity >= SEVERITY_INSPECT) == (finding.verdict == "fault")
        assert finding.candidates[0].label == finding.label
        assert sum(odds for _, odds in finding.candidates) == pytest.approx(1)
        assert {"sound", "envelope_spectrum", "train"} <= {item.name for item in finding.evidence}
        json.dumps(finding.to_dict(), allow_nan=False)
    (train,) = {finding.evidence[-1] for finding in findings}
    assert [part.label for part in train.parts if part.tone == "bad"] == ["3", "10"]


@pytest.mark.parametrize(
    "conditions",
    [
        {"speed_kmh": -40, "acceleration_ms2": -1},
        {"speed_kmh": 160, "wind_db": 25},
        {"wheel_m": 0.82},
        {"site": SPREAD, "speed_kmh": -100},
        {"site": {"distance_m": 4.0, "temperature_c": -20.0}},
    ],
)
def test_each_defect_is_named(make_pass, diagnose, flagged, conditions):
    faults = {2: ("outer", -3), 7: ("inner", 0), 11: ("roller", 2), 16: ("wheel_flat", 3)}
    findings = diagnose(make_pass(faults, 16, **conditions))
    assert flagged(findings) == {axle: part for axle, (part, _) in faults.items()}


@pytest.mark.parametrize("site", [None, SPREAD, ONE])
def test_a_loud_fault_is_not_blamed_on_its_neighbours(make_pass, diagnose, flagged, site):
    findings = diagnose(make_pass({6: ("outer", 12)}, site=site))
    assert flagged(findings) == {6: "outer"}
    assert findings[5].severity >= SEVERITY_ACT


@pytest.mark.parametrize("second", ["outer", "inner"])
def test_adjacent_faults_are_both_found(make_pass, diagnose, flagged, second):
    findings = diagnose(make_pass({5: ("outer", 3), 6: (second, -3)}))
    assert flagged(findings) == {5: "outer", 6: second}


def test_the_far_side_of_an_axle_is_not_blamed(make_pass, diagnose, flagged):
    site = {"microphones_m": (0.0, 0.1, 0.2, 0.3) * 2, "sides": ("north",) * 4 + ("south",) * 4}
    findings = diagnose(
        make_pass({(2, "north"): ("outer", 10), (7, "south"): ("inner", 0)}, 8, site=site)
    )
    assert len(findings) == 16
    assert flagged(findings) == {(2, "north"): "outer", (7, "south"): "inner"}


def test_both_races_are_combined(make_pass, diagnose, flagged):
    outer = Defect("outer", -4, GEOMETRY, Resonance(3000, 12))
    inner = Defect("inner", -4, GEOMETRY, Resonance(5500, 12))
    passing = make_pass({2: lambda *motion: outer(*motion) + inner(*motion)}, 4)
    assert flagged(diagnose(passing)) == {2: "combined"}


def test_impacts_at_another_rate_are_unknown_until_the_consist_explains_them(
    make_pass, diagnose, flagged, tmp_path
):
    passing = make_pass({1: Defect("outer", -3, Geometry(14, 32, 190), Resonance(4000, 12))}, 4)
    findings = diagnose(passing)
    assert (findings[0].verdict, flagged(findings)) == ("unknown", {1: "unmatched_impacts"})
    (tmp_path / "consist.csv").write_text('axle,geometry\n1,"14,32,190"\n2,\n3,\n4,\n')
    findings = diagnose(passing, consist=tmp_path / "consist.csv")
    assert flagged(findings) == {1: "outer"}
    assert "rollers strikes at the same rate" in str(findings[0].warnings[0])


def test_severity_ranks_faults_below_the_alarm(make_pass, diagnose):
    faint = Defect("outer", -16, GEOMETRY, Resonance(4000, 12))
    findings = diagnose(make_pass(dict.fromkeys((4, 14, 24), faint), 28))
    severities = np.array([finding.severity for finding in findings])
    assert set(np.argsort(severities)[-3:] + 1) == {4, 14, 24}
    assert len(set(severities)) == 28


def test_random_knocks_raise_no_alarm(make_pass, diagnose, flagged):
    def knocks(turns, rate, rng):
        times = rng.uniform(0, len(turns) / rate, rng.poisson(60 * len(turns) / rate))
        return ring(times, rng.lognormal(0, 0.5, len(times)), Resonance(4000, 10), len(turns), rate)

    found = flagged(diagnose(make_pass(dict.fromkeys(range(1, 41), knocks), 40)))
    assert set(found.values()) <= {"irregular_impacts"}
    assert len(found) <= 4


def test_a_rhythm_of_the_whole_train_blames_only_the_axle_that_stands_out(make_pass, diagnose):
    sounds = dict.fromkeys(range(1, 25), Defect("outer", -11, GEOMETRY, Resonance(4000, 12)))
    findings = diagnose(make_pass(sounds | {9: ("outer", 3)}, 24))
    assert [finding.item for finding in findings if finding.verdict == "fault"] == [9]
    assert sum(finding.reason == "shared_by_train" for finding in findings) > 12


def test_a_site_is_calibrated_on_its_own_traffic(make_pass, flagged, tmp_path):
    def traffic(seed):
        rng = np.random.default_rng(seed)
        noisy = rng.choice(np.arange(1, 33), 12, replace=False)
        return {int(n): Defect("outer", -15, GEOMETRY, Resonance(5000, 12)) for n in noisy}

    rows = ["file,wheels"]
    for seed in range(3):
        passing = make_pass(traffic(seed), 32, seed)
        passing.write(tmp_path, f"wheels{seed}")
        np.save(tmp_path / f"{seed}.npy", passing.samples)
        rows.append(f"{seed}.npy,wheels{seed}.csv")
    (tmp_path / "passes.csv").write_text("\n".join(rows))
    model = lineside.bearing.train(
        tmp_path / "passes.csv", layout=tmp_path / "layout.toml", sample_rate=16_000, jobs=1
    )
    model.save(tmp_path / "site.model")

    passing = make_pass(traffic(9) | {5: ("outer", 0), 20: ("inner", -6)}, 32, 9)
    files = passing.write(tmp_path)
    assert len(flagged(lineside.bearing.diagnose(passing.recording, **files))) > 6
    # The stored model is what version 0.2.0 learnt from the same traffic.
    stored = Path(__file__).parents[2] / "stored" / "bearing-site-1" / "model.xz"
    (tmp_path / "stored.model").write_bytes(lzma.decompress(stored.read_bytes()))
    for name in "site.model", "stored.model":
        calibrated = lineside.bearing.diagnose(passing.recording, model=tmp_path / name, **files)
        assert flagged(calibrated) == {5: "outer", 20: "inner"}


@pytest.mark.parametrize(
    ("name", "rpm", "label"),
    [("131_de_outer007_1hp", 1772, "outer"), ("106_de_inner007_1hp", 1772, "inner")],
)
def test_a_real_fault_is_named_when_flown_past(
    data, make_pass, diagnose, flagged, name, rpm, label
):
    bench = lineside.read_recording(data / "bearing" / "cwru" / f"{name}.flac")
    sound = Playback(soxr.resample(bench.samples[0], bench.sample_rate, 16_000))
    site = {
        "wheel_diameter_m": 100 / 3.6 * 60 / (np.pi * rpm),
        "geometry": Geometry(9, 7.94, 39.04),
    }
    assert flagged(diagnose(make_pass({2: sound}, 4, site=site))) == {2: label}


def test_a_clear_but_very_faint_rhythm_is_no_alarm(make_pass, diagnose):
    faint = Defect("outer", -21, GEOMETRY, Resonance(6500, 20))
    (finding,) = diagnose(make_pass({1: faint}, 1, speed_kmh=40))
    assert (finding.verdict, finding.reason) == ("unknown", "weak_fault_lines")
    assert finding.candidates[0].label == "outer"
    assert 0.999 * SEVERITY_INSPECT < finding.severity < SEVERITY_INSPECT
