"""The default method on signals whose truth is known by construction."""

import tracemalloc

import numpy as np
import pytest
import scipy.io
import scipy.signal
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

import lineside
from lineside import Recording
from lineside.bearing.bench.steadiness import swings_db, swings_more

RATE = 24000
# A 6205 at 1,770 rpm.
SHAFT, OUTER, INNER, ROLLER, CAGE = 29.5, 105.75, 159.75, 139.05, 11.75
NOISE = np.random.default_rng(3).standard_normal(2 * RATE)


def diagnose(given, rate=RATE, **options):
    options = {"rpm": 1770, "bearing": "6205", "speed_tolerance_pct": 2} | options
    recording = Recording(given, rate) if isinstance(given, np.ndarray) else given
    (finding,) = lineside.bearing.diagnose(recording, **options)
    return finding


def measured(finding, name):
    return next(item.value for item in finding.evidence if item.name == name)


@pytest.mark.parametrize("slip", [0, 0.01])
@pytest.mark.parametrize(
    ("label", "rate_hz", "swell_hz"),
    [("outer", OUTER, 0), ("inner", INNER, SHAFT), ("roller", ROLLER, CAGE), ("cage", CAGE, 0)],
)
def test_each_part_is_named(impacts, label, rate_hz, swell_hz, slip):
    finding = diagnose(impacts(rate_hz, swell_hz=swell_hz, slip=slip))
    assert (finding.verdict, finding.label) == ("fault", label)
    assert measured(finding, "impact_rate_hz") == pytest.approx(rate_hz, rel=0.005)


def test_two_damaged_races_are_combined(impacts):
    assert diagnose(impacts(OUTER) + impacts(INNER, swell_hz=SHAFT, seed=2)).label == "combined"


def test_a_second_race_is_named_though_it_is_below_the_alarm(impacts):
    second = impacts(INNER, swell_hz=SHAFT, seconds=6, snr_db=-14, seed=2)
    assert diagnose(second).reason == "weak_fault_lines"
    first = impacts(OUTER, seconds=6, snr_db=40, seed=4)
    assert diagnose(second + 0.3 * first).label == "combined"


@pytest.mark.parametrize(
    ("label", "rate_hz", "snr_db"),
    [("outer", OUTER, -18), ("inner", INNER, -18), ("cage", CAGE, -20)],
)
def test_faint_blows_in_the_loudest_band_are_not_cleared(impacts, label, rate_hz, snr_db):
    samples = impacts(rate_hz, seconds=8, snr_db=snr_db)
    loud = scipy.signal.lfilter(*scipy.signal.butter(2, [2500, 5000], "band", fs=RATE), samples)
    finding = diagnose(loud)
    assert (finding.reason, finding.candidates[0].label) == ("weak_fault_lines", label)
    assert measured(finding, "strength_pct") < 10


