import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from knocks import knocks
from scipy import signal

from lineside.dsp.clicks import prediction_errors
from lineside.dsp.strokes import BALANCE, CLARITY, EARLY, GAP, strokes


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
