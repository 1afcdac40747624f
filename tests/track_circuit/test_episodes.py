from datetime import date, timedelta

import numpy as np
import pytest
from scipy.ndimage import maximum_filter1d

from lineside.track_circuit.channels import MONITORED, SIX
from lineside.track_circuit.parts import scaled
from lineside.track_circuit.passages import highest_near
from lineside.track_circuit.states import weather

every_set = pytest.mark.parametrize("channels", [SIX, MONITORED, ("M1", "M6")], ids=len)


def course(site, stretches, step_s=1, **how):
    findings = site.diagnose(stretches, step_s=step_s, **how)
    return [(f.item, f.label or f.reason) for f in findings]


@every_set
def test_rain_and_trains_are_one_healthy_episode(site, channels):
    rain = site.read(900, ballast=weather(np.abs(np.linspace(-0.6, 0.6, 900))))
    # A reading is an RMS over a second, so the first and the last are partly of the clear track.
    train = site.train(seconds=60)
    train[[0, -1]] = (train[[0, -1]] + site.read(2)) / 2
    stretches = [site.read(200), site.train(), rain, train, site.read(200)]
    (finding,) = site.diagnose(stretches, step_s=1, channels=channels)
    assert (finding.verdict, site.value(finding, "trains")) == ("no_fault", 2)
    assert finding.columns["until"] == "2027-03-01T00:23:19"


def test_a_train_may_stand_if_it_is_seen_to_move(site):
    train = site.train()
    standing = site.read(1200, ("shunt", 0.05, 0.6))
    stretches = [site.read(100), train[:20], standing, train[20:], site.read(100)]
    assert course(site, stretches) == [(1, "F1")]


def test_a_train_caught_by_one_reading_a_minute_is_no_fault(site):
    stretches = [
        site.read(30),
        site.train()[10:11],
        site.read(30),
        site.train()[[5, 30]],
        site.read(9),
    ]
    assert course(site, stretches, step_s=60) == [(1, "F1")]


@every_set
@pytest.mark.parametrize("ohm", [0.4, 1.5])
def test_a_train_that_leaves_too_much_is_a_fault(site, channels, ohm):
    stretches = [site.read(100), site.train(ohm=ohm), site.read(100)]
    first, poor, last = site.diagnose(stretches, step_s=1, channels=channels)
    assert (first.verdict, poor.label, last.verdict) == ("no_fault", "poor_shunt", "no_fault")
    assert poor.severity == 1
    assert site.value(poor, "shunt_margin_mv") < 0


@every_set
def test_losing_the_shunt_for_a_moment_is_a_fault(site, channels):
    train = site.train()
    train[18:20] = site.read(2)
    found = course(site, [site.read(100), train, site.read(100)], channels=channels)
    assert found == [(1, "F1"), (101, "poor_shunt"), (143, "F1")]


@every_set
@pytest.mark.parametrize(
    ("state", "seconds", "after"),
    [
        (("broken_rail", 200, 0.4), 3000, 0),
        (("broken_rail", 200, 0.4), 1500, 100),
        (("shunt", 0.05, 0.4), 1500, 100),
        (("shunt", 0.05, 0.4), 30, 0),
        (("F18", 1e5), 1, 100),
    ],
)
def test_a_collapse_that_no_train_explains_is_never_healthy(site, channels, state, seconds, after):
    stretches = [site.read(100), site.read(seconds, state), site.read(after)]
    findings = site.diagnose(stretches, step_s=1, channels=channels)
    assert [(f.item, f.verdict == "no_fault") for f in findings[:2]] == [(1, True), (101, False)]
    assert len(findings) == 2 + bool(after)


def test_outdoor_voltages_tell_a_brief_break_from_a_train(site):
    stretches = [site.read(100), site.read(40, ("broken_rail", 200, 0.4)), site.read(100)]
    assert course(site, stretches) == [(1, "F1"), (101, "broken_rail"), (141, "F1")]


def test_an_occupancy_column_is_believed_only_against_the_section(site):
    stretches = [site.read(100), site.train(), site.read(160)]
    occupied = np.zeros(300, int)
    occupied[200:240] = 1
    findings = site.diagnose(stretches, step_s=1, occupied=occupied)
    alarms = [f for f in findings if f.verdict != "no_fault"]
    assert (alarms[0].item, alarms[-1].item, alarms[-1].label) == (101, 201, "poor_shunt")


def test_trains_do_not_split_a_faults_episode(site):
    fault = "F7", 2
    stretches = [site.read(300), site.read(200, fault), site.train(fault), site.read(200, fault)]
    assert course(site, stretches) == [(1, "F1"), (301, "F7")]


