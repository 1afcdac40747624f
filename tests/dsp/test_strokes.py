import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from knocks import knocks
from scipy import linalg, signal

from lineside.dsp.clicks import prediction_errors
from lineside.dsp.sound_features import sound_features
from lineside.dsp.strokes import BALANCE, CLARITY, EARLY, GAP, strokes, with_contrast


def stroke(times, strengths, rate=16000):
    return strokes(knocks(times, strengths, rate=rate, decay_s=0.004)[None], rate)[0]


@given(st.sampled_from([16000, 22050, 48000]), st.floats(0.008, 0.06), st.floats(-0.9, 0.9))
def test_the_gap_is_the_time_between_two_blows_through_any_filter(rate, gap_s, colour):
    samples = knocks([0.02, 0.02 + gap_s], [0.6, 1], rate=rate, decay_s=0.004)
    coloured = signal.lfilter([1, colour], 1, samples).astype("f4")
    assert np.exp(strokes(coloured[None], rate)[0, GAP]) == pytest.approx(1000 * gap_s, abs=0.8)


def test_halving_the_first_blow_moves_the_balance_by_six_decibels():
    even, uneven = stroke([0.02, 0.05], [1, 1]), stroke([0.02, 0.05], [0.5, 1])
    assert uneven[BALANCE] - even[BALANCE] == pytest.approx(6, abs=1)


def test_a_third_blow_before_the_others_is_early_energy():
    two, three = stroke([0.03, 0.05], [1, 1]), stroke([0.02, 0.03, 0.05], [0.5, 1, 1])
    assert np.expm1([two[EARLY], three[EARLY]]) == pytest.approx([0, 0.25], abs=0.07)
    assert np.exp(three[CLARITY]) < 3 < np.exp(two[CLARITY])


@pytest.mark.parametrize("rate", [4000, 96000])
def test_the_shortest_clip_of_silence_gives_numbers(rate):
    assert np.isfinite(strokes(np.zeros((2, rate // 20), "f4"), rate, alike=True)).all()


@pytest.mark.parametrize("alike", [False, True])
def test_prediction_errors_recover_what_drove_a_resonance(alike):
    drive = np.random.default_rng(0).normal(size=(3, 8000))
    ringing = signal.lfilter([1], [1, -1.2, 0.8], drive).astype("f4")
    np.testing.assert_allclose(prediction_errors(ringing, 4, alike=alike), drive, atol=0.2)


@given(st.integers(1, 40), st.integers(50, 300))
def test_prediction_errors_agree_with_scipys_levinson_and_filter(order, length):
    clips = np.random.default_rng(length).normal(size=(2, length)).cumsum(axis=1)
    for clip, errors in zip(clips, prediction_errors(clips, order), strict=True):
        lags = np.correlate(clip, clip, "full")[length - 1 :]
        weights = linalg.solve_toeplitz([lags[0] * 1.0001, *lags[1:order]], lags[1 : order + 1])
        np.testing.assert_allclose(errors, signal.lfilter([1, *-weights], 1, clip), atol=1e-6)


@pytest.mark.parametrize("slowness", [1, 1.4])
def test_the_contrast_is_the_ratio_of_the_two_kinds_gaps_however_slow_the_relay(slowness):
    clips = [knocks([0.02, 0.02 + slowness * gap_s], decay_s=0.004) for gap_s in (0.02, 0.04) * 2]
    rows = sound_features(np.array([clip[:4800] for clip in clips]), 16000, ["stroke", "onset"])
    contrasted = with_contrast(rows, np.array([1, -1, 1, -1]))
    assert np.exp(contrasted["contrast"][:, GAP]) == pytest.approx([0.5, 2, 0.5, 2], rel=0.05)
    np.testing.assert_array_equal(contrasted["onset"], rows["onset"])
    assert not with_contrast(rows, np.zeros(4))["contrast"].any()
