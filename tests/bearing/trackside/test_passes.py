import re
import subprocess
import sys

import numpy as np
import pytest

import lineside
from lineside.errors import UsageError

FAULTS = {3: "outer", 10: "inner"}
RATE = 16_000


def warnings_of(findings):
    return " ".join(map(str, findings[0].warnings))


def speeds(findings):
    return [item.value for f in findings for item in f.evidence if item.name == "speed_kmh"]


def test_gain_changes_nothing(faulty, diagnose):
    quiet = diagnose(faulty.but(samples=faulty.samples.astype(float) * 1e-9))
    assert [f.severity for f in quiet] == pytest.approx(
        [f.severity for f in diagnose(faulty)], 1e-2
    )


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda x: 0 * x, "is dead"),
        (lambda x: 1e-4 * np.random.default_rng(0).normal(size=len(x)), "is dead"),
        (lambda x: x * (np.arange(len(x)) < 0.7 * len(x)), "was dead for part"),
        (lambda x: np.random.default_rng(0).normal(size=len(x)), "is far too loud"),
        (lambda x: np.clip(30 * x, -1, 1), "is clipped"),
        (lambda x: np.where(np.arange(len(x)) == 20_000, np.nan, x), "has samples that are NaN"),
    ],
)
def test_a_bad_microphone_is_reported_and_worked_around(faulty, diagnose, flagged, spoil, words):
    samples = faulty.samples.copy()
    samples[4] = spoil(samples[4])
    findings = diagnose(faulty.but(samples=samples))
    assert flagged(findings) == FAULTS
    assert f"Microphone 5 {words}" in warnings_of(findings)


def test_missed_and_doubled_pulses_are_reported_and_worked_around(faulty, diagnose, flagged):
    first, second = faulty.pulses
    findings = diagnose(faulty.but(pulses=[np.delete(first, 2), np.r_[second, second[6] + 0.005]]))
    assert (len(findings), flagged(findings)) == (12, FAULTS)
    assert "sensor 1 missed a pulse at axle 3" in warnings_of(findings)
    assert "sensor 2 gave a doubled pulse at axle 7" in warnings_of(findings)


@pytest.mark.parametrize("speed_kmh", [-70, 120])
def test_one_sensor_is_enough_for_an_array(make_pass, diagnose, flagged, speed_kmh):
    passing = make_pass({3: ("outer", -7)}, speed_kmh=speed_kmh)
    findings = diagnose(passing.but(pulses=[passing.pulses[0], []]))
    assert flagged(findings) == {3: "outer"}
    assert speeds(findings) == pytest.approx([abs(speed_kmh)] * 12, rel=0.02)
    assert "sensor 2 missed most wheels" in warnings_of(findings)


def test_one_sensor_and_one_microphone_need_the_speed(make_pass, diagnose, flagged):
    site = {"microphones_m": (0.0,), "wheel_sensors_m": (-4.0,)}
    passing = make_pass({3: ("outer", 0)}, site=site, speed_kmh=-90)
    assert flagged(diagnose(passing)) == {None: "speed_unknown"}
    assert flagged(diagnose(passing, speed_kmh=90)) == {3: "outer"}


@pytest.mark.parametrize("named", [False, True])
def test_pulses_may_be_channels(faulty, diagnose, flagged, named):
    times = np.arange(faulty.samples.shape[1]) / RATE
    near = [np.abs(times[:, None] - pulses).min(axis=1) < 0.001 for pulses in faulty.pulses]
    sensors = np.array([5.0 * near[0], 24 - 24.0 * near[1]])
    if named:
        passing = faulty.but(
            samples=np.vstack([sensors, faulty.samples]), wheel_channels=("1", "2")
        )
    else:
        passing = faulty.but(samples=np.vstack([faulty.samples, sensors]))
    findings = diagnose(passing, wheels=None)
    assert (len(findings), flagged(findings), warnings_of(findings)) == (12, FAULTS, "")


def test_a_misplaced_sensor_is_corrected_by_ear(faulty, diagnose, flagged):
    findings = diagnose(faulty.but(wheel_sensors_m=(-2.6, 3.4)))
    assert flagged(findings) == FAULTS
    shift = re.search(r"came from (\S+) m", warnings_of(findings))[1]
    assert float(shift) == pytest.approx(-0.4, abs=0.03)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda p: {"samples": 0 * p.samples}, "silent"),
        (lambda p: {"samples": np.sign(p.samples)}, "clipped"),
        (
            lambda p: {"samples": np.random.default_rng(0).normal(size=p.samples.shape)},
            "no_pass_heard",
        ),
        (lambda p: {"samples": p.samples[:5]}, "wrong_channels"),
        (lambda p: {"samples": p.samples[::-1]}, "sound_and_pulses_disagree"),
        (lambda p: {"pulses": p.pulses[::-1]}, "sound_and_pulses_disagree"),
        (lambda p: {"pulses": [t - 0.55 for t in p.pulses]}, "sound_and_pulses_disagree"),
        (lambda p: {"pulses": [t + 1.7e9 for t in p.pulses]}, "not_recorded"),
        (lambda p: {"pulses": [p.pulses[0]] * 2}, "wheel_pulses_disagree"),
        (lambda p: {"pulses": [*p.pulses, [1.0]]}, "bad_value"),
        (lambda p: {"wheel_sensors_m": (1.0, 1.0)}, "bad_layout"),
    ],
)
def test_an_unusable_pass_clears_no_axle(faulty, diagnose, change, reason):
    (finding,) = diagnose(faulty.but(**change(faulty)))
    assert (finding.verdict, finding.reason) == ("cannot_assess", reason)


