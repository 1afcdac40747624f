"""The verdict with no model, on sounds that are not the simulator's."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal

from lineside import Recording, power_equipment
from lineside.power_equipment.indicators import Indicators, analyse


def hum(line_hz=50, levels=None, rate=16000, seconds=2, noise=0.01):
    time = np.arange(int(seconds * rate)) / rate
    tones = (levels or {2: 1, 4: 0.5, 6: 0.3}).items()
    samples = sum(
        level * np.sin(2 * np.pi * order * line_hz * time + order**2) for order, level in tones
    )
    return samples + noise * np.random.default_rng(0).standard_normal(len(time))


def bursts(line_hz=50, rate=16000, seconds=2):
    time = np.arange(int(seconds * rate)) / rate
    hiss = np.diff(np.random.default_rng(1).standard_normal(len(time) + 1))
    return 0.2 * hiss * (np.abs(np.sin(2 * np.pi * line_hz * time)) > 0.9)


def judged(samples, rate=16000):
    (found,) = power_equipment.diagnose(Recording(samples, rate))
    return found, {e.name: e.value for e in found.evidence if e.kind == "measurement"}


@settings(max_examples=12)
@given(
    line_hz=st.sampled_from([50, 60]),
    drift_hz=st.floats(-0.25, 0.25),
    rate=st.sampled_from([8000, 22050, 44100]),
    gain=st.sampled_from([1e-6, 1, 3e4]),
)
def test_the_line_frequency_is_found_and_an_even_hum_is_no_fault(line_hz, drift_hz, rate, gain):
    found, measured = judged(gain * hum(line_hz + drift_hz, rate=rate, seconds=1), rate)
    assert measured["line_frequency"] == pytest.approx(line_hz + drift_hz, abs=0.1)
    assert (found.verdict, found.label) == ("no_fault", "healthy")
    assert "overload" in str(found.advice)


def test_the_indicators_have_their_closed_forms():
    _, measured = judged(hum(levels={1: 3, 2: 1, 3: 0.5, 4: 1, 14: 0.5}))
    assert measured["odd_even_ratio"] == pytest.approx(0.25 / 2.25, rel=0.03)
    assert measured["high_harmonics"] == pytest.approx(100 * 0.25 / 2.5, rel=0.03)
    assert measured["second_harmonic"] == pytest.approx(100 / 2.5, rel=0.03)


@pytest.mark.parametrize(
    ("levels", "reason", "label"),
    [
        ({2: 1, 3: 0.5, 4: 0.4, 5: 0.3}, "odd_harmonics", "dc_bias"),
        (dict.fromkeys(range(2, 30, 2), 1), "high_harmonics", "loose_core"),
        ({2: 1, 4: 0.2, 6: 0.1}, "winding_hum", "overload"),
    ],
)
def test_harmonics_raise_a_doubt_but_no_alarm(levels, reason, label):
    found, _ = judged(hum(levels=levels))
    assert (found.verdict, found.reason, found.candidates[0].label) == ("unknown", reason, label)


@pytest.mark.parametrize(("line_hz", "rate"), [(50, 8000), (60, 16000), (50.1, 48000)])
def test_bursts_in_step_with_the_mains_are_discharge(line_hz, rate):
    found, _ = judged(hum(line_hz, rate=rate) + bursts(line_hz, rate), rate)
    assert (found.verdict, found.label) == ("fault", "discharge")
    (pattern,) = (e for e in found.evidence if e.name == "discharge_pattern")
    mean = dict(zip(pattern.series[1].x, pattern.series[1].y, strict=True))
    assert min(mean[90], mean[270]) > 3 * max(mean[0], mean[180])


def test_simulated_overload_is_no_all_clear(tmp_path):
    power_equipment.simulate(tmp_path, units=10, sites=10, recordings=1, seconds=1, inputs="sound")
    healthy, overloaded = (
        [one.verdict for one in power_equipment.diagnose(tmp_path / label, jobs=1)]
        for label in ("healthy", "overload")
    )
    assert healthy.count("no_fault") >= 9
    assert overloaded.count("unknown") >= 9


@pytest.mark.parametrize("buzz", [0, 0.01, 0.1])
def test_the_screen_hides_no_discharge(buzz):
    rng = np.random.default_rng(0)
    steady = hum(seconds=1) + buzz * hum(levels=dict.fromkeys(range(14, 150, 2), 0.2), seconds=1)
    levels = np.geomspace(0.003, 1, 24)[:, None]
    clips = steady + levels * bursts(seconds=1) + 0.02 * rng.standard_normal((24, 16000))
    screened, searched = (
        np.array(Indicators.of_all(analyse(clips.astype("f4"), 16000, thorough=one)).discharge)
        for one in (False, True)
    )
    assert 0 < np.count_nonzero(searched >= 1) < 24
    assert screened[searched > 0.5] == pytest.approx(searched[searched > 0.5], rel=1e-3)


def test_a_rate_too_low_to_hear_discharge_gives_no_all_clear():
    found, measured = judged(hum(rate=4000), 4000)
    assert (found.verdict, found.reason) == ("unknown", "sample_rate_too_low")
    assert measured["line_frequency"] == pytest.approx(50, abs=0.1)


def test_bursts_that_ring_may_be_a_loose_part():
    sparks = bursts()
    modes = (signal.iirpeak(hz, hz / 70, fs=16000) for hz in range(900, 7500, 430))
    dry, _ = judged(sparks)
    rattle, measured = judged(0.2 * sparks + sum(signal.lfilter(*mode, sparks) for mode in modes))
    assert dry.label == "discharge"
    assert dry.candidates[1].label == "loose_core"
    assert dry.confidence < 0.85
    assert (rattle.verdict, rattle.reason) == ("unknown", "ringing_bursts")
    assert [one.label for one in rattle.candidates[:2]] == ["loose_core", "discharge"]
    assert rattle.severity >= 0.5
    assert measured["ringing"] > 1.5


def test_discharge_late_in_a_long_sound_is_heard():
    samples = hum(seconds=20)
    samples[-6 * 16000 :] += bursts(seconds=6)
    assert judged(samples)[0].label == "discharge"
    samples[:-16000] = hum(seconds=19)
    assert judged(samples)[0].reason == "brief_bursts"


@pytest.mark.parametrize("noise", [0, 0.03])
@pytest.mark.parametrize("line_hz", [50, 59.93])
def test_buzz_is_not_discharge(line_hz, noise):
    spikes = {order: 1 / np.sqrt(order) for order in range(2, 130, 2)}
    time = np.arange(32000) / 16000
    buzz = sum(level * np.cos(2 * np.pi * k * line_hz * time) for k, level in spikes.items())
    found, _ = judged(buzz + noise * np.random.default_rng(0).standard_normal(32000))
    assert (found.verdict, found.reason) == ("unknown", "high_harmonics")


@pytest.mark.parametrize("knock_hz", [12.5, 50 / 3, 19])
def test_a_knocking_fan_is_not_discharge(impacts, knock_hz):
    knocks = impacts(knock_hz, sample_rate=16000, snr_db=20, slip=0.001)
    assert judged(hum() + 8 * knocks)[0].reason == "knocking"


def test_other_sounds_are_unknown():
    time = np.arange(32000) / 16000
    noise = np.random.default_rng(0).standard_normal(32000)
    for samples in (noise, bursts(41), signal.chirp(time, 80, 2, 900), np.sin(2765 * time)):
        assert judged(samples)[0].reason == "no_hum"


def test_real_discharges_are_found_and_real_backgrounds_are_not(data):
    clips = sorted((data / "sound/discharge_sounds").glob("[act]*/*.flac"))[::2]
    found = power_equipment.diagnose(clips, jobs=1)
    assert np.mean([one.label == "discharge" for one in found]) >= 0.9
    others = [data / "sound/background_noise", *sorted(data.glob("sound/esc10/[ch]*/*.ogg"))[::6]]
    assert {one.verdict for one in power_equipment.diagnose(others, jobs=1)} == {"unknown"}