def test_a_random_rattle_that_could_hide_a_fault_is_not_cleared():
    bursts = np.repeat(np.random.default_rng(0).lognormal(0, 0.5, 50), RATE // 50)
    assert diagnose(NOISE[:RATE] * bursts).reason == "masked"


def test_a_low_rate_can_show_a_fault_but_not_clear_a_bearing(impacts):
    assert diagnose(NOISE, 4000).reason == "sample_rate_too_low"
    assert (
        diagnose(impacts(3 * OUTER, sample_rate=12000, snr_db=5, slip=0.02), 4000).label == "outer"
    )


def test_a_smooth_swell_at_a_fault_line_is_not_that_part():
    swell = np.sqrt(1 + np.cos(2 * np.pi * OUTER * np.arange(2 * RATE) / RATE))
    assert diagnose(NOISE * swell).reason == "unmatched_impacts"


@pytest.mark.parametrize("rate_hz", [CAGE / 3, OUTER / 5, INNER / 2])
def test_a_harmonic_of_slower_knocks_is_not_a_part(impacts, rate_hz):
    assert diagnose(impacts(rate_hz, seconds=6, slip=0.001)).verdict == "unknown"


def test_a_rattle_that_swells_with_the_cage_is_a_roller():
    swell = 1 + 2 * np.cos(np.pi * CAGE * np.arange(2 * RATE) / RATE) ** 4
    assert diagnose(NOISE * swell).label == "roller"


def test_the_true_speed_is_found_from_a_set_point(impacts):
    finding = diagnose(impacts(INNER, swell_hz=SHAFT), rpm=1900, speed_tolerance_pct=10)
    assert finding.label == "inner"
    assert measured(finding, "rpm_found") == pytest.approx(1770, rel=0.003)


def test_train_speed_stands_in_for_rpm(impacts):
    finding = diagnose(impacts(36.2), rpm=None, speed_kmh=96, wheel_diameter_m=0.84)
    assert (finding.label, round(measured(finding, "rpm_given"))) == ("outer", 606)


def test_severity_ranks_faults_above_and_below_the_alarm(impacts):
    findings = [diagnose(impacts(OUTER, snr_db=snr, seconds=6)) for snr in (-23, -16, -10, 0)]
    assert [findings[0].verdict, findings[-1].verdict] == ["no_fault", "fault"]
    assert np.all(np.diff([finding.severity for finding in findings]) > 0.02)


@given(st.integers(0, 10**6), st.floats(-30, 30), st.floats(-100, 100))
@settings(max_examples=15)
def test_gain_and_offset_change_nothing(impacts, seed, exponent, offset):
    samples = impacts(OUTER, snr_db=-10, seed=seed)
    plain, scaled = diagnose(samples), diagnose((samples + offset) * -(10**exponent))
    assert (scaled.verdict, scaled.label) == (plain.verdict, plain.label)
    assert scaled.severity == pytest.approx(plain.severity, abs=1e-3)


@pytest.mark.parametrize("rate", [11025, 44100, 192_000])
def test_any_sample_rate_will_do(impacts, rate):
    assert diagnose(impacts(OUTER, sample_rate=rate), rate).label == "outer"


def test_the_format_changes_nothing(impacts, tmp_path):
    samples = impacts(INNER, swell_hz=SHAFT)
    for suffix in "wav", "flac", "ogg", "mp3":
        soundfile.write(tmp_path / f"a.{suffix}", samples, RATE)
    np.save(tmp_path / "a.npy", samples)
    np.savetxt(tmp_path / "a.csv", samples)
    scipy.io.savemat(tmp_path / "a.mat", {"x": samples})
    findings = lineside.bearing.diagnose(tmp_path, rpm=1770, bearing="6205", sample_rate=RATE)
    assert [finding.label for finding in findings] == ["inner"] * 7
    assert np.ptp([finding.severity for finding in findings]) < 0.03


@given(st.integers(0, 10**6), st.sampled_from([0.8, 1.2]), st.sampled_from([OUTER, INNER, CAGE]))
@settings(max_examples=25)
def test_a_wrong_speed_never_clears_a_fault(impacts, seed, factor, rate_hz):
    assert diagnose(impacts(rate_hz, snr_db=-5, seed=seed), rpm=1770 * factor).verdict != "no_fault"


@pytest.mark.parametrize("rate_hz", [SHAFT, 3 * SHAFT, 47.0, 100.0, 123.0, 211.0])
def test_impacts_at_no_fault_line_are_unknown(impacts, rate_hz):
    finding = diagnose(impacts(rate_hz, slip=0.002))
    assert (finding.verdict, finding.label) == ("unknown", None)
    assert finding.candidates


def test_mains_that_run_slow_are_still_the_mains():
    buzz = NOISE * (1 + 3 * np.cos(np.pi * 59.8 * np.arange(2 * RATE) / RATE) ** 16)
    assert diagnose(buzz, rpm=2 * 59.8 / 4.713 * 60).verdict == "unknown"


@pytest.mark.parametrize("seed", range(5))
def test_a_passing_buzz_of_the_mains_is_no_fault_call(seed):
    time = np.arange(RATE) / RATE
    swell = 4 * np.exp(-(((time - 0.5) / 0.12) ** 2)) * np.cos(np.pi * 60 * time) ** 16
    buzz = np.random.default_rng(seed).standard_normal(RATE) * (1 + swell)
    assert diagnose(buzz, rpm=60 / 3.585 * 60).verdict == "unknown"


def test_mains_buzz_on_a_fault_line_is_no_fault_call():
    buzz = NOISE * (1 + 3 * np.cos(np.pi * 100 * np.arange(2 * RATE) / RATE) ** 8)
    assert diagnose(buzz, rpm=100 / 3.585 * 60).reason == "machine_impacts"


@given(st.integers(0, 10**6), st.sampled_from([0, 50, 60, SHAFT]), st.integers(0, 4))
def test_noise_tones_and_knocks_are_no_fault(seed, base_hz, n_knocks):
    rng = np.random.default_rng(seed)
    time = np.arange(2 * RATE) / RATE
    samples = rng.standard_normal(len(time))
    samples += sum(5 / k * np.sin(2 * np.pi * k * base_hz * time + k * k) for k in range(1, 9))
    samples[rng.integers(len(time), size=n_knocks)] += 60
    assert diagnose(samples).verdict == "no_fault"


def test_a_voice_is_unknown_though_its_pitch_is_a_fault_line(impacts):
    time = np.arange(4 * RATE) / RATE
    syllables = np.sin(2 * np.pi * 2.3 * time) * np.sin(2 * np.pi * 0.7 * time) > 0.1
    finding = diagnose(impacts(OUTER, seconds=4) * (0.01 + syllables))
    assert (finding.verdict, finding.reason) == ("unknown", "unsteady")


def test_the_swing_is_the_step_in_level():
    time = np.arange(8 * RATE) / RATE
    noise = np.random.default_rng(0).standard_normal(len(time))
    spectrum = np.fft.rfft(noise * np.where(time % 2 < 1, 1, 0.1))
    assert swings_db(spectrum, 1 / 8, span_s=0.4) == pytest.approx([20] * 5, abs=2)
    assert swings_db(spectrum, 1 / 8, span_s=2).max() < 1.5


@pytest.mark.parametrize(
    ("low_hz", "high_hz", "most"), [(125, 1000, True), (500, 4000, True), (1000, 4000, False)]
)
def test_most_octaves_must_swing(low_hz, high_hz, most):
    hz, time = np.fft.rfftfreq(len(NOISE), 1 / RATE), np.arange(len(NOISE)) / RATE
    swinging = np.fft.rfft(NOISE * np.where(time % 1 < 0.5, 1, 0.1))
    spectrum = np.where((low_hz <= hz) & (hz < high_hz), swinging, np.fft.rfft(NOISE))
    assert swings_more(spectrum, hz[1], span_s=0.1, limit_db=10) == most


@pytest.mark.parametrize(("seconds", "rate"), [(1, 12000), (2, RATE)])
def test_a_test_tone_is_unknown(seconds, rate):
    assert diagnose(np.sin(0.0577 * np.arange(seconds * rate)), rate).reason == "only_tones"


@pytest.mark.parametrize(
    ("samples", "rate", "reason"),
    [
        (np.zeros(0), RATE, "empty"),
        (np.zeros(RATE), RATE, "silent"),
        (np.full(RATE, 0.3), RATE, "silent"),
        (np.round(0.4 * NOISE), RATE, "silent"),
        (np.r_[NOISE, np.zeros(3 * RATE)], RATE, "silent"),
        (np.r_[NOISE, np.nan], RATE, "non_finite"),
        (np.r_[NOISE, -np.inf], RATE, "non_finite"),
        (np.clip(NOISE, -1, 1), RATE, "clipped"),
        (1e-4 * np.clip(NOISE, -9, 1), RATE, "clipped"),
        (np.sign(NOISE), RATE, "clipped"),
        (NOISE[:2400], RATE, "too_short"),
        (NOISE[:30], RATE, "too_short"),
        (NOISE, 500, "sample_rate_too_low"),
        (NOISE, None, "no_sample_rate"),
        (NOISE.reshape(2, -1), RATE, "several_signals"),
    ],
)
def test_unfit_samples_cannot_be_assessed(samples, rate, reason):
    finding = diagnose(samples, rate)
    assert (finding.verdict, finding.reason, finding.severity) == ("cannot_assess", reason, None)


@pytest.mark.parametrize(
    ("faulty", "silent", "verdict"),
    [(0, 0, "no_fault"), (0, 3, "cannot_assess"), (1, 0, "unknown"), (2, 4, "fault")],
)
def test_a_long_recording_is_judged_by_its_worst_part(impacts, faulty, silent, verdict):
    rate = 12000
    healthy = np.random.default_rng(0).standard_normal((8 - faulty - silent) * 10 * rate)
    fault = [impacts(OUTER, seconds=10, sample_rate=rate, snr_db=-12)] * faulty
    finding = diagnose(np.concatenate([healthy, np.zeros(silent * 10 * rate), *fault]), rate)
    assert finding.verdict == verdict
    if faulty:
        assert measured(finding, "start_s") >= 60


def test_memory_does_not_grow_with_the_length(impacts, tmp_path):
    piece = impacts(OUTER, seconds=10)
    peaks = []
    for pieces in 3, 30:
        soundfile.write(tmp_path / "long.wav", np.tile(piece, pieces), RATE)
        tracemalloc.start()
        assert diagnose(tmp_path / "long.wav").label == "outer"
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.3 * peaks[0]


def test_the_simulators_labels_are_found(tmp_path):
    findings = lineside.bearing.diagnose(lineside.bearing.simulate(tmp_path, units=3, recordings=1))
    assert len(findings) == 18
    assert sum(finding.source.startswith(f"{finding.label}/") for finding in findings) >= 17
