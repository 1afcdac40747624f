import numpy as np
import pytest
import soxr

import lineside
from lineside.bearing import Geometry
from lineside.bearing.synthesis import Resonance, ring
from lineside.bearing.trackside.scene import Playback

ONE = {"microphones_m": (0.0,)}


def tones(level_db, *pitches_hz):
    def sound(turns, rate, rng):
        waves = np.sin(2 * np.pi * np.outer(pitches_hz, np.arange(len(turns)) / rate))
        return 10 ** (level_db / 20) * waves.sum(axis=0) * np.sqrt(2 / len(pitches_hz))

    return sound


def test_tones_that_beat_at_a_parts_rate_are_no_alarm(make_pass, diagnose, flagged):
    passing = make_pass({2: tones(-3, 4200, 4295)}, 4)
    assert flagged(diagnose(passing)) == {2: "weak_fault_lines"}


def test_a_real_healthy_bearing_whose_motor_hums_is_no_alarm(data, make_pass, diagnose):
    bench = lineside.read_recording(data / "bearing" / "cwru" / "97_de_healthy_0hp.flac")
    sound = Playback(soxr.resample(bench.samples[0], bench.sample_rate, 16_000))
    site = {"wheel_diameter_m": 0.2952, "geometry": Geometry(9, 7.94, 39.04)}
    findings = diagnose(make_pass({2: sound}, 4, site=site, wheel_m=0.2952))
    assert "fault" not in {finding.verdict for finding in findings}


@pytest.mark.parametrize("pitch_hz", [250, 1000, 6000])
def test_a_passing_tone_is_not_healthy(make_pass, pitch_hz):
    passing = make_pass({1: tones(0, pitch_hz)}, 1, site=ONE, rolling_db=-100)
    options = {"speed_kmh": 100, "distance_m": 2, "wheel_diameter_m": 0.86}
    (finding,) = lineside.bearing.diagnose(passing.recording, geometry="21,23,180.5", **options)
    assert (finding.verdict, finding.reason) == ("unknown", "only_tones")


def test_a_squeal_is_not_blamed_on_the_next_axle(make_pass, diagnose, flagged):
    assert flagged(diagnose(make_pass({5: tones(6, 3000)}, 8))) == {5: "only_tones"}


@pytest.mark.parametrize("level_db", [-12, 10])
def test_a_cage_that_knocks_is_not_healthy(make_pass, diagnose, flagged, level_db):
    assert flagged(diagnose(make_pass({5: ("cage", level_db)}, 8))) == {5: "irregular_impacts"}


def test_louder_knocks_rank_higher(make_pass, diagnose):
    findings = diagnose(make_pass({2: ("cage", -12), 11: ("cage", -2)}))
    assert findings[1].reason == findings[10].reason == "irregular_impacts"
    assert findings[1].severity < findings[10].severity


def test_a_cage_is_not_heard_on_the_far_side(make_pass, diagnose, flagged):
    site = {"microphones_m": (0.0, 0.1, 0.2, 0.3) * 2, "sides": ("north",) * 4 + ("south",) * 4}
    findings = diagnose(make_pass({(5, "north"): ("cage", 10)}, 8, site=site))
    assert flagged(findings) == {(5, "north"): "irregular_impacts"}


def test_a_rattle_at_the_cages_rate_is_not_healthy(make_pass, diagnose, flagged):
    def rattle(turns, rate, rng):
        at = rng.integers(len(turns), size=round(400 * len(turns) / rate))
        at = at[turns[at] * 0.437 % 1 < 0.15]
        return 0.5 * ring(
            at / rate, rng.lognormal(0, 0.5, len(at)), Resonance(4000, 10), len(turns), rate
        )

    assert flagged(diagnose(make_pass({5: rattle}, 8))) == {5: "irregular_impacts"}


def test_an_axle_that_roars_is_not_healthy(make_pass, diagnose, flagged):
    passing = make_pass({5: lambda turns, rate, rng: 6 * rng.standard_normal(len(turns))})
    assert flagged(diagnose(passing)) == {5: "louder_than_train"}


@pytest.mark.parametrize("seed", range(4))
def test_one_microphone_does_not_clear_a_flat_wheel(make_pass, diagnose, seed):
    findings = diagnose(make_pass({2: ("wheel_flat", 3)}, 4, seed, site=ONE))
    assert findings[1].verdict != "no_fault"


def test_a_rate_too_low_to_hear_a_fault_clears_no_axle(make_pass, flagged, tmp_path):
    passing = make_pass({}, 4)
    slow = lineside.Recording(soxr.resample(passing.samples.T, 2, 1).T, 8000)
    findings = lineside.bearing.diagnose(slow, **passing.write(tmp_path))
    assert flagged(findings) == dict.fromkeys(range(1, 5), "sample_rate_too_low")


@pytest.mark.parametrize("seed", range(4))
def test_one_microphone_keeps_a_slow_trains_faults_on_their_axles(make_pass, diagnose, seed):
    faults = {3: ("outer", -11), 7: ("outer", -11), 11: ("inner", -11), 15: ("outer", -11)}
    findings = diagnose(make_pass(faults, 16, seed, site=ONE, speed_kmh=40))
    assert {f.item for f in findings if f.verdict == "fault"} <= set(faults)
    doubted = {f.item for f in findings if f.verdict != "no_fault"}
    assert len(doubted & set(faults)) >= 3
    assert all(number in doubted for number in faults if doubted & {number - 1, number + 1})


@pytest.mark.parametrize("seed", range(4))
def test_the_next_axles_fault_does_not_make_a_combined_one(make_pass, diagnose, seed):
    findings = diagnose(make_pass({3: ("outer", 10), 4: ("inner", 7)}, 8, seed, site=ONE))
    assert {f.item: f.label for f in findings if f.verdict == "fault"} == {3: "outer", 4: "inner"}
