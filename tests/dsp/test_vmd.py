import numpy as np
import pytest

from lineside.dsp.vmd import vmd
from lineside.errors import UsageError

# The three tones of Dragomiretskiy and Zosso's first example.
CYCLES = np.array([[2], [24], [288]])
TONES = np.cos(2 * np.pi * CYCLES * (np.arange(1000) + 0.5) / 1000) / [[1], [4], [16]]


def test_three_tones_are_found_in_order():
    modes = vmd(TONES.sum(axis=0), n_modes=3, tolerance=1e-12)
    np.testing.assert_allclose(modes.centres, CYCLES.ravel() / 1000, rtol=0.01)
    np.testing.assert_allclose(modes.signals, TONES, atol=0.01)


def test_rows_are_independent_and_silence_stays_silent():
    signal = TONES.sum(axis=0)
    modes = vmd([0 * signal, 5 * signal]).signals
    assert not modes[0].any()
    np.testing.assert_allclose(modes[1], 5 * vmd(signal).signals, atol=1e-8)


def test_no_modes_is_refused():
    with pytest.raises(UsageError, match="must be positive"):
        vmd(TONES, n_modes=0)
