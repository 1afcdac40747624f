import numpy as np
import pytest
import soxr
from hypothesis import given
from hypothesis import strategies as st
from knocks import knocks

from lineside.dsp.frames import band_power, excerpt, run_means, stretches
from lineside.dsp.noise import mix, noisy_copies
from lineside.dsp.sound_features import (
    BLOCKS,
    band_limited,
    needed_for,
    reach_of,
    sound_features,
    top_of,
)


def flat(rows, names=None):
    return np.hstack([rows[name] for name in names or rows.dtype.names])


def test_features_depend_on_neither_gain_nor_batch():
    clips = np.array([knocks([0.02], pitch=pitch)[:4800] for pitch in (1, 1.3)])
    together = flat(sound_features(clips, 16000))
    np.testing.assert_allclose(
        flat(sound_features(clips[1:] * 1e-4, 16000))[0], together[1], atol=0.01
    )
    assert np.abs(together[0] - together[1]).max() > 1


@pytest.mark.parametrize("name", [name for name in BLOCKS if name != "course"])
def test_a_block_is_the_same_without_the_others_and_knows_its_reach(name):
    clips = knocks([0.02], rate=32000, noise=0.02)[None, :9600]
    alone = sound_features(clips, 32000, needed_for([name]))
    assert len(alone.dtype.names) <= 2
    np.testing.assert_array_equal(alone[name], sound_features(clips, 32000)[name])
    assert reach_of(alone) == top_of(name)


def test_a_lower_rate_changes_only_the_blocks_that_it_cannot_reach():
    clip = knocks([0.02], rate=32000, noise=0.02)[:9600]
    narrow = soxr.resample(soxr.resample(clip, 32000, 16000), 16000, 32000)
    rows = sound_features(np.array([clip, narrow]), 32000)
    assert reach_of(rows).tolist() == [14800, 7200]
    base = flat(rows, [name for name in rows.dtype.names if top_of(name) == 7200])
    assert np.abs(base[0] - base[1]).mean() < 0.02


@pytest.mark.parametrize(
    ("rate", "seconds"), [(4000, 0.05), (8000, 0.3), (22050, 0.51), (48000, 1)]
)
def test_silence_and_a_lone_spike_give_finite_features(rate, seconds):
    clips = np.zeros((2, int(rate * seconds)))
    clips[1, -1] = 1
    assert np.isfinite(flat(sound_features(clips, rate))).all()


def test_band_power_obeys_parseval():
    tone = np.sin(2 * np.pi * 32 * np.arange(4096) / 256)
    power = band_power(tone, 256, 64, np.ones((1, 129), "f4"))
    np.testing.assert_allclose(power, 256**2 * 3 / 8 / 4, rtol=1e-4)


@given(st.integers(-30, 30), st.integers(1, 30))
def test_an_excerpt_is_padded_with_zeros(start, length):
    expected = np.pad(np.arange(1, 11), 60)[60 + start :][:length]
    assert excerpt(np.arange(1, 11), start, length).tolist() == expected.tolist()


def test_run_means_drop_what_is_left_over():
    assert run_means(np.arange(10.0).reshape(2, 5), 2).tolist() == [[0.5, 2.5], [5.5, 7.5]]


def test_stretches_cover_a_recording():
    pieces, starts = stretches(np.arange(25.0), 10)
    assert starts.tolist() == [0, 7, 15]
    assert pieces[-1, -1] == 24


@given(st.floats(-20, 40))
def test_noise_is_mixed_at_the_ratio_asked_for(snr_db):
    samples, noise = knocks([0.1]), np.random.default_rng(0).normal(0, 5, 8000)
    added = mix(samples, noise, snr_db) - samples
    assert 10 * np.log10(np.mean(samples**2) / np.mean(added**2)) == pytest.approx(snr_db, abs=0.01)


def test_a_sites_noise_adds_copies_that_hold_it():
    clip = knocks([0.02])[None, :4000]
    whistle = np.sin(2 * np.pi * 6000 * np.arange(9000) / 16000)
    plain, both = noisy_copies(clip, 16000), noisy_copies(clip, 16000, [whistle])
    assert both.shape[1] == plain.shape[1] + 2
    assert np.abs(np.fft.rfft(both[0, -1] - clip[0])).argmax() == 1500


@pytest.mark.parametrize(("rate", "reach"), [(16000, 7200), (22050, 10_000), (44100, 14_800)])
def test_a_clips_cut_edge_is_not_taken_for_frequencies_that_its_recording_lacked(rate, reach):
    hum = np.cos(2 * np.pi * 100 * np.arange(9600) / 32000)[None]
    rows = sound_features(hum + 0.1 * (np.arange(9600) < 4000), 32000)
    assert reach_of(rows) == [14_800]
    assert reach_of(band_limited(rows, rate)) == [reach]
