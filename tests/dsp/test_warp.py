import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lineside.dsp.warp import knots, runs, warp


@given(frequency=st.floats(0, 0.39), start=st.floats(20, 40), pace=st.floats(0.8, 1.2))
def test_a_tone_is_read_between_its_samples(frequency, start, pace):
    tone = np.cos(2 * np.pi * frequency * np.arange(400))
    at = knots(250)[None]
    out = warp(tone[None], start + pace * at, 1 - at / 500, 250)
    n = np.arange(250)
    expected = np.cos(2 * np.pi * frequency * (start + pace * n)) * (1 - n / 500)
    assert out == pytest.approx(expected, abs=7e-3)


@pytest.mark.parametrize("start", [-1000, -60, 60, 1000])
def test_signals_are_zero_beyond_their_ends(start):
    at = knots(100)[None] + float(start)
    out = warp(np.ones((1, 100)), at, np.ones_like(at), 100)
    read = np.arange(100) + start
    assert out == pytest.approx(((read >= 0) & (read < 100)).astype(float), abs=2e-3)


def test_runs_stay_within_their_own_signal():
    found = runs(np.arange(20.0).reshape(2, 10), np.array([[1.9, 9], [-3, 4]]), 3)
    assert found.tolist() == [[[1, 2, 3], [7, 8, 9]], [[10, 11, 12], [14, 15, 16]]]
