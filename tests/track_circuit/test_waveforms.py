import numpy as np
import polars as pl
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from lineside import Recording, track_circuit
from lineside.track_circuit.channels import SIX
from lineside.track_circuit.fsk import decode, modulate

CARRIERS = [1701.4, 1698.7, 2001.4, 1998.7, 2301.4, 2298.7, 2601.4, 2598.7]
LOWS = [round(10.3 + 1.1 * k, 1) for k in range(18)]
NOISE = np.random.default_rng(0).standard_normal(8000)


def keyed(carrier, low, seconds=1.0, rate=8000, start=0.3):
    """The signal by its definition: a square wave of frequency, integrated."""
    time = np.arange(round(seconds * rate)) / rate
    hz = carrier + np.where((time * low + start) % 1 < 0.5, 11, -11)
    return np.sqrt(2) * np.sin(2 * np.pi * np.cumsum(hz) / rate)


@pytest.mark.parametrize("carrier", CARRIERS)
def test_every_code_is_decoded_from_a_second_at_0_db(carrier):
    rng = np.random.default_rng(0)
    for low in LOWS:
        signal = decode(keyed(carrier, low, start=rng.random()) + rng.standard_normal(8000), 8000)
        assert signal == (pytest.approx(1, abs=0.05), carrier, low)


@given(
    st.sampled_from(CARRIERS),
    st.sampled_from(LOWS),
    st.floats(0, 1),
    st.floats(0.5, 1.9),
    st.sampled_from([6000, 11025, 48000]),
    st.floats(-1e-4, 1e-4),
)
def test_the_rms_is_exact_whatever_the_phase_length_and_clock(
    carrier, low, start, seconds, rate, off
):
    wave = 3 * modulate(carrier, low, round(seconds * rate), rate * (1 + off), start)
    assert decode(wave, rate) == (pytest.approx(3, rel=0.004), carrier, low)


def test_hum_and_a_stronger_neighbour_do_not_count():
    hum = 20 * np.sin(2 * np.pi * 50 * np.arange(8000) / 8000)
    signal = decode(0.1 * keyed(2301.4, 18.0) + keyed(1698.7, 26.8) + hum, 8000, expected_hz=2300)
    assert signal == (pytest.approx(0.1, rel=0.01), 2301.4, 18.0)


def test_noise_is_not_decoded():
    rng = np.random.default_rng(0)
    assert {decode(rng.standard_normal(8000), 8000).carrier_hz for _ in range(20)} == {None}


def test_every_way_to_give_a_recording_gets_the_same_diagnosis(site):
    volts = site.read(1, ("F8", 2))[0, :6]
    samples = volts[:, None] * keyed(2298.7, 13.6, seconds=2)
    soundfile.write(floats := site.folder / "volts.wav", samples.T, 8000, "FLOAT")
    soundfile.write(whole := site.folder / "pcm.wav", samples.T / 300, 8000, "PCM_24")
    columns = {"time": np.arange(16000) / 8000} | dict(zip(SIX, samples, strict=True))
    pl.DataFrame(columns).write_csv(table := site.folder / "scope.csv")
    findings = [
        *site.diagnose(floats),
        *site.diagnose(table),
        *site.diagnose(whole, {"full_scale_v": 300}),
    ]
    findings += track_circuit.diagnose(Recording(samples, 8000), section=site.section)
    for finding in findings:
        assert finding.label == "F8"
        assert site.value(finding, "M6_rms") == pytest.approx(volts[5], rel=0.003)
        assert site.value(finding, "carrier_hz") == 2298.7
        assert site.value(finding, "M3_low_frequency_hz") == 13.6
    (unscaled,) = site.diagnose(whole)
    assert "--full-scale-v" in str(unscaled.advice)


@pytest.mark.parametrize(
    ("wave", "rate", "channels", "reason"),
    [
        (keyed(2301.4, 18.0), 8000, "M6", "healthy"),
        (keyed(2301.4, 18.0), 8000, None, "unnamed_channels"),
        (keyed(2301.4, 18.0), 8000, "M1,M6", "bad_option"),
        (keyed(2001.4, 18.0), 8000, "M6", "wrong_carrier"),
        (keyed(2301.4 - 11, 0), 8000, "M6", "no_code"),
        (keyed(2301.4, 0), 8000, "M6", "no_signal"),
        (keyed(2301.4, 18.0, rate=2500), 2500, "M6", "sample_rate_too_low"),
        (keyed(2301.4, 18.0, seconds=0.01), 8000, "M6", "too_short"),
        (keyed(2301.4, 18.0).clip(-1, 1), 8000, "M6", "clipped"),
        (keyed(2301.4, 18.0).clip(None, 1.2), 8000, "M6", "clipped"),
        (keyed(2301.4, 18.0).clip(-1.1, 1.1) + 0.03 * NOISE, 8000, "M6", "clipped"),
        (np.round(30 * keyed(2301.4, 18.0)) / 30, 8000, "M6", "healthy"),
        (keyed(2301.4, 18.0) + NOISE, 8000, "M6", "healthy"),
        (np.zeros(8000), 8000, "M6", "no_signal"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_only_a_fit_recording_is_healthy(site, wave, rate, channels, reason):
    recording = Recording(1.4 * wave, rate)
    (finding,) = track_circuit.diagnose(recording, section=site.section, channels=channels)
    assert finding.reason == reason
    assert (finding.verdict == "no_fault") == (reason == "healthy")