def test_pooling_shows_what_single_readings_hide(site):
    faint = site.read(120, ("F19", 0.7))
    assert np.mean([f.label == "F19" for f in site.diagnose(faint)]) < 0.7
    (_, healthy), (row, label) = course(site, [site.read(120), faint])
    assert (healthy, label) == ("F1", "F19")
    assert abs(row - 121) <= 5


def test_readings_in_unrelated_weathers_are_pooled_too(site):
    values = site.read(30, ("F19", 0.6), ballast=weather(site.rng.random(30)))
    assert course(site, values, step_s=3600) == [(1, "F19")]


def test_earlier_episodes_keep_their_keys_as_the_export_grows(site):
    values = np.vstack([site.read(250), site.read(300, ("F10", 2)), site.train(), site.read(250)])
    early, late = course(site, values[:400]), course(site, values)
    assert early == late[:2] == [(1, "F1"), (251, "F10")]


def test_rows_may_come_in_any_order(site):
    frame = site.frame([site.read(60), site.read(60, ("F3", 0.7))], step_s=1)
    frame.reverse().write_csv(path := site.folder / "newest_first.csv")
    assert [(f.time.minute, f.label) for f in site.diagnose(path)] == [(0, "F1"), (1, "F3")]


def test_a_drift_is_reported_with_its_date(site):
    hours = np.arange(40 * 24)
    showers = np.where(hours % 170 < 12, 2.5, 8)
    values = site.read(len(hours), ("F3", 1 - 0.008 * hours / 24), ballast=showers)
    *_, last = site.diagnose(values, step_s=3600)
    healthy_v = site.read(1, ballast=8, noise=0)[0, 5] * 45 / 116
    truth = site.start.date() + timedelta(days=(1 - 0.24 / healthy_v) / 0.008)
    assert abs(date.fromisoformat(last.columns["limit_date"]) - truth) <= timedelta(days=2)
    assert last.columns["limit_date"] in str(last.summary)


def test_failing_ballast_is_a_drift_before_it_is_a_fault(site):
    values = site.read(30 * 24, ballast=1 / np.linspace(0.06, 0.5, 30 * 24))
    (finding,) = site.diagnose(values, step_s=3600)
    assert (finding.verdict, finding.reason) == ("unknown", "drift")


def test_neither_a_step_nor_a_wet_week_is_a_drift(site):
    step = [site.read(500), site.read(460, ("F3", 0.7))]
    wet = [site.read(800, ballast=10), site.read(160, ballast=2.5)]
    for stretches in step, wet:
        assert not any("limit_date" in f.columns for f in site.diagnose(stretches, step_s=3600))


def test_a_timed_reference_may_hold_trains(site):
    stretches = [
        site.healthy,
        site.read(100),
        site.train(),
        site.read(100),
        site.train(),
        site.read(9),
    ]
    site.reference = site.write("history.csv", stretches, step_s=1)
    assert [f.label for f in site.diagnose([site.read(1), site.read(1, ("F8", 2))])] == ["F1", "F8"]


@pytest.mark.parametrize(("start", "year"), [(0, 1970), (1_800_000_000, 2027)])
def test_time_may_be_a_count_of_seconds(site, start, year):
    stretches = [site.read(60), site.train(), site.read(20), site.read(60, ("F3", 0.7))]
    first, second = site.diagnose(stretches, time=start + np.arange(180))
    assert (second.label, second.time.year) == ("F3", year)
    assert second.time - first.time == timedelta(seconds=120)


def test_a_train_within_a_brief_fault_is_not_part_of_it(site):
    fault = "F3", 0.6
    brief = [site.read(100, fault), site.train(fault), site.read(100, fault)]
    found = course(site, [site.read(400), *brief, site.read(400)])
    assert found == [(1, "F1"), (401, "F3"), (641, "F1")]


@every_set
def test_a_day_of_warming_cable_and_a_downpour_is_one_episode(site, channels):
    day = np.linspace(0, 2 * np.pi, 2000)
    ballast = 1 / (0.1 + 0.5 * np.exp(-(((day - 3) / 0.5) ** 2)))
    parts = scaled(site.installed.parts, {"cable_r": 1 + 0.05 * np.sin(day)}) | {"ballast": ballast}
    values = site.installed.read(parts, 0.01, site.rng)
    assert course(site, values, step_s=43, channels=channels) == [(1, "F1")]


@pytest.mark.parametrize("reach", [0, 1, 3, 16, 70])
def test_the_highest_nearby_is_scipys(reach):
    values = np.random.default_rng(reach).normal(size=50)
    assert np.array_equal(highest_near(values, reach), maximum_filter1d(values, 2 * reach + 1))