def test_axles_after_the_end_of_the_recording_are_not_assessed(faulty, diagnose, flagged):
    end = round((faulty.pulses[1][7] + 0.04) * RATE)
    findings = diagnose(faulty.but(samples=faulty.samples[:, :end]))
    assert flagged(findings) == {3: "outer"} | dict.fromkeys(range(9, 13), "not_recorded")


@pytest.mark.parametrize(("speed_kmh", "reason"), [(15, "too_slow"), (300, "too_fast")])
def test_speeds_outside_the_sites_range(make_pass, diagnose, flagged, speed_kmh, reason):
    findings = diagnose(make_pass({}, 4, speed_kmh=speed_kmh))
    assert flagged(findings) == dict.fromkeys(range(1, 5), reason)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("microphones_m = [0]", "distance_m is missing"),
        ("microphones_m = [0]\ndistance_m = 2\nheight_m = 1", "no key 'height_m'"),
        ("microphones_m = [0, 80, 160]\ndistance_m = 2", "give metres"),
        ("microphones_m = [0]\ndistance_m = 2\ngeometry = '21,180,23'", "roller diameter"),
        ("microphones_m = [0]\ndistance_m = 2\nsides = ['a', 'b']", "sides must name"),
        ("microphones_m: 0", "not valid TOML"),
    ],
)
def test_a_wrong_layout_is_explained(faulty, diagnose, tmp_path, text, words):
    (tmp_path / "site.toml").write_text(text)
    (finding,) = diagnose(faulty, layout=tmp_path / "site.toml")
    assert str(finding.advice).startswith("site.toml: ")
    assert words in str(finding.advice)


def test_wheels_need_a_layout(faulty, diagnose):
    with pytest.raises(UsageError, match="--layout"):
        diagnose(faulty, layout=None)


def test_a_consist_names_the_axles_only_if_it_fits(faulty, diagnose, tmp_path):
    consist = tmp_path / "consist.csv"
    rows = ["Unit;Wheel diameter (m)", *(f"00{number};0,86" for number in range(12))]
    consist.write_text("\n".join(rows))
    assert [f.unit for f in diagnose(faulty, consist=consist)][:2] == ["000", "001"]
    consist.write_text("\n".join(rows[:-1]))
    findings = diagnose(faulty, consist=consist, unit="train 7")
    assert {finding.unit for finding in findings} == {None}
    assert "lists 11 axles but 12 passed" in warnings_of(findings)
    consist.write_text("axle,wheel_diameter_m\n1,860")
    assert "consist.csv: Line 2" in str(diagnose(faulty, consist=consist)[0].advice)


def test_a_consist_names_bearings_by_side(make_pass, diagnose, tmp_path):
    passing = make_pass({}, 2, site={"microphones_m": (0.0, 0.0), "sides": ("east", "west")})
    (tmp_path / "consist.csv").write_text("axle,side,unit\n1,East,A\n1,west,B\n2,,C\n")
    findings = diagnose(passing, consist=tmp_path / "consist.csv")
    assert [finding.unit for finding in findings] == ["A", "B", "C/east", "C/west"]


def test_a_whole_train_is_not_taken_for_one_source(faulty):
    options = {"speed_kmh": 100, "distance_m": 2, "wheel_diameter_m": 0.86, "channel": 1}
    (finding,) = lineside.bearing.diagnose(faulty.recording, geometry="21,23,180.5", **options)
    assert (finding.verdict, finding.reason) == ("cannot_assess", "several_sources")


def test_one_sensor_reports_an_odd_count(faulty, diagnose):
    findings = diagnose(faulty.but(pulses=[faulty.pulses[0][:-1]], wheel_sensors_m=(-3.0,)))
    assert "counted 11 axles, an odd number" in warnings_of(findings)


def test_one_source_needs_no_layout(make_pass):
    passing = make_pass({1: ("inner", -3)}, 1, site={"microphones_m": (0.0,)}, speed_kmh=96)
    noise = np.random.default_rng(0).normal(0, 0.02, 3 * RATE)
    noise[RATE // 3 :][: passing.samples.shape[1]] += passing.samples[0]
    options = {"speed_kmh": 96, "distance_m": 2, "wheel_diameter_m": 0.86, "unit": "B7"}
    (finding,) = lineside.bearing.diagnose(
        lineside.Recording(noise, RATE), geometry=passing.layout.geometry, **options
    )
    assert (finding.label, finding.item, finding.unit) == ("inner", None, "B7")


def test_a_train_is_diagnosed_without_loading_a_compiler(faulty, tmp_path):
    files = faulty.write(tmp_path)
    np.save(tmp_path / "pass.npy", faulty.samples)
    script = (
        "import sys, lineside\n"
        "sound, lay, wheels = sys.argv[1:]\n"
        "found = lineside.bearing.diagnose(sound, layout=lay, wheels=wheels, sample_rate=16e3)\n"
        "print(len(found), 'numba' in sys.modules, 'scipy.signal' in sys.modules)"
    )
    command = [sys.executable, "-c", script, tmp_path / "pass.npy", *files.values()]
    assert subprocess.check_output(command, text=True).split() == ["12", "False", "False"]
