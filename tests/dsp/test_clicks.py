import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from knocks import knocks

from lineside.dsp.clicks import find_clicks, impact_times


@given(st.sampled_from([8000, 16000, 44100]), st.floats(1e-3, 100), st.integers(0, 99))
def test_clicks_are_found_under_a_louder_hum_at_any_rate_and_gain(rate, gain, seed):
    times = np.cumsum(np.random.default_rng(seed).uniform(0.25, 0.6, 4))
    samples = knocks(times, rate=rate, seed=seed)
    samples += 2 * np.sin(2 * np.pi * 100 * np.arange(len(samples)) / rate + seed)
    found = find_clicks((gain * samples).astype("f4"), rate).onsets_s
    np.testing.assert_allclose(found, times, atol=0.003)


def test_a_click_on_the_first_sample_is_found():
    np.testing.assert_allclose(find_clicks(knocks([0.0]), 16000).onsets_s, [0], atol=0.002)


@pytest.mark.parametrize("seconds", [0.3, 20])
def test_noise_and_tones_hold_no_click(seconds):
    time = np.arange(int(seconds * 16000)) / 16000
    tone = np.sin(2 * np.pi * 1000 * time + 1)
    noise = np.random.default_rng(0).standard_normal(len(time))
    for samples in (noise, np.cumsum(noise), tone, noise * (time > 0.1), 0 * time):
        assert not len(find_clicks(samples.astype("f4"), 16000).onsets_s)


def test_bounces_are_heard_through_the_ringing_of_the_first_blow():
    times = [0.01, 0.014, 0.0165, 0.04]
    samples = knocks(times, [1, 0.6, 0.4, 0.8], rate=32000)[:3840]
    np.testing.assert_allclose(impact_times(samples[None], 32000)[0], times, atol=0.0005)


def test_each_real_tap_is_one_click_where_it_was_cut(data):
    for path in sorted(data.glob("sound/flange_taps/*/*.flac"))[::5]:
        onsets_s = find_clicks(*soundfile.read(path, dtype="float32")).onsets_s
        assert len(onsets_s) == 1, path.name
        assert onsets_s[0] < 0.04, path.name
