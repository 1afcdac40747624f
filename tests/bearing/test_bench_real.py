"""The default method on the public recordings of three rigs."""

import csv

import pytest

import lineside

RIGS = {"cwru": "6205", "hit_sm": "6205", "fstf_sound": "6004"}
PARTS = ("outer", "inner", "roller")


def diagnose(path, row, bearing, speed=1.0):
    (finding,) = lineside.bearing.diagnose(
        path,
        rpm=speed * float(row["rpm"]),
        bearing=bearing,
        speed_tolerance_pct=10 if row.get("rpm_is_nominal") == "1" else 2,
        sample_rate=row["sample_rate"],
        channel=row["channel"] or None,
    )
    return finding


@pytest.fixture(scope="module")
def results(data):
    trials = [
        (data / "bearing" / rig / row["file"], row, bearing)
        for rig, bearing in RIGS.items()
        for row in csv.DictReader(
            (data / "bearing" / rig / "manifest.csv").read_text().splitlines()
        )
    ]
    return [(trial[1]["label"], diagnose(*trial), trial) for trial in trials]


def test_the_right_part_is_named(results):
    called = [
        f.label == truth for truth, f, _ in results if truth in PARTS and f.verdict == "fault"
    ]
    assert called.count(True) >= 52
    assert called.count(False) <= 3


def test_few_faulty_bearings_are_cleared(results):
    assert [f.verdict for truth, f, _ in results if truth in PARTS].count("no_fault") <= 4


def test_healthy_bearings_are_no_fault(results):
    assert [f.verdict for truth, f, _ in results if truth == "healthy"] == ["no_fault"] * 8


def test_combined_faults_are_faults(results):
    assert [f.verdict for truth, f, _ in results if truth == "combined"] == ["fault"] * 4


@pytest.mark.parametrize("speed", [0.8, 1.2])
def test_a_speed_a_fifth_wrong_clears_no_fault(results, speed):
    verdicts = {diagnose(*trial, speed).verdict for _, f, trial in results if f.verdict == "fault"}
    assert verdicts <= {"fault", "unknown"}


def test_cries_and_barks_are_not_taken_for_bearings(data):
    folders = [data / "sound" / "esc10" / name for name in ("baby_cry", "dog_bark", "rooster")]
    findings = lineside.bearing.diagnose(folders, rpm=1200, bearing="6205")
    verdicts = [finding.verdict for finding in findings]
    assert (len(verdicts), verdicts.count("fault")) == (120, 0)
    assert verdicts.count("no_fault") <= 2  # a brief call over steady noise passes as a knock
